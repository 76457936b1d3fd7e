//! What a report needs from Git.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use hipcov_report::input::Changes;

/// The top folder of the checkout that holds `folder`.
pub fn checkout_around(folder: &Path) -> Option<&Path> {
    folder
        .ancestors()
        .find(|folder| folder.join(".git").exists())
}

/// What the working tree has changed since it parted from `revision`, or else a range `A..B`.
pub fn changes(root: &Path, revision: &str) -> Result<Changes> {
    let top = checkout_around(root).with_context(|| {
        format!(
            "--diff needs a Git checkout, and {} is in none",
            root.display()
        )
    })?;
    let is_range = revision.contains("..");
    // Spelled out, since the user's configuration could change each of these.
    let mut diff = vec![
        "diff",
        "--unified=0",
        "--inter-hunk-context=0",
        "--find-renames",
        "--text",
        "--no-color",
        "--no-ext-diff",
        "--no-textconv",
        "--ignore-cr-at-eol",
        "--submodule=diff",
        "--src-prefix=a/",
        "--dst-prefix=b/",
    ];
    diff.extend((!is_range).then_some("--merge-base"));
    diff.extend(["--end-of-options", revision, "--"]);
    let diff = git(top, &diff).with_context(|| format!("cannot compare with {revision} (a shallow clone must fetch it, and the history between)"))?;
    let mut changes =
        Changes::parse(revision, &diff, top).context("cannot read the output of git diff")?;
    if !is_range {
        let untracked = git(top, &["ls-files", "-z", "--others", "--exclude-standard"])?;
        for name in untracked.split(|&byte| byte == 0) {
            changes.add_file(top.join(OsStr::from_bytes(name)));
        }
    }
    Ok(changes)
}

fn git(folder: &Path, args: &[&str]) -> Result<Vec<u8>> {
    let command = duct::cmd("git", args)
        .dir(folder)
        .env_remove("GIT_DIFF_OPTS");
    let output = command
        .stdout_capture()
        .stderr_capture()
        .unchecked()
        .run()
        .context("cannot run git")?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(output.stdout)
}
