//! Vector memory instructions.

use hipcov_isa::{Address, Family, Memory, MemoryOp, Operand, Part, Segment};

use super::Builder;
use super::scalar::uniform;
use crate::ops::{Addressing, Handler, Op, atomic, cross_lane, integer, transfer};
use crate::registers::RowId;

impl Builder {
    pub(super) fn memory(&mut self, memory: &Memory) -> Option<()> {
        let &Memory {
            op,
            address,
            data,
            destination,
            second_offset,
            coherent,
        } = memory;
        let data = data.map(|register| register.map_or(RowId::ZERO, RowId::register));
        let is_atomic = matches!(op, MemoryOp::Atomic(..));
        if destination.is_some() && address.segment != Segment::Shared && (coherent || is_atomic) {
            self.polls += 1;
        }
        let destination = destination.map(RowId::register);
        let mut rows = address_rows(&address);
        if let MemoryOp::Gather | MemoryOp::Scatter = op {
            let handler = if op == MemoryOp::Gather {
                cross_lane::gather()
            } else {
                cross_lane::scatter()
            };
            let reach = if self.target.family == Family::Cdna {
                63
            } else {
                31
            };
            self.push_rows(handler, destination?, &[rows[0], data[0]])
                .constants = [address.offset as u64, reach];
            return Some(());
        }

        // Buffers check the range of each word by itself.
        let words = op.bytes().div_ceil(4) as u16;
        let (op, parts) = match (address.segment, split_into_words(op), second_offset) {
            (Segment::Buffer { .. }, Some(word_op), _) => {
                let part = |word: u16| {
                    (
                        address.offset + 4 * i32::from(word),
                        word,
                        [data[0].plus(word); 2],
                    )
                };
                (word_op, (0..words).map(part).collect())
            }
            (_, _, Some(second)) => (
                op,
                vec![(address.offset, 0, data), (second, words, [data[1]; 2])],
            ),
            _ => (op, vec![(address.offset, 0, data)]),
        };
        // An early part's result must not replace the address of a later one.
        if let (Some(first), [_, .., (_, last, _)]) = (destination, &parts[..]) {
            for (index, row) in rows.iter_mut().enumerate() {
                if (first..first.plus(*last)).contains(row) {
                    self.push_rows(integer::copy(), RowId::temporary(1 + index), &[*row]);
                    *row = RowId::temporary(1 + index);
                }
            }
        }
        for (offset, word, data) in parts {
            let destination = destination.map_or(RowId::SPARE, |first| first.plus(word));
            self.access(
                op,
                &Address { offset, ..address },
                destination,
                [rows[0], rows[1], data[0], data[1]],
            )?;
        }
        Some(())
    }

    fn access(
        &mut self,
        op: MemoryOp,
        address: &Address,
        destination: RowId,
        mut rows: [RowId; 4],
    ) -> Option<()> {
        let temporary = RowId::temporary(0);
        match op {
            MemoryOp::Load {
                bytes,
                signed,
                half,
            } => {
                let loaded = if half.is_some() {
                    temporary
                } else {
                    destination
                };
                self.push_access(transfer::load(op.bytes())?, address, loaded, rows)?;
                if signed && bytes < 4 {
                    self.extract(loaded, loaded, (0, u32::from(bytes) * 8), true);
                }
                if let Some(half) = half {
                    self.insert(
                        integer::insert(),
                        destination,
                        loaded,
                        destination,
                        Part::Half(half).span(),
                    );
                }
            }
            MemoryOp::Store { high_half, .. } => {
                if high_half {
                    self.extract(temporary, rows[2], Part::Half(1).span(), false);
                    rows[2] = temporary;
                }
                self.push_access(transfer::store(op.bytes())?, address, destination, rows)?;
            }
            MemoryOp::Atomic(op, ty) => {
                let may_defer = address.segment == Segment::Flat && destination == RowId::SPARE;
                let (handler, update) = atomic::atomic(op, ty, may_defer)?;
                self.push_access(handler, address, destination, rows)?
                    .scalars[2] = update;
            }
            MemoryOp::Gather | MemoryOp::Scatter => return None,
        }
        Some(())
    }

    fn push_access(
        &mut self,
        handler: Handler,
        address: &Address,
        destination: RowId,
        rows: [RowId; 4],
    ) -> Option<&mut Op> {
        let (scalar, constant) = uniform(address.scalar.unwrap_or(Operand::NULL))?;
        let op = self.push_rows(handler, destination, &rows);
        op.scalars[0] = scalar;
        op.constants = [i64::from(address.offset) as u64, constant];
        op.addressing = match address.segment {
            Segment::Flat => Addressing::Flat,
            Segment::Shared => Addressing::Shared,
            Segment::Private => Addressing::Private,
            Segment::Buffer { descriptor, .. } => {
                (op.scalars[0], op.scalars[1]) = (descriptor, scalar);
                Addressing::Buffer
            }
        };
        Some(op)
    }
}

/// The rows that [`Addressing`] takes.
fn address_rows(address: &Address) -> [RowId; 2] {
    let second = match address.segment {
        Segment::Flat if address.scalar.is_none() => address.vector.map(|low| low + 1),
        Segment::Buffer { index, .. } => index,
        _ => None,
    };
    [address.vector, second].map(|register| register.map_or(RowId::ZERO, RowId::register))
}

fn split_into_words(op: MemoryOp) -> Option<MemoryOp> {
    match op {
        MemoryOp::Load { bytes: 8.., .. } => Some(MemoryOp::Load {
            bytes: 4,
            signed: false,
            half: None,
        }),
        MemoryOp::Store { bytes: 8.., .. } => Some(MemoryOp::Store {
            bytes: 4,
            high_half: false,
        }),
        _ => None,
    }
}
