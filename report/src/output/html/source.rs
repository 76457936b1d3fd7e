//! A source file's page.

use std::io::{self, Write};
use std::ops::Range;

use hipcov_formats::mapping::Span;
use indexmap::IndexSet;

use super::highlight::{self, Token};
use super::marks::{self, Mark};
use super::{THEME_BUTTON, write_head, write_targets};
use crate::model::{
    Branch, Coverage, Decision, File, Place, Report, Side, SourceState, Tally, TestSet,
};
use crate::output::markup::Escaped;
use crate::output::{count_text, line_count_text};

const LONGEST_EXCERPT: usize = 80;
const VECTORS_SHOWN: usize = 32;

pub fn write(out: &mut Vec<u8>, report: &Report, sides: &[Side], file: &File) -> io::Result<()> {
    let path = &file.path[report.common_folder().len()..];
    write_head(out, path, "")?;
    writeln!(
        out,
        r#"<header><h1><a href="../index.html">All files</a> <span>/</span> {}</h1>
<button id="previous" type="button">Previous gap <kbd>p</kbd></button><button id="next" type="button">Next gap <kbd>n</kbd></button>{THEME_BUTTON}</header><main>"#,
        Escaped(path)
    )?;
    let remark = match file.source.state {
        SourceState::Current | SourceState::Embedded => None,
        SourceState::Changed => {
            Some("This file has changed since the build, so counts may be on the wrong lines.")
        }
        SourceState::Missing => Some("The source was not found, so only its counts are shown."),
    };
    if let Some(remark) = remark {
        write!(
            out,
            r#"<ul class="remarks"><li class="warning">{remark}</ul>"#
        )?;
    }
    write_targets(out, report, |index| {
        Some(file.by_target[index]).filter(|summary| summary.lines().total > 0)
    })?;

    let sides: Vec<Side> = sides
        .iter()
        .copied()
        .filter(|&side| !file.side(side).lines.is_empty())
        .collect();
    write!(
        out,
        r#"<div class="panel"><table id="source"><thead><tr><th>Line"#
    )?;
    sides
        .iter()
        .try_for_each(|side| write!(out, "<th>{}", side.title()))?;
    write!(out, "<th>Branches<th>Source<tbody>")?;

    let coverage = file.combined();
    let (text, lines) = (&file.source.text, file.source.lines());
    let last = coverage
        .lines
        .last()
        .map_or(0, |line| line.number)
        .max(lines.len() as u32);
    let (tokens, marks) = (
        highlight::tokens(text),
        marks::marks(&coverage, &lines, text.len()),
    );
    let mut page = Page {
        report,
        file,
        sides,
        coverage: &coverage,
        lines,
        tokens,
        marks,
        test_sets: IndexSet::new(),
        in_gap: false,
    };
    (1..=last).try_for_each(|number| page.write_line(out, number))?;

    let test_sets = Vec::from_iter(page.test_sets.iter().map(TestSet::to_hex)).join(" ");
    writeln!(
        out,
        r#"</table></div></main><footer id="tests" data-sets="{test_sets}" aria-live="polite" hidden></footer>"#
    )
}

struct Page<'a> {
    report: &'a Report,
    file: &'a File,
    sides: Vec<Side>,
    coverage: &'a Coverage,
    lines: Vec<Range<usize>>,
    tokens: Vec<Token>,
    marks: Vec<Mark>,
    /// Most lines share their tests with others, so each set is written once.
    test_sets: IndexSet<TestSet>,
    /// The last line with code did not run.
    in_gap: bool,
}

impl Page<'_> {
    fn write_line(&mut self, out: &mut Vec<u8>, number: u32) -> io::Result<()> {
        let Self {
            report,
            file,
            coverage,
            ..
        } = *self;
        let mut range = self
            .lines
            .get(number as usize - 1)
            .cloned()
            .unwrap_or_default();
        range.start = range.start.max(file.source.hidden_prefix()).min(range.end);
        let side = if file.device.line(number).is_some() {
            Side::Device
        } else {
            Side::Host
        };
        let count = coverage
            .line(number)
            .filter(|_| file.has_data(Some(side)))
            .map(|line| line.count);
        let ran = count.is_some_and(|count| count > 0);
        let (branches, decisions) = if count.is_some() {
            (coverage.branches_on(number), coverage.decisions_on(number))
        } else {
            (&[][..], &[][..])
        };

        let class = match count {
            None => "",
            Some(0) if self.in_gap => " class=\"miss\"",
            Some(0) => " class=\"miss gap\"",
            Some(_) if self.is_partial(range.clone(), branches, decisions) => " class=\"part gap\"",
            Some(_) => " class=\"hit\"",
        };
        self.in_gap = count.map_or(self.in_gap, |count| count == 0);
        write!(out, "\n<tr id=\"L{number}\"{class}")?;
        for &side in &self.sides {
            if let Some(line) = file
                .side(side)
                .line(number)
                .filter(|line| !line.tests.is_empty())
            {
                write!(
                    out,
                    " data-{}=\"{}\"",
                    side.name(),
                    self.test_sets.insert_full(line.tests.clone()).0
                )?;
            }
        }
        write!(
            out,
            "><th><a href=\"#L{number}\" tabindex=\"-1\">{number}</a>"
        )?;
        for &side in &self.sides {
            match file.side(side).line(number) {
                Some(line) if line.count == 0 => write!(
                    out,
                    "<td class=\"zero\">{}",
                    line_count_text(report, file, side, 0)
                )?,
                Some(line) => write!(out, "<td>{}", count_text(report, side, line.count))?,
                None => out.extend(b"<td>"),
            }
        }
        out.extend(b"<td><td><code>");
        self.write_code(out, range, ran)?;
        out.extend(b"</code>");
        if file.cpu_only.binary_search(&number).is_ok() {
            out.extend(br#"<span class="tag">CPU only</span>"#);
        }
        if !branches.is_empty() {
            self.write_branches(out, side, branches, decisions)?;
        }
        Ok(())
    }

    /// The brace of a block that never ran, or an error check inside a macro, is no gap of its own.
    fn is_partial(&self, range: Range<usize>, branches: &[Branch], decisions: &[Decision]) -> bool {
        let mut marked = self.file.source.text[range.clone()]
            .iter()
            .zip(&self.marks[range]);
        let mut written_here = branches
            .iter()
            .filter(|branch| branch.place.in_macro.is_empty());
        marked.any(|(byte, &mark)| mark == Mark::Uncovered && !b"{}; \t".contains(byte))
            || written_here.any(|branch| branch.counts.contains(&Some(0)))
            || decisions
                .iter()
                .any(|decision| decision.shown().contains(&Some(false)))
    }

    fn write_code(
        &self,
        out: &mut Vec<u8>,
        range: Range<usize>,
        with_marks: bool,
    ) -> io::Result<()> {
        let mut at = range.start;
        for marked in self.marks[range].chunk_by(|a, b| a == b || !with_marks) {
            let (open, close) = match marked[0] {
                Mark::Uncovered if with_marks => ("<mark>", "</mark>"),
                Mark::PartOfMacro if with_marks => {
                    (r#"<u title="Part of this macro never ran">"#, "</u>")
                }
                _ => ("", ""),
            };
            out.extend(open.bytes());
            for token in self.tokens[at..at + marked.len()].chunk_by(|a, b| a == b) {
                let text = String::from_utf8_lossy(&self.file.source.text[at..at + token.len()]);
                match token[0].class() {
                    Some(class) => {
                        write!(out, "<span class=\"{class}\">{}</span>", Escaped(&text))?
                    }
                    None => write!(out, "{}", Escaped(&text))?,
                }
                at += token.len();
            }
            out.extend(close.bytes());
        }
        Ok(())
    }

    fn write_branches(
        &self,
        out: &mut Vec<u8>,
        side: Side,
        branches: &[Branch],
        decisions: &[Decision],
    ) -> io::Result<()> {
        let outcomes = Branch::tally(branches);
        let conditions: Tally = decisions
            .iter()
            .flat_map(Decision::shown)
            .flatten()
            .collect();
        let all = outcomes + conditions;
        let class = if all.covered == all.total {
            "high"
        } else {
            "medium"
        };
        write!(out, "<details><summary class=\"{class}\">{outcomes}")?;
        if conditions.total > 0 {
            write!(out, " · {conditions}")?;
        }
        write!(out, "</summary><table><tr><th>Condition<th>True<th>False")?;
        for Branch { place, counts } in branches {
            write!(out, "<tr><td>{}", self.label(place))?;
            for count in counts {
                match *count {
                    None => write!(out, "<td>–")?,
                    Some(0) => write!(
                        out,
                        "<td class=\"zero\">{}",
                        count_text(self.report, side, 0)
                    )?,
                    Some(count) => write!(out, "<td>{}", count_text(self.report, side, count))?,
                }
            }
        }
        write!(out, "</table>")?;
        decisions
            .iter()
            .try_for_each(|decision| self.write_decision(out, decision))?;
        write!(out, "</details>")
    }

    /// A column for each way through the decision that was taken.
    fn write_decision(&self, out: &mut Vec<u8>, decision: &Decision) -> io::Result<()> {
        let vectors = || decision.executed.iter().take(VECTORS_SHOWN);
        let letter = |value: Option<bool>| value.map_or("–", |value| if value { "T" } else { "F" });
        write!(out, "<table class=\"mcdc\"><tr><th>MC/DC<th>Decides alone")?;
        (1..=vectors().count()).try_for_each(|number| write!(out, "<th>{number}"))?;
        for (index, (condition, shown)) in
            decision.conditions.iter().zip(decision.shown()).enumerate()
        {
            let verdict = match shown {
                Some(true) => "<td>shown",
                Some(false) => "<td class=\"zero\">not shown",
                None => "<td>constant",
            };
            write!(
                out,
                "<tr><td>{}{verdict}",
                Escaped(&self.excerpt(condition.span))
            )?;
            vectors().try_for_each(|vector| write!(out, "<td>{}", letter(vector.values[index])))?;
        }
        write!(out, "<tr><th>Result<th>")?;
        vectors().try_for_each(|vector| write!(out, "<th>{}", letter(Some(vector.result))))?;
        write!(out, "</table>")
    }

    fn label(&self, place: &Place) -> String {
        let excerpt = self.excerpt(place.span);
        match place.in_macro.last() {
            Some(inner) => format!(
                "in {} <small>at {}:{}</small>",
                Escaped(&excerpt),
                inner.start.line,
                inner.start.column
            ),
            None => Escaped(&excerpt).to_string(),
        }
    }

    fn excerpt(&self, span: Span) -> String {
        let bytes = &self.file.source.text[marks::byte_range(&self.lines, span)];
        let text = String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_EXCERPT)]);
        let ellipsis = if bytes.len() > LONGEST_EXCERPT {
            "…"
        } else {
            ""
        };
        match Vec::from_iter(text.split_whitespace()).join(" ") {
            words if words.is_empty() => format!("column {}", span.start.column),
            words => words + ellipsis,
        }
    }
}
