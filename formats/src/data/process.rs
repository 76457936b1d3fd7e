//! `ID.process`: the log that the collector keeps of one process. Lines are only ever appended.

use std::ffi::OsString;
use std::fmt;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::{Error, fields};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Process {
    pub program: String,
    pub pid: u32,
    pub host: String,
    /// Instrumented programs and libraries, and the files given to `hipModuleLoad`.
    pub binaries: Vec<PathBuf>,
    /// It started with the HIP runtime loaded, so it may have looked for a GPU.
    pub links_hip: bool,
    /// It started with the HIP runtime, and without the emulator.
    pub native: bool,
    /// The processor of each GPU. Empty if the GPU runtime never started.
    pub gpus: Vec<String>,
    /// A code object with counters was loaded on a GPU.
    pub loaded_counters: bool,
    /// One mangled kernel name from each loaded code object that hipcov did not build, such as
    /// those of hiprtc and of prebuilt libraries.
    pub uncounted_kernels: Vec<String>,
    /// The signal of a crash. Counts were saved first, unless `lost` is set.
    pub signal: Option<u32>,
    /// The process held counts that it never saved: it was killed, could not write, or still
    /// runs. Or some of its profiles have gone missing. Those that are there are valid.
    pub lost: bool,
    /// What its files have in their names.
    pub(super) id: String,
    /// How many profiles it wrote, at the least.
    pub(super) profile_count: usize,
}

impl Process {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let mut process = Self::default();
        let mut write_failed = false;
        for field in fields::parse(bytes, b"hipcov-process", "process record")? {
            match field.key {
                b"program" => process.program = field.text(),
                b"pid" => process.pid = field.number().unwrap_or_default(),
                b"host" => process.host = field.text(),
                b"binary" => process
                    .binaries
                    .push(OsString::from_vec(field.bytes()).into()),
                b"hip" => process.links_hip = true,
                b"native" => process.native = true,
                b"gpu" => process.gpus.push(field.text()),
                b"loaded" => process.loaded_counters = true,
                b"uncounted" => process.uncounted_kernels.push(field.text()),
                b"signal" => process.signal = field.number(),
                b"counting" => process.lost = true,
                b"saved" => {
                    process.lost = false;
                    process.profile_count = field.number().unwrap_or_default() as usize;
                }
                b"failed" => write_failed = true,
                _ => {}
            }
        }
        process.lost |= write_failed;
        Ok(process)
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} (process {} on {})",
            self.program, self.pid, self.host
        )
    }
}
