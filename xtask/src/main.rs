//! `cargo xtask`: the developer commands.

mod bench;
mod cargo;

use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

use anyhow::Result;
use clap::Parser;

/// Developer commands for hipcov
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Measure hipcov against its peers
    Bench(bench::Args),
    #[command(hide = true)]
    Measure(bench::measure::Args),
}

fn main() -> ExitCode {
    run(Command::parse()).unwrap_or_else(|error| {
        eprintln!("xtask: error: {error:#}");
        ExitCode::from(2)
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Bench(args) => bench::run(args)?,
        Command::Measure(args) => return bench::measure::run(args),
    }
    Ok(ExitCode::SUCCESS)
}

/// A child's status as a shell would pass it on.
fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    ExitCode::from(code.unwrap_or(1) as u8)
}
