//! The lines that a change touched.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use foldhash::HashMap;

#[derive(Debug, Default)]
pub struct Changes {
    pub revision: String,
    /// By absolute path, in order.
    lines: HashMap<PathBuf, Vec<Range<u32>>>,
}

impl Changes {
    /// Reads the output of `git diff --unified=0`, whose paths start at `a/` and `b/` in `top`.
    pub fn parse(revision: &str, diff: &[u8], top: &Path) -> Result<Self> {
        let mut lines = HashMap::default();
        for file in
            PatchSet::parse_bytes(diff, ParseOptions::gitdiff()).filter(|_| !diff.is_empty())
        {
            let file = file?;
            let name = match file.operation() {
                FileOperation::Create(name) | FileOperation::Modify { modified: name, .. } => {
                    name.strip_prefix(b"b/").unwrap_or(name)
                }
                FileOperation::Rename { to, .. } | FileOperation::Copy { to, .. } => to,
                FileOperation::Delete(_) => continue,
            };
            let hunks = file
                .patch()
                .as_text()
                .map(|patch| patch.hunks())
                .unwrap_or_default();
            let added = hunks
                .iter()
                .map(|hunk| hunk.new_range())
                .map(|range| range.start() as u32..range.end() as u32);
            lines.insert(top.join(OsStr::from_bytes(name)), added.collect());
        }
        Ok(Self {
            revision: revision.to_owned(),
            lines,
        })
    }

    /// Counts all of a file as changed.
    pub fn add_file(&mut self, path: PathBuf) {
        self.lines
            .insert(path, std::iter::once(1..u32::MAX).collect());
    }

    pub(crate) fn of(&self, path: &Path) -> &[Range<u32>] {
        self.lines.get(path).map(Vec::as_slice).unwrap_or_default()
    }
}
