//! The mnemonics of flat, global, scratch, buffer and shared memory.

use super::{Name, type_bits, type_named};
use crate::{Atomic, MemoryOp, Type};

pub(crate) struct Signature {
    pub op: MemoryOp,
    /// Whether the name says that an atomic returns the old value.
    pub returns: bool,
    /// For an instruction with two addresses: the unit of its offsets, in elements.
    pub pair_stride: Option<i32>,
}

pub(crate) fn signature(mnemonic: &str) -> Option<Signature> {
    let (_, name) = mnemonic.split_once('_')?;
    let has = |word| name.split('_').any(|part| part == word);
    if has("lds") || has("format") || has("addtid") {
        return None;
    }
    let verb = name.split('_').next()?;
    let pair_stride = if has("stride64") || verb.ends_with("2st64") {
        Some(64)
    } else {
        (has("2addr") || matches!(verb, "read2" | "write2" | "wrxchg2")).then_some(1)
    };
    let element = || name.split('_').find_map(element_named);
    let op = match verb {
        "load" | "read" | "read2" | "read2st64" => {
            let (bytes, signed) = element()?;
            let half = has("d16").then(|| u8::from(has("hi")));
            MemoryOp::Load {
                bytes,
                signed,
                half,
            }
        }
        "store" | "write" | "write2" | "write2st64" => MemoryOp::Store {
            bytes: element()?.0,
            high_half: has("hi"),
        },
        "permute" => MemoryOp::Scatter,
        "bpermute" => MemoryOp::Gather,
        _ => atomic(name.strip_prefix("atomic_").unwrap_or(name))?,
    };
    Some(Signature {
        op,
        returns: has("rtn"),
        pair_stride,
    })
}

/// The size in bytes of a word such as `dwordx2` or `i16`, and whether it is signed.
pub(crate) fn element_named(word: &str) -> Option<(u8, bool)> {
    let bytes = match word {
        "byte" | "ubyte" | "sbyte" => 1,
        "short" | "ushort" | "sshort" => 2,
        "dword" => 4,
        _ if word.starts_with("dwordx") => type_bits(word)? * 4,
        _ if word.starts_with(['b', 'u', 'i']) => type_bits(word)? / 8,
        _ => return None,
    };
    Some((
        bytes as u8,
        word.starts_with('i') || matches!(word, "sbyte" | "sshort"),
    ))
}

fn atomic(name: &str) -> Option<MemoryOp> {
    let Name { stem, last, .. } = Name::new(name);
    let verb = stem.split('_').next()?;
    let op = match verb {
        "swap" | "wrxchg" | "wrxchg2" | "wrxchg2st64" | "storexchg" => Atomic::Swap,
        "cmpswap" | "cmpst" | "cmpstore" => Atomic::CompareSwap,
        "add" if !stem.contains("gs_reg") => Atomic::Add,
        "sub" if !stem.contains("gs_reg") => Atomic::Subtract,
        "rsub" => Atomic::SubtractReversed,
        "csub" => Atomic::SubtractClamped,
        "min" | "smin" | "umin" => Atomic::Min,
        "max" | "smax" | "umax" => Atomic::Max,
        "and" => Atomic::And,
        "or" => Atomic::Or,
        "xor" => Atomic::Xor,
        "mskor" => Atomic::MaskOr,
        "inc" => Atomic::Increment,
        "dec" => Atomic::Decrement,
        "pk" if last == "f16" => return Some(MemoryOp::Atomic(Atomic::AddHalves, Type::U32)),
        "pk" => Atomic::AddBfloats,
        _ => return None,
    };
    // CDNA puts the signedness in the verb, and the width in a suffix.
    let ty = match (matches!(verb, "smin" | "smax"), stem.ends_with("_x2")) {
        (true, true) => Type::I64,
        (true, false) => Type::I32,
        (false, true) => Type::U64,
        (false, false) => type_named(last),
    };
    Some(MemoryOp::Atomic(op, ty))
}
