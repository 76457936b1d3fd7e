//! Reports away from the build: moved, stripped, renamed, or with no checkout at all.

use hipcov_tests::{Compiler, Counts, Project, quote};

use crate::{PICK, PROGRAMS, host_program, json, row};

const SOURCE: &str = "int main() {\n  return 0;\n}\n";

#[test]
fn after_strip_install_and_move() {
    let project = Project::new(Compiler::Clang21);
    project.copy_into(format!("{PROGRAMS}/pick.hip"), "builder/src");
    let output = project.run(
        "(cd builder && hipcov-clang++ -x hip src/pick.hip --offload-arch=gfx1101 -o pick)
         mkdir tester reporter
         llvm-strip builder/pick -o tester/installed
         mv builder/src reporter/; mv builder/pick.hipcov reporter/artifact; rm -r builder
         hipcov run --emulate -- tester/installed l
         rm -r tester; mkdir reporter/hipcov-data
         for profile in hipcov-data/*/*.profraw; do mv $profile reporter/hipcov-data/$((++n)).profraw; done
         cd reporter; hipcov report --lcov - --fail-under-lines 1",
    );
    output.assert_stdout_has("SF:src/pick.hip\n");
    assert_eq!(output.stderr, "");
    Counts::from_lcov(&output.stdout).assert_lines("pick.hip", &[(6, 0), (9, 64), (37, 1)]);
}

#[test]
fn ten_thousand_profiles_are_a_folder() {
    let profile = PICK.run("ls left/*/gfx1101*.profraw").stdout;
    let bytes = fs_err::read(PICK.path(profile.trim())).unwrap();
    for index in 0..10_000 {
        PICK.write(format!("many/{index}.profraw"), &bytes);
    }
    Counts::from_report(&PICK, "--data many --side device")
        .assert_lines("pick.hip", &[(9, 640_000)]);
    fs_err::remove_dir_all(PICK.path("many")).unwrap();
}

#[test]
fn paths_are_relative_and_can_be_remapped() {
    let project = host_program(SOURCE);
    let paths = |args: &str| Vec::from_iter(Counts::from_report(&project, args).0.into_keys());
    assert_eq!(paths(""), ["app.cpp"]);
    assert_eq!(paths("--root .."), ["project/app.cpp"]);
    project.run("mkdir elsewhere; cp app.cpp elsewhere");
    assert_eq!(
        paths("--root elsewhere"),
        [project.path("app.cpp").to_str().unwrap()]
    );
    assert_eq!(
        paths(&format!(
            "--remap-path-prefix {}=elsewhere",
            quote(project.dir())
        )),
        ["elsewhere/app.cpp"]
    );
}

#[test]
fn a_changed_or_missing_source_is_flagged() {
    let project = host_program(SOURCE);
    let state = || json(&project, "")["files"][0]["source"].clone();
    project.write("app.cpp", SOURCE.replace('\n', "\r\n"));
    assert_eq!(state(), "current");
    project.write("app.cpp", "int");
    project
        .run("hipcov report --text --html html")
        .assert_stderr_has("app.cpp has changed since the build");
    assert_eq!(state(), "changed");
    project
        .run("rm app.cpp; hipcov report --text --html html")
        .assert_stderr_has("source not found: app.cpp");
    assert_eq!(state(), "missing");
}

#[test]
fn embedded_sources_need_no_checkout() {
    let project = Project::new(Compiler::Clang21).with_env("HIPCOV_EMBED_SOURCES", "1");
    project
        .write("app.cpp", SOURCE)
        .run("hipcov-clang++ app.cpp -o app; hipcov run -- ./app");
    for (change, warning) in [("echo edited > app.cpp", true), ("rm app.cpp app", false)] {
        let output = project.run(&format!("{change}; hipcov report --text"));
        assert_eq!(row(&output.stdout, "2|"), "2| 1| return 0;");
        assert_eq!(
            output.stderr.contains("the embedded copy is shown"),
            warning,
            "{output}"
        );
    }
}
