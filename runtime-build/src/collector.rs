//! The host collector: building it, and what a link needs to take it in.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use crate::{Sources, Toolchain};

pub(crate) const SOURCES: Sources = &[];

/// What the host link is like.
#[derive(Debug, Clone, Copy, Default)]
pub struct Link {
    /// It makes a shared library.
    pub shared: bool,
    /// Clang drives it. Otherwise g++ or the like does, which knows no clang option.
    pub by_clang: bool,
}

/// Runs in a process of its own. `sources` holds the files of [`SOURCES`].
pub(crate) fn build(_toolchain: &Toolchain, _sources: &Path, _output: &Path) -> Result<()> {
    Ok(())
}

/// The arguments to put last on a link line. They must be unaffected by an earlier `-x hip`.
pub fn link_arguments(toolchain: &Toolchain, _link: Link) -> Result<Vec<OsString>> {
    toolchain.collector_folder()?;
    Ok(vec!["-fprofile-instr-generate".into()])
}
