//! Managed memory: the program's own pages, opened to kernels until they are unmapped.
//!
//! HIP up to 6 frees such memory with a bare `munmap`. A GPU's driver hears of that from the
//! operating system; we hear of it by standing in for `munmap`.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use crate::abi::{Handle, Result};
use crate::memory::{self, Window};
use crate::runtime::Runtime;

/// How many managed ranges start at the pages that share each slot. Every `munmap` of the process
/// looks here, allocators' too, so it takes no lock.
static STARTS: [AtomicU32; 1 << 16] = [const { AtomicU32::new(0) }; 1 << 16];

fn starts_like(address: u64) -> &'static AtomicU32 {
    &STARTS[(address >> 12) as usize % STARTS.len()]
}

/// An attribute's number, and the agent that it is about, if any.
pub type Attribute = (u64, Option<Handle>);

struct Advice {
    range: Range<u64>,
    attribute: Attribute,
    value: u64,
}

struct Region {
    window: Window,
    /// Oldest first. It changes nothing here, but programs can read it back.
    advice: Vec<Advice>,
}

#[derive(Default)]
pub struct Regions(BTreeMap<u64, Region>);

impl Regions {
    fn holding(&mut self, start: u64, size: u64) -> Option<&mut Region> {
        let (_, region) = self.0.range_mut(..=start).next_back()?;
        region.window.contains(start, size).then_some(region)
    }

    pub fn contains(&mut self, start: u64, size: u64) -> bool {
        self.holding(start, size).is_some()
    }

    pub fn advise(&mut self, start: u64, size: u64, attribute: Attribute, value: u64) {
        if let Some(region) = self.holding(start, size) {
            let range = start..start + size;
            (region.advice).retain(|old| old.attribute != attribute || !covers(&range, &old.range));
            region.advice.push(Advice {
                range,
                attribute,
                value,
            });
        }
    }

    /// The attribute's value, if the latest advice that touches the range covers all of it.
    pub fn advice(&mut self, start: u64, size: u64, attribute: Attribute) -> Option<u64> {
        let region = self.holding(start, size)?;
        let range = start..start + size;
        let overlaps = |other: &Range<u64>| other.start < range.end && range.start < other.end;
        let latest = (region.advice.iter())
            .rfind(|advice| advice.attribute == attribute && overlaps(&advice.range))?;
        covers(&latest.range, &range).then_some(latest.value)
    }
}

fn covers(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Opens a mapping to kernels, unless they can reach it already.
///
/// # Safety
/// The range must stay mapped until `munmap` is called on its start.
pub unsafe fn open(runtime: &Runtime, start: u64, size: u64) -> Result {
    if runtime.state().is_reachable(start, size) {
        return Ok(());
    }
    // SAFETY: `close` drops the window before the range is unmapped.
    let window = unsafe { memory::open_host_range(runtime, start, size) }?;
    let advice = Vec::new();
    let replaced = (runtime.state().managed.0).insert(start, Region { window, advice });
    if replaced.is_none() {
        starts_like(start).fetch_add(1, SeqCst);
    }
    Ok(())
}

/// Called just before `start` is unmapped, whatever is there.
pub fn close(start: u64) {
    if starts_like(start).load(SeqCst) > 0
        && let Some(runtime) = Runtime::existing()
    {
        let region = runtime.state().managed.0.remove(&start);
        if region.is_some() {
            starts_like(start).fetch_sub(1, SeqCst);
        }
    }
}
