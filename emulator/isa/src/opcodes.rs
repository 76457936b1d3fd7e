//! The mnemonic of each opcode.
//!
//! In the files of `opcodes/`, `[name]` starts an encoding. Each line after it is a number and the
//! mnemonics of the consecutive opcodes from that number on.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::{Family, Target};

pub(crate) struct Opcodes(HashMap<&'static str, Vec<Option<&'static str>>>);

impl Opcodes {
    pub fn of(target: Target) -> &'static Self {
        const CDNA: &str = include_str!("../opcodes/cdna.txt");
        static RDNA3: LazyLock<Opcodes> =
            LazyLock::new(|| Opcodes::parse(&[include_str!("../opcodes/rdna3.txt")]));
        static GFX90A: LazyLock<Opcodes> =
            LazyLock::new(|| Opcodes::parse(&[CDNA, include_str!("../opcodes/gfx90a.txt")]));
        static GFX942: LazyLock<Opcodes> =
            LazyLock::new(|| Opcodes::parse(&[CDNA, include_str!("../opcodes/gfx942.txt")]));
        match target.family {
            Family::Rdna3 => &RDNA3,
            Family::Cdna if target == Target::GFX90A => &GFX90A,
            Family::Cdna => &GFX942,
        }
    }

    fn parse(files: &[&'static str]) -> Self {
        let mut encodings = HashMap::<_, Vec<_>>::new();
        let mut encoding = "";
        for line in files.iter().flat_map(|file| file.lines()) {
            let mut words = line.split_whitespace();
            let first = words.next().unwrap_or_default();
            if first.starts_with('[') {
                encoding = first.trim_matches(['[', ']']);
            } else if let Ok(start) = first.parse::<usize>() {
                let mnemonics = encodings.entry(encoding).or_default();
                for (opcode, mnemonic) in (start..).zip(words) {
                    mnemonics.resize(mnemonics.len().max(opcode + 1), None);
                    mnemonics[opcode] = Some(mnemonic);
                }
            }
        }
        Self(encodings)
    }

    pub fn mnemonic(&self, encoding: &str, opcode: u32) -> Option<&'static str> {
        *self.0.get(encoding)?.get(opcode as usize)?
    }
}
