//! Fresh memory from the operating system.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::abi::{Result, Status, require};
use crate::process;

/// Allocations of this size are aligned to it, as in ROCr. Device `malloc` relies on that.
pub const LARGE_PAGE: u64 = 2 << 20;
/// A part of the address space that Linux and AddressSanitizer leave empty.
const EMPTY_SPACE: Range<u64> = 0x2000_0000_0000..0x5000_0000_0000;
/// More than a 32-bit index of eight-byte elements reaches, and no round number.
const SPACING: u64 = 18_111 * LARGE_PAGE;

/// Zeroed pages, followed by a gap so that a short overrun cannot land in a neighbour.
pub struct Pages {
    pub start: u64,
    pub size: u64,
    mapping: Range<u64>,
}

impl Pages {
    pub fn new(size: u64) -> Result<Self> {
        Self::near(0, size)
    }

    /// Far from everything else, at an address that is not soon used again, so that long overruns
    /// and stale pointers fault too. Once every such place is taken, Linux picks an ordinary one.
    pub fn isolated(size: u64) -> Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let place = NEXT.fetch_add(1, Relaxed) % ((EMPTY_SPACE.end - EMPTY_SPACE.start) / SPACING);
        Self::near(EMPTY_SPACE.start + place * SPACING, size)
    }

    fn near(hint: u64, size: u64) -> Result<Self> {
        let is_large = size >= LARGE_PAGE;
        let alignment = if is_large {
            LARGE_PAGE
        } else {
            process::page_size()
        };
        let length = size.saturating_add(2 * alignment);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: without `MAP_FIXED`, no existing mapping is replaced.
        let address = unsafe { libc::mmap(hint as _, length as usize, access, flags, -1, 0) };
        require(address != libc::MAP_FAILED, Status::ERROR_OUT_OF_RESOURCES)?;
        let mapping = address as u64..address as u64 + length;
        let start = mapping.start.next_multiple_of(alignment);
        Ok(Self {
            start,
            size,
            mapping,
        })
    }

    /// Makes the first touch of a large range much cheaper, where Linux allows it.
    pub fn prefer_large_pages(&self) {
        let whole = self.size / LARGE_PAGE * LARGE_PAGE;
        if whole > 0 {
            // SAFETY: the advice does not change the contents.
            unsafe { libc::madvise(self.start as _, whole as usize, libc::MADV_HUGEPAGE) };
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let Range { start, end } = self.mapping;
        // SAFETY: the mapping is ours, and its users have gone.
        unsafe { libc::munmap(start as _, (end - start) as usize) };
    }
}
