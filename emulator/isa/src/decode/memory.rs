//! The encodings DS, FLAT (with global and scratch) and MUBUF.

use super::Decoder;
use crate::mnemonic::memory::{Signature, signature};
use crate::{
    Action, Address, Atomic, Control, LanePattern, LaneSelect, Memory, MemoryOp, Operand, Segment,
    Target, Type, register,
};

impl Decoder {
    fn vector_at(&self, low: u32) -> u16 {
        self.field(low, 8) as u16
    }

    /// A data register, which on CDNA the bit `accumulation` moves to the other file.
    fn data_at(&self, low: u32, accumulation: u32) -> u16 {
        self.vector_at(low)
            + register::ACCUMULATION * u16::from(!self.rdna && self.flag(accumulation))
    }

    pub(super) fn shared_memory(&mut self) -> Option<Action> {
        let mnemonic = self.look_up("ds", self.field(self.either(18, 17), 8))?;
        let vector = self.vector_at(32);
        match mnemonic {
            // A grid barrier takes its count from the waves that arrive.
            "ds_nop" | "ds_gws_init" => return Some(Action::Control(Control::Nop)),
            "ds_gws_barrier" => {
                let count = self.data_at(32, 25);
                return Some(Action::Control(Control::GridBarrier { count }));
            }
            "ds_swizzle_b32" => return self.swizzle(),
            _ if self.flag(self.either(17, 16)) => return None,
            _ => {}
        }
        let Signature {
            op,
            returns,
            pair_stride,
        } = signature(mnemonic)?;
        let (first, second) = (Some(self.data_at(40, 25)), Some(self.data_at(48, 25)));
        let (data, returns) = match op {
            MemoryOp::Load { .. } => ([None; 2], true),
            MemoryOp::Scatter | MemoryOp::Gather => ([first, None], true),
            MemoryOp::Atomic(Atomic::CompareSwap, _) if !self.rdna => ([second, first], returns),
            MemoryOp::Atomic(Atomic::CompareSwap | Atomic::MaskOr, _) => ([first, second], returns),
            _ => ([first, pair_stride.and(second)], returns),
        };
        let offset_at = |low| Some(self.field(low, 8) as i32 * pair_stride? * op.bytes() as i32);
        Some(Action::Memory(Memory {
            op,
            address: Address {
                segment: Segment::Shared,
                scalar: None,
                vector: Some(vector),
                offset: offset_at(0).unwrap_or(self.field(0, 16) as i32),
            },
            data,
            destination: returns.then(|| self.data_at(56, 25)),
            second_offset: offset_at(8),
            coherent: false,
        }))
    }

    /// It touches no memory, and is a move between lanes like any other.
    fn swizzle(&self) -> Option<Action> {
        let lanes = LaneSelect {
            pattern: LanePattern::Swizzle(self.field(0, 16) as u16),
            enabled: u64::MAX,
            zero_fill: true,
            fetch_inactive: false,
        };
        let mut copy = super::vector::copy(self.data_at(56, 25), self.vector_at(32));
        copy.lanes = Some(lanes);
        Some(Action::Vector(copy))
    }

    pub(super) fn flat_memory(&mut self) -> Option<Action> {
        let encoding =
            *["flat", "scratch", "global"].get(self.field(self.either(16, 14), 2) as usize)?;
        let op = signature(self.look_up(encoding, self.field(18, 7))?)?.op;
        if self.target == Target::GFX90A && self.flag(13) {
            return None; // A load into shared memory.
        }
        let has_scalar =
            encoding != "flat" && self.field(48, 7) != 0x7f && self.scalar_at(48) != register::NULL;
        let has_vector = match encoding {
            "scratch" if self.target == Target::GFX90A => !has_scalar,
            "scratch" => self.flag(self.either(55, 13)),
            _ => true,
        };
        let address = Address {
            segment: if encoding == "scratch" {
                Segment::Private
            } else {
                Segment::Flat
            },
            scalar: has_scalar.then(|| Operand::Scalar(self.scalar_at(48))),
            vector: has_vector.then(|| self.vector_at(32)),
            offset: match encoding {
                "flat" => self.field(0, 12) as i32,
                _ => self.signed_field(0, 13),
            },
        };
        let registers = (self.data_at(40, 55), self.data_at(56, 55));
        let mut memory = access(op, address, registers, self.flag(self.either(14, 16)));
        memory.coherent |= !self.rdna && self.flag(25);
        Some(Action::Memory(memory))
    }

    pub(super) fn buffer_memory(&mut self) -> Option<Action> {
        let mnemonic = self.look_up("mubuf", self.field(18, self.either(8, 7)))?;
        if mnemonic.contains("inv") || mnemonic == "buffer_wbl2" {
            return Some(Action::Control(Control::Fence));
        }
        let op = signature(mnemonic)?.op;
        if self.flag(self.either(53, 16)) {
            return None; // Texture failure reporting on RDNA3; a load into shared memory on CDNA.
        }
        let (has_offset, has_index) = (
            self.flag(self.either(54, 12)),
            self.flag(self.either(55, 13)),
        );
        let vector = self.vector_at(32);
        let address = Address {
            segment: Segment::Buffer {
                descriptor: self.field(48, 5) as u8 * 4,
                index: has_index.then_some(vector),
            },
            scalar: Some(self.operand(self.field(56, 8), Type::U32)),
            vector: has_offset.then_some(vector + u16::from(has_index)),
            offset: self.field(0, 12) as i32,
        };
        let data = self.data_at(40, 55);
        Some(Action::Memory(access(
            op,
            address,
            (data, data),
            self.flag(14),
        )))
    }
}

/// On an atomic, the bit that makes a load coherent asks for the old value.
fn access(
    op: MemoryOp,
    address: Address,
    (data, destination): (u16, u16),
    coherent: bool,
) -> Memory {
    let (data, returns) = match op {
        MemoryOp::Load { .. } => ([None; 2], true),
        MemoryOp::Atomic(Atomic::CompareSwap, ty) => {
            ([Some(data), Some(data + ty.registers())], coherent)
        }
        MemoryOp::Atomic(..) => ([Some(data), None], coherent),
        _ => ([Some(data), None], false),
    };
    Memory {
        op,
        address,
        data,
        destination: returns.then_some(destination),
        second_offset: None,
        coherent,
    }
}
