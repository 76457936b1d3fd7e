//! Managed memory, which HSA calls shared virtual memory.

use std::ffi::c_void;

use super::copies::submit;
use super::{call, unsupported};
use crate::abi::{Array, Handle, Out, Status, require};
use crate::copy::Transfer;
use crate::topology::{Agent, Pool};
use crate::{managed, memory, pages};

const PREFETCH_LOCATION: u64 = 5;
const ACCESSIBLE: u64 = 0x200;
const ACCESSIBLE_IN_PLACE: u64 = 0x201;
const NO_ACCESS: u64 = 0x202;
const ACCESS_QUERY: u64 = 0x203;

/// `hsa_amd_svm_attribute_pair_t`. In a pair about access, the value is an agent.
#[repr(C)]
struct Pair {
    attribute: u64,
    value: u64,
}

#[unsafe(no_mangle)]
extern "C" fn munmap(start: *mut c_void, size: usize) -> i32 {
    managed::close(start as u64);
    // SAFETY: this is all that the C library's function does.
    unsafe { libc::syscall(libc::SYS_munmap, start, size) as i32 }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_svm_attributes_set(
    start: u64,
    size: u64,
    pairs: Array<Pair>,
    count: usize,
) -> Status {
    call(|runtime| {
        for &Pair { attribute, value } in pairs.get(count) {
            if matches!(attribute, ACCESSIBLE | ACCESSIBLE_IN_PLACE) {
                // SAFETY: HIP first names a whole mapping of its own, and later unmaps it whole.
                unsafe { managed::open(runtime, start, size) }?;
            }
            let (attribute, value) = match attribute {
                ACCESSIBLE..=NO_ACCESS => ((ACCESS_QUERY, Some(value)), attribute),
                _ => ((attribute, None), value),
            };
            runtime
                .state()
                .managed
                .advise(start, size, attribute, value);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_svm_attributes_get(
    start: u64,
    size: u64,
    mut pairs: Array<Pair>,
    count: usize,
) -> Status {
    call(|runtime| {
        let advice = |attribute| runtime.state().managed.advice(start, size, attribute);
        for pair in pairs.get_mut(count) {
            if pair.attribute == ACCESS_QUERY {
                pair.attribute = advice((ACCESS_QUERY, Some(pair.value))).unwrap_or(NO_ACCESS);
            } else {
                pair.value = advice((pair.attribute, None)).unwrap_or(0);
            }
        }
        Ok(())
    })
}

/// Nothing has to move, so this is a copy of no bytes.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_svm_prefetch_async(
    start: u64,
    size: u64,
    agent: Handle,
    dependency_count: u32,
    dependencies: Array<Handle>,
    completion: Handle,
) -> Status {
    call(|runtime| {
        let route = (Agent::CPU, Agent::find(runtime, agent)?);
        (runtime.state().managed).advise(start, size, (PREFETCH_LOCATION, None), agent);
        let dependencies = dependencies.get(dependency_count as usize);
        submit(
            runtime,
            route,
            Transfer::linear(start, start, 0),
            dependencies,
            completion,
        )
    })
}

/// HIP 7 gets its managed memory here. Other reservations belong to the virtual memory functions.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_address_reserve_align(
    start: Out<u64>,
    size: u64,
    _hint: u64,
    alignment: u64,
    flags: u64,
) -> Status {
    const NO_REGISTER: u64 = 1;
    if flags & NO_REGISTER == 0 {
        return unsupported::fail("hsa_amd_vmem_address_reserve_align");
    }
    call(|runtime| {
        require(
            alignment <= pages::LARGE_PAGE,
            Status::ERROR_INVALID_ARGUMENT,
        )?;
        start.set(memory::allocate(runtime, Pool::HOST, size.max(alignment))?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_address_free(start: u64, _size: u64) -> Status {
    call(|runtime| memory::free(runtime, start))
}
