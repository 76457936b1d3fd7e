//! `hipcov merge`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use hipcov_formats::data;
use hipcov_report::input::{Counts, Wanted};
use hipcov_report::model::Side;

use crate::report;

/// Add up one side's profiles into a .profdata file for llvm-cov
#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds the profiles
    #[arg(long, value_name = "DIR", default_value = data::DEFAULT_FOLDER)]
    data: PathBuf,
    /// Whose counts to write; in one file, the host's would pass for the device's
    #[arg(long, value_parser = report::side_parser(), default_value = Side::Device.name())]
    side: Side,
    /// Only the profiles from this GPU architecture
    #[arg(long)]
    arch: Option<String>,
    /// The file to write
    #[arg(short, long, value_name = "FILE.profdata")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let data = report::scan(&args.data)?;
    let wanted = Wanted {
        names: true,
        ..Wanted::default()
    };
    let counts = Counts::read(&data, wanted, &report::progress_bar());
    report::print_problems(&counts.problems);
    for process in data.processes().filter(|process| process.lost) {
        eprintln!("hipcov: warning: profile lost: {process} did not save its counts");
    }
    let indexed = hipcov_report::merge::indexed(&counts, args.side, args.arch.as_deref())?;
    report::write_file(&args.output, |out| out.write_all(&indexed.to_bytes()))?;
    Ok(ExitCode::SUCCESS)
}
