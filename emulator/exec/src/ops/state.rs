//! Operations on the state of the wave and of the machine around it.

use std::sync::LazyLock;
use std::sync::atomic::{Ordering, fence};
use std::time::Instant;

use hipcov_isa::register::M0;

use super::Handler;
use super::scalar::Word;

pub(crate) fn memory_fence() -> Handler {
    routine!(|_, context, _| {
        context.additions.complete();
        fence(Ordering::SeqCst);
    })
}

pub(crate) fn wait_for_writes() -> Handler {
    routine!(|_, context, _| context.additions.complete())
}

pub(crate) fn interrupt() -> Handler {
    routine!(|wave, context, _| (context.dispatch.interrupt)(wave.scalars.get(M0)))
}

/// The first constant is the length of a tick, in nanoseconds.
pub(crate) fn read_clock() -> Handler {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    routine!(|wave, _, op| {
        (START.elapsed().as_nanos() as u64 / op.constants[0]).write(wave, op.scalar_destination)
    })
}

pub(crate) fn read_mode() -> Handler {
    routine!(|wave, _, op| wave.mode.register.write(wave, op.scalar_destination))
}

/// Takes the bits of the first source that start at the third scalar; the second source masks them.
pub(crate) fn get_field() -> Handler {
    routine!(|wave, _, op| {
        let field =
            u32::read(wave, op, 0).wrapping_shr(op.scalars[2].into()) & u32::read(wave, op, 1);
        field.write(wave, op.scalar_destination);
    })
}

/// The reverse of [`get_field`], into the MODE register.
pub(crate) fn set_mode() -> Handler {
    routine!(|wave, _, op| {
        let [value, mask] =
            [0, 1].map(|index| u32::read(wave, op, index).wrapping_shl(op.scalars[2].into()));
        wave.mode.register = wave.mode.register & !mask | value & mask;
    })
}

pub(crate) fn set_index() -> Handler {
    routine!(
        |wave, _, op| (wave.scalars.get(M0) & !0xff | u32::read(wave, op, 0) & 0xff)
            .write(wave, M0)
    )
}

pub(crate) fn set_indexing() -> Handler {
    routine!(|wave, _, op| wave.mode.indexing = op.constants[0] as u8)
}
