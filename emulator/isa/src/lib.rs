//! Decodes AMDGPU machine code.
//!
//! The tables in `opcodes/` give each opcode its mnemonic, and the mnemonic gives the operation and
//! its types. RDNA3 and CDNA therefore decode into one set of operations.

mod decode;
mod instruction;
mod mnemonic;
mod opcodes;
mod target;

pub use decode::{Illegal, MAX_INSTRUCTION_WORDS, decode};
pub use instruction::*;
pub use target::{Family, Target};
