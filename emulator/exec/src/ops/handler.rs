//! Chooses, by the features of the CPU, between two builds of each routine.
#![allow(unsafe_code)]

use super::{Context, Op, Outcome};
use crate::wave::Wave;

pub(crate) trait Routine {
    /// Must be `#[inline(always)]`, so that it is compiled with its caller's features.
    /// Only this module may call it with `WIDE` true.
    fn run<const WIDE: bool>(wave: &mut Wave, context: &mut Context, op: &Op) -> Outcome;
}

#[derive(Clone, Copy)]
pub(crate) struct Handler(unsafe fn(&mut Wave, &mut Context, &Op) -> Outcome);

impl Handler {
    pub fn of<R: Routine>() -> Self {
        #[cfg(target_arch = "x86_64")]
        if has_wide_vectors() && !is_narrow_for_test() {
            return Self(wide::<R>);
        }
        Self(R::run::<false>)
    }
}

#[cfg(test)]
thread_local! {
    /// Makes this thread choose the routines for any CPU.
    pub(crate) static NARROW: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

#[cfg(target_arch = "x86_64")]
fn is_narrow_for_test() -> bool {
    #[cfg(test)]
    return NARROW.get();
    #[cfg(not(test))]
    false
}

impl Op {
    #[inline(always)]
    pub fn run(&self, wave: &mut Wave, context: &mut Context) -> Outcome {
        // SAFETY: `Handler::of` saw that the CPU has the features which the function needs.
        unsafe { (self.handler.0)(wave, context, self) }
    }
}

#[cfg(target_arch = "x86_64")]
fn has_wide_vectors() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]
fn wide<R: Routine>(wave: &mut Wave, context: &mut Context, op: &Op) -> Outcome {
    R::run::<true>(wave, context, op)
}
