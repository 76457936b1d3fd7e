//! Decoded instructions, in terms that both families share.

mod memory;
mod operand;
mod scalar;
mod vector;

pub use memory::*;
pub use operand::*;
pub use scalar::*;
pub use vector::*;

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// As LLVM spells it, without the suffix of the encoding (`_e32`, `_dpp`).
    /// For a dual-issue instruction, that of the first half.
    pub mnemonic: &'static str,
    /// In bytes.
    pub size: u32,
    pub action: Action,
}

/// What an instruction does.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Scalar(Scalar),
    ScalarLoad(ScalarLoad),
    Control(Control),
    Vector(Vector),
    /// A packed or dual-issue instruction: both halves read their sources before either writes.
    Pair([Vector; 2]),
    Memory(Memory),
    /// A valid instruction that has no operation here.
    Unsupported,
}
