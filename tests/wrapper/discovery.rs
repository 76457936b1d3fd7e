//! Finding the real compiler.

use hipcov_formats::stack::TREE_SIZE;
use hipcov_tests::{Compiler, Project};

fn version(project: &Project, setup: &str) -> String {
    let output = project.run(&format!("{setup} hipcov-clang++ -dumpversion"));
    output.stdout.split('.').next().unwrap().to_owned()
}

#[test]
fn each_way_to_name_the_compiler_outranks_the_next() {
    let project = Project::new(Compiler::Clang23).without_env("HIPCOV_CLANG");
    assert_eq!(
        version(&project, ""),
        "21",
        "hipcc's own, not the one on PATH"
    );
    project.run("mkdir rocm; ln -s /usr/lib/llvm-22 rocm/llvm");
    assert_eq!(version(&project, "ROCM_PATH=$PWD/rocm"), "22");
    project.write("toolchain.toml", "clang = 'clang-23'");
    assert_eq!(
        version(&project, "mkdir below; cd below; ROCM_PATH=$PWD/../rocm"),
        "23"
    );
    assert_eq!(version(&project, "HIPCOV_CLANG=hipcc"), "21");
}

#[test]
fn a_missing_or_wrong_compiler_is_named() {
    let project = Project::new(Compiler::Clang21).without_env("HIPCOV_CLANG");
    project
        .write("a.c", "")
        .write("again", "#!/bin/sh\nexec hipcov-clang \"$@\"\n");
    for (setup, message) in [
        ("PATH=$(dirname $(which hipcov))", "found no HIP compiler"),
        (
            "HIPCOV_CLANG=/no/clang",
            "cannot find the compiler /no/clang",
        ),
        ("HIPCOV_CLANG=gcc", "gcc is not clang"),
        (
            "HIPCOV_CLANG=hipcov-clang",
            "only hipcov or a cache in its place",
        ),
        ("chmod +x again; HIPCOV_CLANG=$PWD/again", "again"),
    ] {
        let output = project.run_failing(&format!("{setup} hipcov-clang -c a.c"));
        output
            .assert_status(2)
            .assert_stderr_has(message)
            .assert_stderr_has("HIPCOV_CLANG");
    }
}

#[test]
fn runtimes_are_built_once_in_the_cache_whatever_the_builds_variables() {
    let project = Project::new(Compiler::Clang23)
        .with_env("HIPCOV_CACHE_DIR", "my caché")
        .with_env("CFLAGS", "-no-such-flag")
        .with_env("CMAKE_GENERATOR", "None")
        .with_env("DESTDIR", "/nowhere");
    project.copy("tests/wrapper/program");
    let output = project.run(
        "hipcov runtime build
         find my* -type f | sort > before
         hipcov-clang++ -nogpuinc --offload-arch=gfx1101 main.hip */util.hip -o app
         find my* -type f | sort | diff before -",
    );
    output.assert_stdout_has("my caché/compilers/");
    assert!(project.read("before").contains("/profile.bc\n"));
}

/// Users' builds leave -Werror off, so that a newer compiler's warning cannot break them.
#[test]
fn the_device_and_stack_runtimes_build_without_warnings() {
    let project = Project::new(Compiler::Clang23);
    project
        .copy("runtime-build/device")
        .copy("runtime-build/stack");
    project.run(&format!(
        "host='clang -fsyntax-only -Wall -Wextra -Werror -DHIPCOV_TREE_SIZE={TREE_SIZE}'
         device=\"$host --target=amdgcn-amd-amdhsa -nogpulib -ffreestanding\"
         $host host.c
         $device device.c
         for count in 0 3 4; do
             $device profile.c -DHIPCOV_RAW_VERSION=11 -DHIPCOV_REGISTRATION=1 -DHIPCOV_UPDATE_ARGUMENTS=$count
         done"
    ));
}
