//! Stack use for the terminal.

use std::io::{self, Write};

use super::{Kernel, Peak, Stacks};
use crate::output::terminal::table::{self, Column};
use crate::text::printable;

pub fn write(out: &mut dyn Write, stacks: &Stacks, window: usize) -> io::Result<()> {
    if !stacks.kernels.is_empty() {
        write_kernels(out, stacks, window)?;
    }
    let peaks = stacks.peaks();
    if !peaks.is_empty() {
        let gap = if stacks.kernels.is_empty() { "" } else { "\n" };
        writeln!(
            out,
            "{gap}Measured peaks, in bytes of local variables and alloca; the whole frames are larger."
        )?;
    }
    peaks.into_iter().try_for_each(|peak| write_peak(out, peak))
}

fn write_kernels(out: &mut dyn Write, stacks: &Stacks, window: usize) -> io::Result<()> {
    let kernels = || stacks.kernels.iter();
    let number = |heading, value: fn(&Kernel) -> u64| {
        Column::right(heading, kernels().map(|kernel| value(kernel).to_string()))
    };
    let stack = kernels().map(|kernel| match kernel.dynamic_stack {
        Some(true) => "dynamic".into(),
        Some(false) => "fixed".into(),
        None => "unknown".into(),
    });
    let mut columns = vec![
        Column::left("Kernel", kernels().map(|kernel| printable(&kernel.name))),
        Column::left("Target", kernels().map(|kernel| printable(&kernel.target))),
        Column::left("Stack", stack),
        number("Scratch", |kernel| kernel.scratch_bytes),
        number("Shared", |kernel| kernel.shared_bytes),
        number("VGPRs", |kernel| kernel.vector_registers.into()),
        number("SGPRs", |kernel| kernel.scalar_registers.into()),
        number("Spills", |kernel| {
            u64::from(kernel.vector_spills) + u64::from(kernel.scalar_spills)
        }),
    ];
    if kernels().any(|kernel| kernel.accumulation_registers > 0) {
        columns.insert(
            6,
            number("AGPRs", |kernel| kernel.accumulation_registers.into()),
        );
    }
    table::write(out, columns, window)
}

fn write_peak(out: &mut dyn Write, peak: &Peak) -> io::Result<()> {
    let emulated = if peak.emulated { " (emulated)" } else { "" };
    let at_least = if peak.incomplete { "at least " } else { "" };
    let (side, bytes) = (printable(&peak.side), peak.bytes);
    writeln!(out, "\n{side}{emulated}: {at_least}{bytes} bytes")?;
    for calls in peak.chain.chunk_by(PartialEq::eq) {
        let (function, bytes) = (printable(&calls[0].function), calls[0].bytes);
        match calls.len() {
            1 => writeln!(out, "{bytes:>10}  {function}")?,
            count => writeln!(out, "{bytes:>10}  {function} x {count}")?,
        }
    }
    Ok(())
}
