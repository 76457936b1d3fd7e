//! The steps on eight lanes that the compiler does not vectorise well by itself.
//!
//! `WIDE` is true only under a handler that has checked for AVX2 and F16C.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::{arch::x86_64::*, mem::transmute};

use half::f16;

pub(super) const WIDTH: usize = 8;
pub(super) type Chunk = [u32; WIDTH];

/// The first lane of each chunk of a row.
pub(super) const CHUNKS: [usize; 4] = [0, WIDTH, 2 * WIDTH, 3 * WIDTH];

/// Returns the value of an AVX2 expression, if that may be used.
macro_rules! if_wide {
    ($body:expr) => {
        #[cfg(target_arch = "x86_64")]
        if WIDE {
            // SAFETY: the CPU has the features, and the transmutes are between plain bits.
            #[allow(clippy::missing_transmute_annotations)]
            return unsafe { $body };
        }
    };
}

/// All ones in the lanes whose bit is set in `mask`, counting from bit `first`.
#[inline(always)]
pub(super) fn expand<const WIDE: bool>(mask: u32, first: usize) -> Chunk {
    let bits: Chunk = std::array::from_fn(|lane| 1 << (first + lane));
    if_wide!({
        let masked = _mm256_and_si256(_mm256_set1_epi32(mask as i32), transmute(bits));
        transmute(_mm256_cmpeq_epi32(masked, transmute(bits)))
    });
    bits.map(|bit| if mask & bit != 0 { u32::MAX } else { 0 })
}

/// The top bit of each lane.
#[inline(always)]
pub(super) fn compress<const WIDE: bool>(flags: Chunk) -> u32 {
    if_wide!(_mm256_movemask_ps(transmute(flags)) as u32);
    (0..WIDTH).map(|lane| flags[lane] >> 31 << lane).sum()
}

/// Takes `new` in the lanes where the top bit of `flags` is set.
#[inline(always)]
pub(super) fn blend<const WIDE: bool>(flags: Chunk, new: Chunk, old: Chunk) -> Chunk {
    if_wide!(transmute(_mm256_blendv_ps(
        transmute(old),
        transmute(new),
        transmute(flags)
    )));
    std::array::from_fn(|lane| {
        if flags[lane] >> 31 != 0 {
            new[lane]
        } else {
            old[lane]
        }
    })
}

/// Widens the half-precision number at bit `shift` of each lane.
#[inline(always)]
pub(super) fn widen_halves<const WIDE: bool>(words: Chunk, shift: u32) -> Chunk {
    if_wide!({
        let shifted = _mm256_srl_epi32(transmute(words), _mm_cvtsi32_si128(shift as i32));
        let halves = _mm256_and_si256(shifted, _mm256_set1_epi32(0xffff));
        let high = _mm256_extracti128_si256(halves, 1);
        transmute(_mm256_cvtph_ps(_mm_packus_epi32(
            _mm256_castsi256_si128(halves),
            high,
        )))
    });
    words.map(|word| f16::from_bits((word >> shift) as u16).to_f32().to_bits())
}

#[inline(always)]
pub(super) fn narrow_to_halves<const WIDE: bool>(floats: Chunk) -> Chunk {
    if_wide!({
        let halves = _mm256_cvtps_ph(transmute(floats), _MM_FROUND_TO_NEAREST_INT);
        transmute(_mm256_cvtepu16_epi32(halves))
    });
    floats.map(|bits| f16::from_f32(f32::from_bits(bits)).to_bits().into())
}
