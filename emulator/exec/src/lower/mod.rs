//! Turns instructions into ops.
//!
//! Whatever is unusual about an instruction (a scalar source, a modifier, a 16-bit operand, a
//! denormal mode) becomes an op of its own before or after the main one. That keeps the handlers
//! few, and the common ones free of tests. A method that returns `None` found no way to do it.

mod control;
mod memory;
mod operands;
mod scalar;
mod vector;

use hipcov_isa::{Action, Instruction, MAX_INSTRUCTION_WORDS, decode};

use crate::code::{Block, Exit};
use crate::memory_map::MemoryView;
use crate::mode::Mode;
use crate::ops::{Handler, Op};
use crate::registers::RowId;
use crate::{FaultKind, Target};

/// Bounds the work that is repeated when waves enter a long run of code at many places.
const MAX_BLOCK_INSTRUCTIONS: u32 = 256;

pub(crate) fn block(target: Target, mode: Mode, address: u64, memory: &mut MemoryView) -> Block {
    let mut builder = Builder {
        target,
        mode,
        ops: Vec::new(),
        addresses: Vec::new(),
        address,
        next: address,
        polls: 0,
        exit: None,
    };
    let mut instructions = 0;
    while builder.exit.is_none() && instructions < MAX_BLOCK_INSTRUCTIONS {
        builder.address = builder.next;
        instructions += 1;
        if let Err(kind) = builder
            .fetch(memory)
            .and_then(|instruction| builder.instruction(&instruction))
        {
            builder.exit = Some(Exit::Fault(kind));
        }
    }
    Block {
        ops: builder.ops.into(),
        addresses: builder.addresses.into(),
        instructions,
        polls: builder.polls,
        exit: builder.exit.unwrap_or(Exit::Next),
        last: builder.address,
        next: builder.next,
    }
}

struct Builder {
    target: Target,
    mode: Mode,
    ops: Vec<Op>,
    addresses: Vec<u64>,
    /// Of the current instruction.
    address: u64,
    next: u64,
    polls: u32,
    exit: Option<Exit>,
}

impl Builder {
    fn fetch(&mut self, memory: &mut MemoryView) -> Result<Instruction, FaultKind> {
        let mut words = [0; MAX_INSTRUCTION_WORDS];
        let available = memory.read_available(self.address, &mut words);
        let instruction =
            decode(self.target, &words[..available]).map_err(|_| match available {
                0 => FaultKind::BadJump {
                    address: self.address,
                },
                _ => FaultKind::IllegalInstruction { word: words[0] },
            })?;
        self.next += u64::from(instruction.size);
        Ok(instruction)
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result<(), FaultKind> {
        let unsupported = |detail| FaultKind::Unsupported {
            mnemonic: format!("{}{detail}", instruction.mnemonic),
        };
        let vectors = match &instruction.action {
            Action::Vector(vector) => std::slice::from_ref(vector),
            Action::Pair(halves) => halves,
            _ => &[],
        };
        if !self.mode.rounds_to_nearest() && vectors.iter().any(vector::rounds) {
            return Err(unsupported(" with a rounding mode other than to nearest"));
        }
        let before = self.ops.len();
        let lowered = match &instruction.action {
            Action::Scalar(scalar) => self.scalar(scalar),
            Action::ScalarLoad(load) => self.scalar_load(load),
            Action::Control(control) => self.control(*control),
            Action::Vector(_) | Action::Pair(_) => self.vectors(vectors),
            Action::Memory(memory) => self.memory(memory),
            Action::Unsupported => None,
        };
        lowered.ok_or_else(|| {
            self.ops.truncate(before);
            self.addresses.truncate(before);
            unsupported("")
        })
    }

    fn push(&mut self, handler: Handler) -> &mut Op {
        self.addresses.push(self.address);
        let op = self.ops.push_mut(Op::new(handler));
        op.hint = (self.address / 8) as u8;
        op
    }

    fn push_rows(&mut self, handler: Handler, destination: RowId, sources: &[RowId]) -> &mut Op {
        let op = self.push(handler);
        op.destination = destination;
        op.sources[..sources.len()].copy_from_slice(sources);
        op
    }
}
