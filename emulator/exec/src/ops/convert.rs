//! Conversions between number formats, and operations on numbers packed in a word.

use half::{bf16, f16};
use hipcov_isa::Type::{self, *};
use hipcov_isa::VectorOp;

use super::float_math::{Float, to_integer};
use super::lanes::{Constants, each_chunk};
use super::{Handler, integer, simd};

/// Widens the half at the bit that the first constant gives.
pub(crate) fn widen_half() -> Handler {
    routine!(|wave, _, op| each_chunk::<WIDE>(
        wave,
        op,
        #[inline(always)]
        |half, chunk| simd::widen_halves::<WIDE>(
            half.read(op.sources[0], 0, chunk),
            op.constants[0] as u32
        )
    ))
}

/// Rounds to a half, and then does what [`integer::insert`] does.
pub(crate) fn insert_half() -> Handler {
    routine!(|wave, _, op| each_chunk::<WIDE>(
        wave,
        op,
        #[inline(always)]
        |half, chunk| {
            let [shift, mask] = op.constants.map(|constant| constant as u32);
            let new = simd::narrow_to_halves::<WIDE>(half.read(op.sources[0], 0, chunk));
            let mut words = half.read(op.sources[1], 0, chunk);
            for (word, new) in words.iter_mut().zip(new) {
                *word = new.wrapping_shl(shift) & mask | *word & !mask;
            }
            words
        }
    ))
}

#[inline(always)]
fn to_signed(value: impl Into<f64>) -> u32 {
    to_integer(value.into(), i32::MIN.into(), i32::MAX.into())
}

#[inline(always)]
fn to_unsigned(value: impl Into<f64>) -> u32 {
    to_integer(value.into(), 0.0, u32::MAX.into())
}

/// Whether a move between these types leaves the widened value as it is.
pub(crate) fn is_copy(from: Type, to: Type) -> bool {
    from.is_float() == to.is_float() && from.is_64_bit() == to.is_64_bit()
}

pub(crate) fn between(from: Type, to: Type) -> Option<Handler> {
    Some(match (from, to) {
        (U64, U64) => lanes!(|a: u64| a),
        _ if is_copy(from, to) => integer::copy(),
        (F32, F64) => lanes!(|a: f32| f64::from(a)),
        (F64, F32) => lanes!(|a: f64| a as f32),
        (I32, F64) => lanes!(|a: i32| f64::from(a)),
        (U32, F64) => lanes!(|a: u32| f64::from(a)),
        (F64, I32) => lanes!(|a: f64| to_signed(a)),
        (F64, U32) => lanes!(|a: f64| to_unsigned(a)),
        (I32, F32) | (I16 | U16, F16) => lanes!(|a: i32| a as f32),
        (U32, F32) => lanes!(|a: u32| a as f32),
        (F32, I32) => lanes!(|a: f32| to_signed(a)),
        (F32, U32) => lanes!(|a: f32| to_unsigned(a)),
        (F16, I16) => lanes!(|a: f32| to_integer(a.into(), i16::MIN.into(), i16::MAX.into())),
        (F16, U16) => lanes!(|a: f32| to_integer(a.into(), 0.0, u16::MAX.into())),
        _ => return None,
    })
}

/// The other conversions, and the constant that each needs.
pub(crate) fn special(op: VectorOp, to: Type) -> Option<(Handler, u64)> {
    use VectorOp::*;
    let handler = match op {
        ByteToFloat(_) => lanes!(|a: u32, at: Constants| f32::from(a.wrapping_shr(at.0) as u8)),
        NibbleToFloat => lanes!(|a: i32| (a << 28 >> 28) as f32 / 16.0),
        FloorToInteger => lanes!(|a: f32| to_signed(a.floor())),
        NearestToInteger => lanes!(|a: f32| to_signed((f64::from(a) + 0.5).floor())),
        FloatToByte => lanes!(|a: f32, index: u32, old: u32| {
            let (byte, at) = (
                to_integer(a.round_ties_even().into(), 0.0, 255.0),
                (index & 3) * 8,
            );
            old & !(0xff << at) | byte << at
        }),
        PackTowardZero => lanes!(|a: f32, b: f32| pair(half_toward_zero(a), half_toward_zero(b))),
        PackSaturated { signed: true } => lanes!(|a: i32, b: i32| {
            pair(
                a.clamp(-0x8000, 0x7fff) as u32,
                b.clamp(-0x8000, 0x7fff) as u32,
            )
        }),
        PackSaturated { signed: false } => {
            lanes!(|a: u32, b: u32| pair(a.min(0xffff), b.min(0xffff)))
        }
        PackNormalized { .. } => lanes!(|a: f32, b: f32, signed: Constants| {
            let (least, most) = if signed.0 != 0 {
                (-32767.0, 32767.0)
            } else {
                (0.0, 65535.0)
            };
            let normalize =
                |x: f32| to_integer((f64::from(x) * most).round_ties_even(), least, most);
            pair(normalize(a), normalize(b))
        }),
        SaturateBytes => {
            lanes!(|a: i32| (a << 16 >> 16).clamp(0, 255) | (a >> 16).clamp(0, 255) << 8)
        }
        FromFloat8 { .. } if to == U64 => lanes!(|a: u32, bits: Constants| {
            let word = |byte: u32| u64::from(from_float8(byte as u8, bits.0).to_bits());
            word(a) | word(a >> 8) << 32
        }),
        FromFloat8 { .. } => lanes!(|a: u32, bits: Constants| from_float8(a as u8, bits.0)),
        ToFloat8 { .. } => lanes!(
            |a: f32, b: f32, bits: Constants| to_float8(a, bits.0) | to_float8(b, bits.0) << 8
        ),
        FloatDot { bfloat: false } => {
            lanes!(|a: u32, b: u32, c: f32| dot(a, b, c, |bits| f16::from_bits(bits).into()))
        }
        FloatDot { bfloat: true } if to == F32 => {
            lanes!(|a: u32, b: u32, c: f32| dot(a, b, c, from_bfloat))
        }
        FloatDot { bfloat: true } => lanes!(|a: u32, b: u32, c: u32| {
            u32::from(bf16::from_f32(dot(a, b, from_bfloat(c as u16), from_bfloat)).to_bits())
        }),
        _ => return None,
    };
    let constant = match op {
        ByteToFloat(index) => u64::from(index) * 8,
        PackNormalized { signed } => signed.into(),
        FromFloat8 { wide_range } | ToFloat8 { wide_range } => 3 - u64::from(wide_range),
        _ => 0,
    };
    Some((handler, constant))
}

#[inline(always)]
fn pair(low: u32, high: u32) -> u32 {
    low & 0xffff | high << 16
}

#[inline(always)]
fn from_bfloat(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

#[inline(always)]
fn dot(a: u32, b: u32, c: f32, widen: impl Fn(u16) -> f32) -> f32 {
    let product = |at: u32| f64::from(widen((a >> at) as u16)) * f64::from(widen((b >> at) as u16));
    (product(0) + product(16) + f64::from(c)) as f32
}

#[inline(never)]
fn half_toward_zero(value: f32) -> u32 {
    let nearest = f16::from_f32(value);
    u32::from(nearest.to_bits()) - u32::from(nearest.to_f32().abs() > value.abs())
}

/// CDNA's 8-bit floats have no infinity, and the code of negative zero is their only NaN.
const FLOAT8_NAN: u8 = 0x80;

fn float8_bias(fraction_bits: u32) -> i32 {
    1 << (6 - fraction_bits)
}

#[inline(never)]
fn from_float8(bits: u8, fraction_bits: u32) -> f32 {
    let exponent = i32::from((bits & 0x7f) >> fraction_bits).max(1);
    let steps = i32::from(bits & 0x7f) - ((exponent - 1) << fraction_bits);
    let magnitude =
        (steps as f32).ldexp(exponent - float8_bias(fraction_bits) - fraction_bits as i32);
    match bits {
        FLOAT8_NAN => f32::NAN,
        0..FLOAT8_NAN => magnitude,
        _ => -magnitude,
    }
}

#[inline(never)]
fn to_float8(value: f32, fraction_bits: u32) -> u32 {
    let bias = float8_bias(fraction_bits);
    let exponent = (value.biased_exponent() - f32::BIAS + bias).max(1);
    let steps = value
        .abs()
        .ldexp(fraction_bits as i32 + bias - exponent)
        .round_ties_even();
    match (steps as u32).saturating_add((exponent as u32 - 1) << fraction_bits) {
        0 => 0,
        code @ 1..0x80 => code | u32::from(value < 0.0) << 7,
        _ => FLOAT8_NAN.into(),
    }
}
