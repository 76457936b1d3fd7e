//! Writes the merged profiles (`.profdata`) that llvm-cov reads.

use std::collections::BTreeMap;

use super::SINGLE_BYTE;
use crate::mapping::{BitmapLayout, md5_id};

pub(super) const MAGIC: u64 = 0x8169_666f_7270_6cff;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Counts {
    pub counters: Vec<u64>,
    pub bitmap: Vec<u8>,
}

#[derive(Debug, Clone, Default)]
pub struct Indexed {
    /// By function name, then by hash.
    pub functions: BTreeMap<Vec<u8>, BTreeMap<u64, Counts>>,
    pub single_byte: bool,
    pub bitmap_layout: BitmapLayout,
}

impl Indexed {
    /// The oldest version that holds the data, since llvm-cov reads all up to its own.
    fn version(&self) -> u64 {
        let mut counts = self.functions.values().flat_map(BTreeMap::values);
        match self.bitmap_layout {
            _ if counts.all(|counts| counts.bitmap.is_empty()) => 7,
            BitmapLayout::ByMask => 11,
            BitmapLayout::ByPath => 12,
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        const TABLE_OFFSET: usize = 4;
        const BINARY_IDS_OFFSET: usize = 6;
        const VTABLE_NAMES_OFFSET: usize = 8;
        const SUMMARY_FIELDS: u64 = 6;

        let version = self.version();
        let flags = if self.single_byte { SINGLE_BYTE } else { 0 };
        let mut out = Vec::new();
        put(&mut out, [MAGIC, version | flags, 0, 0, 0]);
        let (further_offsets, empty_lists): (usize, &[usize]) = match version {
            7 => (0, &[]),
            11 => (3, &[BINARY_IDS_OFFSET]),
            _ => (4, &[BINARY_IDS_OFFSET, VTABLE_NAMES_OFFSET]),
        };
        put(&mut out, vec![0; further_offsets]);
        // Only an optimising compile needs the summary, so it is all zero and has no cut-offs.
        put(&mut out, [SUMMARY_FIELDS, 0]);
        put(&mut out, [0; SUMMARY_FIELDS as usize]);

        let buckets = self.write_buckets(&mut out, version);
        out.resize(out.len().next_multiple_of(8), 0);
        point_here(&mut out, TABLE_OFFSET);
        put(
            &mut out,
            [buckets.len() as u64, self.functions.len() as u64],
        );
        put(&mut out, buckets);
        for &field in empty_lists {
            point_here(&mut out, field);
            put(&mut out, [0]);
        }
        out
    }

    /// Writes the hash table's contents, and returns each bucket's offset.
    fn write_buckets(&self, out: &mut Vec<u8>, version: u64) -> Vec<u64> {
        let mut offsets = vec![0; (self.functions.len() * 2).next_power_of_two()];
        let mask = offsets.len() as u64 - 1;
        let mut items: Vec<_> = self
            .functions
            .iter()
            .map(|item| (md5_id(item.0), item))
            .collect();
        items.sort_by_key(|(id, _)| id & mask);
        for bucket in items.chunk_by(|a, b| a.0 & mask == b.0 & mask) {
            offsets[(bucket[0].0 & mask) as usize] = out.len() as u64;
            out.extend((bucket.len() as u16).to_le_bytes());
            for (id, (name, by_hash)) in bucket {
                let data = item_data(by_hash, version);
                put(out, [*id, name.len() as u64, data.len() as u64]);
                out.extend(*name);
                out.extend(data);
            }
        }
        offsets
    }
}

fn item_data(by_hash: &BTreeMap<u64, Counts>, version: u64) -> Vec<u8> {
    /// Two 32-bit fields: its own size, and no value kinds.
    const NO_VALUE_PROFILE: u64 = 8;

    let mut data = Vec::new();
    for (&hash, Counts { counters, bitmap }) in by_hash {
        put(&mut data, [hash, counters.len() as u64]);
        put(&mut data, counters.iter().copied());
        if version > 7 {
            put(&mut data, [bitmap.len() as u64]);
            put(&mut data, bitmap.iter().map(|&byte| byte.into()));
        }
        put(&mut data, [NO_VALUE_PROFILE]);
    }
    data
}

fn put(out: &mut Vec<u8>, words: impl IntoIterator<Item = u64>) {
    out.extend(words.into_iter().flat_map(u64::to_le_bytes));
}

/// Sets a field of the header to the offset of whatever is written next.
fn point_here(out: &mut [u8], field: usize) {
    let offset = out.len() as u64;
    out[field * 8..][..8].copy_from_slice(&offset.to_le_bytes());
}
