//! The data folder: what `hipcov run` and the collector leave for a report.
//!
//! ```text
//! hipcov-data/
//!   run-1798197000-k3Zq81/     one `hipcov run`
//!     run.toml                 the command, and the machine's GPUs
//!     5f0c….process            one process: what it loaded, and whether it saved its counts
//!     host.5f0c…-1.profraw
//!     gfx1101.5f0c…-2.profraw
//!   other.profraw              loose profiles count too
//! ```
//!
//! Every name is unique and runs may lie at any depth, so folders add up by copying.

mod fields;
mod process;
mod run;
mod tag;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

pub use process::Process;
pub use run::{NoDeviceProfile, Run, RunRecord};
pub use tag::{Side, Tag};

/// The version of run records, process records and tags.
pub const FORMAT: u32 = 1;
/// The data folder's name when the user gives none.
pub const DEFAULT_FOLDER: &str = "hipcov-data";
/// How the name of a run's folder starts.
pub const RUN_PREFIX: &str = "run-";
/// The file that makes a folder a run.
pub const RUN_FILE: &str = "run.toml";
/// An empty file in a run whose command made further runs in the same data folder.
pub const NESTED_FILE: &str = "nested";
pub const PROFILE_EXTENSION: &str = "profraw";
pub const STACK_EXTENSION: &str = "stack";
pub const PROCESS_EXTENSION: &str = "process";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("not a hipcov run record: {0}")]
    Syntax(#[from] toml::de::Error),
    #[error(
        "links to folders are not followed, so the runs in this one are not counted; copy them"
    )]
    Linked,
    #[error("damaged {0}")]
    Damaged(&'static str),
    #[error("data format {0} is newer than this hipcov reads ({FORMAT}); upgrade hipcov")]
    Newer(u32),
}

/// A file or folder that could not be read, so the data is incomplete.
#[derive(Debug, thiserror::Error)]
#[error("{}: {error}", path.display())]
pub struct Unreadable {
    pub path: PathBuf,
    pub error: Error,
}

/// Everything below a data folder, in path order. Profiles are listed, not read.
#[derive(Debug, Default)]
pub struct DataFolder {
    pub runs: Vec<Run>,
    pub unreadable: Vec<Unreadable>,
}

impl DataFolder {
    /// Fails only if `root` itself cannot be listed.
    pub fn scan(root: &Path) -> io::Result<Self> {
        let mut data = Self::default();
        let mut pending = data.add_folder(root)?;
        while let Some(folder) = pending.pop() {
            match data.add_folder(&folder) {
                Ok(subfolders) => pending.extend(subfolders),
                Err(error) => data.skip(folder, error.into()),
            }
        }
        data.runs.sort_by(|a, b| a.folder.cmp(&b.folder));
        Ok(data)
    }

    /// Every profile, with the run that it belongs to.
    pub fn profiles(&self) -> impl Iterator<Item = (&Path, &Run)> {
        self.runs
            .iter()
            .flat_map(|run| run.profiles.iter().map(move |path| (path.as_path(), run)))
    }

    /// Pairs of folders that are copies of one run, and so count twice.
    pub fn repeated_runs(&self) -> impl Iterator<Item = (&Path, &Path)> {
        let mut seen = HashMap::new();
        self.runs.iter().filter_map(move |run| {
            let first = seen.insert(&run.processes.first()?.id, run.folder.as_path())?;
            Some((first, run.folder.as_path()))
        })
    }

    /// The files of stack mode.
    pub fn stacks(&self) -> impl Iterator<Item = &Path> {
        let paths = self.runs.iter().flat_map(|run| &run.stacks);
        paths.map(PathBuf::as_path)
    }

    pub fn processes(&self) -> impl Iterator<Item = &Process> {
        self.runs.iter().flat_map(|run| &run.processes)
    }

    /// The programs, libraries and module files that ran, once each, by their paths at the time.
    pub fn binaries(&self) -> Vec<&Path> {
        let mut paths: Vec<&Path> = self
            .processes()
            .flat_map(|process| &process.binaries)
            .map(PathBuf::as_path)
            .collect();
        paths.sort();
        paths.dedup();
        paths
    }

    /// Adds the files of one folder, and returns its subfolders. Links to folders are not followed.
    fn add_folder(&mut self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut subfolders = Vec::new();
        let mut files = Vec::new();
        for entry in folder.read_dir()? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                subfolders.push(entry.path());
            } else if entry.file_type()?.is_symlink() && holds_runs(&entry.path()) {
                self.skip(entry.path(), Error::Linked);
            } else {
                files.push(entry.path());
            }
        }
        files.sort();

        let mut run = Run {
            folder: folder.to_owned(),
            ..Run::default()
        };
        for path in files {
            if let Err(error) = run.add_file(&path) {
                self.skip(path, error);
            }
        }
        run.note_missing_profiles();
        // A run that only started others has nothing of its own to explain.
        let has_own_record = run.record.is_some() && !folder.join(NESTED_FILE).exists();
        if has_own_record || run.profiles.len() + run.processes.len() + run.stacks.len() > 0 {
            self.runs.push(run);
        }
        Ok(subfolders)
    }

    fn skip(&mut self, path: PathBuf, error: Error) {
        self.unreadable.push(Unreadable { path, error });
    }
}

fn holds_runs(folder: &Path) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| {
        let name = entry.file_name();
        name == RUN_FILE || name.as_encoded_bytes().starts_with(RUN_PREFIX.as_bytes())
    })
}
