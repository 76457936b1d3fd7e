//! MC/DC: which conditions make up a decision, and which path through them each bit stands for.

use std::cmp::Reverse;
use std::collections::VecDeque;

use super::{Function, Kind, Region};

/// The meaning of the bitmap changed in clang 19, with no change of mapping version.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum BitmapLayout {
    /// Clang 18: a bit's number is the mask of the true conditions.
    ByMask,
    #[default]
    ByPath,
}

/// One way through a decision.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestVector {
    /// In the order of [`Decision::conditions`]; `None` for one that was not evaluated.
    pub values: Vec<Option<bool>>,
    pub result: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decision {
    /// An index into [`Function::regions`].
    pub region: usize,
    /// Indices of its branch regions, in source order.
    pub conditions: Vec<usize>,
    bitmap_index: u64,
    /// By clang's number for the condition, from 0.
    nodes: Vec<Node>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Node {
    /// Its place in `conditions`.
    place: usize,
    /// When false and when true.
    next: [Option<usize>; 2],
}

/// A condition's outcome. A path's number is the sum of `first_path` over its edges.
#[derive(Clone, Copy)]
struct Edge {
    from: usize,
    value: bool,
    first_path: u64,
}

impl Function {
    /// The decisions whose conditions are all in the mapping.
    pub fn decisions(&self) -> Vec<Decision> {
        let mut members: Vec<(usize, Vec<usize>)> = Vec::new();
        for (index, region) in self.regions.iter().enumerate() {
            if let Kind::Decision { .. } = region.kind {
                members.push((index, Vec::new()));
            }
        }
        for (index, region) in self.regions.iter().enumerate() {
            if let Kind::Branch { mcdc: Some(_), .. } = region.kind
                && let Some(owner) = self.innermost_decision(region, &members)
            {
                members[owner].1.push(index);
            }
        }
        members
            .into_iter()
            .filter_map(|(region, conditions)| self.decision(region, conditions))
            .collect()
    }

    fn innermost_decision(
        &self,
        branch: &Region,
        members: &[(usize, Vec<usize>)],
    ) -> Option<usize> {
        std::iter::once(branch)
            .chain(self.expansions(branch))
            .find_map(|inner| {
                let decisions = members
                    .iter()
                    .map(|(region, _)| &self.regions[*region])
                    .enumerate();
                decisions
                    .filter(|(_, outer)| {
                        outer.file == inner.file && outer.span.contains(&inner.span)
                    })
                    .max_by_key(|(_, outer)| (outer.span.start, Reverse(outer.span.end)))
                    .map(|(index, _)| index)
            })
    }

    fn decision(&self, region: usize, mut conditions: Vec<usize>) -> Option<Decision> {
        let Kind::Decision {
            bitmap_index,
            conditions: count,
        } = self.regions[region].kind
        else {
            return None;
        };
        if conditions.is_empty() || conditions.len() != count as usize {
            return None;
        }
        conditions.sort_by_cached_key(|&index| {
            let region = &self.regions[index];
            let outward = std::iter::once(region).chain(self.expansions(region));
            let mut starts: Vec<_> = outward.map(|region| region.span.start).collect();
            starts.reverse();
            starts
        });
        let mut nodes = vec![None; conditions.len()];
        for (place, &index) in conditions.iter().enumerate() {
            let Kind::Branch {
                mcdc: Some((id, next)),
                ..
            } = self.regions[index].kind
            else {
                return None;
            };
            next.iter().all(|&id| id <= count).then_some(())?;
            let next = next.map(|id| (id as usize).checked_sub(1));
            *nodes.get_mut((id as usize).checked_sub(1)?)? = Some(Node { place, next });
        }
        let nodes = nodes.into_iter().collect::<Option<_>>()?;
        Some(Decision {
            region,
            conditions,
            bitmap_index: bitmap_index.into(),
            nodes,
        })
    }
}

impl Decision {
    /// The paths that a function's bitmap marks as taken.
    pub fn executed(&self, bitmap: &[u8], layout: BitmapLayout) -> Vec<TestVector> {
        let set_bits = |first: u64, count: u64| {
            let end = first.saturating_add(count).min(bitmap.len() as u64 * 8);
            let set = (first..end).filter(|bit| bitmap[*bit as usize / 8] >> (bit % 8) & 1 != 0);
            set.map(move |bit| bit - first)
        };
        match layout {
            BitmapLayout::ByMask => {
                let masks = set_bits(self.bitmap_index * 8, 1 << self.nodes.len().min(32));
                masks.filter_map(|mask| self.follow_mask(mask)).collect()
            }
            BitmapLayout::ByPath => {
                let (edges_into, paths) = self.number_paths();
                let Some(first) = self.bitmap_index.checked_sub(paths) else {
                    return Vec::new();
                };
                set_bits(first, paths)
                    .filter_map(|path| self.trace_back(path, &edges_into))
                    .collect()
            }
        }
    }

    fn follow_mask(&self, mask: u64) -> Option<TestVector> {
        let mut values = vec![None; self.nodes.len()];
        let mut id = 0;
        for _ in &self.nodes {
            let value = mask.checked_shr(id as u32)? & 1 != 0;
            values[self.nodes[id].place] = Some(value);
            match self.nodes[id].next[usize::from(value)] {
                Some(next) => id = next,
                None => {
                    return Some(TestVector {
                        values,
                        result: value,
                    });
                }
            }
        }
        None
    }

    /// The edges into each condition, then those that end the decision; and the number of paths.
    fn number_paths(&self) -> (Vec<Vec<Edge>>, u64) {
        let end = self.nodes.len();
        let mut waiting = vec![0; end];
        for next in self.nodes.iter().flat_map(|node| node.next).flatten() {
            waiting[next] += 1;
        }
        let mut edges_into = vec![Vec::new(); end + 1];
        let mut paths_to = vec![0u64; end];
        paths_to[0] = 1;
        let mut queue = VecDeque::from_iter((waiting[0] == 0).then_some(0));
        while let Some(from) = queue.pop_front() {
            for value in [false, true] {
                let Some(to) = self.nodes[from].next[usize::from(value)] else {
                    edges_into[end].push(Edge {
                        from,
                        value,
                        first_path: 0,
                    });
                    continue;
                };
                edges_into[to].push(Edge {
                    from,
                    value,
                    first_path: paths_to[to],
                });
                paths_to[to] = paths_to[to].saturating_add(paths_to[from]);
                waiting[to] -= 1;
                if waiting[to] == 0 {
                    queue.push_back(to);
                }
            }
        }
        edges_into[end].sort_by_key(|edge| Reverse(paths_to[edge.from]));
        let mut paths = 0u64;
        for edge in &mut edges_into[end] {
            edge.first_path = paths;
            paths = paths.saturating_add(paths_to[edge.from]);
        }
        (edges_into, paths)
    }

    /// Working backwards costs one step a condition, where listing all paths can be exponential.
    fn trace_back(&self, mut path: u64, edges_into: &[Vec<Edge>]) -> Option<TestVector> {
        let mut values = vec![None; self.nodes.len()];
        let mut result = None;
        let mut at = self.nodes.len();
        while let Some(edge) = edges_into[at].iter().rfind(|edge| edge.first_path <= path) {
            values[self.nodes[edge.from].place] = Some(edge.value);
            result = result.or(Some(edge.value));
            path -= edge.first_path;
            at = edge.from;
        }
        Some(TestVector {
            values,
            result: result?,
        })
    }
}
