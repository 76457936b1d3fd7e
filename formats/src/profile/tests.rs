use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const BUILD_ID: [u8; 8] = *b"build-id";

/// A profile in which each function has these counters and one bitmap byte, its index.
/// The fields follow LLVM's InstrProfData.inc of each version.
fn encode(version: u64, functions: &[Vec<u64>]) -> Vec<u8> {
    let (count, counters) = (functions.len() as u64, functions.concat());
    let (total, padding) = (counters.len() as u64, count.wrapping_neg() % 8);
    let (counters_delta, bitmap_delta) = (-4096i64 as u64, 8192);
    let mut words = vec![MAGIC, version, 16, count, 0, total, 0];
    words.extend(match version {
        8 => vec![0, counters_delta, 0, 1],
        9 => vec![count, padding, 0, counters_delta, bitmap_delta, 0, 1],
        10 => vec![count, padding, 0, counters_delta, bitmap_delta, 0, 0, 0, 2],
        _ => vec![
            count,
            padding,
            0,
            0,
            0,
            0,
            counters_delta,
            bitmap_delta,
            0,
            0,
            0,
            2,
        ],
    });
    words.extend([8, u64::from_le_bytes(BUILD_ID)]);
    let (data_start, mut first) = (words.len(), 0);
    for (index, own) in (0..).zip(functions) {
        let (offset, length) = ((words.len() - data_start) as u64 * 8, own.len() as u64);
        let bitmap = bitmap_delta + index - offset;
        words.extend([100 + index, 7, counters_delta + first * 8 - offset]);
        words.extend(match version {
            8 => vec![0, 0, length],
            9 => vec![bitmap, 0, 0, length, 1],
            10 => vec![bitmap, 0, 0, length, 1 << 32],
            _ => vec![0, bitmap, 0, 0, length, 1 << 32],
        });
        first += length;
    }
    let mut bytes: Vec<u8> = words
        .into_iter()
        .chain(counters)
        .flat_map(u64::to_le_bytes)
        .collect();
    if version > 8 {
        bytes.extend(0..(count + padding) as u8);
    }
    bytes
}

fn counters_of(profile: &Profile, record: &Record) -> Vec<u64> {
    let mut counters = vec![0; record.counters.len()];
    profile.add_counters(record.counters.start, &mut counters);
    counters
}

fn functions() -> impl Strategy<Value = Vec<Vec<u64>>> {
    prop::collection::vec(prop::collection::vec(any::<u64>(), 1..4), 0..5)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_version_is_read_also_when_concatenated(version in 8..=11u64, functions in functions()) {
        let bytes = encode(version, &functions).repeat(2);
        let profiles = parse(&bytes).unwrap();
        prop_assert_eq!(profiles.len(), 2);
        for profile in profiles {
            prop_assert_eq!(&profile.binary_ids, &[BUILD_ID]);
            let records = profile.records().unwrap();
            prop_assert_eq!(&Vec::from_iter(records.iter().map(|record| counters_of(&profile, record))), &functions);
            for (index, record) in (0..).zip(records) {
                prop_assert_eq!((record.name, record.hash), (100 + u64::from(index), 7));
                prop_assert_eq!(profile.bitmap[record.bitmap].first(), (version > 8).then_some(&index));
            }
        }
    }

    #[test]
    fn no_part_of_a_profile_passes_for_the_whole(version in 8..=11u64, functions in functions(), cut: prop::sample::Index) {
        let bytes = encode(version, &functions);
        let length = 1 + cut.index(bytes.len() - 1);
        prop_assert_eq!(parse(&bytes[..length]).unwrap_err(), Error::Truncated(length));
    }

    #[test]
    fn a_damaged_profile_never_panics(version in 8..=11u64, functions in functions(), changes: [(prop::sample::Index, u8); 2]) {
        let mut bytes = encode(version, &functions);
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        for profile in parse(&bytes).unwrap_or_default() {
            for record in profile.records().unwrap_or_default() {
                counters_of(&profile, &record);
                prop_assert!(profile.bitmap.get(record.bitmap).is_some());
            }
        }
    }
}
