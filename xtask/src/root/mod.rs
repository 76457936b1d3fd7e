//! Debian systems in the user's cache folder that hold the HIP toolchains.

mod packages;
mod sandbox;
mod setup;

use std::path::PathBuf;

use anyhow::Result;

pub use packages::Contents;
pub use sandbox::Sandbox;

use crate::paths;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Root {
    /// Debian unstable: HIP 6, clang 21 to 23, ROCm's libraries and every build tool
    Unstable,
    /// Debian 13: HIP 5.7, clang 17 and 19
    Stable,
}

impl Root {
    pub const ALL: [Self; 2] = [Self::Unstable, Self::Stable];

    pub fn name(self) -> &'static str {
        match self {
            Self::Unstable => "unstable",
            Self::Stable => "stable",
        }
    }

    fn suite(self) -> &'static str {
        match self {
            Self::Unstable => "unstable",
            Self::Stable => "trixie",
        }
    }

    /// Where the root's files are, seen from outside.
    pub fn dir(self) -> Result<PathBuf> {
        Ok(paths::user_cache()?.join("roots").join(self.name()))
    }
}
