//! Finds the bytes of a source file that never ran.

use std::cmp::Reverse;
use std::ops::Range;

use hipcov_formats::mapping::{Position, Span};

use crate::model::Coverage;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    None,
    Uncovered,
    /// The use of a macro of which only a part ran.
    PartOfMacro,
}

/// Where a span lies in the text. It is cut to fit, since the text may have changed.
pub fn byte_range(lines: &[Range<usize>], span: Span) -> Range<usize> {
    let offset = |position: Position| match lines.get(position.line as usize - 1) {
        Some(line) => (line.start + (position.column as usize).saturating_sub(1)).min(line.end),
        None => lines.last().map_or(0, |line| line.end),
    };
    offset(span.start)..offset(span.end)
}

/// One mark for each of the text's `length` bytes.
pub fn marks(coverage: &Coverage, lines: &[Range<usize>], length: usize) -> Vec<Mark> {
    let mut strokes = Vec::new();
    for same_span in coverage
        .regions
        .chunk_by(|a, b| a.place.span == b.place.span)
    {
        let missed = same_span.iter().filter(|region| region.count == 0).count();
        let mark = match missed {
            _ if missed == same_span.len() => Mark::Uncovered,
            1.. if same_span
                .iter()
                .any(|region| !region.place.in_macro.is_empty()) =>
            {
                Mark::PartOfMacro
            }
            _ => Mark::None,
        };
        strokes.push((same_span[0].place.span, mark));
    }
    // Inner regions are painted last, and so win.
    strokes.sort_by_key(|(span, _)| (span.start, Reverse(span.end)));
    let mut marks = vec![Mark::None; length];
    for (span, mark) in strokes {
        marks[byte_range(lines, span)].fill(mark);
    }
    marks
}
