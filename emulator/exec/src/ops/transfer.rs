//! Loads and stores. The data to store is an op's third source.
#![allow(unsafe_code)]

use super::lanes::{keep_active, staging};
use super::locate::{Buffer, Need, Pattern, Place, Region, each_place};
use super::simd::{self, CHUNKS, WIDTH};
use super::{Context, Handler, LaneFault, Op, Outcome, Routine, set_bits};
use crate::registers::{LANES, Row};
use crate::wave::{Stacks, Wave};
use crate::{FaultKind, Permission, Space};

pub(crate) fn load(bytes: u32) -> Option<Handler> {
    Some(match bytes {
        1 => Handler::of::<Load<1>>(),
        2 => Handler::of::<Load<2>>(),
        4 => Handler::of::<Load<4>>(),
        8 => Handler::of::<Load<8>>(),
        12 => Handler::of::<Load<12>>(),
        16 => Handler::of::<Load<16>>(),
        _ => return None,
    })
}

pub(crate) fn store(bytes: u32) -> Option<Handler> {
    Some(match bytes {
        1 => Handler::of::<Store<1>>(),
        2 => Handler::of::<Store<2>>(),
        4 => Handler::of::<Store<4>>(),
        8 => Handler::of::<Store<8>>(),
        12 => Handler::of::<Store<12>>(),
        16 => Handler::of::<Store<16>>(),
        _ => return None,
    })
}

/// What one lane moves, padded with zeros.
type Element = [u32; 4];

/// Kernels pass flags between workgroups in 8 bytes at a time, so those must move in one piece.
#[repr(C, packed)]
struct Unaligned(u64);

/// # Safety
/// `BYTES` bytes at `address` must be readable.
#[inline(always)]
unsafe fn read_element<const BYTES: usize>(address: *const u8) -> Element {
    let mut element = [0; 4];
    // SAFETY: by the caller's promise; the element has room for the largest access.
    unsafe {
        if BYTES == 8 {
            let value = address.cast::<Unaligned>().read_volatile().0;
            return [value as u32, (value >> 32) as u32, 0, 0];
        }
        address.copy_to_nonoverlapping(element.as_mut_ptr().cast(), BYTES);
    }
    element
}

/// # Safety
/// `BYTES` bytes at `address` must be writable.
#[inline(always)]
unsafe fn write_element<const BYTES: usize>(address: *mut u8, element: Element) {
    // SAFETY: as for `read_element`.
    unsafe {
        if BYTES == 8 {
            let value = u64::from(element[0]) | u64::from(element[1]) << 32;
            return address.cast::<Unaligned>().write_volatile(Unaligned(value));
        }
        address.copy_from_nonoverlapping(element.as_ptr().cast(), BYTES);
    }
}

/// Reads or writes one lane's stack, at any alignment.
#[inline(never)]
pub(super) fn access_stack(
    stacks: &mut Stacks,
    place: &Place,
    lane: usize,
    bytes: &mut [u8],
    write: bool,
) {
    let rows = stacks.half(place.half);
    for (offset, byte) in (place.offsets[lane] as usize..).zip(bytes) {
        let stored = &mut rows[offset / 4][lane * 4 + offset % 4];
        if write {
            *stored = *byte
        } else {
            *byte = *stored
        }
    }
}

/// Whether each word of every lane's access lies in one row of the stacks.
#[inline(always)]
fn fits_rows<const BYTES: usize>(place: &Place) -> bool {
    place.offsets.iter().fold(0, |bits, offset| bits | offset) % BYTES.min(4) as u32 == 0
}

struct Load<const BYTES: usize>;

impl<const BYTES: usize> Routine for Load<BYTES> {
    #[inline(always)]
    fn run<const WIDE: bool>(wave: &mut Wave, context: &mut Context, op: &Op) -> Outcome {
        let need = Need {
            bytes: BYTES as u32,
            permission: Permission::Read,
            aligned: false,
        };
        each_place::<WIDE>(
            wave,
            context,
            op,
            need,
            #[inline(always)]
            |wave, place| Self::transfer::<WIDE>(wave, op, place),
        )
    }
}

impl<const BYTES: usize> Load<BYTES> {
    const WORDS: usize = BYTES.div_ceil(4);

    #[inline(always)]
    fn transfer<const WIDE: bool>(wave: &mut Wave, op: &Op, place: &Place) {
        let half = wave.vectors.half(place.half);
        let target = staging(op.destination, place.active);
        let set = |lane, element: Element| {
            (0..Self::WORDS).for_each(|word| half.set(target, word, lane, element[word]))
        };
        let fill = |element: Element| {
            (0..Self::WORDS).for_each(|word| half.write(target, word, 0, [element[word]; LANES]))
        };
        let first = place.offsets[0] as usize;
        match place.region {
            Region::Nowhere => fill([0; 4]),
            Region::Host { base, .. } => {
                // SAFETY: `each_place` checked the offset of every lane, active or not.
                let read =
                    |offset: usize| unsafe { read_element::<BYTES>(base.wrapping_add(offset)) };
                match place.pattern {
                    Pattern::Same => fill(read(first)),
                    Pattern::Consecutive if BYTES <= 4 => {
                        for chunk in CHUNKS {
                            let values: simd::Chunk =
                                std::array::from_fn(|lane| read(first + (chunk + lane) * BYTES)[0]);
                            half.write(target, 0, chunk, values);
                        }
                    }
                    _ => (0..LANES).for_each(|lane| set(lane, read(place.offsets[lane] as usize))),
                }
            }
            Region::Stack
                if BYTES >= 4 && place.pattern == Pattern::Same && first.is_multiple_of(4) =>
            {
                let rows = &wave.stacks.half(place.half)[first / 4..][..Self::WORDS];
                for (word, row) in rows.iter().enumerate() {
                    half.write(target, word, 0, words_of(row));
                }
            }
            Region::Stack if fits_rows::<BYTES>(place) => {
                let rows = wave.stacks.half(place.half);
                for lane in set_bits(place.active) {
                    let offset = place.offsets[lane] as usize;
                    for word in 0..Self::WORDS {
                        let mut bytes = [0; 4];
                        let stored =
                            &rows[offset / 4 + word][lane * 4 + offset % 4..][..BYTES.min(4)];
                        bytes[..BYTES.min(4)].copy_from_slice(stored);
                        half.set(target, word, lane, u32::from_le_bytes(bytes));
                    }
                }
            }
            Region::Stack => {
                for lane in set_bits(place.active) {
                    let mut bytes = [[0; 4]; 4];
                    access_stack(
                        &mut wave.stacks,
                        place,
                        lane,
                        &mut bytes.as_flattened_mut()[..BYTES],
                        false,
                    );
                    set(lane, bytes.map(u32::from_le_bytes));
                }
            }
        }
        keep_active::<WIDE>(half, op.destination, Self::WORDS, place.active);
    }
}

#[inline(always)]
fn words_of(row: &[u8; size_of::<Row>()]) -> Row {
    // SAFETY: the sizes are equal, and any bits are a valid row.
    unsafe { row.as_ptr().cast::<Row>().read_unaligned() }
}

struct Store<const BYTES: usize>;

impl<const BYTES: usize> Routine for Store<BYTES> {
    #[inline(always)]
    fn run<const WIDE: bool>(wave: &mut Wave, context: &mut Context, op: &Op) -> Outcome {
        let need = Need {
            bytes: BYTES as u32,
            permission: Permission::ReadWrite,
            aligned: false,
        };
        each_place::<WIDE>(
            wave,
            context,
            op,
            need,
            #[inline(always)]
            |wave, place| Self::transfer::<WIDE>(wave, op, place),
        )
    }
}

impl<const BYTES: usize> Store<BYTES> {
    const WORDS: usize = BYTES.div_ceil(4);

    #[inline(always)]
    fn transfer<const WIDE: bool>(wave: &mut Wave, op: &Op, place: &Place) {
        let (half, data) = (wave.vectors.half(place.half), op.sources[2]);
        let get = |lane| -> Element {
            std::array::from_fn(|word| {
                if word < Self::WORDS {
                    half.get(data, word, lane)
                } else {
                    0
                }
            })
        };
        let first = place.offsets[0] as usize;
        match place.region {
            Region::Nowhere => {}
            Region::Host { base, .. } => {
                // SAFETY: `each_place` checked the offset of every lane.
                let write = |offset: usize, element| unsafe {
                    write_element::<BYTES>(base.wrapping_add(offset), element)
                };
                let write_lane =
                    |lane: usize| write(place.offsets[lane % LANES] as usize, get(lane));
                match place.pattern {
                    Pattern::Same => write_lane(place.active.ilog2() as usize),
                    Pattern::Consecutive if BYTES <= 4 && place.active == u32::MAX => {
                        for chunk in CHUNKS {
                            for (lane, value) in
                                half.read::<WIDTH>(data, 0, chunk).into_iter().enumerate()
                            {
                                write(first + (chunk + lane) * BYTES, [value, 0, 0, 0]);
                            }
                        }
                    }
                    _ if place.active == u32::MAX => (0..LANES).for_each(write_lane),
                    _ => set_bits(place.active).for_each(write_lane),
                }
            }
            Region::Stack
                if BYTES >= 4 && place.pattern == Pattern::Same && first.is_multiple_of(4) =>
            {
                let rows = &mut wave.stacks.half(place.half)[first / 4..][..Self::WORDS];
                for (word, row) in rows.iter_mut().enumerate() {
                    for chunk in CHUNKS {
                        let stored = row[chunk * 4..].as_mut_ptr().cast::<simd::Chunk>();
                        let (flags, new) = (
                            simd::expand::<WIDE>(place.active, chunk),
                            half.read(data, word, chunk),
                        );
                        // SAFETY: the chunk lies within the row.
                        unsafe {
                            stored.write_unaligned(simd::blend::<WIDE>(
                                flags,
                                new,
                                stored.read_unaligned(),
                            ))
                        };
                    }
                }
            }
            Region::Stack if fits_rows::<BYTES>(place) => {
                let rows = wave.stacks.half(place.half);
                for lane in set_bits(place.active) {
                    let offset = place.offsets[lane] as usize;
                    for word in 0..Self::WORDS {
                        let stored =
                            &mut rows[offset / 4 + word][lane * 4 + offset % 4..][..BYTES.min(4)];
                        stored.copy_from_slice(
                            &half.get(data, word, lane).to_le_bytes()[..BYTES.min(4)],
                        );
                    }
                }
            }
            Region::Stack => {
                for lane in set_bits(place.active) {
                    let mut bytes = get(lane).map(u32::to_le_bytes);
                    access_stack(
                        &mut wave.stacks,
                        place,
                        lane,
                        &mut bytes.as_flattened_mut()[..BYTES],
                        true,
                    );
                }
            }
        }
    }
}

/// The op's scalars are a base and an offset, to which its first constant is added.
pub(crate) fn scalar_load(words: u8) -> Option<Handler> {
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
        if op.addressing == super::Addressing::Flat && context.memory.read(address, words, op.hint)
        {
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
    let (base, wanted) = if op.addressing == super::Addressing::Buffer {
        let buffer = Buffer(std::array::from_fn(|word| {
            wave.scalars.word(op.scalars[0], word)
        }));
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
