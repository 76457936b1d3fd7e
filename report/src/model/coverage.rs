//! One file's counts. Template instantiations and architectures add up item by item, so what any
//! of them covers is covered.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use hipcov_formats::mapping::{Span, TestVector};

use super::{Summary, Tally, TestSet};

/// Each list is in source order.
#[derive(Debug, Clone, Default)]
pub struct Coverage {
    pub lines: Vec<Line>,
    pub functions: Vec<Function>,
    pub regions: Vec<Region>,
    pub branches: Vec<Branch>,
    pub decisions: Vec<Decision>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub number: u32,
    pub count: u64,
    pub tests: TestSet,
}

/// A function as it is written, which may be a template.
#[derive(Debug, Clone)]
pub struct Function {
    pub span: Span,
    pub instantiations: Vec<Instantiation>,
}

#[derive(Debug, Clone)]
pub struct Instantiation {
    pub symbol: Arc<str>,
    pub count: u64,
}

/// Identifies a piece of code, in any instantiation.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// In this file: the code itself, or the use of the macro that holds it.
    pub span: Span,
    /// The way from there through macro definitions to the code.
    pub in_macro: Vec<Span>,
    /// Tells apart pieces of one function that share all the above.
    pub repeat: u32,
}

impl Place {
    pub fn line(&self) -> u32 {
        self.span.start.line
    }
}

#[derive(Debug, Clone)]
pub struct Region {
    pub place: Place,
    pub count: u64,
}

#[derive(Debug, Clone)]
pub struct Branch {
    pub place: Place,
    /// For true and for false. `None` for an outcome that the compiler ruled out.
    pub counts: [Option<u64>; 2],
}

#[derive(Debug, Clone)]
pub struct Decision {
    pub place: Place,
    pub conditions: Vec<Condition>,
    pub executed: BTreeSet<TestVector>,
}

#[derive(Debug, Clone)]
pub struct Condition {
    pub span: Span,
    pub is_constant: bool,
}

impl Function {
    pub fn count(&self) -> u64 {
        self.instantiations
            .iter()
            .fold(0, |sum, one| sum.saturating_add(one.count))
    }
}

impl Branch {
    /// The outcomes that were taken, of those that can be.
    pub fn tally<'a>(branches: impl IntoIterator<Item = &'a Self>) -> Tally {
        branches
            .into_iter()
            .flat_map(Self::outcomes)
            .map(|count| count > 0)
            .collect()
    }

    pub fn outcomes(&self) -> impl Iterator<Item = u64> + use<> {
        self.counts.into_iter().flatten()
    }
}

impl Decision {
    /// For each condition, whether it was seen to decide the result alone; `None` for a constant.
    pub fn shown(&self) -> Vec<Option<bool>> {
        let mut shown = vec![false; self.conditions.len()];
        let with_result = |result| {
            self.executed
                .iter()
                .filter(move |vector| vector.result == result)
        };
        for passed in with_result(true) {
            for failed in with_result(false) {
                let pairs = passed.values.iter().zip(&failed.values).enumerate();
                let mut differing =
                    pairs.filter(|(_, (a, b))| a.is_some() && b.is_some() && a != b);
                if let (Some((only, _)), None) = (differing.next(), differing.next()) {
                    shown[only] = true;
                }
            }
        }
        let pairs = self.conditions.iter().zip(shown);
        pairs
            .map(|(condition, shown)| (!condition.is_constant).then_some(shown))
            .collect()
    }
}

impl Coverage {
    pub fn line(&self, number: u32) -> Option<&Line> {
        self.lines_in(number..=number).first()
    }

    pub fn lines_in(&self, numbers: RangeInclusive<u32>) -> &[Line] {
        let from = &self.lines[self
            .lines
            .partition_point(|line| line.number < *numbers.start())..];
        &from[..from.partition_point(|line| line.number <= *numbers.end())]
    }

    pub fn branches_on(&self, line: u32) -> &[Branch] {
        on_line(&self.branches, line, |branch| &branch.place)
    }

    pub fn decisions_on(&self, line: u32) -> &[Decision] {
        on_line(&self.decisions, line, |decision| &decision.place)
    }

    pub fn has_function_at(&self, span: Span) -> bool {
        self.functions
            .binary_search_by_key(&span.start, |function| function.span.start)
            .is_ok()
    }

    /// Runs of lines that never ran, with no line between that did.
    pub fn missing_lines(&self) -> Vec<RangeInclusive<u32>> {
        let runs = self.lines.chunk_by(|a, b| a.count == 0 && b.count == 0);
        let missed = runs.filter(|run| run[0].count == 0);
        missed
            .map(|run| run[0].number..=run[run.len() - 1].number)
            .collect()
    }

    pub fn summary(&self) -> Summary {
        Summary([
            self.lines.iter().map(|line| line.count > 0).collect(),
            self.functions
                .iter()
                .map(|function| function.count() > 0)
                .collect(),
            self.regions.iter().map(|region| region.count > 0).collect(),
            Branch::tally(&self.branches),
            self.decisions
                .iter()
                .flat_map(Decision::shown)
                .flatten()
                .collect(),
        ])
    }

    pub(crate) fn add(&mut self, other: Self) {
        if self.lines.is_empty() && self.functions.is_empty() {
            *self = other;
            return;
        }
        self.lines.extend(other.lines);
        self.functions.extend(other.functions);
        self.regions.extend(other.regions);
        self.branches.extend(other.branches);
        self.decisions.extend(other.decisions);
        self.normalize();
    }

    /// Sorts the lists, and adds up items that are the same code.
    pub(crate) fn normalize(&mut self) {
        unite(
            &mut self.lines,
            |a, b| a.number.cmp(&b.number),
            |kept, other| {
                add_count(&mut kept.count, other.count);
                kept.tests.add(&other.tests);
            },
        );
        unite(
            &mut self.functions,
            |a, b| a.span.start.cmp(&b.span.start),
            |kept, other| {
                kept.instantiations.append(&mut other.instantiations);
            },
        );
        for function in &mut self.functions {
            unite(
                &mut function.instantiations,
                |a, b| a.symbol.cmp(&b.symbol),
                |kept, other| {
                    add_count(&mut kept.count, other.count);
                },
            );
        }
        unite(
            &mut self.regions,
            |a, b| a.place.cmp(&b.place),
            |kept, other| {
                add_count(&mut kept.count, other.count);
            },
        );
        unite(
            &mut self.branches,
            |a, b| a.place.cmp(&b.place),
            |kept, other| {
                for (kept, other) in kept.counts.iter_mut().zip(other.counts) {
                    if let Some(count) = other {
                        add_count(kept.get_or_insert(0), count);
                    }
                }
            },
        );
        let by_shape = |a: &Decision, b: &Decision| {
            (&a.place, a.conditions.len()).cmp(&(&b.place, b.conditions.len()))
        };
        unite(&mut self.decisions, by_shape, |kept, other| {
            kept.executed.append(&mut other.executed);
            for (kept, other) in kept.conditions.iter_mut().zip(&other.conditions) {
                kept.is_constant &= other.is_constant;
            }
        });
    }

    /// Keeps what starts on the lines that `keep` accepts. Branches must pass `keep_branch` too.
    pub(crate) fn retain(&mut self, keep: impl Fn(u32) -> bool, keep_branch: impl Fn(u32) -> bool) {
        let keep_branch = |place: &Place| keep(place.line()) && keep_branch(place.line());
        self.lines.retain(|line| keep(line.number));
        self.regions.retain(|region| keep(region.place.line()));
        self.branches.retain(|branch| keep_branch(&branch.place));
        self.decisions
            .retain(|decision| keep_branch(&decision.place));
    }

    /// Turns every count into hit or miss.
    pub(crate) fn clamp(&mut self) {
        let lines = self.lines.iter_mut().map(|line| &mut line.count);
        let instantiations = self
            .functions
            .iter_mut()
            .flat_map(|function| &mut function.instantiations);
        let regions = self.regions.iter_mut().map(|region| &mut region.count);
        let branches = self
            .branches
            .iter_mut()
            .flat_map(|branch| &mut branch.counts)
            .flatten();
        for count in lines
            .chain(instantiations.map(|one| &mut one.count))
            .chain(regions)
            .chain(branches)
        {
            *count = (*count).min(1);
        }
    }

    /// These counts, and those of `below` only where this has no code.
    pub(super) fn laid_over(&self, below: &Self) -> Self {
        let mut combined = below.clone();
        combined.retain(|line| self.line(line).is_none(), |_| true);
        combined
            .functions
            .retain(|function| !self.has_function_at(function.span));
        combined.add(self.clone());
        combined
    }
}

fn on_line<T>(items: &[T], line: u32, place: impl Fn(&T) -> &Place) -> &[T] {
    let from = &items[items.partition_point(|item| place(item).line() < line)..];
    &from[..from
        .iter()
        .take_while(|item| place(item).line() == line)
        .count()]
}

fn add_count(sum: &mut u64, count: u64) {
    *sum = sum.saturating_add(count);
}

fn unite<T>(
    items: &mut Vec<T>,
    order: impl Fn(&T, &T) -> Ordering,
    absorb: impl Fn(&mut T, &mut T),
) {
    items.sort_by(&order);
    items.dedup_by(|other, kept| {
        let same = order(kept, other).is_eq();
        if same {
            absorb(kept, other);
        }
        same
    });
}
