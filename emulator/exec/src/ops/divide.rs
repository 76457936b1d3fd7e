//! The three instructions around the Newton iteration that compilers emit for a division.

use hipcov_isa::{Type, VectorOp};

use super::Handler;
use super::float_math::Float;

macro_rules! steps {
    ($op:expr, $ty:ident, $scale:literal, $nearly_overflows:literal) => {{
        const UP: $ty = (1u128 << ($scale / 2)) as $ty * (1u128 << ($scale / 2)) as $ty;
        const DOWN: $ty = 1.0 / UP;
        match $op {
            // Scales the numerator, the denominator or both, so that the iteration meets no
            // denormal. The flag says that the quotient has to be scaled back.
            VectorOp::DivideScale => lanes!(|value: $ty, denominator: $ty, numerator: $ty| {
                let gap = numerator.biased_exponent() - denominator.biased_exponent();
                let (huge_quotient, tiny_quotient) =
                    (gap >= $nearly_overflows, gap <= 1 - $ty::BIAS);
                let huge_denominator = denominator.abs() > 1.0 / $ty::MIN_POSITIVE;
                let tiny_operand = (denominator.biased_exponent() == 0)
                    | (numerator.biased_exponent() <= $ty::FRACTION_BITS + 1);
                let only = |operand: $ty, factor: $ty| if value == operand { factor } else { 1.0 };
                let factor = if huge_quotient {
                    only(denominator, UP)
                } else if tiny_quotient {
                    if huge_denominator {
                        only(denominator, DOWN)
                    } else {
                        only(numerator, UP)
                    }
                } else if huge_denominator {
                    DOWN
                } else if tiny_operand {
                    UP
                } else {
                    1.0
                };
                let undefined = (numerator == 0.0) | (denominator == 0.0);
                let scaled = if undefined { $ty::NAN } else { value * factor };
                (scaled, !undefined & (huge_quotient | tiny_quotient))
            }),
            // The last step of the iteration and the scaling back, with a single rounding.
            VectorOp::DivideFma => lanes!(|a: $ty, b: $ty, quotient: $ty, scaled: bool| {
                const HALF_STEP: $ty = $ty::from_bits(1) * UP / 2.0;
                let sum = a.mul_add(b, quotient);
                let error = a.mul_add(b, quotient - sum);
                // Ordinary lanes multiply by one, so that they make no denormal, which is slow.
                let factor = if !scaled {
                    1.0
                } else if quotient.abs() >= 1.0 {
                    UP
                } else {
                    DOWN
                };
                let lost = sum - sum * factor * UP;
                let false_tie = (factor == DOWN) & (lost.abs() == HALF_STEP) & (error != 0.0);
                (if false_tie {
                    sum + HALF_STEP.copysign(error)
                } else {
                    sum
                }) * factor
            }),
            _ => lanes!(|quotient: $ty, denominator: $ty, numerator: $ty| {
                let gap = numerator.biased_exponent() - denominator.biased_exponent();
                let zero = (numerator == 0.0) | denominator.is_infinite();
                let infinite = (denominator == 0.0) | numerator.is_infinite();
                let magnitude = if (zero & infinite) | numerator.is_nan() | denominator.is_nan() {
                    $ty::NAN
                } else if infinite {
                    $ty::INFINITY
                } else if zero | (gap < -$ty::BIAS - $ty::FRACTION_BITS - 1) {
                    0.0
                } else if quotient.is_nan() {
                    // The iteration overflowed.
                    $ty::INFINITY
                } else {
                    quotient
                };
                magnitude.copysign($ty::from_bits(numerator.to_bits() ^ denominator.to_bits()))
            }),
        }
    }};
}

pub(super) fn step(op: VectorOp, ty: Type) -> Handler {
    match ty {
        Type::F64 => steps!(op, f64, 128, 768),
        _ => steps!(op, f32, 64, 96),
    }
}
