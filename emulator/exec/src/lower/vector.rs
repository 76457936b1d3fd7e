//! Vector ALU instructions.

use hipcov_isa::register::{EXEC, NULL};
use hipcov_isa::{Condition, LaneSelect, Operand, Source, Type, Vector, VectorOp};

use super::Builder;
use super::scalar::uniform;
use crate::ops::cross_lane::{self, FETCH_INACTIVE, ZERO_FILL};
use crate::ops::{Handler, convert, float, integer};
use crate::registers::RowId;
use crate::wave::scalar::TEMPORARY;
use crate::wave::writable;

/// Each half of an instruction has a temporary for each of three sources, then one for its result.
const TEMPORARIES_PER_HALF: usize = 4;

/// Whether the result could depend on the rounding mode.
pub(super) fn rounds(vector: &Vector) -> bool {
    vector.destination.ty.is_float()
}

fn writes_exec(vector: &Vector) -> bool {
    matches!(
        vector.op,
        VectorOp::Compare { to_exec: true, .. } | VectorOp::Class { to_exec: true }
    )
}

fn reads(vector: &Vector, operand: Operand) -> bool {
    vector
        .sources
        .iter()
        .flatten()
        .any(|source| source.operand == operand)
}

impl Builder {
    /// Lowers one instruction, which has one or two halves.
    pub(super) fn vectors(&mut self, halves: &[Vector]) -> Option<()> {
        let first = &halves[0];
        if let Some(lowered) = self.irregular(first).filter(|_| halves.len() == 1) {
            return lowered;
        }
        let permuted = match first.lanes {
            Some(lanes) => Some(self.select_lanes(first.sources[0].as_ref()?, lanes)?),
            None => None,
        };
        let mut results = Vec::new();
        for (index, half) in halves.iter().enumerate() {
            let is_read_later = halves[index + 1..]
                .iter()
                .any(|later| reads(later, half.destination.operand));
            results.push(self.compute(
                half,
                index * TEMPORARIES_PER_HALF,
                permuted,
                is_read_later,
            )?);
        }
        for (index, (half, value)) in halves.iter().zip(results).enumerate() {
            self.write_result(
                &half.destination,
                value,
                RowId::temporary(index * TEMPORARIES_PER_HALF + 3),
            )?;
        }
        match first.mask_out {
            Some(mask) if writes_exec(first) && mask != EXEC => {
                self.move_scalar(EXEC, Operand::Scalar(mask), self.mask_type())
            }
            _ if permuted.is_some() && !writes_exec(first) => {
                self.move_scalar(EXEC, Operand::Scalar(TEMPORARY), self.mask_type())
            }
            _ => Some(()),
        }
    }

    /// Permutes a source, and disables the lanes that may not write. Saves EXEC first.
    fn select_lanes(&mut self, source: &Source, lanes: LaneSelect) -> Option<RowId> {
        let permuted = RowId::temporary(2 * TEMPORARIES_PER_HALF);
        let row = self.raw_source(source, 0, permuted)?;
        let table = std::array::from_fn(|lane| {
            lanes
                .pattern
                .source(lane as u32)
                .map_or(u8::MAX, |from| from as u8)
        });
        self.move_scalar(TEMPORARY, Operand::Scalar(EXEC), self.mask_type())?;
        for word in 0..source.ty.registers() {
            if word > 0 {
                self.move_scalar(EXEC, Operand::Scalar(TEMPORARY), self.mask_type())?;
            }
            let op = self.push_rows(
                cross_lane::permute_by_table(),
                permuted.plus(word),
                &[row.plus(word)],
            );
            op.lane_sources = Some(Box::new(table));
            op.constants = [
                lanes.enabled,
                permute_flags(lanes.fetch_inactive, lanes.zero_fill),
            ];
        }
        Some(permuted)
    }

    /// Lowers the instructions that are not a function of each lane's sources; `None` for the rest.
    fn irregular(&mut self, vector: &Vector) -> Option<Option<()>> {
        use VectorOp::*;
        let regular = !matches!(
            vector.op,
            ReadFirstLane
                | ReadLane
                | WriteLane
                | MoveIndexed { .. }
                | Swap
                | PermuteRows { .. }
                | SwapWaveHalves
        );
        (!regular).then(|| self.move_across(vector))
    }

    fn move_across(&mut self, vector: &Vector) -> Option<()> {
        let source = vector.sources[0].filter(|_| vector.lanes.is_none())?;
        let selector = vector.sources[1].map_or(Operand::NULL, |source| source.operand);
        let temporary = RowId::temporary(0);
        let destination = match vector.destination.operand {
            Operand::Scalar(register) => {
                let row = self.raw_source(&source, 0, temporary)?;
                let handler = match vector.op {
                    VectorOp::ReadLane => cross_lane::read_lane(),
                    _ => cross_lane::read_first_lane(),
                };
                self.push_scalars(handler, register, &[Operand::NULL, selector])?
                    .sources[0] = row;
                return Some(());
            }
            Operand::Vector(register) => RowId::register(register),
            _ => return None,
        };
        if vector.op == VectorOp::WriteLane {
            self.push_scalars(cross_lane::write_lane(), NULL, &[source.operand, selector])?
                .destination = destination;
            return Some(());
        }
        let row = self.raw_source(&source, 0, temporary)?;
        match vector.op {
            VectorOp::MoveIndexed {
                source,
                destination: indexed,
            } => {
                self.push_rows(cross_lane::move_indexed(), destination, &[row])
                    .constants =
                    [source, indexed].map(|relative| if relative { u64::MAX } else { 0 });
            }
            VectorOp::Swap => {
                let to = vector.destination;
                let back = hipcov_isa::Destination {
                    operand: source.operand,
                    part: source.part,
                    ..to
                };
                let other = Source {
                    operand: to.operand,
                    part: to.part,
                    ..source
                };
                let half = |destination, source| Vector {
                    op: VectorOp::Move,
                    destination,
                    sources: [Some(source), None, None],
                    ..*vector
                };
                self.vectors(&[half(to, source), half(back, other)])?;
            }
            VectorOp::PermuteRows {
                across,
                fetch_inactive,
                zero_fill,
            } => {
                let low = self.raw_source(vector.sources[1].as_ref()?, 1, RowId::temporary(1))?;
                let high = self.raw_source(vector.sources[2].as_ref()?, 2, RowId::temporary(2))?;
                self.push_rows(cross_lane::permute_rows(), destination, &[row, low, high])
                    .constants = [
                    u64::from(across) * 16,
                    permute_flags(fetch_inactive, zero_fill),
                ];
            }
            _ if self.mode.wave64 => {
                let op = self.push_rows(cross_lane::permute_by_table(), destination, &[row]);
                op.lane_sources = Some(Box::new(std::array::from_fn(|lane| lane as u8 ^ 32)));
                op.constants = [u64::MAX, FETCH_INACTIVE];
            }
            _ => {}
        }
        Some(())
    }

    /// Computes one half with the temporaries from `base` on, and returns the row of its result.
    fn compute(
        &mut self,
        vector: &Vector,
        base: usize,
        permuted: Option<RowId>,
        is_read_later: bool,
    ) -> Option<RowId> {
        let destination = &vector.destination;
        let target = match destination.operand {
            Operand::Vector(register) if self.is_plain(destination) && !is_read_later => {
                RowId::register(register)
            }
            _ => RowId::temporary(base + 3),
        };
        let source = vector.sources[0]?;
        if vector.op == VectorOp::Move
            && source == Source::new(source.operand, Type::U32)
            && destination.ty == Type::U32
            && permuted.is_none()
            && uniform(source.operand).is_some()
        {
            self.push_scalars(cross_lane::move_scalar(), NULL, &[source.operand])?
                .destination = target;
            return Some(target);
        }

        let (mut rows, mut broadcast) = ([RowId::ZERO; 3], None);
        for (position, source) in vector.sources.iter().flatten().enumerate() {
            let temporary = RowId::temporary(base + position);
            let fusable = self
                .fusable(source, temporary)
                .filter(|_| broadcast.is_none() && vector.op != VectorOp::Move);
            let row = match permuted {
                Some(row) if position == 0 => row,
                _ if fusable.is_some() => {
                    broadcast = fusable;
                    temporary
                }
                _ => self.raw_source(source, position, temporary)?,
            };
            rows[position] = self.modified_source(source, row, temporary, vector.op);
        }
        // A conversion to or from 16 bits is all in the widening or narrowing.
        let is_copy = vector.op == VectorOp::Move && convert::is_copy(source.ty, destination.ty);
        if is_copy && rows[0] == RowId::temporary(base)
            || is_copy && base == 0 && !self.is_plain(destination) && !is_read_later
        {
            return Some(self.modified_result(destination, rows[0], target));
        }

        let (handler, constants) = main_handler(vector, &mut rows)?;
        let mask_in = match vector.mask_in {
            Some(Operand::Constant(bits)) => {
                self.move_scalar(TEMPORARY + 2, Operand::Constant(bits), Type::U64)?;
                TEMPORARY + 2
            }
            mask => uniform(mask.unwrap_or(Operand::NULL))?.0,
        };
        let op = self.push_rows(handler, target, &rows);
        (op.constants, op.broadcast) = (constants, broadcast);
        op.scalars[0] = mask_in;
        op.scalar_destination = writable(vector.mask_out.unwrap_or(NULL));
        Some(self.modified_result(destination, target, target))
    }
}

fn permute_flags(fetch_inactive: bool, zero_fill: bool) -> u64 {
    (u64::from(fetch_inactive) * FETCH_INACTIVE) | (u64::from(zero_fill) * ZERO_FILL)
}

/// The handler and its constants. May rearrange the sources to suit it.
fn main_handler(vector: &Vector, rows: &mut [RowId; 3]) -> Option<(Handler, [u64; 2])> {
    let (mut op, ty, destination) = (vector.op, vector.ty, &vector.destination);
    match op {
        VectorOp::Compare { condition, .. } => return comparison(condition, ty, rows),
        VectorOp::CountBitsBelow { high } => rows[2] = RowId::LANES_BELOW.plus(high.into()),
        VectorOp::SubtractReversed => {
            rows.swap(0, 1);
            op = VectorOp::Subtract;
        }
        _ => {}
    }
    if let Some((handler, constant)) = convert::special(op, destination.ty) {
        return Some((handler, [constant, 0]));
    } else if let Some(found) = integer::over_elements(op, destination.clamp) {
        return Some(found);
    }
    let carry_in = vector.mask_in.is_some();
    let handler = match vector.mask_out {
        _ if op == VectorOp::Move => convert::between(ty, destination.ty),
        _ if ty.is_float() && op != VectorOp::Pack => float::arithmetic(op, ty),
        Some(mask) => integer::dropping_carry(op, ty, carry_in)
            .filter(|_| mask == NULL && !destination.clamp)
            .or_else(|| integer::with_carry(op, ty, carry_in, destination.clamp)),
        None => integer::saturating(op, ty)
            .filter(|_| destination.clamp)
            .or_else(|| integer::arithmetic(op, ty)),
    };
    Some((handler?, [0; 2]))
}

/// Finds the basic comparison that gives `condition` by swapping its sources, inverting it, or both.
fn comparison(
    Condition(condition): Condition,
    ty: Type,
    rows: &mut [RowId; 3],
) -> Option<(Handler, [u64; 2])> {
    let (basic, all): (fn(u8, Type) -> _, u8) = if ty.is_float() {
        (float::compare, 15)
    } else {
        (integer::compare, 7)
    };
    for (orderings, inversion) in [(condition & all, 0), (!condition & all, u64::MAX)] {
        if let Some(handler) = basic(orderings, ty) {
            return Some((handler, [0, inversion]));
        }
        let (less, greater) = (orderings & Condition::LESS, orderings & Condition::GREATER);
        if let Some(handler) = basic(orderings ^ less ^ greater | less << 2 | greater >> 2, ty) {
            rows.swap(0, 1);
            return Some((handler, [0, inversion]));
        }
    }
    None
}
