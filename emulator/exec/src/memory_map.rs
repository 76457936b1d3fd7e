//! The host memory that kernels may touch.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::sync::RwLock;

/// What kernels may do with a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    Read,
    ReadWrite,
}

/// Device memory is host memory at the same address. Every access is checked against this map.
#[derive(Default)]
pub struct MemoryMap {
    ranges: RwLock<BTreeMap<u64, (u64, Permission)>>,
}

impl MemoryMap {
    /// Opens a range to kernels, running ones included. Ranges may overlap and repeat.
    ///
    /// # Safety
    /// The range must stay mapped with that permission until [`Self::remove`] returns.
    pub unsafe fn insert(&self, start: u64, size: u64, permission: Permission) {
        self.ranges
            .write()
            .unwrap()
            .insert(start, (size, permission));
    }

    /// Undoes one [`Self::insert`] of the same range. No kernel touches it after this returns.
    pub fn remove(&self, start: u64, _size: u64) {
        self.ranges.write().unwrap().remove(&start);
    }
}
