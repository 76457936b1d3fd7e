//! `hipcov cmake-dir`.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use hipcov::programs;
use hipcov_runtime_build::{cache, collector};

/// The package's place in a prefix. It looks for hipcov in that prefix's `bin`.
const FOLDER: &str = "lib/cmake/HipCov";

macro_rules! embed {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../../cmake-module/", $name)))),*]
    };
}

/// Built in, because `cargo install` installs nothing but programs.
const FILES: &[(&str, &str)] = embed![
    "HipCovConfig.cmake",
    "HipCovConfigVersion.cmake",
    "HipCovProgram.cmake",
    "HipCovReport.cmake",
    "HipCovTargets.cmake",
    "HipCovToolchain.cmake"
];

/// Print the folder of the CMake package
///
/// Give it to CMake as HipCov_DIR. It also holds the toolchain file, HipCovToolchain.cmake.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode> {
    let bin = programs::beside_this_one("")?;
    let mut key = vec![bin.as_os_str().as_bytes()];
    key.extend(
        FILES
            .iter()
            .chain(collector::HEADERS)
            .map(|(_, text)| text.as_bytes()),
    );
    let prefix = cache::entry(&cache::folder()?.join("cmake"), "prefix", &key, |prefix| {
        fs_err::os::unix::fs::symlink(&bin, prefix.join("bin"))?;
        write_package(prefix)
    })?;
    hipcov::print([prefix.join(FOLDER).as_os_str().as_bytes(), b"\n"].concat())
}

/// Writes the package, and the headers that its `HipCov::headers` stands for.
pub fn write_package(prefix: &Path) -> Result<()> {
    for (folder, files) in [(FOLDER, FILES), ("include", collector::HEADERS)] {
        let folder = prefix.join(folder);
        fs_err::create_dir_all(&folder)?;
        for (name, text) in files {
            fs_err::write(folder.join(name), text)?;
        }
    }
    Ok(())
}
