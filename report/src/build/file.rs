//! Puts together one source file's coverage from the functions that touch it.

use std::collections::BTreeMap;

use foldhash::HashMap;
use hipcov_formats::mapping::{self, Counter, Kind, Span};

use super::evaluate::{Evaluated, Part};
use super::segments::{self, Counted, Rank};
use super::selection::Selection;
use crate::input::sources::FileId;
use crate::model::{
    Branch, Condition, Coverage, Decision, File, Function, Kernel, Place, Region, Side, Source,
    Summary, Target,
};

type Piece<'a> = (&'a Evaluated<'a>, &'a Part);

/// A region in a macro or an included file, counted over the functions of another file.
pub struct Foreign {
    pub file: FileId,
    target: usize,
    counted: Counted,
}

impl Foreign {
    pub fn of(shapes: &[Evaluated]) -> Vec<Self> {
        let mut sums = HashMap::<_, Counted>::default();
        for shape in shapes {
            for part in &shape.parts {
                for (file, counted) in counted(shape, part, |file| file != shape.files[0]) {
                    let key = (file, part.key.target, counted.span, counted.rank);
                    sums.entry(key)
                        .and_modify(|sum| sum.add(&counted))
                        .or_insert(counted);
                }
            }
        }
        sums.into_iter()
            .map(|((file, target, ..), counted)| Self {
                file,
                target,
                counted,
            })
            .collect()
    }
}

pub struct FileBuilder<'a> {
    pub id: FileId,
    /// The functions that it defines.
    pub shapes: &'a [Evaluated<'a>],
    pub selection: &'a Selection<'a>,
    pub targets: &'a [Target],
}

impl FileBuilder<'_> {
    pub fn file(&self, path: String, source: Source, foreign: &[Foreign]) -> File {
        let by_target = vec![Summary::default(); self.targets.len()];
        let mut file = File {
            path,
            source,
            by_target,
            ..File::default()
        };
        for target in 0..self.targets.len() {
            let pieces = self
                .pieces()
                .filter(|(_, part)| part.key.target == target)
                .collect();
            let coverage = self.coverage(
                pieces,
                foreign.iter().filter(|foreign| foreign.target == target),
            );
            file.by_target[target] = coverage.summary();
            match self.targets[target].side {
                Side::Host => file.host.add(coverage),
                Side::Device => file.device.add(coverage),
            }
        }
        for (side, coverage) in [
            (Side::Host, &mut file.host),
            (Side::Device, &mut file.device),
        ] {
            if self.is_hit_only(side) {
                coverage.clamp();
            }
            let is_lost =
                |(_, part): Piece| part.lost && self.targets[part.key.target].side == side;
            if coverage.lines.iter().all(|line| line.count == 0) && self.pieces().any(is_lost) {
                file.without_data.push(side);
            }
        }
        if file.has_data(None) {
            file.cpu_only = cpu_only(&file);
        }
        file.summaries = [
            file.host.summary(),
            file.device.summary(),
            file.device.summary_laid_over(&file.host),
        ];
        file
    }

    /// The kernels that the file defines, in source order. `symbols` are all kernels' names.
    pub fn kernels(&self, symbols: &[&str]) -> Vec<Kernel> {
        let own = self
            .pieces()
            .filter(|(_, part)| self.targets[part.key.target].side == Side::Device);
        let mut kernels = Vec::new();
        for (kernel, pieces) in group(own, |part| part.key.kernel) {
            let lost = pieces.iter().any(|(_, part)| part.lost);
            let mut coverage = self.coverage(pieces, std::iter::empty());
            if self.is_hit_only(Side::Device) {
                coverage.clamp();
            }
            let mut instantiations = coverage.functions.iter().flat_map(|function| {
                function
                    .instantiations
                    .iter()
                    .map(|one| (function.span, one))
            });
            let Some((span, entry)) =
                instantiations.find(|(_, one)| *one.symbol == *symbols[kernel])
            else {
                continue;
            };
            let (symbol, work_items) = (
                entry.symbol.clone(),
                Some(entry.count).filter(|&count| count > 0 || !lost),
            );
            // The definitions of the macros that it uses are not its lines.
            coverage
                .lines
                .retain(|line| span.lines().contains(&line.number));
            kernels.push(Kernel {
                symbol,
                file: 0,
                span,
                work_items,
                summary: coverage.summary(),
            });
        }
        kernels.sort_by_key(|kernel| kernel.span.start);
        kernels
    }

    fn is_hit_only(&self, side: Side) -> bool {
        self.targets
            .iter()
            .any(|target| target.side == side && target.hit_only)
    }

    fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        self.shapes
            .iter()
            .flat_map(|shape| shape.parts.iter().map(move |part| (shape, part)))
    }

    fn coverage<'f>(
        &self,
        pieces: Vec<Piece>,
        foreign: impl Iterator<Item = &'f Foreign>,
    ) -> Coverage {
        let mut coverage = Coverage::default();
        let mut by_layer = BTreeMap::<_, Vec<Counted>>::new();
        for one in foreign {
            by_layer
                .entry((one.target, 0))
                .or_default()
                .push(one.counted.clone());
        }
        let layers = group(pieces, |part| Some((part.key.target, part.key.layer)));
        for (&(target, layer), pieces) in &layers {
            let regions = by_layer.entry((target, layer)).or_default();
            let most = pieces.iter().map(|(_, part)| part.counts.len()).sum();
            regions.reserve(most);
            coverage.regions.reserve(most);
            let mut add_counted = |shape, part: &Part| {
                let first = regions.len();
                regions.extend(
                    counted(shape, part, |file| file == self.id).map(|(_, counted)| counted),
                );
                // Short sorts leave the whole list nearly in order, which is far cheaper.
                regions[first..].sort_by_key(Counted::order);
            };
            for &(shape, part) in pieces {
                add_counted(shape, part);
                add_items(&mut coverage, shape, part);
            }
            // A lambda is counted in the first layer. It must not take its parent's count here.
            for &(nested, part) in layers
                .get(&(target, 0))
                .filter(|_| layer > 0)
                .into_iter()
                .flatten()
            {
                let span = extent(&nested.mapping);
                let mut outer = pieces.iter().map(|(outer, _)| extent(&outer.mapping));
                let encloses = |outer: Span| outer.start < span.start && outer.contains(&span);
                if outer.clone().any(encloses) && !outer.any(|other| other.start == span.start) {
                    add_counted(nested, &nested.empty_part(part.key));
                }
            }
        }
        for regions in by_layer.into_values() {
            coverage.lines.append(&mut segments::lines(regions));
        }
        coverage.normalize();
        self.selection.apply(&mut coverage);
        coverage
    }
}

/// The regions that decide line counts, in the files that `wanted` accepts.
fn counted(
    shape: &Evaluated,
    part: &Part,
    wanted: impl Fn(FileId) -> bool,
) -> impl Iterator<Item = (FileId, Counted)> {
    shape
        .mapping
        .regions
        .iter()
        .enumerate()
        .filter_map(move |(index, region)| {
            let file = Some(shape.files[region.file as usize]).filter(|&file| wanted(file))?;
            let rank = match region.kind {
                Kind::Code => Rank::Code,
                Kind::Expansion(_) => Rank::Expansion,
                Kind::Skipped => Rank::Skipped,
                Kind::Gap => Rank::Gap,
                Kind::Branch { .. } | Kind::Decision { .. } => return None,
            };
            let tests = part.tests.get(index).cloned().unwrap_or_default();
            Some((
                file,
                Counted {
                    span: region.span,
                    rank,
                    count: part.counts[index][0],
                    tests,
                },
            ))
        })
}

fn group<'a, K: Ord>(
    pieces: impl IntoIterator<Item = Piece<'a>>,
    key: impl Fn(&Part) -> Option<K>,
) -> BTreeMap<K, Vec<Piece<'a>>> {
    let mut groups = BTreeMap::<K, Vec<Piece>>::new();
    for piece in pieces {
        if let Some(key) = key(piece.1) {
            groups.entry(key).or_default().push(piece);
        }
    }
    groups
}

/// From the first region, which may be a member initialiser, to the end of the body.
fn extent(mapping: &mapping::Function) -> Span {
    let first = mapping.regions[mapping.body()].span;
    let own = mapping.regions.iter().take_while(|region| region.file == 0);
    let end = own
        .filter(|region| region.kind == Kind::Code)
        .map(|region| region.span.end)
        .max();
    Span {
        start: first.start,
        end: end.unwrap_or(first.end).max(first.end),
    }
}

fn place(mapping: &mapping::Function, index: usize) -> Place {
    let region = &mapping.regions[index];
    let earlier = mapping.regions[..index].iter().rev();
    let same_start = earlier
        .take_while(|other| other.file == region.file && other.span.start == region.span.start);
    let same_kind = |other: &mapping::Region| {
        std::mem::discriminant(&other.kind) == std::mem::discriminant(&region.kind)
    };
    let repeat = same_start
        .filter(|other| other.span == region.span && same_kind(other))
        .count() as u32;

    let mut in_macro = smallvec::SmallVec::new();
    let mut outermost = region;
    for expansion in mapping.expansions(region) {
        in_macro.push(outermost.span);
        outermost = expansion;
    }
    let mut span = outermost.span;
    if outermost.file != 0 {
        // Clang leaves out the use of a system header's macro, so the way back can be broken.
        in_macro.push(std::mem::replace(
            &mut span,
            mapping.regions[mapping.body()].span,
        ));
    }
    in_macro.reverse();
    Place {
        span,
        in_macro,
        repeat,
    }
}

/// Adds the function, and its regions, branches and decisions, wherever macros put them.
fn add_items(coverage: &mut Coverage, shape: &Evaluated, part: &Part) {
    let mapping = &shape.mapping;
    let can_happen = |index: usize| match mapping.regions[index] {
        mapping::Region {
            counter,
            kind: Kind::Branch { if_false, .. },
            ..
        } => [counter, if_false].map(|counter| counter != Counter::Zero),
        _ => [false; 2],
    };
    let (first_region, first_branch) = (coverage.regions.len(), coverage.branches.len());
    coverage.functions.push(Function {
        span: extent(mapping),
        instantiations: part.instantiations.clone(),
    });
    for (index, (region, counts)) in mapping.regions.iter().zip(&part.counts).enumerate() {
        let possible = can_happen(index);
        if region.kind == Kind::Code {
            coverage.regions.push(Region {
                place: place(mapping, index),
                count: counts[0],
            });
        } else if possible.contains(&true) {
            let counts = [0, 1].map(|outcome| possible[outcome].then_some(counts[outcome]));
            coverage.branches.push(Branch {
                place: place(mapping, index),
                counts,
            });
        }
    }
    coverage.regions[first_region..].sort_by(|a, b| a.place.cmp(&b.place));
    coverage.branches[first_branch..].sort_by(|a, b| a.place.cmp(&b.place));
    for (decision, executed) in shape.decisions.iter().zip(&part.executed) {
        let condition = |&index: &usize| Condition {
            span: place(mapping, index).span,
            is_constant: can_happen(index).contains(&false),
        };
        let conditions = decision.conditions.iter().map(condition).collect();
        coverage.decisions.push(Decision {
            place: place(mapping, decision.region),
            conditions,
            executed: executed.clone(),
        });
    }
}

fn cpu_only(file: &File) -> Vec<u32> {
    let shared = file
        .device
        .functions
        .iter()
        .filter(|function| file.host.has_function_at(function.span));
    let lines = shared.flat_map(|function| file.device.lines_in(function.span.lines()));
    let ran_on_cpu = |number: &u32| file.host.line(*number).is_some_and(|line| line.count > 0);
    let mut numbers: Vec<u32> = lines
        .filter(|line| line.count == 0)
        .map(|line| line.number)
        .filter(ran_on_cpu)
        .collect();
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}
