//! The `HIPCOV_EMULATE_*` variables.

use std::fs::File;
use std::num::NonZero;

use crate::target_choice::{self, Isa};

const MAX_GPUS: usize = 64;
const MAX_THREADS: usize = 1024;

pub struct Settings {
    pub isa: Isa,
    pub gpus: usize,
    pub threads: usize,
    /// Takes a line for each dispatch.
    pub statistics: Option<File>,
}

impl Settings {
    pub fn from_environment() -> Result<Self, String> {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Ok(Self {
            gpus: count("HIPCOV_EMULATE_GPUS", MAX_GPUS)?.unwrap_or(1),
            threads: count("HIPCOV_EMULATE_THREADS", MAX_THREADS)?.unwrap_or(cores),
            statistics: statistics_file()?,
            isa: target_choice::choose(text("HIPCOV_EMULATE_ARCH").as_deref())?,
        })
    }
}

fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn text(name: &str) -> Option<String> {
    variable(name).map(|value| value.to_string_lossy().into_owned())
}

fn count(name: &str, most: usize) -> Result<Option<usize>, String> {
    let parse = |value: String| {
        (value.parse().ok())
            .filter(|count| (1..=most).contains(count))
            .ok_or_else(|| format!("{name} is `{value}`; set it to a number from 1 to {most}"))
    };
    text(name).map(parse).transpose()
}

fn statistics_file() -> Result<Option<File>, String> {
    let name = "HIPCOV_EMULATE_STATS";
    let open = |path: std::ffi::OsString| {
        (File::options().create(true).append(true).open(&path)).map_err(|error| {
            format!(
                "cannot write {}, which {name} names: {error}",
                path.display()
            )
        })
    };
    variable(name).map(open).transpose()
}
