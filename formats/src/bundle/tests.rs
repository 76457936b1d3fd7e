use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

type Entries = Vec<(String, Vec<u8>)>;

fn plain(entries: &Entries) -> Vec<u8> {
    let mut header = [PLAIN_MAGIC, &(entries.len() as u64).to_le_bytes()].concat();
    let mut payloads = Vec::new();
    for (id, bytes) in entries {
        for field in [4096 + payloads.len(), bytes.len(), id.len()] {
            header.extend((field as u64).to_le_bytes());
        }
        header.extend(id.bytes());
        payloads.extend(bytes);
    }
    header.resize(4096, 0);
    [header, payloads].concat()
}

fn compressed(plain: &[u8], version: u16, method: u16) -> Vec<u8> {
    let stream = if method == 0 {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
        encoder.write_all(plain).unwrap();
        encoder.finish().unwrap()
    } else {
        ruzstd::encoding::compress_to_vec(plain, ruzstd::encoding::CompressionLevel::Fastest)
    };
    let (stored, size) = (stream.len() as u64, plain.len() as u64);
    let sizes = match version {
        1 => (size as u32).to_le_bytes().to_vec(),
        2 => ((size << 32) | (stored + 24)).to_le_bytes().to_vec(),
        _ => [(stored + 32).to_le_bytes(), size.to_le_bytes()].concat(),
    };
    let kind = [version.to_le_bytes(), method.to_le_bytes()].concat();
    let checksum = &Md5::digest(plain)[..8];
    [COMPRESSED_MAGIC, &kind, &sizes, checksum, &stream].concat()
}

fn read(section: &[u8]) -> Result<Vec<Entries>, Error> {
    let owned = |entry: Entry| (entry.id.to_owned(), entry.bytes.to_vec());
    Reader::new(section, section.len() as u64)
        .map(|bundle| Ok(bundle?.device_entries().map(owned).collect()))
        .collect()
}

fn sample() -> Vec<u8> {
    plain(&vec![("hip-a-b-c--gfx1".into(), b"code".to_vec())])
}

fn section() -> impl Strategy<Value = (Vec<u8>, Vec<Entries>)> {
    // A payload that looks like a bundle must not be taken for one.
    let payload = prop_oneof![prop::collection::vec(any::<u8>(), 1..99), Just(sample())];
    let entries = prop::collection::vec(("hip-[a-z0-9:+-]{1,30}", payload), 1..4);
    let bundle = (entries, 0..4u16, 0..2u16, 0..40usize);
    prop::collection::vec(bundle, 0..4).prop_map(|bundles| {
        let mut section = Vec::new();
        for (entries, version, method, padding) in &bundles {
            section.extend(match version {
                0 => plain(entries),
                _ => compressed(&plain(entries), *version, *method),
            });
            section.extend(vec![0; *padding]);
        }
        (section, bundles.into_iter().map(|b| b.0).collect())
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn every_bundle_of_a_mixed_section_is_found((bytes, expected) in section()) {
        prop_assert_eq!(read(&bytes).unwrap(), expected);
    }

    #[test]
    fn a_cut_section_yields_an_error_or_whole_bundles(
        (bytes, expected) in section(),
        cut: prop::sample::Index,
    ) {
        if let Ok(found) = read(&bytes[..cut.index(bytes.len() + 1)]) {
            prop_assert!(expected.starts_with(&found));
        }
    }

    #[test]
    fn damage_to_a_compressed_bundle_never_changes_its_contents(
        method in 0..2u16,
        place: prop::sample::Index,
        byte: u8,
    ) {
        let mut bytes = compressed(&sample(), 3, method);
        *place.get_mut(&mut bytes) = byte;
        if let Ok(found) = read(&bytes) {
            prop_assert_eq!(found, read(&sample()).unwrap());
        }
    }
}

#[test]
fn huge_claims_are_refused() {
    let huge = (1u64 << 40).to_le_bytes();
    for (mut bytes, field) in [
        (sample(), 24),
        (sample(), 40),
        (sample(), 48),
        (compressed(&sample(), 3, 1), 16),
    ] {
        bytes[field..field + 8].copy_from_slice(&huge);
        let problem = read(&bytes).unwrap_err().problem;
        assert!(matches!(problem, Problem::TooLarge { .. }), "{problem}");
    }
}

#[test]
fn errors_give_the_offset_of_the_bundle() {
    let section = [sample(), vec![0; 4], vec![b'x'; 64]].concat();
    assert_eq!(
        read(&section).unwrap_err().to_string(),
        "the offload bundle at byte 4104 does not start as a bundle does"
    );
}

#[test]
fn target_ids_survive_every_spelling() {
    for (id, target) in [
        ("hipv4-amdgcn-amd-amdhsa--gfx942:xnack-", "gfx942:xnack-"),
        ("hip-amdgcn-amd-amdhsa--gfx11-generic", "gfx11-generic"),
        ("hip-amdgcn-amd-amdhsa-gfx9-4-generic", "gfx9-4-generic"),
        ("hip-amdgpu-amd-amdhsa-unknown-gfx90a", "gfx90a"),
        ("hip-spirv64-amd-amdhsa--amdgcnspirv", "amdgcnspirv"),
    ] {
        assert_eq!(Entry { id, bytes: &[] }.target_id(), target);
    }
}

#[test]
fn peeking_needs_only_the_start_of_a_bundle() {
    let noise = (0..1u32 << 17).flat_map(|n| n.wrapping_mul(0x9e37_79b9).to_le_bytes());
    let plain = plain(&vec![
        ("host-a-b-c-".into(), b"host".to_vec()),
        ("hip-a-b-c--gfx1:xnack+".into(), noise.collect()),
    ]);
    for bundle in [compressed(&plain, 2, 0), compressed(&plain, 3, 1), plain] {
        let start = &bundle[..bundle.len() / 2];
        assert_eq!(peek_target_ids(start).unwrap(), ["gfx1:xnack+"]);
        assert!(peek_target_ids(&bundle[..30]).is_err());
    }
}
