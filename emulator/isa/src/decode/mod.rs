//! From words to instructions: the fields of each encoding.

mod memory;
mod operand;
mod scalar;
mod vector;
mod vector_modifiers;

use crate::opcodes::Opcodes;
use crate::{Action, Family, Instruction, Target};

/// The length of the longest instruction.
pub const MAX_INSTRUCTION_WORDS: usize = 3;

/// The words are not an instruction of the target, or end in the middle of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Illegal;

/// Decodes the instruction at the start of `words`.
pub fn decode(target: Target, words: &[u32]) -> Result<Instruction, Illegal> {
    let mut padded = [0; MAX_INSTRUCTION_WORDS];
    let available = words.len().min(MAX_INSTRUCTION_WORDS);
    padded[..available].copy_from_slice(&words[..available]);
    let mut decoder = Decoder {
        target,
        rdna: target.family == Family::Rdna3,
        words: padded,
        length: 1,
        has_literal: false,
        mnemonic: None,
    };
    let action = decoder.action();
    let length = decoder.length + usize::from(decoder.has_literal);
    match decoder.mnemonic {
        Some(mnemonic) if length <= available => Ok(Instruction {
            mnemonic,
            size: length as u32 * 4,
            action: action.unwrap_or(Action::Unsupported),
        }),
        _ => Err(Illegal),
    }
}

/// Its methods return `None` for what has no operation; without a mnemonic, that is illegal.
struct Decoder {
    target: Target,
    rdna: bool,
    words: [u32; MAX_INSTRUCTION_WORDS],
    /// In words, without the literal.
    length: usize,
    has_literal: bool,
    mnemonic: Option<&'static str>,
}

impl Decoder {
    fn action(&mut self) -> Option<Action> {
        let top = self.field(26, 6);
        self.length = if top >= 0x30 { 2 } else { 1 };
        match (top, self.rdna) {
            (0..0x20, _) => self.short_vector(),
            (0x20..0x30, _) => self.scalar(),
            (0x30, false) | (0x3d, true) => self.scalar_memory(),
            (0x32, true) => self.dual_vector(),
            (0x33, true) if self.field(24, 2) == 0 => self.packed_vector(),
            (0x34, false) if self.field(23, 3) == 7 => self.packed_vector(),
            (0x34, false) | (0x35, true) => self.long_vector(),
            (0x36, _) => self.shared_memory(),
            (0x37, _) => self.flat_memory(),
            (0x38, _) => self.buffer_memory(),
            (0x3a, _) => self.look_up("mtbuf", self.field(15, 4)).and(None),
            (0x3c, _) => {
                self.length += usize::from(self.rdna && self.flag(0));
                self.look_up("mimg", self.field(18, self.either(8, 7)))
                    .and(None)
            }
            _ => None,
        }
    }

    fn look_up(&mut self, encoding: &str, opcode: u32) -> Option<&'static str> {
        self.mnemonic = Opcodes::of(self.target).mnemonic(encoding, opcode);
        self.mnemonic
    }

    /// The first value on RDNA3, and the second on CDNA.
    fn either<T>(&self, rdna: T, cdna: T) -> T {
        if self.rdna { rdna } else { cdna }
    }

    /// Bits are numbered through all the words. No field spans two.
    fn field(&self, low: u32, bits: u32) -> u32 {
        self.words[low as usize / 32] >> (low % 32) & ((1 << bits) - 1)
    }

    fn signed_field(&self, low: u32, bits: u32) -> i32 {
        (self.field(low, bits) << (32 - bits)) as i32 >> (32 - bits)
    }

    fn flag(&self, bit: u32) -> bool {
        self.field(bit, 1) != 0
    }
}
