//! The record of its settings that every object file carries.
//!
//! A stamp is a compiler argument that does nothing. Clang's `-frecord-command-line` stores it in
//! the object, from where it passes through caches, archives and LTO into the linked file.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::filter::Filter;

/// Where clang records command lines.
pub const SECTION: &str = ".GCC.command.line";
/// The digit is the format's version.
const PREFIX: &str = "-frandom-seed=hipcov1:";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// How often each region ran.
    Exact,
    /// Whether each region ran.
    Hit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sides {
    Both,
    Host,
    Device,
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Sides {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// The settings that change an object file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Instrumentation {
    pub mode: Mode,
    pub side: Sides,
    pub mcdc: bool,
    pub filter: Filter,
    /// The GPU targets for a command line that names none.
    pub targets: Vec<String>,
    pub stack: bool,
    /// A digest of the user's Instrumentor configuration and hooks.
    pub hooks: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// Absolute. Absent where one set of flags serves many sources.
    pub source: Option<PathBuf>,
    /// The folder in which the compiler ran.
    pub folder: Option<PathBuf>,
    /// As the compiler names itself.
    pub compiler: String,
    pub raw_version: u32,
    pub instrumentation: Instrumentation,
}

impl Stamp {
    /// Fails for a path that is not UTF-8.
    pub fn to_argument(&self) -> serde_json::Result<String> {
        // Hex is the one spelling that no shell, response file or recorded command line escapes.
        Ok(PREFIX.to_owned() + &hex::encode(serde_json::to_vec(self)?))
    }

    /// The stamps in a section, an object file or an archive, bitcode included.
    pub fn find_all(bytes: &[u8]) -> impl Iterator<Item = Self> {
        memchr::memmem::find_iter(bytes, PREFIX).filter_map(|start| {
            let rest = &bytes[start + PREFIX.len()..];
            let digits = rest.split(|byte| !byte.is_ascii_hexdigit()).next()?;
            serde_json::from_slice(&hex::decode(digits).ok()?).ok()
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn stamps_are_found_among_other_bytes(source: String, pattern: String, noise: Vec<u8>) {
            let stamp = Stamp {
                source: Some(source.into()),
                folder: None,
                compiler: "clang version 21".into(),
                raw_version: 10,
                instrumentation: Instrumentation {
                    mode: Mode::Hit,
                    side: Sides::Device,
                    mcdc: true,
                    filter: Filter { include: vec![pattern], exclude: Vec::new() },
                    targets: Vec::new(),
                    stack: false,
                    hooks: None,
                },
            };
            let argument = stamp.to_argument().unwrap();
            let bytes = [PREFIX.as_bytes(), &noise, argument.as_bytes(), b" ", &noise].concat();
            prop_assert_eq!(Stamp::find_all(&bytes).collect::<Vec<_>>(), [stamp]);
        }
    }
}
