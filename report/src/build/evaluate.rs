//! Gives one shape's regions their counts. Each object's counters are evaluated on their own, so
//! that functions which merely share a name never mix.

use std::collections::BTreeSet;

use hipcov_formats::mapping::{self, Counter, Kind, TestVector};

use super::kernels::Kernels;
use super::variants::Instance;
use crate::input::catalog::{Catalog, Shape, damaged};
use crate::input::counts::{Slot, Sums};
use crate::input::sources::FileId;
use crate::model::{Instantiation, Problem, TestSet};
use crate::text::demangle;

pub struct Evaluator<'a> {
    pub catalog: &'a Catalog,
    pub kernels: &'a Kernels<'a>,
    /// Leave out what belongs to none of `kernels`.
    pub only_kernels: bool,
    /// For each object.
    pub sums: Vec<Option<&'a Sums<'a>>>,
    /// For each object, whether it may have run although it has no sums.
    pub lost: Vec<bool>,
    /// For each target, the profiles that name no object and so match by function alone.
    pub loose_sums: Vec<Vec<&'a Sums<'a>>>,
    /// For each test, its place in the report's list.
    pub test_order: Vec<usize>,
}

pub struct Evaluated<'a> {
    pub files: &'a [FileId],
    pub mapping: mapping::Function,
    pub decisions: Vec<mapping::Decision>,
    pub parts: Vec<Part>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PartKey {
    pub target: usize,
    pub layer: u32,
    pub kernel: Option<usize>,
}

/// The sum over the instances of a shape that share a key.
pub struct Part {
    pub key: PartKey,
    /// The profile of one of them is missing.
    pub lost: bool,
    /// For each region: its count, and for a branch the count of false.
    pub counts: Vec<[u64; 2]>,
    /// For each region, unless no test is named.
    pub tests: Vec<TestSet>,
    /// For each decision.
    pub executed: Vec<BTreeSet<TestVector>>,
    pub instantiations: Vec<Instantiation>,
}

impl Evaluator<'_> {
    pub fn evaluate<'s>(
        &self,
        shape: &'s Shape,
        instances: &[Instance],
        problems: &mut Vec<Problem>,
    ) -> Option<Evaluated<'s>> {
        let object = |instance: &Instance| &self.catalog.objects[instance.used.object as usize];
        let first = object(instances.first()?);
        let parsed = mapping::Function::parse(&shape.body, shape.files.len());
        let mapping = parsed
            .map_err(|error| problems.push(damaged(first, &error)))
            .ok()?;
        let mut evaluated = Evaluated {
            files: &shape.files,
            decisions: mapping.decisions(),
            mapping,
            parts: Vec::new(),
        };

        let keyed = instances.iter().map(|instance| {
            let symbol = self.catalog.symbol(instance.used.name);
            let (target, kernel) = (object(instance).target, self.kernels.owner(&symbol));
            (
                PartKey {
                    target,
                    layer: 0,
                    kernel,
                },
                instance,
                symbol,
            )
        });
        let mut keyed: Vec<_> = keyed.collect();
        keyed.retain(|(key, ..)| !self.only_kernels || key.kernel.is_some());
        keyed.sort_by_key(|(key, ..)| *key);

        let mut parts: Vec<Part> = Vec::new();
        let mut matched_loosely = BTreeSet::new();
        let mut scratch = Vec::new();
        for (key, instance, symbol) in keyed {
            let (used, target) = (instance.used, key.target);
            if parts.last().is_none_or(|part| part.key != key) {
                parts.push(evaluated.empty_part(key));
            }
            let part = parts.last_mut()?;
            part.lost |= self.lost[used.object as usize];
            let entered_before = part.counts[evaluated.mapping.body()][0];

            let own = self.sums[used.object as usize].map(|sums| (sums, true));
            let loose = &self.loose_sums[target];
            let is_first = !loose.is_empty()
                && !instance.is_placeholder
                && matched_loosely.insert((target, used.name, used.hash));
            for (sums, is_own) in own
                .into_iter()
                .chain(loose.iter().filter(|_| is_first).map(|&sums| (sums, false)))
            {
                for slot in sums.slots_named(used.name).filter(|slot| sums.ran(slot)) {
                    let fits = !instance.is_placeholder && slot.hash == used.hash;
                    let added = fits
                        .then(|| self.add(&evaluated, sums, slot, part, &mut scratch))
                        .flatten();
                    let names = || (demangle(&symbol), object(instance), sums.files[0].display());
                    match added {
                        Some(Consistent(true)) => {}
                        Some(Consistent(false)) => {
                            let (name, object, _) = names();
                            problems.push(Problem::warning(format!(
                                "{name} has inconsistent counters in {object}, as after a race, a fork or an exit \
                                 in mid-function; counts that came out below zero are shown as 0"
                            )));
                        }
                        None if is_own => {
                            let (name, object, profile) = names();
                            problems.push(Problem::incomplete(format!(
                                "{name} ran, but its mapping in {object} is mismatched with its counters in {profile}; \
                                 compile every file that defines it with the same macros and settings"
                            )));
                        }
                        None => {}
                    }
                }
            }
            let count = part.counts[evaluated.mapping.body()][0] - entered_before;
            part.instantiations.push(Instantiation { symbol, count });
        }
        evaluated.parts = parts;
        Some(evaluated)
    }

    /// Gives `None` if the counters do not fit the mapping.
    fn add(
        &self,
        shape: &Evaluated,
        sums: &Sums,
        slot: &Slot,
        part: &mut Part,
        scratch: &mut Vec<i64>,
    ) -> Option<Consistent> {
        let regions = &shape.mapping.regions;
        let values = shape.mapping.evaluate(sums.counters(slot), scratch)?;
        let mut consistent = true;
        for (region, counts) in regions.iter().zip(&mut part.counts) {
            let if_false = match region.kind {
                Kind::Branch { if_false, .. } => if_false,
                _ => Counter::Zero,
            };
            for (sum, counter) in counts.iter_mut().zip([region.counter, if_false]) {
                match u64::try_from(values.get(counter)) {
                    Ok(count) => *sum = sum.saturating_add(count),
                    Err(_) => consistent = false,
                }
            }
        }
        for (decision, executed) in shape.decisions.iter().zip(&mut part.executed) {
            executed.extend(decision.executed(sums.bitmap(slot), sums.bitmap_layout));
        }
        slot.for_each_test(|test, counters| {
            let Some(values) = shape.mapping.evaluate(counters, scratch) else {
                return;
            };
            part.tests.resize(regions.len(), TestSet::default());
            for (region, tests) in regions.iter().zip(&mut part.tests) {
                if values.get(region.counter) > 0 {
                    tests.insert(self.test_order[test]);
                }
            }
        });
        Some(Consistent(consistent))
    }
}

struct Consistent(bool);

impl Evaluated<'_> {
    pub fn empty_part(&self, key: PartKey) -> Part {
        Part {
            key,
            lost: false,
            counts: vec![[0; 2]; self.mapping.regions.len()],
            tests: Vec::new(),
            executed: vec![BTreeSet::new(); self.decisions.len()],
            instantiations: Vec::new(),
        }
    }
}
