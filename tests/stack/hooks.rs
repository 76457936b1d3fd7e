//! Users' own Instrumentor configurations and hooks.

use hipcov_tests::{Compiler, Counts, Project};

const HOST_CONFIG: &str = r#"{
    "configuration": {"runtime_prefix": "trace_"},
    "function_pre": {"function": {"enabled": true, "name": true}}
}"#;
const HOST_HOOKS: &str = r#"#include "greeting.h"
    extern "C" void trace_pre_function(const char *name) { __builtin_printf(GREETING " %s\n", name); }"#;

fn traced(compiler: Compiler) -> Project {
    let project = Project::new(compiler);
    project
        .write(
            "toolchain.toml",
            "instrumentor_config = 'my.json'\ninstrumentor_hooks = 'my.cpp'",
        )
        .write("my.json", HOST_CONFIG)
        .write("my.cpp", HOST_HOOKS)
        .write("greeting.h", "#define GREETING \"hello\"")
        .write("app.c", "int main() {}");
    project
}

#[test]
fn the_example_counts_each_kernels_loads_and_stores() {
    let project = Project::new(Compiler::Clang23);
    project.copy("examples/count-accesses");
    for (targets, archs) in [
        ("gfx1101", &["gfx1101"][..]),
        ("gfx1101,gfx90a", &["gfx90a", "gfx1101"]),
    ] {
        let build = project.run(&format!(
            "hipcov-clang++ -O2 vectors.hip --offload-arch={targets} -o vectors"
        ));
        assert_eq!(build.stderr, "");
        for arch in archs {
            let output = project.run(&format!(
                "rm -rf hipcov-data; hipcov run --emulate={arch} -- ./vectors"
            ));
            let expected = "fill_kernel(float*, int, float): 0 loads, 200 stores\n\
                            add_kernel(float*, float const*, int): 200 loads, 100 stores\n";
            assert_eq!(output.stdout, expected);
            let counts = Counts::from_report(&project, "--side device");
            counts.assert_lines("vectors.hip", &[(6, 256), (11, 128)]);
        }
    }
}

#[test]
fn a_change_to_the_hooks_their_headers_or_the_configuration_rebuilds() {
    let project = traced(Compiler::Clang23);
    project.write(
        "Makefile",
        "CC = hipcov-clang\nCFLAGS = -MMD -MP\napp: app.o\n-include app.d\n",
    );
    for (change, expected) in [
        ("", "hello main\n"),
        ("sed -i s/hello/enter/ greeting.h", "enter main\n"),
        ("sed -i 's/ %s/: %s/' my.cpp", "enter: main\n"),
        ("sed -i s/true/false/ my.json", ""),
    ] {
        let output = project.run(&format!("{change}\nmake -s; hipcov run -- ./app"));
        assert_eq!(output.stdout, expected);
    }
}

#[test]
fn mistakes_are_named() {
    let hook_is_missing = "calls for trace_pre_function, which";
    for (compiler, change, message) in [
        (Compiler::Clang22, "", "has no Instrumentor pass"),
        (
            Compiler::Clang23,
            "rm my.json",
            "cannot read instrumentor_config",
        ),
        (
            Compiler::Clang23,
            "rm my.cpp",
            "cannot read instrumentor_hooks",
        ),
        (Compiler::Clang23, "sed -i 2d toolchain.toml", "go together"),
        (
            Compiler::Clang23,
            "sed -i '2s/,$//' my.json",
            "my.json is not an Instrumentor configuration: expected `,` or `}` at line 3",
        ),
        (
            Compiler::Clang23,
            "sed -i s/name/nme/ my.json",
            "unrecognized JSON property 'nme'",
        ),
        (
            Compiler::Clang23,
            "echo oops >> my.cpp",
            "unknown type name 'oops'",
        ),
        (
            Compiler::Clang23,
            "sed -i 's/extern \"C\"//' my.cpp",
            hook_is_missing,
        ),
    ] {
        let output = traced(compiler).run_failing(&format!("{change}\nhipcov-clang -c app.c"));
        output.assert_status(2).assert_stderr_has(message);
    }
    let output = traced(Compiler::Clang23)
        .run_failing("hipcov-clang++ -nogpuinc --offload-arch=gfx1101 -x hip -c app.c");
    output
        .assert_stderr_has(hook_is_missing)
        .assert_stderr_has("does not define for gfx1101");
}
