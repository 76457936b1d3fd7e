//! `hipcov extract`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use hipcov::settings::Settings;
use hipcov::sidecar;
use hipcov_formats::manifest::Manifest;
use hipcov_formats::{archive, mapping};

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
    if let Some(name) = repeated_static_function(&folder, &manifest)? {
        eprintln!(
            "hipcov: warning: two objects have a static function that clang names {name}, so their \
             counts are mixed; rename a file or the function, or compile through hipcov-clang++"
        );
    }
    let (folder, count) = (folder.display(), objects().count());
    hipcov::print(format!("wrote {folder} (code objects: {count})\n"))
}

/// Without the wrapper, a static function's name holds only the base name of its file.
fn repeated_static_function(folder: &Path, manifest: &Manifest) -> Result<Option<String>> {
    let mut repeated = None;
    let mut search = |object: &[u8]| -> Result<()> {
        let mut seen = HashSet::new();
        Ok(mapping::for_each_name(
            mapping::Sections::of_elf(object)?.names,
            |name| {
                if name.contains(&b':') && !seen.insert(name.to_vec()) {
                    repeated = Some(String::from_utf8_lossy(name).into_owned());
                }
            },
        )?)
    };
    if let Some(host) = &manifest.host {
        search(&fs_err::read(folder.join(&host.object))?)?;
    }
    if let Some(name) = manifest
        .targets
        .iter()
        .find_map(|target| target.archive.as_ref())
    {
        archive::members(&fs_err::read(folder.join(name))?)?
            .into_iter()
            .try_for_each(search)?;
    }
    Ok(repeated)
}
