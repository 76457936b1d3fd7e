//! HIP's own copy and fill kernels, done with `memmove` instead of instruction by instruction.
//!
//! Their arguments differ between HIP releases. A launch is taken over only if its arguments agree
//! with each other and with its grid in the way of a known release; any other runs as a kernel.
#![allow(unsafe_code)]

use hipcov_exec::Dispatch;

use crate::copy::{Pitched, Transfer};
use crate::runtime::Runtime;

/// How the names of HIP's own kernels start.
pub const PREFIX: &str = "__amd_rocclr_";
const LONGEST_PATTERN: u64 = 128;
/// A fill repeats a block of about this size, which stays in the cache.
const FILL_BLOCK: u64 = 16 << 10;

struct Launch {
    /// The first eight-byte words of the kernel's arguments.
    arguments: [u64; 16],
    grid: [u64; 3],
    workgroup: [u64; 3],
}

/// With a pattern length, every row of the destination repeats that many bytes of the source.
struct Blit {
    transfer: Transfer,
    pattern_length: Option<u64>,
}

/// Returns whether it did the dispatch's work.
pub fn try_run(runtime: &Runtime, kernel: &str, dispatch: &Dispatch) -> bool {
    let readers: &[fn(&Launch) -> Option<Blit>] = match kernel.strip_prefix(PREFIX) {
        Some("copyBuffer") => &[strided_copy, flat_copy],
        Some("copyBufferRect" | "copyBufferRectAligned") => &[box_copy],
        Some("fillBufferAligned") => &[strided_fill, flat_fill],
        Some("fillBufferAligned2D") => &[rectangle_fill],
        _ => return false,
    };
    let is_reachable = |start, size| runtime.state().is_reachable(start, size);
    if !is_reachable(dispatch.kernarg, size_of::<[u64; 16]>() as u64) {
        return false;
    }
    let launch = Launch {
        // SAFETY: the range lies in an allocation.
        arguments: unsafe { (dispatch.kernarg as *const [u64; 16]).read_unaligned() },
        grid: dispatch.grid_size.map(u64::from),
        workgroup: dispatch.workgroup_size.map(u64::from),
    };
    let blit = readers
        .iter()
        .find_map(|read| read(&launch))
        .filter(|blit| {
            let Transfer {
                destination,
                source,
                extent,
            } = blit.transfer;
            let source_size = blit.pattern_length.or(source.span(extent));
            (destination.span(extent)).is_some_and(|size| is_reachable(destination.start, size))
                && source_size.is_some_and(|size| is_reachable(source.start, size))
        });
    // SAFETY: both sides lie in allocations, which HIP keeps until the dispatch completes.
    blit.map(|blit| unsafe { blit.run() }).is_some()
}

impl Launch {
    /// Whether the grid has one work-item for each item, rounded up to whole workgroups.
    fn covers(&self, items: [u64; 3]) -> bool {
        (0..3).all(|axis| {
            items[axis].checked_next_multiple_of(self.workgroup[axis]) == Some(self.grid[axis])
        })
    }
}

fn halves(word: u64) -> (u64, u64) {
    (word & 0xffff_ffff, word >> 32)
}

/// HIP 6 and later: a small grid strides up to an end address.
fn strided_copy(launch: &Launch) -> Option<Blit> {
    let [source, destination, size, shape, end, stride, ..] = launch.arguments;
    let (remainder, unit) = halves(shape);
    let consistent = matches!(unit, 4 | 16)
        && remainder == size % unit
        && end == destination.checked_add(size - remainder)?
        && halves(stride).0 == launch.grid[0];
    consistent.then(|| Blit::copy(Transfer::linear(destination, source, size)))
}

/// HIP 5: one work-item for each four bytes, and one for the remainder.
fn flat_copy(launch: &Launch) -> Option<Blit> {
    let [
        source,
        destination,
        source_offset,
        offset,
        items,
        remainder,
        ..,
    ] = launch.arguments;
    let (remainder, _) = halves(remainder);
    if remainder >= 4 || !launch.covers([items, 1, 1]) {
        return None;
    }
    Some(Blit::copy(Transfer::linear(
        destination.checked_add(offset)?,
        source.checked_add(source_offset)?,
        items.checked_sub(1)? * 4 + remainder,
    )))
}

fn box_copy(launch: &Launch) -> Option<Blit> {
    let [source, destination, .., width, rows, slices, unit] = launch.arguments;
    let side = |start: u64, first_word: usize| {
        let bytes = |field: usize| launch.arguments[first_word + field].checked_mul(unit);
        Some(Pitched {
            row_pitch: bytes(0)?,
            slice_pitch: bytes(1)?,
            start: start.checked_add(bytes(2)?)?,
        })
    };
    if !matches!(unit, 1 | 4 | 16) || !launch.covers([width, rows, slices]) {
        return None;
    }
    Some(Blit::copy(Transfer {
        source: side(source, 4)?,
        destination: side(destination, 8)?,
        extent: [width * unit, rows, slices],
    }))
}

fn strided_fill(launch: &Launch) -> Option<Blit> {
    let [destination, pattern, shape, end, stride, ..] = launch.arguments;
    let (units, unit) = halves(shape);
    if !matches!(unit, 1 | 2 | 4 | 8 | 16) || halves(stride).0 != launch.grid[0] * units {
        return None;
    }
    let size = end.checked_sub(destination)?;
    Blit::fill(Transfer::linear(destination, pattern, size), units * unit)
}

/// HIP 5: the destination comes in the one of four arguments that has the unit's width.
fn flat_fill(launch: &Launch) -> Option<Blit> {
    let (destination, unit) = match launch.arguments {
        [start, 0, 0, 0, ..] => (start, 1),
        [0, start, 0, 0, ..] => (start, 2),
        [0, 0, start, 0, ..] => (start, 4),
        [0, 0, 0, start, ..] => (start, 8),
        _ => return None,
    };
    let [_, _, _, _, pattern, units, offset, items, ..] = launch.arguments;
    let length = halves(units).0 * unit;
    let destination = destination.checked_add(offset.checked_mul(unit)?)?;
    let transfer = Transfer::linear(destination, pattern, items.checked_mul(length)?);
    Blit::fill(transfer, length).filter(|_| launch.covers([items, 1, 1]))
}

/// Of single bytes, which is all that `hipMemset2D` asks for.
fn rectangle_fill(launch: &Launch) -> Option<Blit> {
    let [
        destination,
        0,
        0,
        0,
        pattern,
        units,
        offset,
        width,
        rows,
        row_pitch,
        ..,
    ] = launch.arguments
    else {
        return None;
    };
    let mut transfer = Transfer::linear(destination.checked_add(offset)?, pattern, width);
    transfer.destination.row_pitch = row_pitch;
    transfer.extent[1] = rows;
    Blit::fill(transfer, 1).filter(|_| halves(units).0 == 1 && launch.covers([width, rows, 1]))
}

impl Blit {
    fn copy(transfer: Transfer) -> Self {
        Self {
            transfer,
            pattern_length: None,
        }
    }

    fn fill(transfer: Transfer, length: u64) -> Option<Self> {
        let fits =
            (1..=LONGEST_PATTERN).contains(&length) && transfer.extent[0].is_multiple_of(length);
        fits.then_some(Self {
            transfer,
            pattern_length: Some(length),
        })
    }

    /// # Safety
    /// Both sides must be valid memory.
    unsafe fn run(&self) {
        // SAFETY: every transfer below stays within the caller's ranges.
        let run = |transfer: Transfer| unsafe { transfer.run() };
        let Some(length) = self.pattern_length else {
            return run(self.transfer);
        };
        let Transfer {
            destination,
            source,
            extent: [width, rows, _],
        } = self.transfer;
        let mut pattern = [0u8; LONGEST_PATTERN as usize];
        run(Transfer::linear(
            pattern.as_mut_ptr() as u64,
            source.start,
            length,
        ));
        let is_one_byte = pattern[..length as usize]
            .iter()
            .all(|&byte| byte == pattern[0]);
        for start in (0..rows).map(|row| destination.offset([0, row, 0]).start) {
            if is_one_byte {
                // SAFETY: the row is within the caller's range.
                unsafe { (start as *mut u8).write_bytes(pattern[0], width as usize) };
                continue;
            }
            run(Transfer::linear(start, source.start, length));
            let (mut done, mut block) = (length, length);
            while done < width {
                let size = block.min(width - done);
                run(Transfer::linear(start + done, start, size));
                done += size;
                if block < FILL_BLOCK {
                    block = done;
                }
            }
        }
    }
}
