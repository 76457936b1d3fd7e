//! Questions to the compiler get its own answers.

use hipcov_tests::Compiler;

use crate::program;

#[test]
fn probes_are_byte_for_byte_the_compilers() {
    let probes = [
        "--version",
        "-v",
        "",
        "-dumpmachine",
        "-v -print-targets",
        "-print-libgcc-file-name --rtlib=compiler-rt",
        "-print-resource-dir",
        "-E -dM -x c /dev/null",
        "-E -nogpuinc --offload-arch=gfx1101 --offload-compress main.hip",
        "-M -nogpuinc --offload-arch=gfx1101 main.hip",
        "-fsyntax-only -nogpuinc main.hip",
        "-Wl,--version",
        "-c main.hip -o",
        "-S -o - CMakeCXXCompilerId.cpp",
        "-S -o - conftest.cpp",
        "-S -o - --target=riscv64 other.cpp",
    ];
    let project = program(Compiler::Clang23).with_env("HIPCOV_CACHE_DIR", "cache");
    for name in ["CMakeCXXCompilerId.cpp", "conftest.cpp", "other.cpp"] {
        project.write(name, "int main() {}");
    }
    for (ours, theirs) in [
        ("hipcov-clang++", "clang++"),
        ("hipcov-clang", "clang"),
        ("hipcov wrap clang++", "clang++"),
    ] {
        for probe in probes {
            let [ours, theirs] = [ours, theirs].map(|compiler| {
                let output = project.try_run(&format!("{compiler} {probe}"));
                (output.status, output.stdout, output.stderr)
            });
            assert!(ours == theirs, "{probe}:\n{ours:?}\n{theirs:?}");
        }
    }
    assert!(
        !project.path("cache").exists(),
        "nothing was probed or built"
    );
}

#[test]
fn a_probe_and_a_compile_become_the_compiler_and_start_nothing_else() {
    let project = program(Compiler::Clang21).with_env("HIPCOV_CLANG", "./logging-clang");
    project.write(
        "logging-clang",
        "#!/bin/sh\necho $$ >> log\nexec clang \"$@\"\n",
    );
    project.run("chmod +x logging-clang; touch a.c; hipcov-clang -c a.c");
    for arguments in ["--version", "-c a.c"] {
        let output = project.run(&format!(
            "rm log; echo $$; exec hipcov-clang {arguments} > /dev/null"
        ));
        assert_eq!(project.read("log"), output.stdout);
    }
}

#[test]
fn the_reason_for_leaving_a_command_alone_can_be_asked_for() {
    let output =
        program(Compiler::Clang21).run("touch a.c; HIPCOV_VERBOSE=1 hipcov-clang -m32 -c a.c");
    output.assert_stderr_has("not instrumenting: the code is for another kind of machine");
}
