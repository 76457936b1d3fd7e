//! `cargo xtask exec`: any command, in a toolchain root.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use xtask::{Contents, Root, Sandbox};

use crate::cargo::Programs;

/// These describe the machine's own system, not the root.
const MACHINE_VARIABLES: [&str; 5] = [
    "HIP_CLANG_PATH",
    "HIP_DEVICE_LIB_PATH",
    "HIP_PATH",
    "LD_LIBRARY_PATH",
    "ROCM_PATH",
];

#[derive(clap::Args)]
pub struct Args {
    /// The toolchain root
    #[arg(long, value_enum, default_value_t = Root::Unstable)]
    root: Root,
    #[command(flatten)]
    programs: Programs,
    /// The command and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    args.root.set_up(Contents::Everything)?;
    let programs = args.programs.dir()?;
    let command = in_root(args.root, programs, &env::current_dir()?, args.command)?;
    Ok(crate::exit_code(command.unchecked().run()?.status))
}

/// A command that keeps the user's environment and GPUs, with `programs` on PATH.
pub fn in_root(
    root: Root,
    programs: PathBuf,
    dir: &Path,
    words: impl IntoIterator<Item = impl Into<OsString>>,
) -> Result<duct::Expression> {
    let mut sandbox = Sandbox::new(root)?;
    sandbox.share_gpus();
    let command = sandbox.command(dir, &[programs], words)?;
    Ok(MACHINE_VARIABLES
        .iter()
        .fold(command, |command, name| command.env_remove(name)))
}
