//! Entering a root with bubblewrap.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::{Root, paths};

/// Top-level folders that never come from the machine. `/opt` may hold its own ROCm.
const SYSTEM_FOLDERS: [&str; 14] = [
    "bin", "boot", "dev", "etc", "lib", "lib32", "lib64", "libx32", "opt", "proc", "run", "sbin",
    "sys", "usr",
];

/// A root's read-only `/usr` and `/etc`, with the machine's other folders in their usual places.
pub struct Sandbox {
    options: Vec<OsString>,
}

impl Sandbox {
    pub fn new(root: Root) -> Result<Self> {
        let dir = root.dir()?;
        ensure!(
            dir.is_dir(),
            "the {0} toolchain root is missing: make it with `cargo xtask exec --root {0} -- true`",
            root.name()
        );
        let mut sandbox = Self {
            options: Vec::new(),
        };
        for name in ["usr", "etc"] {
            sandbox.mount("--ro-bind", &dir.join(name), &Path::new("/").join(name));
        }
        for name in ["bin", "sbin", "lib", "lib64"] {
            sandbox.mount(
                "--symlink",
                &Path::new("usr").join(name),
                &Path::new("/").join(name),
            );
        }
        sandbox.push(["--dev", "/dev", "--proc", "/proc", "--dir", "/run"]);
        sandbox.push(["--ro-bind-try", "/sys", "/sys", "--die-with-parent"]);
        // Otherwise HIP's code cache can give one compressed program the kernels of another.
        sandbox.push(["--setenv", "AMD_COMGR_CACHE", "0"]);
        for entry in fs_err::read_dir("/")? {
            let entry = entry?;
            let is_system = SYSTEM_FOLDERS.iter().any(|name| entry.file_name() == *name);
            if !is_system && entry.path().is_dir() {
                sandbox.show(&entry.path());
            }
        }
        // Containers often keep checkouts in these, and a mount point cannot be made read-only.
        sandbox.hide(Path::new("/usr/src"));
        sandbox.hide(Path::new("/usr/local"));
        for dir in [paths::checkout(), &paths::target_dir(), &env::temp_dir()] {
            sandbox.show(dir);
        }
        Ok(sandbox)
    }

    /// Puts an empty folder in the place of `dir`.
    pub fn hide(&mut self, dir: &Path) {
        self.push([Path::new("--tmpfs"), dir]);
    }

    /// Lets commands use the machine's AMD GPUs, if it has any.
    pub fn share_gpus(&mut self) {
        for device in ["/dev/kfd", "/dev/dri"] {
            self.push(["--dev-bind-try", device, device]);
        }
    }

    /// The command that runs `words` inside, in the folder `dir`, with `path` ahead on PATH.
    pub fn command(
        mut self,
        dir: &Path,
        path: &[PathBuf],
        words: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Result<duct::Expression> {
        let system = ["/usr/bin", "/usr/sbin"].map(PathBuf::from);
        self.push(["--setenv", "PATH"]);
        self.push([env::join_paths(path.iter().chain(&system))?]);
        self.push([Path::new("--chdir"), dir, Path::new("--")]);
        self.push(words);
        Ok(duct::cmd("bwrap", self.options))
    }

    fn show(&mut self, dir: &Path) {
        self.mount("--bind-try", dir, dir);
    }

    fn mount(&mut self, option: &str, from: &Path, to: &Path) {
        self.push([Path::new(option), from, to]);
    }

    fn push(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) {
        self.options.extend(words.into_iter().map(Into::into));
    }
}
