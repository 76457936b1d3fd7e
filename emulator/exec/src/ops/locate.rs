//! Finds where the lanes of a memory access point, and checks that they may go there.

use super::simd::{self, CHUNKS, WIDTH};
use super::{Context, LaneFault, Op, Outcome};
use crate::registers::{LANES, Row};
use crate::wave::Wave;
use crate::{FaultKind, PRIVATE_APERTURE, Permission, SHARED_APERTURE, Space};
use hipcov_isa::register::EXEC;

/// How an op's fields make an address. In each, the first source row and the first constant are
/// offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Addressing {
    /// The first scalar is a base, and the second source row holds high words.
    Flat,
    Shared,
    /// The first scalar is an offset.
    Private,
    /// The first scalar is a descriptor, the second an offset, and the second row an index.
    Buffer,
}

/// How the lanes' offsets relate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pattern {
    Same,
    /// All lanes are active, and each follows the one before.
    Consecutive,
    Scattered,
}

#[derive(Clone, Copy)]
pub(super) enum Region {
    /// Host memory, from which each lane's offset may be accessed. Only `global` is open to other threads.
    Host { base: *mut u8, global: bool },
    /// Each lane's own stack.
    Stack,
    /// Past the end of a buffer, where reads give zero and writes are dropped.
    Nowhere,
}

/// Some lanes of one half, whose accesses have been checked.
pub(super) struct Place<'a> {
    pub half: usize,
    pub active: u32,
    pub region: Region,
    pub pattern: Pattern,
    /// Inactive lanes have the offset of an active one.
    pub offsets: &'a Row,
}

/// What one lane of an instruction needs.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub bytes: u32,
    pub permission: Permission,
    /// Whether a global address must be a multiple of `bytes`.
    pub aligned: bool,
}

enum Segment {
    Global { base: u64 },
    Shared,
    Private,
    Nowhere,
}

/// Calls `transfer` for the active lanes: a half at a time, or lane by lane if they part ways.
#[inline(always)]
pub(super) fn each_place<const WIDE: bool>(
    wave: &mut Wave,
    context: &mut Context,
    op: &Op,
    need: Need,
    transfer: impl Fn(&mut Wave, &Place),
) -> Outcome {
    for half in 0..wave.halves() {
        let mut pending = wave.scalars.word(EXEC, half);
        let mut active = pending;
        while pending != 0 {
            let mut offsets = [0; LANES];
            if let Some(segment) =
                offsets_of::<WIDE>(wave, op, half, active, need.bytes, &mut offsets)
            {
                let (pattern, low, span) = extent(&offsets, need.bytes);
                if let Some(region) = check(wave, context, op, &segment, low, span, need)
                    && (!need.aligned || is_aligned(region, &offsets, need.bytes))
                {
                    transfer(
                        wave,
                        &Place {
                            half,
                            active,
                            region,
                            pattern,
                            offsets: &offsets,
                        },
                    );
                    pending &= !active;
                } else if active.is_power_of_two() {
                    let lane = half * LANES + active.trailing_zeros() as usize;
                    return Err(fault(wave, segment, low, need, lane));
                }
            }
            active = pending & pending.wrapping_neg();
        }
    }
    Ok(())
}

#[inline(always)]
fn is_aligned(region: Region, offsets: &Row, bytes: u32) -> bool {
    let Region::Host { base, global: true } = region else {
        return true;
    };
    offsets
        .iter()
        .fold(0, |bits, offset| bits | offset.wrapping_add(base as u32))
        % bytes
        == 0
}

/// Fills `offsets`, unless the lanes have no segment in common, which one lane always has.
#[inline(always)]
fn offsets_of<const WIDE: bool>(
    wave: &mut Wave,
    op: &Op,
    index: usize,
    active: u32,
    bytes: u32,
    offsets: &mut Row,
) -> Option<Segment> {
    let half = wave.vectors.half(index);
    let leader = active.trailing_zeros() as usize;
    let [mut low, mut high] = [op.sources[0], op.sources[1]];
    let (constant, scalars) = (op.constants[0], &wave.scalars);
    if active != u32::MAX {
        use crate::registers::RowId;
        for (word, row) in [low, high].into_iter().enumerate() {
            let filler = [half.get(row, 0, leader); WIDTH];
            for first in CHUNKS {
                let flags = simd::expand::<WIDE>(active, first);
                half.write(
                    RowId::SPARE,
                    word,
                    first,
                    simd::blend::<WIDE>(flags, half.read(row, 0, first), filler),
                );
            }
        }
        (low, high) = (RowId::SPARE, RowId::SPARE.plus(1));
    }
    let (segment, bias) = match op.addressing {
        Addressing::Shared => (Segment::Shared, constant as u32),
        Addressing::Private => (
            Segment::Private,
            scalars.get(op.scalars[0]).wrapping_add(constant as u32),
        ),
        Addressing::Flat => {
            let top = half.get(high, 0, 0);
            if (0..LANES).fold(0, |bits, lane| bits | half.get(high, 0, lane) ^ top) != 0 {
                return None;
            }
            let base = scalars
                .pair(op.scalars[0])
                .wrapping_add(constant)
                .wrapping_add(u64::from(top) << 32);
            match base.wrapping_add(half.get(low, 0, 0).into()) & !0xffff_ffff {
                SHARED_APERTURE => (Segment::Shared, base as u32),
                PRIVATE_APERTURE => (Segment::Private, base as u32),
                _ => (Segment::Global { base }, 0),
            }
        }
        Addressing::Buffer => {
            let buffer = Buffer(std::array::from_fn(|word| {
                scalars.word(op.scalars[0], word)
            }));
            let base = buffer
                .base()
                .wrapping_add((scalars.get(op.scalars[1]) | op.constants[1] as u32).into());
            if !buffer.is_stack() {
                *offsets = half.row(low, 0);
                return buffer.offsets(base, offsets, &half.row(high, 0), constant as u32, bytes);
            }
            // The scalar offsets count the bytes of a whole wave.
            let frame = base as u32 >> (5 + u32::from(wave.mode.wave64));
            (Segment::Private, frame.wrapping_add(constant as u32))
        }
    };
    for (lane, offset) in offsets.iter_mut().enumerate() {
        *offset = half.get(low, 0, lane).wrapping_add(bias);
    }
    Some(segment)
}

/// A buffer descriptor.
pub(crate) struct Buffer(pub [u32; 4]);

impl Buffer {
    /// What a kernel is given for its stack: swizzled, and indexed by the lane.
    pub const STACK: Self = Self([0, 1 << 31, u32::MAX, 1 << 23]);

    fn is_stack(&self) -> bool {
        self.0[1] & Self::STACK.0[1] != 0 && self.0[3] & Self::STACK.0[3] != 0
    }

    pub fn base(&self) -> u64 {
        u64::from(self.0[0]) | u64::from(self.0[1] & 0xffff) << 32
    }

    fn stride(&self) -> u32 {
        self.0[1] >> 16 & 0x3fff
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        u64::from(self.0[2]) * u64::from(self.stride().max(1))
    }

    #[inline(never)]
    fn offsets(
        &self,
        base: u64,
        offsets: &mut Row,
        indices: &Row,
        constant: u32,
        bytes: u32,
    ) -> Option<Segment> {
        let mut inside = 0;
        for (offset, index) in offsets.iter_mut().zip(indices) {
            let whole = u64::from(offset.wrapping_add(constant))
                + u64::from(*index) * u64::from(self.stride());
            inside += usize::from(whole + u64::from(bytes) <= self.size());
            *offset = whole as u32;
        }
        match inside {
            0 => Some(Segment::Nowhere),
            LANES => Some(Segment::Global { base }),
            _ => None,
        }
    }
}

/// The pattern of the offsets, the lowest, and how many bytes from there on they reach.
#[inline(always)]
fn extent(offsets: &Row, bytes: u32) -> (Pattern, u32, u64) {
    let first = offsets[0];
    let strays = |stride: u32| {
        (0..LANES).fold(0, |bits, lane| {
            bits | offsets[lane].wrapping_sub(lane as u32 * stride) ^ first
        }) != 0
    };
    if offsets[LANES - 1] == first && !strays(0) {
        (Pattern::Same, first, bytes.into())
    } else if offsets[LANES - 1].checked_sub(first) == Some((LANES as u32 - 1) * bytes)
        && !strays(bytes)
    {
        (Pattern::Consecutive, first, LANES as u64 * u64::from(bytes))
    } else {
        let low = offsets.iter().fold(first, |low, &offset| low.min(offset));
        let high = offsets.iter().fold(first, |high, &offset| high.max(offset));
        (
            Pattern::Scattered,
            low,
            u64::from(high - low) + u64::from(bytes),
        )
    }
}

#[inline(always)]
fn check(
    wave: &Wave,
    context: &mut Context,
    op: &Op,
    segment: &Segment,
    low: u32,
    span: u64,
    need: Need,
) -> Option<Region> {
    let end = u64::from(low) + span;
    match *segment {
        Segment::Global { base } => {
            context.read_global |= need.permission == Permission::Read;
            let allowed = context.memory.allows(
                base.wrapping_add(low.into()),
                span,
                need.permission,
                op.hint,
            );
            allowed.then_some(Region::Host {
                base: base as *mut u8,
                global: true,
            })
        }
        Segment::Shared => (end <= context.shared.len() as u64).then_some(Region::Host {
            base: context.shared.as_mut_ptr(),
            global: false,
        }),
        Segment::Private => (end <= wave.stacks.size().into()).then_some(Region::Stack),
        Segment::Nowhere => Some(Region::Nowhere),
    }
}

#[cold]
fn fault(wave: &Wave, segment: Segment, offset: u32, need: Need, lane: usize) -> Box<LaneFault> {
    let (offset, write) = (u64::from(offset), need.permission == Permission::ReadWrite);
    let bad_access = |space, address| FaultKind::BadAccess {
        space,
        address,
        size: need.bytes,
        write,
    };
    let kind = match segment {
        Segment::Global { base } => bad_access(Space::Global, base.wrapping_add(offset)),
        Segment::Shared | Segment::Nowhere => bad_access(Space::Shared, offset),
        Segment::Private => FaultKind::StackOverflow {
            offset,
            size: wave.stacks.size(),
        },
    };
    Box::new(LaneFault { kind, lane })
}
