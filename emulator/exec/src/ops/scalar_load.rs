//! Loads into scalar registers.

use super::{Addressing, Buffer, Context, Handler, LaneFault, Op, Outcome, Routine};
use crate::wave::Wave;
use crate::{FaultKind, Space};

/// The op's scalars are a base and an offset, to which its first constant is added.
pub(crate) fn handler(words: u8) -> Option<Handler> {
    Some(match words {
        1 => Handler::of::<ScalarLoad<1>>(),
        2 => Handler::of::<ScalarLoad<2>>(),
        4 => Handler::of::<ScalarLoad<4>>(),
        8 => Handler::of::<ScalarLoad<8>>(),
        16 => Handler::of::<ScalarLoad<16>>(),
        _ => return None,
    })
}

struct ScalarLoad<const WORDS: usize>;

impl<const WORDS: usize> Routine for ScalarLoad<WORDS> {
    #[inline(always)]
    fn run<const WIDE: bool>(wave: &mut Wave, context: &mut Context, op: &Op) -> Outcome {
        let offset = op.constants[0].wrapping_add(wave.scalars.get(op.scalars[1]).into());
        let address = wave.scalars.pair(op.scalars[0]).wrapping_add(offset) & !3;
        let words = &mut wave.scalars.0[op.scalar_destination.into()..][..WORDS];
        context.read_global = true;
        if op.addressing == Addressing::Flat && context.memory.read(address, words, op.hint) {
            return Ok(());
        }
        partial_scalar_load(wave, context, op, offset, WORDS)
    }
}

/// Compilers widen scalar loads past the end of an object, so only the first word has to exist.
#[cold]
fn partial_scalar_load(
    wave: &mut Wave,
    context: &mut Context,
    op: &Op,
    offset: u64,
    count: usize,
) -> Outcome {
    let (base, wanted) = if op.addressing == Addressing::Buffer {
        let buffer = Buffer::at(&wave.scalars, op.scalars[0]);
        (
            buffer.base(),
            count.min((buffer.size().saturating_sub(offset) / 4) as usize),
        )
    } else {
        (wave.scalars.pair(op.scalars[0]), count)
    };
    let address = base.wrapping_add(offset) & !3;
    let words = &mut wave.scalars.0[op.scalar_destination.into()..][..count];
    words.fill(0);
    if wanted == 0 || context.memory.read_available(address, &mut words[..wanted]) > 0 {
        return Ok(());
    }
    let kind = FaultKind::BadAccess {
        space: Space::Global,
        address,
        size: count as u32 * 4,
        write: false,
    };
    Err(Box::new(LaneFault {
        kind,
        lane: wave.first_lane(),
    }))
}
