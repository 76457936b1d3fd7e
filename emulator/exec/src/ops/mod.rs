//! The simple operations that instructions are lowered to, each with the routine that runs it.

/// Makes a [`Handler`] of a body. In it, `WIDE` says whether AVX2 may be used.
macro_rules! routine {
    (|$wave:pat_param, $context:pat_param, $op:pat_param| $body:expr) => {{
        struct Body;
        impl $crate::ops::Routine for Body {
            #[inline(always)]
            fn run<const WIDE: bool>(
                $wave: &mut $crate::wave::Wave,
                $context: &mut $crate::ops::Context,
                $op: &$crate::ops::Op,
            ) -> $crate::ops::Outcome {
                $body;
                Ok(())
            }
        }
        $crate::ops::Handler::of::<Body>()
    }};
}

/// Makes a [`Handler`] of a function of one lane. See [`lanes::Input`] for the types it can take.
macro_rules! lanes {
    (|$($name:ident: $ty:ty),*| $body:expr) => {
        routine!(|wave, _, op| {
            use $crate::ops::lanes::{Input, each_lane};
            each_lane::<WIDE, _, _>(
                wave,
                op,
                $(<$ty>::IS_DOUBLE)||*,
                #[inline(always)]
                |reader| ($(<$ty as Input>::read(reader),)*),
                #[inline(always)]
                |($($name,)*), lane| {
                    $(let $name = <$ty>::lane($name, lane);)*
                    $body
                },
            )
        })
    };
}

pub(crate) mod atomic;
pub(crate) mod convert;
pub(crate) mod cross_lane;
mod divide;
pub(crate) mod float;
mod float_math;
pub(crate) mod handler;
pub(crate) mod integer;
mod lanes;
mod locate;
mod pending;
pub(crate) mod scalar;
pub(crate) mod scalar_load;
mod simd;
mod stack;
pub(crate) mod state;
pub(crate) mod transfer;

pub(crate) use handler::{Handler, Routine};
pub(crate) use locate::{Addressing, Buffer};
pub(crate) use pending::PendingAdditions;

use crate::memory_map::MemoryView;
use crate::registers::RowId;
use crate::wave::scalar::{SINK, ZERO};
use crate::{Dispatch, FaultKind, Statistics};

/// One step of an instruction. Its handler decides what the other fields mean.
pub(crate) struct Op {
    pub handler: Handler,
    pub destination: RowId,
    pub sources: [RowId; 4],
    pub scalar_destination: u8,
    /// Each is ORed with its constant, so a constant source is the zero register.
    pub scalars: [u8; 3],
    pub constants: [u64; 2],
    /// A scalar source of a function of lanes, which saves a separate op.
    pub broadcast: Option<Broadcast>,
    pub addressing: Addressing,
    /// Tells this instruction from its neighbours, for the cache of memory ranges.
    pub hint: u8,
    /// For each lane, the one it reads; 64 or more for none.
    pub lane_sources: Option<Box<[u8; 64]>>,
}

/// Fills a row with a scalar register ORed with a constant.
pub(crate) struct Broadcast {
    pub row: RowId,
    pub register: u8,
    pub constant: u32,
}

impl Op {
    pub fn new(handler: Handler) -> Self {
        Self {
            handler,
            destination: RowId::SPARE,
            sources: [RowId::ZERO; 4],
            scalar_destination: SINK,
            scalars: [ZERO; 3],
            constants: [0; 2],
            broadcast: None,
            addressing: Addressing::Flat,
            hint: 0,
            lane_sources: None,
        }
    }
}

/// What operations can reach outside their wave.
pub(crate) struct Context<'a> {
    pub memory: MemoryView<'a>,
    pub additions: &'a mut PendingAdditions,
    /// The shared memory of the workgroup.
    pub shared: Vec<u8>,
    pub dispatch: &'a Dispatch,
    pub statistics: Statistics,
    /// Set by any read of memory that something outside the workgroup could change.
    pub read_global: bool,
}

impl Drop for Context<'_> {
    /// The additions must be made while the view still keeps their memory mapped.
    fn drop(&mut self) {
        self.additions.complete();
    }
}

/// A fault, and the lane that caused it.
pub(crate) struct LaneFault {
    pub kind: FaultKind,
    pub lane: usize,
}

pub(crate) type Outcome = Result<(), Box<LaneFault>>;

/// The numbers of the bits that are set.
#[inline(always)]
fn set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}
