//! The lines of a file that count: those that no marker excludes and, for a diff, that changed.

use std::ops::Range;

use memchr::memmem;

use crate::model::{Coverage, Source};

const MARKER: &[u8] = b"LCOV_EXCL_";

#[derive(Debug, Default)]
pub struct Selection<'a> {
    changed: Option<&'a [Range<u32>]>,
    excluded: Exclusions,
    branches_excluded: Exclusions,
}

#[derive(Debug, Default)]
struct Exclusions {
    lines: Vec<Range<u32>>,
    /// The line of a START that awaits its STOP.
    open: Option<u32>,
}

impl Exclusions {
    fn mark(&mut self, line: u32, marker: &[u8]) {
        match self.open {
            None if marker.starts_with(b"LINE") => self.lines.push(line..line + 1),
            None if marker.starts_with(b"START") => self.open = Some(line),
            Some(start) if marker.starts_with(b"STOP") => {
                self.lines.push(start..line + 1);
                self.open = None;
            }
            _ => {}
        }
    }
}

impl<'a> Selection<'a> {
    pub fn new(source: &Source, changed: Option<&'a [Range<u32>]>) -> Self {
        let mut selection = Self {
            changed,
            ..Self::default()
        };
        let mut lines = None;
        for at in memmem::find_iter(&source.text, MARKER) {
            let lines = lines.get_or_insert_with(|| source.lines());
            let line = lines.partition_point(|line| line.start <= at) as u32;
            let marker = &source.text[at + MARKER.len()..];
            match marker.strip_prefix(b"BR_") {
                Some(marker) => selection.branches_excluded.mark(line, marker),
                None => selection.excluded.mark(line, marker),
            }
        }
        selection
    }

    /// The line of a START marker that has no STOP, and so excludes nothing.
    pub fn unclosed(&self) -> Option<u32> {
        self.excluded.open.or(self.branches_excluded.open)
    }

    pub fn apply(&self, coverage: &mut Coverage) {
        let (excluded, branches_excluded) = (&self.excluded.lines, &self.branches_excluded.lines);
        if self.changed.is_none() && excluded.is_empty() && branches_excluded.is_empty() {
            return;
        }
        let keep = |line| {
            !holds(excluded, line) && self.changed.is_none_or(|changed| holds(changed, line))
        };
        coverage.retain(keep, |line| !holds(branches_excluded, line));
        let mut functions = std::mem::take(&mut coverage.functions);
        functions.retain(|function| {
            !holds(excluded, function.span.start.line)
                && !coverage.lines_in(function.span.lines()).is_empty()
        });
        coverage.functions = functions;
    }
}

fn holds(sorted: &[Range<u32>], line: u32) -> bool {
    let first_ending_later = sorted.partition_point(|range| range.end <= line);
    sorted
        .get(first_ending_later)
        .is_some_and(|range| range.contains(&line))
}
