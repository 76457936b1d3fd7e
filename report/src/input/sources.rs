//! Finds the source files that mappings name, and decides which of them are reported.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use hipcov_formats::mapping::without_dots;
use hipcov_formats::sources;
use regex_lite::Regex;

use super::Sidecar;
use crate::model::{Problem, Source, SourceState};

pub(crate) type FileId = u32;

const SYSTEM_FOLDERS: [&str; 5] = [
    "/usr/include/",
    "/usr/lib/",
    "/usr/lib64/",
    "/usr/local/include/",
    "/opt/rocm",
];

#[derive(Debug, Default)]
pub struct PathRules {
    /// The project's folder, as an absolute path.
    pub root: PathBuf,
    /// Prefixes of the build machine's paths, and what replaces each. The last that fits wins.
    pub remap: Vec<(PathBuf, PathBuf)>,
    pub include: Vec<Regex>,
    pub ignore: Vec<Regex>,
    pub system_headers: bool,
}

#[derive(Debug)]
pub(crate) struct SourceFile {
    /// Where it is on this machine.
    pub location: PathBuf,
    /// What reports call it.
    pub path: String,
    pub is_reported: bool,
    /// Left out only for being a system header.
    pub is_system: bool,
    built_from: Built,
}

/// What the sidecars say of a file.
#[derive(Debug, Clone, Default)]
struct Built {
    /// More than one if binaries were built from different versions.
    hashes: Vec<u64>,
    text: Option<Vec<u8>>,
}

impl Built {
    fn add(&mut self, hashes: &[u64], text: Option<&[u8]>) {
        self.hashes.extend(hashes);
        self.hashes.sort_unstable();
        self.hashes.dedup();
        if self.text.is_none() {
            self.text = text.map(<[u8]>::to_vec);
        }
    }
}

#[derive(Debug)]
pub(crate) struct Sources<'a> {
    rules: &'a PathRules,
    pub files: Vec<SourceFile>,
    /// By the build machine's path, until that is interned.
    recorded: HashMap<PathBuf, Built>,
    by_recorded_path: HashMap<PathBuf, FileId>,
    by_location: HashMap<PathBuf, FileId>,
    pub problems: Vec<Problem>,
}

impl<'a> Sources<'a> {
    pub fn new(rules: &'a PathRules, sidecars: &[Sidecar]) -> Self {
        let mut recorded = HashMap::<PathBuf, Built>::default();
        let mut problems = Vec::new();
        for sidecar in sidecars {
            let path = sidecar.folder.join(sources::FILE_NAME);
            let Ok(bytes) = std::fs::read(&path) else {
                continue;
            };
            match sources::parse(&bytes) {
                Ok(listed) => {
                    for source in listed {
                        recorded
                            .entry(source.path.to_owned())
                            .or_default()
                            .add(&[source.hash], source.text);
                    }
                }
                Err(error) => problems.push(super::catalog::damaged(&path.display(), &error)),
            }
        }
        let (by_recorded_path, by_location) = Default::default();
        Self {
            rules,
            files: Vec::new(),
            recorded,
            by_recorded_path,
            by_location,
            problems,
        }
    }

    /// The file that a mapping in `sidecar` calls `recorded`.
    pub fn intern(&mut self, recorded: &Path, sidecar: &Sidecar) -> FileId {
        let id = match self.by_recorded_path.get(recorded) {
            Some(&id) => id,
            None => self.add(recorded),
        };
        let (file, rules) = (&mut self.files[id as usize], self.rules);
        if !file.is_reported && sidecar.manifest.reports(recorded) {
            let matches =
                |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(&file.path));
            let selected =
                (rules.include.is_empty() || matches(&rules.include)) && !matches(&rules.ignore);
            let in_system = SYSTEM_FOLDERS
                .iter()
                .any(|folder| file.path.starts_with(folder));
            file.is_system = selected
                && in_system
                && !rules.system_headers
                && !sidecar.manifest.asks_for(recorded);
            file.is_reported = selected && !file.is_system;
        }
        id
    }

    fn add(&mut self, recorded: &Path) -> FileId {
        let built = self.recorded.remove(recorded).unwrap_or_default();
        let location = self.locate(recorded, &built);
        let root = &self.rules.root;
        let id = *self.by_location.entry(location.clone()).or_insert_with(|| {
            // Below the root `/`, every system header would count as the project's.
            let relative = location
                .strip_prefix(root)
                .ok()
                .filter(|_| root.parent().is_some());
            let path = relative.unwrap_or(&location).to_string_lossy().into_owned();
            let built_from = Built::default();
            self.files.push(SourceFile {
                location,
                path,
                is_reported: false,
                is_system: false,
                built_from,
            });
            self.files.len() as FileId - 1
        });
        self.files[id as usize]
            .built_from
            .add(&built.hashes, built.text.as_deref());
        self.by_recorded_path.insert(recorded.to_owned(), id);
        id
    }

    fn locate(&self, recorded: &Path, built: &Built) -> PathBuf {
        let root = &self.rules.root;
        let mut remaps = self.rules.remap.iter().rev();
        if let Some(remapped) =
            remaps.find_map(|(from, to)| Some(to.join(recorded.strip_prefix(from).ok()?)))
        {
            return without_dots(&root.join(remapped));
        }
        let location = without_dots(&root.join(recorded));
        if location.starts_with(root) {
            return location;
        }
        if let Ok(real) = location.canonicalize() {
            // The build may have reached the project through a link.
            return if real.starts_with(root) {
                real
            } else {
                location
            };
        }
        // The checkout may have moved: take the longest tail of the path that has the same text.
        let mut tail = recorded.components();
        while tail.next().is_some() {
            let candidate = root.join(tail.as_path());
            if read(&candidate).is_some_and(|text| built.hashes.contains(&sources::hash(&text))) {
                return candidate;
            }
        }
        location
    }
}

impl SourceFile {
    /// The text, and whether the file differs from what any binary was built from.
    pub fn read(&self) -> (Source, bool) {
        let on_disk = read(&self.location);
        let hash = on_disk.as_deref().map(sources::hash);
        let changed =
            hash.is_some_and(|hash| self.built_from.hashes.iter().any(|&built| built != hash));
        let (state, text) = match (on_disk, &self.built_from.text) {
            (Some(text), _) if !changed => (SourceState::Current, text),
            (_, Some(embedded)) => (SourceState::Embedded, embedded.clone()),
            (Some(text), None) => (SourceState::Changed, text),
            (None, None) => (SourceState::Missing, Vec::new()),
        };
        (Source { state, text }, changed)
    }
}

fn read(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| std::fs::read(path).ok()).flatten()
}
