//! `hipcov extract`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use hipcov::settings::Settings;
use hipcov::sidecar;

/// Make the sidecar of a binary that was linked some other way
#[derive(clap::Args)]
pub struct Args {
    /// A program, a shared library, or a module for hipModuleLoad
    binary: PathBuf,
    /// The folder to write [default: BINARY.hipcov]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let folder = args
        .output
        .unwrap_or_else(|| sidecar::folder_of(&args.binary));
    let manifest = sidecar::write(&args.binary, &folder, Settings::load()?.embed_sources)?.manifest;
    let objects = || {
        manifest
            .targets
            .iter()
            .flat_map(|target| &target.code_objects)
    };
    if manifest.host.is_none() && !objects().any(|object| object.has_mapping) {
        eprintln!(
            "hipcov: warning: {} has no coverage mapping; compile it with hipcov-clang++, or with \
             the flags from `hipcov flags --compile`",
            args.binary.display()
        );
    }
    let (folder, count) = (folder.display(), objects().count());
    hipcov::print(format!("wrote {folder} (code objects: {count})\n"))
}
