//! Takes a program of known counts the whole way, as a user would: build, run, report.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Context, Result, bail, ensure};
use hipcov::compiler::Compiler;
use hipcov::programs;
use hipcov::settings::Settings;
use hipcov_runtime_build::collector::HEADERS;

use super::show;
use crate::run::RunOptions;

const SOURCE: &str = include_str!("check.hip");
const FILE_A_BUG: &str = "please report this as a bug in hipcov, with all of this output";

pub fn build_and_run(
    compiler: &Compiler,
    settings: &Settings,
    targets: &[String],
    emulate: bool,
) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    build(folder, compiler, settings, targets)?;

    // The collector reaches the counters by one route when preloaded, and by another when not.
    for (route, linked_only) in [("preloaded", false), ("linked", true)] {
        let options = RunOptions {
            emulate: emulate.then(|| Some(targets[0].clone())),
            linked_only,
            command: vec![folder.join("check").into()],
            ..RunOptions::default()
        };
        let ran = options.prepare(&folder.join(route))?.command.output()?;
        if !linked_only {
            let facts = String::from_utf8_lossy(&ran.stdout);
            let facts = facts.lines().filter_map(|line| line.split_once('\t'));
            facts.for_each(|(label, value)| show(label, value));
        }
        require(&ran, "the check program failed").with_context(|| {
            format!("if plain HIP programs run here, {FILE_A_BUG}; if not, use --emulate")
        })?;

        let wrong = differences(&device_counts(folder, route)?);
        if !wrong.is_empty() {
            show("wrong counts", wrong.join("\n"));
            bail!(
                "the {route} collector's counts are not exact; use --emulate for coverage, and \
                 {FILE_A_BUG}"
            );
        }
    }
    Ok(())
}

fn build(
    folder: &Path,
    compiler: &Compiler,
    settings: &Settings,
    targets: &[String],
) -> Result<()> {
    // Settings of its own keep the project's mode and filters away from the check.
    for (name, text) in HEADERS
        .iter()
        .chain(&[("check.hip", SOURCE), ("toolchain.toml", "")])
    {
        fs_err::write(folder.join(name), text)?;
    }
    let mut command = Command::new(programs::beside_this_one(programs::WRAPPER)?);
    for setting in ["CONFIG", "MODE", "SIDE", "INCLUDE", "EXCLUDE"] {
        command.env_remove(format!("HIPCOV_{setting}"));
    }
    let rocm = settings.rocm_path.iter();
    let built = command
        .current_dir(folder)
        .env("HIPCOV_CLANG", &compiler.program)
        .envs(rocm.map(|path| ("HIPCOV_ROCM_PATH", path)))
        .args(["-O2", "--hip-link", "check.hip", "-o", "check", "-ldl"])
        .args(targets.iter().map(|arch| format!("--offload-arch={arch}")))
        .output()
        .context("cannot run hipcov-clang; reinstall hipcov")?;
    require(&built, "the check program does not build").context(
        "if the compiler knows this GPU target, install HIP's headers and device libraries, or \
         point HIPCOV_CLANG or ROCM_PATH at them",
    )
}

/// Shows what a step said if it failed or warned.
fn require(step: &Output, problem: &str) -> Result<()> {
    let said = String::from_utf8_lossy(&step.stderr);
    if !step.status.success() || said.contains("hipcov: warning") {
        show("messages", said);
    }
    ensure!(step.status.success(), "{problem} ({})", step.status);
    Ok(())
}

fn device_counts(folder: &Path, data: &str) -> Result<BTreeMap<usize, u64>> {
    let report = Command::new(std::env::current_exe()?)
        .current_dir(folder)
        .args(["report", "check", "--data", data])
        .args(["--side", "device", "--lcov", "-"])
        .output()?;
    require(&report, "the report failed").context(FILE_A_BUG)?;
    let lcov = String::from_utf8_lossy(&report.stdout);
    let files = lcov.split("SF:");
    let ours = files.filter(|file| {
        file.lines()
            .next()
            .is_some_and(|s| s.ends_with("check.hip"))
    });
    let pairs = ours.flat_map(str::lines).filter_map(|line| {
        let (number, count) = line.strip_prefix("DA:")?.split_once(',')?;
        number.parse().ok().zip(count.parse().ok())
    });
    Ok(pairs.collect())
}

fn differences(counts: &BTreeMap<usize, u64>) -> Vec<String> {
    let differs = |(number, line): (usize, &str)| {
        let (code, expected) = line.split_once("// runs ")?;
        let found = counts.get(&number).map_or("none".into(), u64::to_string);
        (found != expected).then(|| format!("{found} in place of {expected}: {}", code.trim()))
    };
    (1..).zip(SOURCE.lines()).filter_map(differs).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_and_missing_counts_are_named() {
        let line = |text| 1 + SOURCE.lines().position(|l| l.contains(text)).unwrap();
        let wrong = differences(&[(line("value + 1"), 3000), (line("sum += 1"), 750)].into());
        assert!(wrong.contains(&"750 in place of 24000: sum += 1;".into()));
        assert!(wrong.contains(&"none in place of 0: sum = 0;".into()));
        assert!(!wrong.iter().any(|line| line.contains("value + 1")));
    }
}
