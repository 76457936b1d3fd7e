//! The emulator's instructions: the decoder against LLVM's, and execution against the CPU.

mod decoder;
mod execution;
mod operands;
