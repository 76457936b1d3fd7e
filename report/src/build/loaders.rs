//! Which process loaded which binary. This goes by file name, since binaries move and a lost
//! process leaves no build ID.

use std::ffi::OsStr;

use foldhash::HashMap;
use hipcov_formats::data::Process;

use super::Inputs;
use crate::input::Sidecar;

pub struct Loaders<'a> {
    processes: HashMap<&'a OsStr, Vec<&'a Process>>,
    roles: HashMap<&'a OsStr, Role>,
}

/// What a binary is to the report. A process counts as the greatest of those that it loaded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    LeftOut,
    HostOnly,
    HasDeviceCode,
}

impl<'a> Loaders<'a> {
    pub fn new(inputs: &Inputs<'a>) -> Self {
        let mut processes = HashMap::<_, Vec<_>>::default();
        for process in inputs.data.processes() {
            for name in file_names(process) {
                processes.entry(name).or_default().push(process);
            }
        }
        let role = |sidecar: &Sidecar| {
            if sidecar.has_device_mapping() {
                Role::HasDeviceCode
            } else {
                Role::HostOnly
            }
        };
        let covered = inputs
            .sidecars
            .iter()
            .map(|sidecar| (binary_name(sidecar), role(sidecar)));
        let left_out = inputs
            .other_sidecars
            .iter()
            .map(|sidecar| (binary_name(sidecar), Role::LeftOut));
        let mut roles: Vec<_> = covered.chain(left_out).collect();
        roles.sort_by_key(|&(_, role)| role);
        Self {
            processes,
            roles: roles.into_iter().collect(),
        }
    }

    pub fn of(&self, sidecar: &Sidecar) -> &[&'a Process] {
        self.processes
            .get(binary_name(sidecar))
            .map(Vec::as_slice)
            .unwrap_or_default()
    }

    /// A process that loaded nothing familiar may have run anything, under another name.
    pub fn role(&self, process: &Process) -> Role {
        let roles = file_names(process).filter_map(|name| self.roles.get(name));
        roles.max().copied().unwrap_or(Role::HasDeviceCode)
    }
}

fn file_names(process: &Process) -> impl Iterator<Item = &OsStr> {
    process.binaries.iter().filter_map(|path| path.file_name())
}

fn binary_name(sidecar: &Sidecar) -> &OsStr {
    sidecar.manifest.binary.name.as_ref()
}
