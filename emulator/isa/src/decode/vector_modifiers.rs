//! The extra word of DPP and SDWA.

use super::Decoder;
use super::operand::FIRST_VECTOR;
use super::vector::present;
use crate::{LanePattern, LaneSelect, Operand, Part, Rest, Vector};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extension {
    /// SDWA.
    Parts,
    /// DPP16.
    Rows,
    /// DPP8.
    Eights { fetch_inactive: bool },
}

impl Decoder {
    /// Takes in the extra word that the code of the first source may announce.
    pub(super) fn extension(&mut self, code: u32) -> Option<Extension> {
        let extension = match code {
            233 | 234 if self.rdna => Extension::Eights {
                fetch_inactive: code == 234,
            },
            249 if !self.rdna => Extension::Parts,
            250 => Extension::Rows,
            _ => return None,
        };
        self.length += 1;
        Some(extension)
    }

    fn extension_start(&self) -> u32 {
        (self.length as u32 - 1) * 32
    }

    /// The extra word holds the real first source, and SDWA can make either source scalar.
    pub(super) fn extend_codes(&self, extension: Option<Extension>, codes: &mut [u32; 3]) {
        if extension.is_some() {
            codes[0] = FIRST_VECTOR + self.field(self.extension_start(), 8);
        }
        if extension == Some(Extension::Parts) {
            codes[0] -= FIRST_VECTOR * self.field(55, 1);
            codes[1] -= FIRST_VECTOR * self.field(63, 1);
        }
    }

    pub(super) fn lane_select(&self, extension: Extension) -> LaneSelect {
        let start = self.extension_start();
        if let Extension::Eights { fetch_inactive } = extension {
            return LaneSelect {
                pattern: LanePattern::Eights(self.field(start + 8, 24)),
                enabled: u64::MAX,
                zero_fill: true,
                fetch_inactive,
            };
        }
        let is_enabled =
            |lane: &u32| self.flag(start + 28 + lane / 16) && self.flag(start + 24 + lane / 4 % 4);
        LaneSelect {
            pattern: LanePattern::Rows(self.field(start + 8, 9) as u16),
            enabled: (0..64).filter(is_enabled).map(|lane| 1 << lane).sum(),
            zero_fill: self.flag(start + 19),
            fetch_inactive: self.rdna && self.flag(start + 18),
        }
    }

    pub(super) fn apply_row_signs(&self, vector: &mut Vector) {
        for (index, source) in present(&mut vector.sources[..2]) {
            source.negate = self.flag(52 + 2 * index);
            source.abs = self.flag(53 + 2 * index);
        }
    }

    pub(super) fn apply_parts(&self, vector: &mut Vector) {
        for (index, source) in present(&mut vector.sources[..2]) {
            let low = 48 + 8 * index;
            source.part = self.part_at(low);
            source.sign_extend = self.flag(low + 3);
            source.negate = self.flag(low + 4);
            source.abs = self.flag(low + 5);
        }
        let destination = &mut vector.destination;
        if destination.operand == Operand::NULL {
            if self.flag(47) {
                vector.mask_out = Some(self.scalar_at(40));
            }
        } else if !destination.ty.is_64_bit() {
            destination.part = self.part_at(40);
            destination.rest =
                [Rest::Zero, Rest::Sign, Rest::Keep, Rest::Keep][self.field(43, 2) as usize];
            destination.clamp = self.flag(45);
            destination.scale = self.scale_at(46);
        }
    }

    fn part_at(&self, low: u32) -> Part {
        match self.field(low, 3) as u8 {
            index @ 0..4 => Part::Byte(index),
            index @ 4..6 => Part::Half(index - 4),
            _ => Part::Whole,
        }
    }

    pub(super) fn scale_at(&self, low: u32) -> f32 {
        [1.0, 2.0, 4.0, 0.5][self.field(low, 2) as usize]
    }
}
