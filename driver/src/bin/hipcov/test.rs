//! `hipcov test`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use crate::{clean, report, run};

/// Empty the data folder, run a command, and report its coverage
///
/// A command that fails still gets its report, and hipcov then exits as the command did.
#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    report: report::Args,
    #[command(flatten, next_help_heading = "Running")]
    run: run::RunOptions,
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.report.check()?;
    clean::remove_data(&args.report.data)?;
    let status = args.run.execute(&args.report.data)?;
    let program = args.run.command.first().map(Path::new);
    if !status.success() && program.is_some_and(|program| which::which(program).is_err()) {
        // It never started, and that has been said.
        return Ok(run::exit_as(status));
    }
    let verdict = hipcov::finish(args.report.report(program));
    Ok(if status.success() {
        verdict
    } else {
        run::exit_as(status)
    })
}
