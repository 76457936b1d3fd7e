//! `hipcov wrap`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;

/// Run a compiler command with coverage, as a launcher
///
/// COMPILER is a clang, amdclang++ or hipcc, perhaps after ccache or sccache. Any other compiler
/// compiles as it is, and its links get the collector and a sidecar.
#[derive(clap::Args)]
pub struct Args {
    /// The compiler and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMPILER")]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    hipcov::wrapper::wrap(&args.command)
}
