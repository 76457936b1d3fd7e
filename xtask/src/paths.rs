//! Where the checkout, its build products and the user's cache are.

use std::env;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result};

static PROGRAMS: OnceLock<PathBuf> = OnceLock::new();

/// The top folder of this repository.
pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask is inside the checkout")
}

/// The profile folder, such as `target/debug`, that the running program was built into.
fn own_profile_dir() -> PathBuf {
    let mut dir = env::current_exe().expect("the running program has a path");
    dir.pop();
    if dir.ends_with("deps") {
        dir.pop();
    }
    dir
}

/// Cargo's target folder.
pub fn target_dir() -> PathBuf {
    let mut dir = own_profile_dir();
    dir.pop();
    dir
}

/// The folder with the hipcov programs under test: by default, that of the running test.
pub fn programs() -> &'static Path {
    PROGRAMS.get_or_init(own_profile_dir)
}

/// Chooses the folder that [`programs`] gives. Call it once, before anything asks.
pub fn use_programs(dir: PathBuf) {
    PROGRAMS.set(dir).expect("programs are chosen only once");
}

/// Makes `hipcov-clang++` in `dir`, a name that Cargo cannot give to a program.
pub fn link_cxx_wrapper(dir: &Path) -> Result<()> {
    match fs_err::os::unix::fs::symlink("hipcov-clang", dir.join("hipcov-clang++")) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(()),
    }
}

/// hipcov's folder in the user's cache.
pub fn user_cache() -> Result<PathBuf> {
    let base = match env::var_os("XDG_CACHE_HOME") {
        Some(dir) if !dir.is_empty() => PathBuf::from(dir),
        _ => env::home_dir()
            .context("no cache folder: set HOME or XDG_CACHE_HOME")?
            .join(".cache"),
    };
    Ok(base.join("hipcov"))
}

/// Copies a file, or a folder with all it holds, making the folders above `to`.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    if from.is_dir() {
        for entry in fs_err::read_dir(from)? {
            let entry = entry?;
            copy(&entry.path(), &to.join(entry.file_name()))?;
        }
    } else {
        fs_err::create_dir_all(to.parent().context("a file is in a folder")?)?;
        fs_err::copy(from, to)?;
    }
    Ok(())
}
