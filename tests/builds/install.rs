//! An installed hipcov does the main job with neither the checkout nor Cargo's files in sight.

use std::env;
use std::path::PathBuf;

use duct::cmd;
use hipcov_tests::{Compiler, Counts, Project, paths};

use crate::cmake::TARGET;
use crate::examples;

/// A project whose scripts see nothing of this checkout, and a fresh runtime cache.
fn new_users_project() -> Project {
    let cargo_home = env::var_os("CARGO_HOME").expect("Cargo runs the tests");
    examples::edges()
        .project(Compiler::Clang21)
        .without_env("HIPCOV_CLANG")
        .without_env("HIPCOV_CACHE_DIR")
        .hiding(paths::target_dir())
        .hiding(paths::checkout())
        .hiding(cargo_home)
}

/// Uses the programs in `bin`: first by hand, then through the CMake package.
fn do_the_main_job(project: &Project, bin: &str, cmake_options: &str) {
    project.run_failing("command -v hipcov");
    project.run(&format!(
        "PATH=$(realpath {bin}):$PATH
         hipcov-clang -x hip src/edges.hip tests/edges_test.cpp -Isrc --offload-arch=gfx1101 -o app
         hipcov test --emulate --side device --lcov by-hand.info -- ./app
         hipcov-clang++ --version
         cmake -B build -DCOVERAGE=ON {TARGET} {cmake_options}
         cmake --build build --target coverage"
    ));
    for file in ["by-hand.info", "build/coverage.info"] {
        examples::edges().assert_counts(&Counts::from_lcov(&project.read(file)));
    }
}

#[test]
fn from_the_release_archive() {
    let project = new_users_project();
    xtask::dist::archive(paths::programs(), project.dir()).unwrap();
    project.run("mkdir 'my tools'; tar -xf hipcov-*.tar.gz -C 'my tools' --strip-components=1");
    // CMake finds the package beside a folder on PATH.
    do_the_main_job(&project, "'my tools/bin'", "");

    let manual = project.read("my tools/share/man/man1/hipcov-report.1");
    assert!(manual.contains(r"\-\-fail\-under\-lines"), "{manual}");
    let completed = project.run(
        "source 'my tools/share/bash-completion/completions/hipcov'
         COMP_WORDS=(hipcov rep) COMP_CWORD=1
         _hipcov hipcov rep hipcov
         echo ${COMPREPLY[@]}",
    );
    assert_eq!(completed.stdout, "report\n");
}

#[test]
fn from_a_git_url() {
    let project = new_users_project();
    let repository = commit_working_tree();
    let url = format!("file://{}", repository.display());
    // The dev profile and this build's compiled dependencies save minutes, and change no step.
    let install = ["install", "--git", &url, "hipcov", "--locked", "--debug"];
    let cargo = cmd(env!("CARGO"), install)
        .env("CARGO_INSTALL_ROOT", project.path("cargo"))
        .env("CARGO_BUILD_BUILD_DIR", paths::target_dir());
    let installed = cargo.stderr_capture().unchecked().run().unwrap();
    let log = String::from_utf8_lossy(&installed.stderr);
    assert!(installed.status.success(), "{log}");
    fs_err::remove_dir_all(repository).unwrap();
    do_the_main_job(
        &project,
        "cargo/bin",
        "-DHipCov_DIR=\"$(hipcov cmake-dir)\"",
    );
}

/// A repository with the checkout's files as they are now. The same files give the same URL and
/// commit, which lets Cargo reuse its work.
fn commit_working_tree() -> PathBuf {
    let repository = paths::target_dir().join("install-test.git");
    let git = |args: &[&str]| {
        let mut command = cmd("git", args).dir(paths::checkout());
        for role in ["AUTHOR", "COMMITTER"] {
            command = command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "")
                .env(format!("GIT_{role}_DATE"), "2000-01-01T00:00:00Z");
        }
        let command = command
            .env("GIT_DIR", &repository)
            .env("GIT_WORK_TREE", paths::checkout())
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        command.read().unwrap();
    };
    if repository.exists() {
        fs_err::remove_dir_all(&repository).unwrap();
    }
    git(&["init", "--quiet", "--initial-branch=main"]);
    git(&["add", "--all"]);
    git(&["commit", "--quiet", "--message=Snapshot"]);
    repository
}
