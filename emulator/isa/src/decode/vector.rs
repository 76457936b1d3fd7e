//! The encodings VOP1, VOP2, VOPC, VOP3, VOP3P and VOPD.

use super::Decoder;
use super::operand::{FIRST_VECTOR, LITERAL};
use super::vector_modifiers::Extension;
use crate::mnemonic::vector::{Shape, Signature, signature};
use crate::register::{ACCUMULATION, EXEC, VCC};
use crate::{Action, Control, Destination, Operand, Part, Rest, Source, Type, Vector, VectorOp};

/// A plain move of 32 bits between vector registers.
pub(super) fn copy(destination: u16, source: u16) -> Vector {
    Vector {
        op: VectorOp::Move,
        ty: Type::U32,
        destination: plain_destination(Operand::Vector(destination), Type::U32, Rest::Keep),
        sources: [
            Some(Source::new(Operand::Vector(source), Type::U32)),
            None,
            None,
        ],
        mask_in: None,
        mask_out: None,
        lanes: None,
    }
}

fn plain_destination(operand: Operand, ty: Type, rest: Rest) -> Destination {
    let part = if ty.is_16_bit() {
        Part::Half(0)
    } else {
        Part::Whole
    };
    Destination {
        operand,
        ty,
        part,
        rest,
        clamp: false,
        scale: 1.0,
    }
}

impl Decoder {
    /// An instruction without modifiers, whose masks are VCC.
    fn plain_vector(&mut self, signature: Signature, destination: u32, codes: [u32; 3]) -> Vector {
        let [first, second, _] = codes;
        let codes = match signature.shape {
            Shape::Fields => codes,
            Shape::Accumulate => [first, second, FIRST_VECTOR + destination],
            Shape::LiteralFactor => [first, LITERAL, second],
            Shape::LiteralAddend => [first, second, LITERAL],
        };
        let (destination, to_exec) = match signature.op {
            VectorOp::Compare { to_exec, .. } | VectorOp::Class { to_exec } => {
                (Operand::NULL, to_exec)
            }
            VectorOp::ReadLane | VectorOp::ReadFirstLane => (
                Operand::Scalar(self.scalar_register(destination & 127)),
                false,
            ),
            _ => (Operand::Vector(destination as u16), false),
        };
        let rest = self.either(Rest::Keep, Rest::Zero);
        Vector {
            op: signature.op,
            ty: signature.ty,
            destination: plain_destination(destination, signature.destination, rest),
            sources: std::array::from_fn(|index| {
                let ty = signature.sources[index]?;
                // Halves that are taken as bits still have the constants of halves.
                let is_raw_half = ty == Type::U16 && signature.ty == Type::F16;
                let is_half_pair =
                    signature.op == VectorOp::FloatDot { bfloat: false } && index < 2;
                let format = if is_raw_half || is_half_pair {
                    Type::F16
                } else {
                    ty
                };
                Some(Source::new(self.operand(codes[index], format), ty))
            }),
            mask_in: signature.mask_in.then_some(Operand::Scalar(VCC)),
            mask_out: signature
                .mask_out
                .then_some(if to_exec && self.rdna { EXEC } else { VCC }),
            lanes: None,
        }
    }

    fn vector_signature(&mut self, encoding: &str, opcode: u32) -> Option<Signature> {
        signature(self.look_up(encoding, opcode)?)
    }

    /// The action of an instruction that has no signature.
    fn vector_nop(&self) -> Option<Action> {
        matches!(self.mnemonic?, "v_nop" | "v_pipeflush" | "v_clrexcp")
            .then_some(Action::Control(Control::Nop))
    }

    pub(super) fn short_vector(&mut self) -> Option<Action> {
        let (encoding, opcode) = match self.field(25, 6) {
            0x3f => ("vop1", self.field(9, 8)),
            0x3e => ("vopc", self.field(17, 8)),
            opcode => ("vop2", opcode),
        };
        let extension = self.extension(self.field(0, 9));
        self.has_literal = self.field(0, 9) == LITERAL;
        let Some(signature) = self.vector_signature(encoding, opcode) else {
            return self.vector_nop();
        };
        let mut codes = [self.field(0, 9), FIRST_VECTOR + self.field(9, 8), 0];
        self.extend_codes(extension, &mut codes);
        let mut vector = self.plain_vector(signature, self.field(17, 8), codes);
        match extension {
            Some(Extension::Parts) if signature.ty.is_64_bit() => return None,
            Some(Extension::Parts) => self.apply_parts(&mut vector),
            Some(lanes) => {
                vector.lanes = Some(self.lane_select(lanes));
                if lanes == Extension::Rows {
                    self.apply_row_signs(&mut vector);
                }
            }
            None => {}
        }
        if self.mnemonic == Some("v_accvgpr_mov_b32") {
            to_accumulation(&mut vector.destination.operand);
            to_accumulation(&mut vector.sources[0].as_mut()?.operand);
        }
        if signature.packed {
            return Some(Action::Pair(
                [0, 1].map(|half| packed_half(vector, half, 7 * half, 0)),
            ));
        }
        if self.rdna {
            select_halves_by_number(&mut vector);
        }
        Some(Action::Vector(vector))
    }

    /// The source fields that VOP3 and VOP3P share.
    fn long_codes(&mut self) -> ([u32; 3], Option<Extension>) {
        let mut codes = [32, 41, 50].map(|low| self.field(low, 9));
        let extension = if self.rdna {
            self.extension(codes[0])
        } else {
            None
        };
        self.has_literal = self.rdna && codes.contains(&LITERAL);
        self.extend_codes(extension, &mut codes);
        (codes, extension)
    }

    pub(super) fn long_vector(&mut self) -> Option<Action> {
        let (vop1, vop3) = self.either((384, 512), (320, 448));
        let (encoding, opcode) = match self.field(16, 10) {
            opcode @ 0..256 => ("vopc", opcode),
            opcode if opcode < vop1 => ("vop2", opcode - 256),
            opcode if opcode < vop3 => ("vop1", opcode - vop1),
            opcode => ("vop3", opcode),
        };
        let (codes, extension) = self.long_codes();
        let Some(signature) = self
            .vector_signature(encoding, opcode)
            .filter(|found| !found.packed)
        else {
            return self.vector_nop();
        };
        let mut vector = self.plain_vector(signature, self.field(0, 8), codes);
        vector.lanes = extension.map(|lanes| self.lane_select(lanes));
        if signature.mask_in && vector.op != VectorOp::DivideFma {
            vector.mask_in = Some(self.operand(codes[2], Type::U64));
        }
        let has_mask_field = signature.mask_out && encoding != "vopc";
        if vector.mask_out == Some(VCC) {
            vector.mask_out = Some(self.scalar_at(if has_mask_field { 8 } else { 0 }));
        }
        for (index, source) in present(&mut vector.sources) {
            source.negate = self.flag(61 + index);
            source.abs = !has_mask_field && self.flag(8 + index);
        }
        vector.destination.clamp = self.flag(15);
        vector.destination.scale = self.scale_at(59);
        // CDNA's older 16-bit instructions clear the high half, and have no way to select it.
        let is_older = encoding != "vop3" || self.mnemonic?.contains("legacy");
        if self.rdna || !is_older {
            self.select_halves(&mut vector, signature.shape);
        }
        Some(Action::Vector(vector))
    }

    /// Applies VOP3's `op_sel` field.
    fn select_halves(&self, vector: &mut Vector, shape: Shape) {
        if let VectorOp::PermuteRows {
            fetch_inactive,
            zero_fill,
            ..
        } = &mut vector.op
        {
            (*fetch_inactive, *zero_fill) = (self.flag(11), self.flag(12));
        }
        for (index, source) in present(&mut vector.sources) {
            let bit = if shape == Shape::Accumulate && index == 2 {
                14
            } else {
                11 + index
            };
            if source.ty.is_16_bit() && self.flag(bit) {
                source.part = Part::Half(1);
            }
        }
        if vector.destination.ty.is_16_bit() {
            vector.destination.part = Part::Half(self.field(14, 1) as u8);
            vector.destination.rest = Rest::Keep;
        }
    }

    pub(super) fn packed_vector(&mut self) -> Option<Action> {
        let (codes, extension) = self.long_codes();
        let mut signature = self.vector_signature("vop3p", self.field(16, 7))?;
        let mnemonic = self.mnemonic?;
        let selects = [
            self.field(11, 3),
            self.field(59, 2) | self.field(14, 1) << 2,
        ];
        let negations = [self.field(61, 3), self.field(8, 3)];
        let has = |bits: u32, index: u32| bits >> index & 1 != 0;
        if signature.op == VectorOp::MixedFma {
            signature.sources = [0, 1, 2].map(|index| match has(selects[1], index) {
                true => Some(Type::F16),
                false => Some(Type::F32),
            });
        } else if mnemonic == "v_pk_mov_b32" {
            signature.sources[1] = Some(Type::U32);
        }
        let mut vector = self.plain_vector(signature, self.field(0, 8), codes);
        vector.lanes = extension.map(|lanes| self.lane_select(lanes));
        vector.destination.clamp = self.flag(15);
        vector.destination.rest = Rest::Keep;
        if mnemonic == "v_pk_mov_b32" {
            return Some(Action::Pair([0, 1].map(|half| {
                let sources = [vector.sources[half as usize], None, None];
                packed_half(Vector { sources, ..vector }, half, selects[0] >> half, 0)
            })));
        }
        if signature.packed {
            return Some(Action::Pair([0, 1].map(|half| {
                packed_half(
                    vector,
                    half,
                    selects[half as usize],
                    negations[half as usize],
                )
            })));
        }
        match &mut vector.op {
            VectorOp::IntegerDot { signed, .. } if mnemonic.contains("_iu") => {
                *signed = [0, 1].map(|index| has(negations[0], index));
            }
            VectorOp::FloatDot { .. } => {
                for (index, source) in present(&mut vector.sources) {
                    source.negate = has(negations[0], index);
                    source.negate_high = index < 2 && has(negations[1], index);
                }
            }
            VectorOp::MixedFma => {
                for (index, source) in present(&mut vector.sources) {
                    (source.negate, source.abs) =
                        (has(negations[0], index), has(negations[1], index));
                    if source.ty == Type::F16 && has(selects[0], index) {
                        source.part = Part::Half(1);
                    }
                }
                if mnemonic == "v_fma_mixhi_f16" {
                    vector.destination.part = Part::Half(1);
                }
            }
            VectorOp::Move if mnemonic == "v_accvgpr_read_b32" => {
                to_accumulation(&mut vector.sources[0].as_mut()?.operand);
            }
            VectorOp::Move => to_accumulation(&mut vector.destination.operand),
            _ => {}
        }
        Some(Action::Vector(vector))
    }

    pub(super) fn dual_vector(&mut self) -> Option<Action> {
        let second = self.vector_signature("vopd", self.field(17, 5))?;
        let first = self.vector_signature("vopd", self.field(22, 4))?;
        let destination = self.field(56, 8);
        let other_destination = self.field(49, 7) << 1 | !destination & 1;
        let halves = [(first, destination, 0), (second, other_destination, 32)];
        Some(Action::Pair(halves.map(|(signature, destination, low)| {
            let codes = [self.field(low, 9), FIRST_VECTOR + self.field(low + 9, 8), 0];
            self.plain_vector(signature, destination, codes)
        })))
    }
}

pub(super) fn present(sources: &mut [Option<Source>]) -> impl Iterator<Item = (u32, &mut Source)> {
    (0..).zip(sources.iter_mut().flatten())
}

fn to_accumulation(operand: &mut Operand) {
    if let Operand::Vector(register) = operand {
        *register += ACCUMULATION;
    }
}

/// In RDNA3's short encodings, the top bit of a 16-bit register's number selects its high half.
fn select_halves_by_number(vector: &mut Vector) {
    let select = |operand: &mut Operand, part: &mut Part| {
        if let Operand::Vector(register @ 128..) = operand {
            *register -= 128;
            *part = Part::Half(1);
        }
    };
    for source in vector.sources.iter_mut().flatten() {
        if source.ty.is_16_bit() {
            select(&mut source.operand, &mut source.part);
        }
    }
    if vector.destination.ty.is_16_bit() {
        select(
            &mut vector.destination.operand,
            &mut vector.destination.part,
        );
    }
}

/// One half of a packed instruction. `selects` and `negations` have a bit for each source.
fn packed_half(mut vector: Vector, half: u32, selects: u32, negations: u32) -> Vector {
    let select = |operand: &mut Operand, part: &mut Part, ty: Type, high: u32| match operand {
        _ if ty.is_16_bit() => *part = Part::Half(high as u8),
        _ if high == 0 => {}
        Operand::Vector(register) => *register += 1,
        Operand::Scalar(register) => *register += 1,
        // Small negative integers extend their sign through the pair.
        Operand::Constant(bits) => {
            *bits = if *bits >= 0xffff_fff0 {
                u32::MAX.into()
            } else {
                0
            }
        }
        _ => *operand = Operand::Other,
    };
    for (index, source) in present(&mut vector.sources) {
        select(
            &mut source.operand,
            &mut source.part,
            source.ty,
            selects >> index & 1,
        );
        source.negate = negations >> index & 1 != 0;
    }
    let Destination {
        operand,
        part,
        ty,
        rest,
        ..
    } = &mut vector.destination;
    select(operand, part, *ty, half);
    *rest = Rest::Keep;
    vector
}
