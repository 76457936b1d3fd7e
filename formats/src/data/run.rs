//! One `hipcov run`: its record, its files, and why it may have no device profile.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use serde::{Deserialize, Serialize};

use super::{
    Error, FORMAT, PROCESS_EXTENSION, PROFILE_EXTENSION, Process, RUN_FILE, STACK_EXTENSION,
};

/// `run.toml`, written before the command starts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunRecord {
    pub format: u32,
    /// From `--name`.
    pub name: Option<String>,
    pub command: Vec<String>,
    /// The command's working folder.
    pub directory: String,
    pub emulated: bool,
    /// The machine had an AMD GPU that the user could open.
    pub has_gpu: bool,
}

impl RunRecord {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let record: Self = toml::from_str(text)?;
        match record.format {
            0 => Err(Error::Damaged("run record")),
            1..=FORMAT => Ok(record),
            newer => Err(Error::Newer(newer)),
        }
    }

    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a run record holds only strings, numbers and flags")
    }
}

/// The files of one folder.
#[derive(Debug, Default)]
pub struct Run {
    pub folder: PathBuf,
    /// Absent for a folder of loose profiles.
    pub record: Option<RunRecord>,
    pub processes: Vec<Process>,
    pub profiles: Vec<PathBuf>,
    pub stacks: Vec<PathBuf>,
}

impl Run {
    /// Reads a record, or lists a profile. Other files are ignored.
    pub fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let extension = path.extension().unwrap_or_default();
        if extension == PROFILE_EXTENSION {
            self.profiles.push(path.to_owned());
        } else if extension == STACK_EXTENSION {
            self.stacks.push(path.to_owned());
        } else if extension == PROCESS_EXTENSION {
            let id = path.file_stem().unwrap_or_default().to_string_lossy();
            self.processes.push(Process {
                id: id.into(),
                ..Process::parse(&fs::read(path)?)?
            });
        } else if path.ends_with(RUN_FILE) {
            self.record = Some(RunRecord::parse(&fs::read_to_string(path)?)?);
        }
        Ok(())
    }

    /// Marks the processes whose profiles were deleted, or left out of a copy. Names are looked at
    /// only if the total is short, because profiles may be renamed.
    pub(super) fn note_missing_profiles(&mut self) {
        if self.profiles.len() >= self.processes.iter().map(|p| p.profile_count).sum() {
            return;
        }
        let mut found = HashMap::<&str, usize>::new();
        for name in self.profiles.iter().flat_map(|path| path.file_name()) {
            for word in name.to_str().unwrap_or_default().split(['.', '-']) {
                *found.entry(word).or_default() += 1;
            }
        }
        for process in &mut self.processes {
            process.lost |= *found.get(process.id.as_str()).unwrap_or(&0) < process.profile_count;
        }
    }

    /// The processes that were to run on the emulator, lost it, and started no other GPU.
    pub fn without_emulator(&self) -> impl Iterator<Item = &Process> {
        let emulated = self.record.as_ref().is_some_and(|record| record.emulated);
        self.processes
            .iter()
            .filter(move |process| emulated && process.native && process.gpus.is_empty())
    }

    /// The test name for profiles whose tag gives none.
    pub fn name(&self) -> Option<&str> {
        self.record.as_ref()?.name.as_deref()
    }

    /// Explains a run in which no device profile was found. `built_for` says whether the
    /// binaries hold code that a processor such as `gfx1101` can run.
    pub fn why_no_device_profile(&self, built_for: impl Fn(&str) -> bool) -> NoDeviceProfile {
        let Some(record) = &self.record else {
            return NoDeviceProfile::Unknown;
        };
        let any = |test: fn(&Process) -> bool| self.processes.iter().any(test);
        let mut gpus: Vec<String> = self.processes.iter().flat_map(|p| p.gpus.clone()).collect();
        gpus.sort();
        gpus.dedup();

        let wanted_gpu = self.processes.is_empty() || any(|process| process.links_hip);
        if wanted_gpu && gpus.is_empty() && !record.emulated && !record.has_gpu {
            NoDeviceProfile::NoGpu
        } else if any(|process| process.lost || process.loaded_counters) {
            NoDeviceProfile::Lost
        } else if !any(|process| !process.binaries.is_empty())
            || any(|process| !process.uncounted_kernels.is_empty())
        {
            NoDeviceProfile::NotInstrumented
        } else if gpus.is_empty() {
            NoDeviceProfile::GpuNeverStarted
        } else if gpus.iter().any(|gpu| built_for(gpu)) {
            NoDeviceProfile::NoKernelLaunched
        } else {
            NoDeviceProfile::NoCodeForGpu(gpus)
        }
    }
}

/// Displays as the cause and the remedy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NoDeviceProfile {
    NoGpu,
    GpuNeverStarted,
    NoKernelLaunched,
    /// With the processors that the run had.
    NoCodeForGpu(Vec<String>),
    NotInstrumented,
    Lost,
    /// The profiles were not made by `hipcov run`.
    Unknown,
}

impl fmt::Display for NoDeviceProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoGpu => "the machine had no usable AMD GPU; add --emulate to run without one",
            Self::GpuNeverStarted => "the program never started the GPU",
            Self::NoKernelLaunched => "the program launched no instrumented kernel",
            Self::NoCodeForGpu(gpus) => {
                let gpus = gpus.join(",");
                return write!(
                    f,
                    "the program was not built for this GPU; build it with --offload-arch={gpus}"
                );
            }
            Self::NotInstrumented => {
                "the code that ran is not instrumented; build it with hipcov-clang++"
            }
            Self::Lost => {
                "the profile was lost: the process died or could not write it, or it was removed"
            }
            Self::Unknown => {
                "there may have been no GPU, or no kernel launch; use `hipcov run` to learn which"
            }
        })
    }
}
