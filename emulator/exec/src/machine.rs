//! The worker threads and the code that they can run.

use crate::{Dispatch, Fault, FaultKind, MemoryMap, Statistics, Target};

/// The execution engine, shared by every queue of every emulated GPU.
pub struct Machine {
    memory: MemoryMap,
}

impl Machine {
    /// A dispatch uses up to `threads` threads: its caller, and workers that start on first need.
    pub fn new(_threads: usize) -> Self {
        Self {
            memory: MemoryMap::default(),
        }
    }

    pub fn memory(&self) -> &MemoryMap {
        &self.memory
    }

    /// Makes a range of the memory map executable. It is decoded piecemeal, as waves reach it.
    pub fn load_code(&self, _target: Target, _start: u64, _size: u64) {}

    /// Forgets the code that was loaded at `start`.
    pub fn unload_code(&self, _start: u64) {}

    /// Runs a kernel until it ends or faults. Calls from several threads make progress together.
    pub fn run(&self, _dispatch: &Dispatch) -> (Statistics, Result<(), Fault>) {
        let reason = "execution is not written yet";
        (
            Statistics::default(),
            Err(FaultKind::InvalidDispatch { reason }.into()),
        )
    }
}
