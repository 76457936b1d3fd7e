//! Builds all files, in parallel.
//!
//! A file's functions are evaluated, used and dropped in one go, which keeps memory small and
//! warm. Only a file whose macros are used elsewhere has to wait for the others.

use indicatif::ProgressBar;
use rayon::prelude::*;

use super::evaluate::{Evaluated, Evaluator};
use super::file::{FileBuilder, Foreign};
use super::selection::Selection;
use super::variants::{self, Instance};
use crate::input::catalog::Shape;
use crate::input::sources::{FileId, SourceFile};
use crate::input::{Changes, begin_stage};
use crate::model::{File, Kernel, Problem, Report, SourceState, Target};
use crate::text::{counted, some_of};

/// A file of the report, and what was noticed in making it.
struct Built {
    file: File,
    kernels: Vec<Kernel>,
    changed: bool,
    unclosed_marker: Option<u32>,
}

/// One source file on its way to being [`Built`].
#[derive(Default)]
struct Job<'a> {
    defined: Vec<(&'a Shape, Vec<Instance>)>,
    is_used_elsewhere: bool,
    evaluated: Vec<Evaluated<'a>>,
    incoming: Vec<Foreign>,
    problems: Vec<Problem>,
    built: Option<Built>,
}

struct Context<'a> {
    evaluator: &'a Evaluator<'a>,
    sources: &'a [SourceFile],
    targets: &'a [Target],
    changes: Option<&'a Changes>,
}

pub fn add_all(
    report: &mut Report,
    evaluator: &Evaluator,
    sources: &[SourceFile],
    changes: Option<&Changes>,
    progress: &ProgressBar,
) {
    let mut jobs = Vec::from_iter(sources.iter().map(|_| Job::default()));
    let instances = variants::resolve(evaluator.catalog, sources, &mut report.problems);
    for (shape, instances) in evaluator.catalog.shapes.keys().zip(instances) {
        for &other in shape.files.iter().filter(|&&id| id != shape.files[0]) {
            jobs[other as usize].is_used_elsewhere = true;
        }
        jobs[shape.files[0] as usize]
            .defined
            .push((shape, instances));
    }
    let left_out = sources
        .iter()
        .zip(&jobs)
        .filter(|(source, job)| source.is_system && !job.defined.is_empty())
        .count();
    if left_out > 0 {
        let headers = counted(left_out, "system header");
        report.problems.push(Problem::note(format!(
            "{headers} left out; add --include-system-headers to cover them"
        )));
    }

    begin_stage(progress, "Counting lines", jobs.len());
    let context = Context {
        evaluator,
        sources,
        targets: &report.targets,
        changes,
    };
    let start = |(id, job)| {
        progress.inc(1);
        context.start(id as FileId, job)
    };
    let outgoing: Vec<_> = jobs
        .par_iter_mut()
        .with_max_len(1)
        .enumerate()
        .map(start)
        .collect();
    for foreign in outgoing.into_iter().flatten() {
        jobs[foreign.file as usize].incoming.push(foreign);
    }
    let waiting = jobs
        .par_iter_mut()
        .with_max_len(1)
        .enumerate()
        .filter(|(_, job)| job.is_used_elsewhere);
    waiting.for_each(|(id, job)| job.built = context.finish(id as FileId, job));

    let mut built = Vec::new();
    for job in jobs {
        report.problems.extend(job.problems);
        built.extend(job.built);
    }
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

impl Context<'_> {
    /// Returns the regions that the file's functions have in other files.
    fn start(&self, id: FileId, job: &mut Job) -> Vec<Foreign> {
        let defined = std::mem::take(&mut job.defined).into_iter();
        job.evaluated
            .extend(defined.filter_map(|(shape, instances)| {
                self.evaluator
                    .evaluate(shape, &instances, &mut job.problems)
            }));
        // What is gathered in source order costs little to sort.
        job.evaluated
            .sort_by_cached_key(|shape| shape.mapping.regions[0].span.start);
        variants::assign_layers(&mut job.evaluated);
        let outgoing = Foreign::of(&job.evaluated);
        if !job.is_used_elsewhere {
            job.built = self.finish(id, job);
        }
        outgoing
    }

    fn finish(&self, id: FileId, job: &mut Job) -> Option<Built> {
        let (shapes, source_file) = (
            std::mem::take(&mut job.evaluated),
            &self.sources[id as usize],
        );
        let changed_lines = self
            .changes
            .map(|changes| changes.of(&source_file.location));
        let is_untouched = shapes.is_empty() && job.incoming.is_empty();
        if is_untouched || !source_file.is_reported || changed_lines.is_some_and(<[_]>::is_empty) {
            return None;
        }
        let (source, changed) = source_file.read();
        if changed && self.changes.is_some() {
            let path = &source_file.path;
            job.problems.push(Problem::incomplete(format!("{path} is not what was built, so its changed lines cannot be judged; build and test again")));
        }
        let selection = Selection::new(&source, changed_lines);
        let builder = FileBuilder {
            id,
            shapes: &shapes,
            selection: &selection,
            targets: self.targets,
        };
        let file = builder.file(source_file.path.clone(), source, &job.incoming);
        let has_code = file.summary(None).lines().total > 0;
        has_code.then(|| Built {
            file,
            kernels: builder.kernels(&self.evaluator.kernels.symbols),
            changed,
            unclosed_marker: selection.unclosed(),
        })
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
