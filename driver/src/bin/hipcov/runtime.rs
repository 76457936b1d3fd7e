//! `hipcov runtime`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use hipcov::compiler::Compiler;
use hipcov::settings::Settings;

/// Manage the runtimes that instrumented programs are linked with
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Build the runtimes now, and not at the first compile
    Build(CompilerOption),
}

#[derive(clap::Args)]
pub struct CompilerOption {
    /// The clang or hipcc to use [default: the one that hipcov-clang runs]
    #[arg(long, value_name = "PROGRAM")]
    compiler: Option<OsString>,
}

impl CompilerOption {
    pub fn resolve(self, settings: &Settings) -> Result<Compiler> {
        match self.compiler {
            Some(name) => Ok(Compiler::from_words(&[name])?.0),
            None => Compiler::from_settings(settings),
        }
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Action::Build(compiler) = args.action;
    let toolchain = compiler.resolve(&Settings::load()?)?.toolchain()?;
    let device = toolchain.device_script()?.with_file_name("");
    let collector = toolchain.collector_folder()?;
    hipcov_runtime_build::collector::preload_library(toolchain.clang())?;
    hipcov::print(format!(
        "compiler:       {} ({})\ndevice runtime: {}\nhost collector: {}\n",
        toolchain.clang().display(),
        toolchain.features.version,
        device.components().as_path().display(),
        collector.display()
    ))
}
