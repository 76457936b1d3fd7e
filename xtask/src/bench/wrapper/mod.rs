//! What the wrapper adds to a compile, and what coverage adds to a build.

use anyhow::Result;
use xtask::{Compiler, Project};

use super::measure::{compare, once};
use super::table::{Table, bytes, ratio, seconds};

const TARGET: &str = "--offload-arch=gfx1101";

pub fn run() -> Result<()> {
    let project = Project::new(Compiler::Clang21);
    project.copy("tests/cases/divergent.hip");
    project.copy("xtask/src/bench/wrapper/primitives.hip");
    project.write("tiny.c", "int main(void) { return 0; }\n");
    project.run("hipcov runtime build");
    against_the_same_flags(&project);
    against_no_coverage(&project)
}

fn against_the_same_flags(project: &Project) {
    let flags = project.run("hipcov flags --compile").stdout;
    let flags = format!("{} -Wno-unused-command-line-argument", flags.trim());
    let hip = format!("-O2 -c divergent.hip {TARGET}");
    println!("The wrapper, against clang 21 given the same coverage flags (median wall time):\n");
    let table = Table::new(["Command", "Runs", "clang", "hipcov-clang", "Ratio"]);
    for (name, runs, arguments, flags) in [
        ("A small HIP file", 11, hip.as_str(), flags.as_str()),
        ("A one-line C file", 51, "-O2 -c tiny.c", &flags),
        ("`--version`", 51, "--version", ""),
    ] {
        let plain = format!("clang {arguments} {flags}");
        let [plain, ours] = compare(
            project,
            runs,
            [&plain, &format!("hipcov-clang {arguments}")],
        );
        table.row([
            name,
            &runs.to_string(),
            &seconds(plain.wall),
            &seconds(ours.wall),
            &format!("{:.3}×", ours.wall / plain.wall),
        ]);
    }
}

fn against_no_coverage(project: &Project) -> Result<()> {
    println!("Compiling and linking a rocPRIM sort, scan, reduce and select at -O2 (one run):\n");
    let table = Table::new(["Build", "CPU time", "Ratio", "Memory", "Binary", "Sidecar"]);
    let with_rocprim = "include = [\"**/primitives.hip\", \"**/rocprim/**\"]\n";
    let mut baseline = None;
    for (name, compiler, settings) in [
        ("No coverage", "clang++", ""),
        ("hipcov", "hipcov-clang++", ""),
        (
            "hipcov, counting in rocPRIM too",
            "hipcov-clang++",
            with_rocprim,
        ),
    ] {
        project.write("toolchain.toml", settings);
        let script = format!("{compiler} -O2 {TARGET} primitives.hip -o app");
        let cost = once(project, &script);
        let sidecar = project.path("app.hipcov");
        table.row([
            name,
            &seconds(cost.cpu),
            &ratio(cost.cpu, *baseline.get_or_insert(cost.cpu)),
            &bytes(cost.memory),
            &bytes(super::size(&project.path("app"))?),
            &if sidecar.exists() {
                bytes(super::size(&sidecar)?)
            } else {
                "none".into()
            },
        ]);
    }
    Ok(())
}
