//! Stack use as JSON.

use std::io::{self, Write};

use super::Stacks;

const FORMAT: u32 = 1;

pub fn write(out: &mut dyn Write, stacks: &Stacks) -> io::Result<()> {
    let document = serde_json::json!({
        "format": FORMAT,
        "kernels": stacks.kernels,
        "peaks": stacks.peaks(),
    });
    writeln!(out, "{document:#}")
}
