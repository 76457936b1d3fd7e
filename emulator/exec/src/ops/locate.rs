//! Finds where the lanes of a memory access point, and checks that they may go there.

use super::simd::{self, per_chunk};
use super::{Context, LaneFault, Op, Outcome, Routine, set_bits};
use crate::registers::{CHUNKS, Chunk, Half, LANES, RowId, WIDTH};
use crate::wave::{Scalars, Wave};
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
    /// Each follows the one before.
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
    pub offsets: &'a Offsets,
}

type Offsets = [Chunk; CHUNKS];

impl Place<'_> {
    #[inline(always)]
    pub fn offset(&self, lane: usize) -> usize {
        self.offsets.as_flattened()[lane % LANES] as usize
    }

    /// Whether each offset plus `bias` is a multiple of `bytes`, a power of two.
    #[inline(always)]
    pub fn is_aligned<const WIDE: bool>(&self, bias: u32, bytes: u32) -> bool {
        let addresses = per_chunk(
            #[inline(always)]
            |chunk| simd::add::<WIDE>(self.offsets[chunk], [bias; WIDTH]),
        );
        simd::is_clear::<WIDE>(simd::fold(addresses, simd::or::<WIDE>), bytes - 1)
    }
}

/// What one lane of an instruction needs.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub bytes: u32,
    pub permission: Permission,
    /// Whether a global address must be a multiple of `bytes`.
    pub aligned: bool,
}

#[derive(Clone, Copy)]
enum Segment {
    Global { base: u64 },
    Shared,
    Private,
    Nowhere,
}

/// What an instruction does with memory, once its lanes are located.
pub(super) trait Transfer {
    const NEED: Need;
    /// Must be `#[inline(always)]`, like [`Routine::run`].
    fn transfer<const WIDE: bool>(wave: &mut Wave, op: &Op, place: &Place);
}

/// The routine of a [`Transfer`].
pub(super) struct Access<T>(std::marker::PhantomData<T>);

impl<T: Transfer> Routine for Access<T> {
    #[inline(always)]
    fn run<const WIDE: bool>(wave: &mut Wave, context: &mut Context, op: &Op) -> Outcome {
        for half in 0..wave.halves() {
            Self::run_half::<WIDE>(wave, context, op, half)?;
        }
        Ok(())
    }
}

impl<T: Transfer> Access<T> {
    #[inline(always)]
    pub fn run_half<const WIDE: bool>(
        wave: &mut Wave,
        context: &mut Context,
        op: &Op,
        half: usize,
    ) -> Outcome {
        let active = wave.scalars.word(EXEC, half);
        if active == 0 || Self::attempt::<WIDE>(wave, context, op, half, active).is_ok() {
            return Ok(());
        }
        Self::lane_by_lane(wave, context, op, half)
    }

    /// Fails, having done nothing, unless the lanes lie in one accessible range. The error has their
    /// segment and lowest offset.
    #[inline(always)]
    fn attempt<const WIDE: bool>(
        wave: &mut Wave,
        context: &mut Context,
        op: &Op,
        half: usize,
        active: u32,
    ) -> Result<(), (Segment, u32)> {
        let Need { bytes, aligned, .. } = T::NEED;
        let (segment, row, bias) =
            offsets_of::<WIDE>(wave, op, half, active, bytes).ok_or((Segment::Nowhere, 0))?;
        let low = active_lanes::<WIDE>(wave.vectors.half(half), row, active);
        let offsets = per_chunk(
            #[inline(always)]
            |chunk| simd::add::<WIDE>(low[chunk], [bias; WIDTH]),
        );
        let (pattern, low, span) = extent::<WIDE>(&offsets, bytes);
        let region = check(wave, context, op, segment, low, span, T::NEED).ok_or((segment, low))?;
        let place = Place {
            half,
            active,
            region,
            pattern,
            offsets: &offsets,
        };
        if let Segment::Global { base } = segment
            && aligned
            && !place.is_aligned::<WIDE>(base as u32, bytes)
        {
            return Err((segment, low));
        }
        T::transfer::<WIDE>(wave, op, &place);
        Ok(())
    }

    /// For lanes that go to different allocations or kinds of memory, or to none.
    #[inline(never)]
    fn lane_by_lane(wave: &mut Wave, context: &mut Context, op: &Op, half: usize) -> Outcome {
        for lane in set_bits(wave.scalars.word(EXEC, half)) {
            Self::attempt::<false>(wave, context, op, half, 1 << lane).map_err(
                |(segment, offset)| fault(wave, segment, offset, T::NEED, half * LANES + lane),
            )?;
        }
        Ok(())
    }
}

/// The segment, and a row that holds the offsets less a bias.
/// `None` if the lanes have no segment in common, which one lane always has.
#[inline(always)]
fn offsets_of<const WIDE: bool>(
    wave: &mut Wave,
    op: &Op,
    index: usize,
    active: u32,
    bytes: u32,
) -> Option<(Segment, RowId, u32)> {
    let half = wave.vectors.half(index);
    let leader = active.trailing_zeros() as usize;
    let (constant, scalars) = (op.constants[0], &wave.scalars);
    let (segment, bias) = match op.addressing {
        Addressing::Shared => (Segment::Shared, constant as u32),
        Addressing::Private => (
            Segment::Private,
            scalars.get(op.scalars[0]).wrapping_add(constant as u32),
        ),
        Addressing::Flat => {
            let top = half.get(op.sources[1], 0, leader);
            if !follows::<WIDE>(&active_lanes::<WIDE>(half, op.sources[1], active), top, 0) {
                return None;
            }
            let base = scalars
                .pair(op.scalars[0])
                .wrapping_add(constant)
                .wrapping_add(u64::from(top) << 32);
            match base.wrapping_add(half.get(op.sources[0], 0, leader).into()) & !0xffff_ffff {
                SHARED_APERTURE => (Segment::Shared, base as u32),
                PRIVATE_APERTURE => (Segment::Private, base as u32),
                _ => (Segment::Global { base }, 0),
            }
        }
        Addressing::Buffer => {
            let buffer = Buffer::at(scalars, op.scalars[0]);
            let base = buffer
                .base()
                .wrapping_add((scalars.get(op.scalars[1]) | op.constants[1] as u32).into());
            if !buffer.is_stack() {
                return Some((
                    buffer.offsets(base, half, op, active, bytes)?,
                    RowId::SPARE,
                    0,
                ));
            }
            // The scalar offsets count the bytes of a whole wave.
            let frame = base as u32 >> (5 + u32::from(wave.mode.wave64));
            (Segment::Private, frame.wrapping_add(constant as u32))
        }
    };
    Some((segment, op.sources[0], bias))
}

/// The address of a flat access, if the active lanes, of which there are some, all have the same.
#[inline(always)]
pub(super) fn common_address<const WIDE: bool>(
    wave: &mut Wave,
    op: &Op,
    index: usize,
    active: u32,
) -> Option<u64> {
    let (half, rows) = (wave.vectors.half(index), [op.sources[0], op.sources[1]]);
    let leader = active.trailing_zeros() as usize;
    let (low, high) = (half.get(rows[0], 0, leader), half.get(rows[1], 0, leader));
    let is_common = active.is_power_of_two()
        || follows::<WIDE>(&active_lanes::<WIDE>(half, rows[0], active), low, 0)
            && follows::<WIDE>(&active_lanes::<WIDE>(half, rows[1], active), high, 0);
    let base = wave
        .scalars
        .pair(op.scalars[0])
        .wrapping_add(op.constants[0]);
    is_common.then_some(base.wrapping_add(u64::from(low) | u64::from(high) << 32))
}

/// A row, with the value of the first active lane in the inactive ones.
#[inline(always)]
fn active_lanes<const WIDE: bool>(half: Half, row: RowId, active: u32) -> Offsets {
    let values = per_chunk(
        #[inline(always)]
        |chunk| half.read(row, 0, chunk),
    );
    if active == u32::MAX {
        return values;
    }
    let filler = [half.get(row, 0, active.trailing_zeros() as usize); WIDTH];
    per_chunk(
        #[inline(always)]
        |chunk| simd::blend::<WIDE>(simd::expand::<WIDE>(active, chunk), values[chunk], filler),
    )
}

/// Whether the lanes rise from `first` by `stride`.
#[inline(always)]
fn follows<const WIDE: bool>(values: &Offsets, first: u32, stride: u32) -> bool {
    let deviations = per_chunk(
        #[inline(always)]
        |chunk| {
            simd::deviation::<WIDE>(
                values[chunk],
                first.wrapping_add((chunk * WIDTH) as u32 * stride),
                stride,
            )
        },
    );
    simd::is_clear::<WIDE>(simd::fold(deviations, simd::or::<WIDE>), u32::MAX)
}

/// A buffer descriptor.
pub(crate) struct Buffer(pub [u32; 4]);

impl Buffer {
    /// What a kernel is given for its stack: swizzled, and indexed by the lane.
    pub const STACK: Self = Self([0, 1 << 31, u32::MAX, 1 << 23]);

    #[inline(always)]
    pub fn at(scalars: &Scalars, register: u8) -> Self {
        Self([0, 1, 2, 3].map(|word| scalars.word(register, word)))
    }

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

    /// Leaves the offsets in the spare row.
    #[inline(never)]
    fn offsets(self, base: u64, half: Half, op: &Op, active: u32, bytes: u32) -> Option<Segment> {
        let [offsets, indices] =
            [0, 1].map(|source| active_lanes::<false>(half, op.sources[source], active));
        let mut inside = 0;
        for (lane, (offset, index)) in offsets
            .as_flattened()
            .iter()
            .zip(indices.as_flattened())
            .enumerate()
        {
            let whole = u64::from(offset.wrapping_add(op.constants[0] as u32))
                + u64::from(*index) * u64::from(self.stride());
            inside += usize::from(whole + u64::from(bytes) <= self.size());
            half.set(RowId::SPARE, 0, lane, whole as u32);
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
fn extent<const WIDE: bool>(offsets: &Offsets, bytes: u32) -> (Pattern, u32, u64) {
    let (first, last) = (offsets[0][0], offsets[CHUNKS - 1][WIDTH - 1]);
    if last == first && follows::<WIDE>(offsets, first, 0) {
        (Pattern::Same, first, bytes.into())
    } else if last.checked_sub(first) == Some((LANES as u32 - 1) * bytes)
        && follows::<WIDE>(offsets, first, bytes)
    {
        (Pattern::Consecutive, first, LANES as u64 * u64::from(bytes))
    } else {
        let low = simd::reduce::<WIDE>(simd::fold(*offsets, simd::min::<WIDE>), simd::min::<WIDE>);
        let high = simd::reduce::<WIDE>(simd::fold(*offsets, simd::max::<WIDE>), simd::max::<WIDE>);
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
    segment: Segment,
    low: u32,
    span: u64,
    need: Need,
) -> Option<Region> {
    let end = u64::from(low) + span;
    match segment {
        Segment::Global { base } => {
            context.read_global |= need.permission == Permission::Read;
            context
                .additions
                .complete_within(base.wrapping_add(low.into()), span);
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
