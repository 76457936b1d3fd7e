//! HIP's own copy and fill kernels, done with `memmove` instead of instruction by instruction.
//!
//! Their arguments differ between HIP releases. A launch is taken over only if its arguments agree
//! with each other and with its grid in the way of a known release; any other runs as a kernel.
#![allow(unsafe_code)]

use hipcov_exec::Dispatch;

use crate::copy::Transfer;
use crate::runtime::Runtime;

/// How the names of HIP's own kernels start.
pub const PREFIX: &str = "__amd_rocclr_";
const LONGEST_PATTERN: u64 = 128;
/// A fill repeats a block of this size, which stays in the cache.
const FILL_BLOCK: u64 = 16 << 10;

/// The first eight-byte words of the kernel's arguments.
type Arguments = [u64; 8];

/// `size` bytes at `destination` become repeats of `period` bytes at `source`.
#[derive(Debug, PartialEq)]
struct Blit {
    destination: u64,
    size: u64,
    source: u64,
    period: u64,
}

/// Returns whether it did the dispatch's work.
pub fn try_run(runtime: &Runtime, kernel: &str, dispatch: &Dispatch) -> bool {
    let readers: [fn(Arguments, u64) -> Option<Blit>; 2] = match kernel.strip_prefix(PREFIX) {
        Some("copyBuffer") => [strided_copy, flat_copy],
        Some("fillBufferAligned") => [strided_fill, flat_fill],
        _ => return false,
    };
    let is_known = |start, size| runtime.state().memory.describe(start, size).is_some();
    if !is_known(dispatch.kernarg, size_of::<Arguments>() as u64) {
        return false;
    }
    // SAFETY: the range lies in an allocation.
    let arguments = unsafe { (dispatch.kernarg as *const Arguments).read_unaligned() };
    let grid = dispatch.grid_size[0].into();
    let blit = (readers.iter().find_map(|read| read(arguments, grid)))
        .filter(|blit| is_known(blit.destination, blit.size) && is_known(blit.source, blit.period));
    // SAFETY: both ranges lie in allocations, which HIP keeps until the dispatch completes.
    blit.map(|blit| unsafe { blit.run() }).is_some()
}

fn halves(word: u64) -> (u64, u64) {
    (word & 0xffff_ffff, word >> 32)
}

/// HIP 6 and later: a small grid strides up to an end address.
fn strided_copy(
    [source, destination, size, shape, end, stride, ..]: Arguments,
    grid: u64,
) -> Option<Blit> {
    let (remainder, unit) = halves(shape);
    let consistent = matches!(unit, 4 | 16)
        && remainder == size % unit
        && end == destination.checked_add(size - remainder)?
        && halves(stride).0 == grid;
    consistent.then_some(Blit {
        destination,
        size,
        source,
        period: size,
    })
}

/// HIP 5: one work-item for each four bytes, and one for the remainder.
fn flat_copy(
    [
        source,
        destination,
        source_offset,
        offset,
        items,
        remainder,
        ..,
    ]: Arguments,
    grid: u64,
) -> Option<Blit> {
    let (remainder, _) = halves(remainder);
    if remainder >= 4 || items.checked_next_multiple_of(256)? != grid {
        return None;
    }
    let size = items.checked_sub(1)? * 4 + remainder;
    Some(Blit {
        destination: destination.checked_add(offset)?,
        size,
        source: source.checked_add(source_offset)?,
        period: size,
    })
}

fn strided_fill(
    [destination, source, shape, end, stride, ..]: Arguments,
    grid: u64,
) -> Option<Blit> {
    let (units, unit) = halves(shape);
    let (size, period) = (end.checked_sub(destination)?, units * unit);
    let consistent = matches!(unit, 1 | 2 | 4 | 8 | 16)
        && (1..=LONGEST_PATTERN).contains(&period)
        && size % period == 0
        && halves(stride).0 == grid * units;
    consistent.then_some(Blit {
        destination,
        size,
        source,
        period,
    })
}

/// The destination comes in the one of four arguments that has the unit's width.
fn flat_fill(
    [bytes, shorts, ints, longs, source, units, offset, items]: Arguments,
    grid: u64,
) -> Option<Blit> {
    let (destination, unit) = match [bytes, shorts, ints, longs] {
        [start, 0, 0, 0] => (start, 1),
        [0, start, 0, 0] => (start, 2),
        [0, 0, start, 0] => (start, 4),
        [0, 0, 0, start] => (start, 8),
        _ => return None,
    };
    let period = halves(units).0 * unit;
    if !(1..=LONGEST_PATTERN).contains(&period) || items.checked_next_multiple_of(256)? != grid {
        return None;
    }
    Some(Blit {
        destination: destination.checked_add(offset.checked_mul(unit)?)?,
        size: items * period,
        source,
        period,
    })
}

impl Blit {
    /// # Safety
    /// Both ranges must be valid memory.
    unsafe fn run(&self) {
        // SAFETY: every copy below stays within the caller's ranges.
        let copy = |offset, source, size| unsafe {
            Transfer::linear(self.destination + offset, source, size).run();
        };
        let mut done = self.period.min(self.size);
        copy(0, self.source, done);
        let mut block = done;
        while done < self.size {
            let size = block.min(self.size - done);
            copy(done, self.destination, size);
            done += size;
            if block < FILL_BLOCK {
                block = done;
            }
        }
    }
}
