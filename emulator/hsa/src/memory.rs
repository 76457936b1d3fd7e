//! Memory that kernels can reach. All of it is host memory, at the same address on both sides.
#![allow(unsafe_code)]

use std::collections::BTreeMap;

use hipcov_exec::Permission;

use crate::abi::{Result, Status, require};
use crate::pages::Pages;
use crate::process;
use crate::runtime::Runtime;
use crate::topology::{Agent, Pool, PoolKind};

/// Compilers widen an aligned load up to this size, so reads may pass an allocation's end by less.
const WIDEST_LOAD: u64 = 64;

/// A range that kernels may touch for as long as this lives.
/// Dropping it waits for running waves, so the runtime's state must not be locked then.
pub struct Window {
    pub start: u64,
    pub size: u64,
}

impl Window {
    /// # Safety
    /// The range must stay mapped until the window is dropped.
    unsafe fn open(runtime: &Runtime, start: u64, size: u64, permission: Permission) -> Self {
        let window = Self { start, size };
        if let Some(machine) = runtime.machine() {
            // SAFETY: the caller keeps the range mapped, and the slack is in its last page.
            unsafe {
                machine.memory().insert(start, size, permission);
                if let Some(size) = window.size_with_slack() {
                    machine.memory().insert(start, size, Permission::Read);
                }
            }
        }
        window
    }

    fn size_with_slack(&self) -> Option<u64> {
        let size = (self.start + self.size).next_multiple_of(WIDEST_LOAD) - self.start;
        (size > self.size).then_some(size)
    }

    pub fn contains(&self, start: u64, size: u64) -> bool {
        (start.checked_sub(self.start))
            .is_some_and(|offset| offset.saturating_add(size) <= self.size)
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        if let Some(machine) = Runtime::existing().and_then(Runtime::machine) {
            for size in self.size_with_slack().into_iter().chain([self.size]) {
                machine.memory().remove(self.start, size);
            }
        }
    }
}

/// Pages of our own that kernels may touch.
pub struct DeviceMemory {
    pub window: Window,
    // Last, so that it is unmapped after the window has closed.
    _pages: Pages,
}

impl DeviceMemory {
    pub fn new(runtime: &Runtime, pages: Pages) -> Self {
        // SAFETY: the pages cover the range, and outlive the window.
        let window =
            unsafe { Window::open(runtime, pages.start, pages.size, Permission::ReadWrite) };
        Self {
            window,
            _pages: pages,
        }
    }

    pub fn start(&self) -> u64 {
        self.window.start
    }

    /// Overwrites the beginning.
    pub fn write(&self, bytes: &[u8]) {
        assert!(self.window.contains(self.start(), bytes.len() as u64));
        // SAFETY: the range is ours, and Rust holds no reference into it.
        unsafe { (self.start() as *mut u8).copy_from(bytes.as_ptr(), bytes.len()) };
    }
}

/// What `hsa_amd_pointer_info` tells.
pub struct Description {
    pub start: u64,
    pub size: u64,
    pub pool: Pool,
    pub pinned: bool,
}

#[derive(Default)]
pub struct Registry {
    allocated: BTreeMap<u64, (Pool, DeviceMemory)>,
    /// The program's own memory, once for each time that it was pinned.
    pinned: BTreeMap<u64, Vec<(Pool, Window)>>,
    used: BTreeMap<Agent, u64>,
}

impl Registry {
    pub fn available(&self, agent: Agent) -> u64 {
        agent.memory_size() - self.used.get(&agent).unwrap_or(&0)
    }

    /// The allocation or pinned range that holds all of the given range.
    pub fn describe(&self, start: u64, size: u64) -> Option<Description> {
        let allocated = (self.allocated.range(..=start).next_back())
            .map(|(_, (pool, memory))| (pool, &memory.window, false));
        let pinned = (self.pinned.range(..=start).rev())
            .flat_map(|(_, pins)| pins.iter().map(|(pool, window)| (pool, window, true)));
        (allocated.into_iter().chain(pinned))
            .find(|(_, window, _)| window.contains(start, size))
            .map(|(&pool, window, pinned)| Description {
                start: window.start,
                size: window.size,
                pool,
                pinned,
            })
    }
}

pub fn allocate(runtime: &Runtime, pool: Pool, size: u64) -> Result<u64> {
    require(size > 0, Status::ERROR_INVALID_ARGUMENT)?;
    require(
        pool.kind != PoolKind::Shared,
        Status::ERROR_INVALID_ALLOCATION,
    )?;
    let pages = Pages::isolated(size)?;
    if pool.owner.is_gpu() {
        pages.prefer_large_pages();
    }
    let memory = DeviceMemory::new(runtime, pages);
    let start = memory.start();
    let mut state = runtime.state();
    let registry = &mut state.memory;
    require(
        size <= registry.available(pool.owner),
        Status::ERROR_OUT_OF_RESOURCES,
    )?;
    *registry.used.entry(pool.owner).or_default() += size;
    registry.allocated.insert(start, (pool, memory));
    Ok(start)
}

pub fn free(runtime: &Runtime, start: u64) -> Result {
    let mut state = runtime.state();
    let registry = &mut state.memory;
    let (pool, memory) =
        (registry.allocated.remove(&start)).ok_or(Status::ERROR_INVALID_ALLOCATION)?;
    *registry.used.entry(pool.owner).or_default() -= memory.window.size;
    drop(state);
    Ok(())
}

/// # Safety
/// The range must stay mapped until it is unpinned.
pub unsafe fn pin(runtime: &Runtime, pool: Pool, start: u64, size: u64) -> Result {
    // SAFETY: the caller keeps the range mapped.
    let window = unsafe { open_host_range(runtime, start, size) }?;
    let mut state = runtime.state();
    (state.memory.pinned.entry(start).or_default()).push((pool, window));
    Ok(())
}

pub fn unpin(runtime: &Runtime, start: u64) -> Result {
    let mut state = runtime.state();
    let pins = (state.memory.pinned.get_mut(&start)).ok_or(Status::ERROR_INVALID_ARGUMENT)?;
    // The call does not say which pin it undoes, so the largest stays to the end.
    pins.sort_by_key(|(_, window)| std::cmp::Reverse(window.size));
    let _smallest = pins.pop();
    if pins.is_empty() {
        state.memory.pinned.remove(&start);
    }
    drop(state);
    Ok(())
}

/// Opens the program's own memory to kernels.
///
/// # Safety
/// The range must stay mapped until the window is dropped.
pub unsafe fn open_host_range(runtime: &Runtime, start: u64, size: u64) -> Result<Window> {
    require(size > 0, Status::ERROR_INVALID_ARGUMENT)?;
    let permission = host_permission(start, size).ok_or(Status::ERROR)?;
    // SAFETY: the caller keeps the range mapped.
    Ok(unsafe { Window::open(runtime, start, size, permission) })
}

/// Whether the program's own range is mapped, and if so, whether it is writable at its start.
fn host_permission(start: u64, size: u64) -> Option<Permission> {
    let page_size = process::page_size();
    let page = start / page_size * page_size;
    let length = start.checked_add(size)? - page;
    // SAFETY: neither call changes the contents of memory.
    unsafe {
        if libc::msync(page as _, length as usize, libc::MS_ASYNC) != 0 {
            return None;
        }
        // Kernels before Linux 5.14 refuse both kinds of advice; then the range counts as writable.
        let accepts = |advice| libc::madvise(page as _, 1, advice) == 0;
        let read_only = !accepts(libc::MADV_POPULATE_WRITE) && accepts(libc::MADV_POPULATE_READ);
        Some(if read_only {
            Permission::Read
        } else {
            Permission::ReadWrite
        })
    }
}
