//! The map against a plain list of ranges.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::memory_map::RangeCache;
use crate::{MemoryMap, Permission};

fn access() -> impl Strategy<Value = (u64, u64, Permission)> {
    (
        0..48u64,
        1..16u64,
        prop_oneof![Just(Permission::Read), Just(Permission::ReadWrite)],
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn an_access_is_allowed_if_each_byte_is_in_some_range(
        steps in prop::collection::vec((access(), any::<bool>(), prop::array::uniform8(access())), 1..40),
    ) {
        let (map, mut cache) = (MemoryMap::default(), RangeCache::default());
        let mut ranges: Vec<(u64, u64, Permission)> = Vec::new();
        for ((start, size, permission), removes, probes) in steps {
            if removes && !ranges.is_empty() {
                let (start, size, _) = ranges.remove(start as usize % ranges.len());
                map.remove(start, size);
            } else if !ranges.iter().any(|other| (other.0, other.1) == (start, size) && other.2 != permission) {
                ranges.push((start, size, permission));
                // SAFETY: nothing here touches the memory.
                unsafe { map.insert(start, size, permission) };
            }
            for (start, size, wanted) in probes {
                let is_open = |byte| ranges.iter().any(|&(start, size, granted)| (start..start + size).contains(&byte) && granted >= wanted);
                prop_assert_eq!(map.view(&mut cache).allows(start, size, wanted, 0), (start..start + size).all(is_open));
            }
        }
    }
}
