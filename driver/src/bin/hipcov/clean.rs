//! `hipcov clean`: empties the data folder.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use hipcov_formats::data::{self, PROCESS_EXTENSION, PROFILE_EXTENSION, RUN_FILE, RUN_PREFIX};

/// Remove the runs and profiles in the data folder
#[derive(clap::Args)]
pub struct Args {
    /// The data folder; every .profraw file below it goes, whoever wrote it
    #[arg(long, value_name = "DIR", default_value = data::DEFAULT_FOLDER)]
    data: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode> {
    remove_data(&args.data)?;
    Ok(ExitCode::SUCCESS)
}

/// Removes what a report would read below `folder`, and the folders that this leaves empty. It may
/// be a folder that holds the user's own files too.
pub fn remove_data(folder: &Path) -> Result<()> {
    if folder.exists() {
        remove_below(folder)?;
    }
    Ok(())
}

/// Returns whether it removed anything.
fn remove_below(folder: &Path) -> Result<bool> {
    let mut removed = false;
    for entry in fs_err::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            removed |= remove_below(&entry.path())?;
        } else if is_data(&entry.path()) {
            fs_err::remove_file(entry.path())?;
            removed = true;
        }
    }
    if removed {
        // This fails, rightly, if anything else is in it.
        fs_err::remove_dir(folder).ok();
    }
    Ok(removed)
}

/// Outside a run's own folder, a familiar name is not proof enough.
fn is_data(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    let folder = file.parent().and_then(Path::file_name).unwrap_or_default();
    let in_run = folder.to_string_lossy().starts_with(RUN_PREFIX);
    let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
    if extension == PROCESS_EXTENSION || file.ends_with(RUN_FILE) {
        in_run || data::Run::default().add_file(file).is_ok()
    } else if extension == data::STACK_EXTENSION {
        fs_err::read(file).is_ok_and(|bytes| data::Tag::find([&*bytes]).is_ok_and(|t| t.is_some()))
    } else if file.ends_with(data::NESTED_FILE) {
        in_run
    } else if extension == "tmp" {
        in_run && file.file_name().is_some_and(is_hidden)
    } else {
        extension == PROFILE_EXTENSION
    }
}
