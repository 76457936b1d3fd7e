//! Stack use as JSON.

use std::io::{self, Write};

use super::Stacks;

const VERSION: u32 = 1;

pub fn write(out: &mut dyn Write, stacks: &Stacks) -> io::Result<()> {
    let document = serde_json::json!({
        "format": "hipcov-stack",
        "version": VERSION,
        "kernels": stacks.kernels,
        "peaks": stacks.peaks(),
    });
    writeln!(out, "{document:#}")
}
