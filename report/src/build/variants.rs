//! Sorts out functions that have more than one mapping.
//!
//! An inline function has a placeholder in each translation unit that does not call it, and it
//! can have different regions where macros differ. Regions of different versions would hide each
//! other, so each version gets a layer of its own, and the layers' line counts are added.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use hipcov_formats::mapping::Function;

use crate::input::catalog::{Catalog, Shape, Use};
use crate::input::sources::SourceFile;
use crate::model::Problem;
use crate::text::demangle;

/// A [`Use`] that counts.
#[derive(Debug, Clone, Copy)]
pub struct Instance {
    pub used: Use,
    pub layer: u32,
    /// The object has no counters for it.
    pub is_placeholder: bool,
}

/// The instances of each of the catalog's shapes; none for a shape that is in no reported file.
pub fn resolve(
    catalog: &Catalog,
    files: &[SourceFile],
    problems: &mut Vec<Problem>,
) -> Vec<Vec<Instance>> {
    let is_placeholder =
        |shape: &Shape, used: &Use| used.hash == 0 && Function::is_placeholder(&shape.body);
    let target = |used: &Use| catalog.objects[used.object as usize].target;
    let is_reported = |shape: &Shape| shape.files.iter().any(|&id| files[id as usize].is_reported);
    let shapes = || {
        catalog
            .shapes
            .iter()
            .enumerate()
            .filter(|(_, (shape, _))| is_reported(shape))
    };
    let uses = || {
        shapes()
            .flat_map(|(index, (shape, uses))| uses.iter().map(move |used| (index, shape, used)))
    };

    let mut instances = vec![Vec::new(); catalog.shapes.len()];
    // By name, file and target: the latest version's shape and layer, and a use of the first.
    let mut versions = HashMap::default();
    for (index, shape, &used) in uses().filter(|(_, shape, used)| !is_placeholder(shape, used)) {
        let layer = match versions.entry((used.name, shape.files[0], target(&used))) {
            Entry::Vacant(entry) => entry.insert((index, 0, used)).1,
            Entry::Occupied(entry) => {
                let (latest, layer, first) = entry.into_mut();
                if *latest != index {
                    (*latest, *layer) = (index, *layer + 1);
                    problems
                        .extend((first.hash != used.hash).then(|| mismatch(catalog, first, &used)));
                }
                *layer
            }
        };
        instances[index].push(Instance {
            used,
            layer,
            is_placeholder: false,
        });
    }

    for (index, shape, &used) in uses().filter(|(_, shape, used)| is_placeholder(shape, used)) {
        let compiled_for = |target: usize| versions.get(&(used.name, shape.files[0], target));
        let own = target(&used);
        if compiled_for(own).is_none() {
            // Another architecture's regions are better than none: they leave out the comments.
            let siblings = (0..catalog.targets.len())
                .filter(|&other| catalog.side(other) == catalog.side(own));
            let index = siblings
                .filter_map(compiled_for)
                .next()
                .map_or(index, |version| version.0);
            instances[index].push(Instance {
                used,
                layer: 0,
                is_placeholder: true,
            });
        }
    }
    instances
}

fn mismatch(catalog: &Catalog, first: &Use, second: &Use) -> Problem {
    let [a, b] = [first, second].map(|used| &catalog.objects[used.object as usize]);
    let name = demangle(&catalog.symbol(first.name));
    Problem::warning(format!(
        "{name} has mismatched code in {a} and {b}; both versions are counted"
    ))
}
