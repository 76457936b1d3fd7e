//! Executes AMDGPU kernels on the CPU.

mod dispatch;
mod fault;
mod machine;
mod memory_map;

pub use dispatch::{
    Dispatch, MAX_GROUP_SEGMENT_SIZE, MAX_PRIVATE_SEGMENT_SIZE, PRIVATE_APERTURE, SHARED_APERTURE,
    Statistics,
};
pub use fault::{Fault, FaultKind, Space};
pub use hipcov_isa::{Family, Target};
pub use machine::Machine;
pub use memory_map::{MemoryMap, Permission};
