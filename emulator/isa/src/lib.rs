//! Decodes AMDGPU machine code.

mod target;

pub use target::{Family, Target};
