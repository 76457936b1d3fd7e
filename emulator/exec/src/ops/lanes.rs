//! Applies a function of one lane to a whole wave, in a form that the compiler vectorises.

use hipcov_isa::register::EXEC;

use super::Op;
use super::simd::{self, CHUNKS, Chunk, WIDTH};
use crate::registers::{Half, RowId};
use crate::wave::Wave;

/// Reads the arguments for one lane.
pub(super) struct Lane<'a> {
    half: Half<'a>,
    op: &'a Op,
    index: usize,
    flag: u32,
    next_source: usize,
}

impl Lane<'_> {
    #[inline(always)]
    fn words<const N: usize>(&mut self) -> u64 {
        let row = self.op.sources[self.next_source];
        self.next_source += 1;
        let high = if N == 2 {
            self.half.get(row, 1, self.index)
        } else {
            0
        };
        u64::from(self.half.get(row, 0, self.index)) | u64::from(high) << 32
    }
}

/// A number is the op's next source row. A `bool` is the lane's bit of its first scalar source.
pub(super) trait Input {
    fn read(lane: &mut Lane) -> Self;
}

/// A number goes to the op's destination row. A `bool` goes to the mask in its scalar destination,
/// inverted if the op's second constant is all ones.
pub(super) trait Output: Copy {
    const WORDS: usize;
    const HAS_FLAG: bool = false;
    fn bits(self) -> u64;
    fn flag(self) -> bool {
        false
    }
}

macro_rules! numbers {
    ($($ty:ty: $bits:ty, $words:literal;)*) => {$(
        impl Input for $ty {
            #[inline(always)]
            fn read(lane: &mut Lane) -> Self {
                Self::from_ne_bytes((lane.words::<$words>() as $bits).to_ne_bytes())
            }
        }

        impl Output for $ty {
            const WORDS: usize = $words;
            #[inline(always)]
            fn bits(self) -> u64 {
                <$bits>::from_ne_bytes(self.to_ne_bytes()).into()
            }
        }
    )*};
}

numbers! {
    u32: u32, 1;
    i32: u32, 1;
    f32: u32, 1;
    u64: u64, 2;
    i64: u64, 2;
    f64: u64, 2;
}

impl Input for bool {
    #[inline(always)]
    fn read(lane: &mut Lane) -> Self {
        lane.flag != 0
    }
}

/// The op's two constants.
#[derive(Clone, Copy)]
pub(super) struct Constants<T = u32>(pub T, pub T);

impl Input for Constants {
    #[inline(always)]
    fn read(lane: &mut Lane) -> Self {
        Self(lane.op.constants[0] as u32, lane.op.constants[1] as u32)
    }
}

impl Input for Constants<u64> {
    #[inline(always)]
    fn read(lane: &mut Lane) -> Self {
        Self(lane.op.constants[0], lane.op.constants[1])
    }
}

impl Output for bool {
    const WORDS: usize = 0;
    const HAS_FLAG: bool = true;
    #[inline(always)]
    fn bits(self) -> u64 {
        0
    }
    #[inline(always)]
    fn flag(self) -> bool {
        self
    }
}

impl<T: Output> Output for (T, bool) {
    const WORDS: usize = T::WORDS;
    const HAS_FLAG: bool = true;
    #[inline(always)]
    fn bits(self) -> u64 {
        self.0.bits()
    }
    #[inline(always)]
    fn flag(self) -> bool {
        self.1
    }
}

/// Computes every lane, active or not, so `function` must not panic on any input.
#[inline(always)]
pub(super) fn each_lane<const WIDE: bool, T: Output>(
    wave: &mut Wave,
    op: &Op,
    function: impl Fn(Lane) -> T,
) {
    for index in 0..wave.halves() {
        let active = wave.scalars.word(EXEC, index);
        let mask_in = wave.scalars.word(op.scalars[0], index);
        let half = wave.vectors.half(index);
        let mut mask_out = 0;
        if active != 0 {
            let target = staging(op.destination, active);
            for first in CHUNKS {
                let flags_in = simd::expand::<WIDE>(mask_in, first);
                let [mut low, mut high, mut flags] = [[0; WIDTH]; 3];
                for lane in 0..WIDTH {
                    let (index, flag) = (first + lane, flags_in[lane]);
                    let value = function(Lane {
                        half,
                        op,
                        index,
                        flag,
                        next_source: 0,
                    });
                    (low[lane], high[lane]) = (value.bits() as u32, (value.bits() >> 32) as u32);
                    flags[lane] = if value.flag() { u32::MAX } else { 0 };
                }
                if T::WORDS > 0 {
                    half.write(target, 0, first, low);
                }
                if T::WORDS > 1 {
                    half.write(target, 1, first, high);
                }
                if T::HAS_FLAG {
                    mask_out |= simd::compress::<WIDE>(flags) << first;
                }
            }
            keep_active::<WIDE>(half, op.destination, T::WORDS, active);
        }
        if T::HAS_FLAG {
            let mask = (mask_out ^ op.constants[1] as u32) & active;
            wave.scalars.set_word(op.scalar_destination, index, mask);
        }
    }
}

/// Like [`each_lane`], for a function that makes the chunk at a given lane.
#[inline(always)]
pub(super) fn each_chunk<const WIDE: bool>(
    wave: &mut Wave,
    op: &Op,
    function: impl Fn(Half, usize) -> Chunk,
) {
    for index in 0..wave.halves() {
        let active = wave.scalars.word(EXEC, index);
        let half = wave.vectors.half(index);
        let target = staging(op.destination, active);
        for first in CHUNKS {
            half.write(target, 0, first, function(half, first));
        }
        keep_active::<WIDE>(half, op.destination, 1, active);
    }
}

/// Where to write all lanes of a result, before [`keep_active`].
#[inline(always)]
pub(super) fn staging(destination: RowId, active: u32) -> RowId {
    if active == u32::MAX {
        destination
    } else {
        RowId::SPARE
    }
}

#[inline(always)]
pub(super) fn keep_active<const WIDE: bool>(
    half: Half,
    destination: RowId,
    words: usize,
    active: u32,
) {
    if active == u32::MAX {
        return;
    }
    for first in CHUNKS {
        let flags = simd::expand::<WIDE>(active, first);
        for word in 0..words {
            let (new, old) = (
                half.read(RowId::SPARE, word, first),
                half.read(destination, word, first),
            );
            half.write(
                destination,
                word,
                first,
                simd::blend::<WIDE>(flags, new, old),
            );
        }
    }
}
