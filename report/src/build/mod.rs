//! From sidecars and summed profiles to a [`Report`].

mod evaluate;
mod file;
mod kernels;
mod loaders;
mod segments;
mod selection;
mod states;
mod variants;

use anyhow::{Result, bail, ensure};
use hipcov_formats::data::DataFolder;
use indicatif::ProgressBar;
use rayon::prelude::*;
use regex_lite::Regex;

use crate::input::catalog::{Catalog, HOST, Object};
use crate::input::counts::{Owner, Sums};
use crate::input::sources::{FileId, SourceFile, Sources};
use crate::input::{Changes, Counts, PathRules, Sidecar, begin_stage, serves};
use crate::model::{File, Kernel, Measure, Problem, Report, Side, SourceState, State};
use crate::text::{counted, some_of};
use evaluate::{Evaluated, Evaluator};
use file::FileBuilder;
use kernels::Kernels;
use selection::Selection;
use states::States;

pub struct Inputs<'a> {
    pub sidecars: &'a [Sidecar],
    /// Of binaries that were left out on purpose, whose profiles are therefore no fault.
    pub other_sidecars: &'a [Sidecar],
    pub data: &'a DataFolder,
    pub counts: &'a Counts<'a>,
    /// The test to which `counts` were limited.
    pub only_test: Option<&'a str>,
    /// What went wrong in finding the above.
    pub problems: Vec<Problem>,
}

#[derive(Debug, Default)]
pub struct Options {
    pub side: Option<Side>,
    pub arch: Option<String>,
    /// If there are any, only the bodies of the kernels that they match are covered.
    pub kernels: Vec<Regex>,
    pub paths: PathRules,
    pub changes: Option<Changes>,
}

pub fn report(inputs: &Inputs, options: &Options, progress: &ProgressBar) -> Result<Report> {
    let only_kernels = !options.kernels.is_empty();
    let side = if only_kernels {
        Some(Side::Device)
    } else {
        options.side
    };
    let arch = options.arch.as_deref();
    check_arch(inputs.sidecars, arch)?;
    let kernels = Kernels::new(inputs.sidecars, &options.kernels);
    ensure!(
        !only_kernels || !kernels.symbols.is_empty(),
        "no kernel matches --kernel; --show-kernels lists them"
    );

    let mut sources = Sources::new(&options.paths, inputs.sidecars);
    let catalog = Catalog::read(inputs.sidecars, side, arch, &mut sources, progress);
    let loose_sums = loose_sums(&catalog, inputs.counts);
    let states = States {
        inputs,
        targets: &catalog.targets,
        side,
        arch,
        loose_sums: &loose_sums,
        loaders: loaders::Loaders::new(inputs),
    };
    let (targets, binaries) = states.targets_and_binaries();
    let mut report = Report {
        root: options.paths.root.clone(),
        diff: options
            .changes
            .as_ref()
            .map(|changes| changes.revision.clone()),
        targets,
        binaries,
        tests: inputs.counts.tests.clone(),
        problems: [
            &inputs.problems,
            &inputs.counts.problems,
            &sources.problems,
            &catalog.problems,
            &states.problems(),
        ]
        .into_iter()
        .flatten()
        .cloned()
        .collect(),
        ..Report::default()
    };
    report.tests.sort();

    let is_unknown = |side: Side| report.is_incomplete() && !states.has_data(side);
    let unknown: Vec<Side> = Side::BOTH
        .into_iter()
        .filter(|&side| is_unknown(side))
        .collect();
    let is_lost = |object: &Object| {
        let state = (catalog.targets[object.target].clone(), State::Lost);
        unknown.contains(&catalog.side(object.target))
            || report.binaries[object.sidecar].states.contains(&state)
    };
    let evaluator = Evaluator {
        lost: catalog.objects.iter().map(is_lost).collect(),
        catalog: &catalog,
        kernels: &kernels,
        only_kernels,
        sums: catalog
            .objects
            .iter()
            .map(|object| inputs.counts.of_build(object.build_id.as_ref()?))
            .collect(),
        loose_sums: loose_sums.clone(),
        test_order: inputs
            .counts
            .tests
            .iter()
            .map(|test| report.tests.partition_point(|other| other < test))
            .collect(),
    };
    let shapes = evaluate_all(&evaluator, &sources.files, &mut report.problems);
    add_files(
        &mut report,
        &shapes,
        &sources.files,
        &kernels,
        options,
        progress,
    );

    report.without_data = report
        .sides()
        .into_iter()
        .filter(|side| unknown.contains(side))
        .collect();
    report.problems.extend(hit_mode_notes(&report));
    report.problems.sort();
    report.problems.dedup();
    Ok(report)
}

fn check_arch(sidecars: &[Sidecar], arch: Option<&str>) -> Result<()> {
    let targets = sidecars
        .iter()
        .flat_map(|sidecar| &sidecar.manifest.targets);
    let built: std::collections::BTreeSet<&str> =
        targets.map(|target| target.arch.as_str()).collect();
    match arch {
        Some(arch) if built.is_empty() => bail!("{arch}: not built for this GPU, or for any"),
        Some(arch) if !built.iter().any(|target| serves(target, arch)) => {
            bail!(
                "{arch}: not built for this GPU; the binaries have code for {}",
                Vec::from_iter(built).join(", ")
            )
        }
        _ => Ok(()),
    }
}

/// For each target, the profiles that have no build ID to match by.
fn loose_sums<'a>(catalog: &Catalog, counts: &'a Counts<'a>) -> Vec<Vec<&'a Sums<'a>>> {
    let mut by_target = vec![Vec::new(); catalog.targets.len()];
    let gpu_targets = || {
        catalog
            .targets
            .iter()
            .enumerate()
            .filter(|(_, name)| *name != HOST)
    };
    for (owner, sums) in &counts.sums {
        let target = match owner {
            Owner::Build(_) => None,
            Owner::AnyHost => {
                let mut without_id = catalog
                    .objects
                    .iter()
                    .filter(|object| object.build_id.is_none());
                without_id
                    .find(|object| catalog.side(object.target) == Side::Host)
                    .map(|object| object.target)
            }
            Owner::AnyOnGpu(Some(gpu)) => gpu_targets()
                .find(|(_, name)| serves(name, gpu))
                .map(|(index, _)| index),
            Owner::AnyOnGpu(None) => gpu_targets()
                .next()
                .filter(|_| gpu_targets().count() == 1)
                .map(|(index, _)| index),
        };
        if let Some(target) = target {
            by_target[target].push(sums);
        }
    }
    by_target
}

fn evaluate_all<'a>(
    evaluator: &Evaluator<'a>,
    files: &[SourceFile],
    problems: &mut Vec<Problem>,
) -> Vec<Evaluated<'a>> {
    let mut instances = variants::resolve(evaluator.catalog, files, problems);
    let shapes: Vec<_> = evaluator.catalog.shapes.keys().collect();
    let (evaluated, found): (Vec<_>, Vec<_>) = (shapes, instances.par_drain(..))
        .into_par_iter()
        .map(|(shape, instances)| {
            let mut problems = Vec::new();
            (
                evaluator.evaluate(shape, &instances, &mut problems),
                problems,
            )
        })
        .unzip();
    problems.extend(found.into_iter().flatten());

    let mut left_out: Vec<FileId> = evaluator
        .catalog
        .shapes
        .keys()
        .map(|shape| shape.files[0])
        .filter(|&id| files[id as usize].is_system)
        .collect();
    left_out.sort_unstable();
    left_out.dedup();
    if !left_out.is_empty() {
        let headers = counted(left_out.len(), "system header");
        problems.push(Problem::note(format!(
            "{headers} left out; add --include-system-headers to cover them"
        )));
    }
    evaluated.into_iter().flatten().collect()
}

/// A file of the report, and what was noticed in making it.
struct Built {
    file: File,
    kernels: Vec<Kernel>,
    changed: bool,
    unclosed_marker: Option<u32>,
}

fn add_files(
    report: &mut Report,
    shapes: &[Evaluated],
    sources: &[SourceFile],
    kernels: &Kernels,
    options: &Options,
    progress: &ProgressBar,
) {
    let mut by_file: Vec<Vec<&Evaluated>> = vec![Vec::new(); sources.len()];
    for shape in shapes {
        for &id in shape.files {
            let touching = &mut by_file[id as usize];
            if sources[id as usize].is_reported
                && !touching
                    .last()
                    .is_some_and(|&last| std::ptr::eq(last, shape))
            {
                touching.push(shape);
            }
        }
    }
    begin_stage(progress, "Counting lines", sources.len());
    let build = |(id, (shapes, source_file)): (usize, (&Vec<&Evaluated>, &SourceFile))| {
        progress.inc(1);
        let changed_lines = options
            .changes
            .as_ref()
            .map(|changes| changes.of(&source_file.location));
        if shapes.is_empty() || changed_lines.is_some_and(<[_]>::is_empty) {
            return None;
        }
        let (source, changed) = source_file.read();
        let selection = Selection::new(&source, changed_lines);
        let builder = FileBuilder {
            id: id as FileId,
            shapes,
            selection: &selection,
            targets: &report.targets,
        };
        let file = builder.file(source_file.path.clone(), source);
        let has_code = file.summary(None).lines().total > 0;
        has_code.then(|| Built {
            file,
            kernels: builder.kernels(&kernels.symbols),
            changed,
            unclosed_marker: selection.unclosed(),
        })
    };
    let mut built: Vec<Built> = by_file
        .par_iter()
        .zip(sources)
        .enumerate()
        .filter_map(build)
        .collect();
    built.sort_by(|a, b| a.file.path.cmp(&b.file.path));

    report.problems.extend(source_problems(&built));
    for (index, Built { file, kernels, .. }) in built.into_iter().enumerate() {
        report
            .kernels
            .extend(kernels.into_iter().map(|kernel| Kernel {
                file: index,
                ..kernel
            }));
        report.files.push(file);
    }
    for (index, target) in report.targets.iter_mut().enumerate() {
        target.summary = report.files.iter().map(|file| file.by_target[index]).sum();
    }
}

fn source_problems(built: &[Built]) -> Vec<Problem> {
    let mut problems = Vec::new();
    for Built {
        file,
        changed,
        unclosed_marker,
        ..
    } in built
    {
        let path = &file.path;
        if *changed {
            problems.push(Problem::warning(match file.source.state {
                SourceState::Embedded => format!("{path} has changed since the build; the embedded copy is shown"),
                _ => format!("{path} has changed since the build, so counts may be on the wrong lines; build and test again"),
            }));
        }
        if let Some(line) = unclosed_marker {
            problems.push(Problem::warning(format!(
                "{path}:{line}: this LCOV_EXCL marker has no STOP, so it excludes nothing"
            )));
        }
    }
    let mut missing = built
        .iter()
        .map(|built| &built.file)
        .filter(|file| file.source.state == SourceState::Missing)
        .peekable();
    if missing.peek().is_some() {
        problems.push(Problem::warning(format!(
            "source not found: {}; use --remap-path-prefix, or build with embed_sources",
            some_of(missing.map(|file| &file.path))
        )));
    }
    problems
}

fn hit_mode_notes(report: &Report) -> Option<Problem> {
    let sides: Vec<Side> = report
        .sides()
        .into_iter()
        .filter(|&side| report.is_hit_only(side))
        .collect();
    let names: Vec<&str> = sides.iter().map(|side| side.name()).collect();
    let lacks = |measure: Measure| {
        sides
            .iter()
            .all(|&side| report.total(Some(side))[measure].total == 0)
    };
    let missing = match (lacks(Measure::Branches), lacks(Measure::Mcdc)) {
        (true, true) => "; in this mode the compiler gave no branches and no MC/DC",
        (true, false) => "; in this mode the compiler gave no branches",
        _ => "",
    };
    (!sides.is_empty()).then(|| {
        Problem::note(format!(
            "hit mode: {} counts are hit (1) or miss (0), with no work-item counts{missing}",
            names.join(" and ")
        ))
    })
}
