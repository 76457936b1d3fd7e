//! Finding sidecars and reading their manifests.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hipcov_formats::manifest::{self, Manifest};

/// How the names of hidden folders and of CMake's trial builds begin.
const PASSED_OVER: [&str; 4] = [".", "CMakeScratch", "CMakeTmp", "CompilerId"];

#[derive(Debug, Clone)]
pub struct Sidecar {
    pub folder: PathBuf,
    pub manifest: Manifest,
}

impl Sidecar {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(manifest::FILE_NAME);
        let manifest = Manifest::parse(&fs_err::read_to_string(&path)?);
        let manifest = manifest.with_context(|| path.display().to_string())?;
        Ok(Self {
            folder: folder.to_owned(),
            manifest,
        })
    }

    /// Whether a folder is a sidecar, perhaps a damaged or a renamed one.
    pub fn is_at(folder: &Path) -> bool {
        let has_suffix = |name: &str| {
            name.len() > manifest::SIDECAR_SUFFIX.len() && name.ends_with(manifest::SIDECAR_SUFFIX)
        };
        let named = folder
            .file_name()
            .is_some_and(|name| has_suffix(&name.to_string_lossy()));
        named && folder.is_dir()
            || folder.join(hipcov_formats::sources::FILE_NAME).is_file()
                && folder.join(manifest::FILE_NAME).is_file()
    }

    /// The sidecars at or below `folder`, in path order. Links to folders are not followed.
    pub fn search(folder: &Path) -> Vec<PathBuf> {
        let mut found = Vec::new();
        let mut walk = walkdir::WalkDir::new(folder)
            .sort_by_file_name()
            .into_iter();
        while let Some(entry) = walk.next() {
            let Some(entry) = entry
                .ok()
                .filter(|entry| entry.file_type().is_dir() || entry.depth() == 0)
            else {
                continue;
            };
            let name = entry.file_name().as_encoded_bytes();
            if entry.depth() > 0
                && PASSED_OVER
                    .iter()
                    .any(|start| name.starts_with(start.as_bytes()))
            {
                walk.skip_current_dir();
            } else if Self::is_at(entry.path()) {
                found.push(
                    entry
                        .path()
                        .strip_prefix(".")
                        .unwrap_or(entry.path())
                        .to_owned(),
                );
                walk.skip_current_dir();
            }
        }
        found
    }

    /// Of the binary, and of each code object.
    pub fn build_ids(&self) -> impl Iterator<Item = &str> {
        let code_objects = self
            .manifest
            .targets
            .iter()
            .flat_map(|target| &target.code_objects);
        let ids = code_objects
            .map(|object| &object.build_id)
            .chain([&self.manifest.binary.build_id]);
        ids.flatten().map(String::as_str)
    }

    /// The binary's path, going by where the sidecar lies.
    pub fn binary_name(&self) -> String {
        let folder = self.folder.to_string_lossy();
        let beside = folder
            .trim_end_matches('/')
            .strip_suffix(manifest::SIDECAR_SUFFIX);
        beside.unwrap_or(&self.manifest.binary.name).to_owned()
    }

    pub(crate) fn has_device_mapping(&self) -> bool {
        let mut code_objects = self
            .manifest
            .targets
            .iter()
            .flat_map(|target| &target.code_objects);
        code_objects.any(|object| object.has_mapping)
    }
}
