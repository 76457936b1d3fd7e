//! Make, Autotools, Meson, and a script that takes its flags from hipcov.

use hipcov_tests::{Compiler, Counts};

use crate::examples;

pub const MAKE: &str = "make CC=hipcov-clang CXX=hipcov-clang++";

#[test]
fn make_builds_c_and_hip_in_parallel_from_a_cold_runtime_cache() {
    let example = examples::collatz();
    let project = example.project(Compiler::Clang23);
    let project = project.without_env("HIPCOV_CACHE_DIR");
    project.run(&format!("{MAKE} -j"));
    example.assert_exact(&project, "make check");
    Counts::from_report(&project, "--side host").assert_lines("main.c", &[(6, 1)]);
}

#[test]
fn a_change_to_the_settings_file_rebuilds() {
    let project = examples::collatz().project(Compiler::Clang21);
    project.write("toolchain.toml", "mode = \"exact\"\n");
    project.run(&format!("{MAKE} main.o; make --question main.o"));
    project.write("toolchain.toml", "mode = \"hit\"\n");
    project.try_run("make --question main.o").assert_status(1);
}

/// Libtool links C++ libraries with `-nostdlib`, drops flags, and hides its outputs in `.libs`.
#[test]
fn autotools_builds_a_shared_library_with_libtool() {
    let example = examples::collatz();
    let project = example.project(Compiler::Clang21);
    project.copy("tests/builds/autotools");
    project.run(
        "rm Makefile
         autoreconf --install
         ./configure CC=hipcov-clang CXX=hipcov-clang++ --disable-static
         make",
    );
    example.assert_exact(&project, "make check");
}

fn hipcc_makefile(compiler: Compiler) {
    let example = examples::primes();
    let project = example.project(compiler).without_env("HIPCOV_CLANG");
    project.run("make HIPCC='hipcov wrap hipcc'");
    example.assert_exact(&project, "make check");
}

#[test]
fn a_makefile_for_hipcc_works_through_the_launcher() {
    hipcc_makefile(Compiler::Clang21);
}

#[test]
fn the_launcher_works_around_the_perl_hipcc_of_hip_5() {
    hipcc_makefile(Compiler::Clang17);
}

#[test]
fn meson_takes_the_wrapper_as_its_cxx_compiler() {
    let example = examples::life();
    let project = example.project(Compiler::Clang21);
    project.run("CXX=hipcov-clang++ meson setup build; meson compile -C build");
    example.assert_exact(&project, "meson test -C build");
}

fn printed_flags(compiler: Compiler) {
    let example = examples::totient();
    let project = example.project(compiler);
    project.run("./build.sh");
    example.assert_exact(&project, "./totient");
}

#[test]
fn printed_flags_serve_a_final_link_by_gcc() {
    printed_flags(Compiler::Clang21);
}

#[test]
fn printed_flags_bring_the_device_runtime_of_clang_23() {
    printed_flags(Compiler::Clang23);
}
