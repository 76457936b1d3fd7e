//! Functions of floating-point numbers, written without branches or calls so that they vectorise.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, TAU};
use std::hint::select_unpredictable as select;

/// What `f32` and `f64` need beyond their own methods, with the GPU's treatment of special values.
pub(super) trait Float: Copy {
    const BIAS: i32;
    const FRACTION_BITS: i32;
    /// The exponent field.
    fn biased_exponent(self) -> i32;
    /// For an exponent in the normal range.
    fn power_of_two(exponent: i32) -> Self;
    fn ldexp(self, exponent: i32) -> Self;
    /// The mantissa in 0.5..1, and the exponent. Zeros, infinities and NaN stay, with exponent 0.
    fn frexp(self) -> (Self, i32);
    /// Denormals become zero.
    fn flushed(self) -> Self;
    /// Ignores a NaN, and orders the zeros by sign.
    fn lesser(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;
}

macro_rules! floats {
    ($($ty:ident: $bits:ty),*) => {$(
        impl Float for $ty {
            const BIAS: i32 = $ty::MAX_EXP - 1;
            const FRACTION_BITS: i32 = $ty::MANTISSA_DIGITS as i32 - 1;

            #[inline(always)]
            fn biased_exponent(self) -> i32 {
                (self.abs().to_bits() >> Self::FRACTION_BITS) as i32
            }

            #[inline(always)]
            fn power_of_two(exponent: i32) -> Self {
                Self::from_bits((exponent.wrapping_add(Self::BIAS) as $bits) << Self::FRACTION_BITS)
            }

            #[inline(always)]
            fn ldexp(self, exponent: i32) -> Self {
                // Steps down stop short of the denormals by a whole mantissa, so one step rounds.
                let step = |rest: i32| {
                    let down = if rest < 1 - Self::BIAS { Self::FRACTION_BITS + 2 - Self::BIAS } else { 0 };
                    if rest > Self::BIAS { Self::BIAS } else { down }
                };
                let first = step(exponent);
                let second = step(exponent - first);
                let last = (exponent - first - second).clamp(1 - Self::BIAS, Self::BIAS);
                self * Self::power_of_two(first) * Self::power_of_two(second) * Self::power_of_two(last)
            }

            #[inline(always)]
            fn frexp(self) -> (Self, i32) {
                let scale = if self.abs() < Self::MIN_POSITIVE { 64 } else { 0 };
                let normal = self * Self::power_of_two(scale);
                let mantissa = Self::from_bits(normal.to_bits() & !Self::INFINITY.to_bits() | Self::to_bits(0.5));
                let exponent = normal.biased_exponent() - Self::BIAS + 1 - scale;
                let is_ordinary = (self != 0.0) & self.is_finite();
                (select(is_ordinary, mantissa, self), select(is_ordinary, exponent, 0))
            }

            #[inline(always)]
            fn flushed(self) -> Self {
                if self.abs() < Self::MIN_POSITIVE { Self::copysign(0.0, self) } else { self }
            }

            #[inline(always)]
            fn lesser(self, other: Self) -> Self {
                let chosen = select((self < other) | other.is_nan(), self, other);
                Self::from_bits(chosen.to_bits() | select(self == other, self.to_bits(), 0))
            }

            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                -(-self).lesser(-other)
            }
        }
    )*};
}

floats!(f32: u32, f64: u64);

/// The low 32 bits of a whole number. A cast would saturate, which does not vectorise.
#[inline(always)]
fn low_word(whole: f64) -> u32 {
    (whole + (3u64 << 51) as f64).to_bits() as u32
}

/// Truncates and saturates; NaN gives zero.
#[inline(always)]
pub(super) fn to_integer(value: f64, least: f64, most: f64) -> u32 {
    select(
        value.is_nan(),
        0,
        low_word(value.clamp(least, most).trunc()),
    )
}

/// `coefficients` start with the highest power's.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[0];
    for coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, *coefficient);
    }
    sum
}

/// `1/n!` for `N` values of `n` that fall by `step` and end at `last`.
const fn inverse_factorials<const N: usize>(last: usize, step: usize) -> [f64; N] {
    let mut values = [0.0; N];
    let (mut n, mut factorial) = (0, 1.0);
    while n < last + N * step {
        if n >= last && (n - last).is_multiple_of(step) {
            values[N - 1 - (n - last) / step] = 1.0 / factorial;
        }
        n += 1;
        factorial *= n as f64;
    }
    values
}

#[inline(always)]
pub(super) fn exp2(x: f32) -> f32 {
    let x = f64::from(x.clamp(-200.0, 200.0));
    let whole = x.round_ties_even();
    let series = polynomial((x - whole) * LN_2, const { inverse_factorials::<9>(0, 1) });
    (series * f64::power_of_two(low_word(whole) as i32)) as f32
}

/// Takes a denormal for zero.
#[inline(always)]
pub(super) fn log2(x: f32) -> f32 {
    const ODD_RECIPROCALS: [f64; 6] = [1.0 / 11.0, 1.0 / 9.0, 1.0 / 7.0, 1.0 / 5.0, 1.0 / 3.0, 1.0];
    let exponent = (x.to_bits().wrapping_sub((FRAC_1_SQRT_2 as f32).to_bits()) as i32) >> 23;
    let mantissa = f64::from(f32::from_bits(
        x.to_bits().wrapping_sub((exponent << 23) as u32),
    ));
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let series = ratio * polynomial(ratio * ratio, ODD_RECIPROCALS);
    let finite = series.mul_add(2.0 * LOG2_E, exponent.into()) as f32;
    let signed = select(x < 0.0, f32::NAN, select(x.is_finite(), finite, x));
    select(x.abs() < f32::MIN_POSITIVE, f32::NEG_INFINITY, signed)
}

/// For at most a quarter turn.
#[inline(always)]
fn small_sine(turns: f64) -> f32 {
    let x = turns * TAU;
    (x * polynomial(-x * x, const { inverse_factorials::<7>(1, 2) })) as f32
}

#[inline(always)]
pub(super) fn sine(turns: f32) -> f32 {
    let x = f64::from(if turns == 0.0 {
        turns
    } else {
        turns - turns.round_ties_even()
    });
    small_sine(if x.abs() > 0.25 {
        0.5f64.copysign(x) - x
    } else {
        x
    })
}

#[inline(always)]
pub(super) fn cosine(turns: f32) -> f32 {
    small_sine(0.25 - f64::from(turns - turns.round_ties_even()).abs())
}

/// A fused multiply-add of halves, rounded to odd so that rounding it to a half is the only error.
#[inline(always)]
pub(super) fn half_fma(a: f32, b: f32, c: f32) -> f32 {
    let product = a * b;
    let sum = product + c;
    let part = sum - product;
    let error = (product - (sum - part)) + (c - part);
    let toward_zero = sum
        .to_bits()
        .wrapping_sub((sum.to_bits() ^ error.to_bits()) >> 31);
    select(error.abs() > 0.0, f32::from_bits(toward_zero | 1), sum)
}

/// The 53 bits of 2/π that `segment` names, skipping those that cannot matter for `x`.
pub(super) fn two_over_pi(x: f64, segment: u32) -> f64 {
    /// The first 1,201 bits after the point.
    const BITS: [u64; 19] = [
        0xa2f9_836e_4e44_1529,
        0xfc27_57d1_f534_ddc0,
        0xdb62_9599_3c43_9041,
        0xfe51_63ab_debb_c561,
        0xb724_6e3a_424d_d2e0,
        0x0649_2eea_09d1_921c,
        0xfe1d_eb1c_b129_a73e,
        0xe882_35f5_2ebb_4484,
        0xe99c_7026_b45f_7e41,
        0x3991_d639_8353_39f4,
        0x9c84_5f8b_bdf9_283b,
        0x1ff8_97ff_de05_980f,
        0xef2f_118b_5a0a_6d1f,
        0x6d36_7ecf_27cb_09b7,
        0x4f46_3f66_9e5f_ea2d,
        0x7527_bac7_ebe5_f17b,
        0x3d07_39f7_8a52_92ea,
        0x6bfb_5fb1_1f8d_5d08,
        0x5603_3046_fc7b_0000,
    ];
    let exponent = x.biased_exponent();
    let skipped = (segment & 31) as i32 * 53 + (exponent - 1077).max(0);
    let word = |index| {
        u128::from(
            BITS.get(skipped as usize / 64 + index)
                .copied()
                .unwrap_or(0),
        )
    };
    let bits = (word(0) << 64 | word(1)) << (skipped % 64) >> (128 - 53);
    (bits as u64 as f64).ldexp(if exponent >= 1968 { 128 } else { 0 } - 53 - skipped)
}
