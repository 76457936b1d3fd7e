//! The front page: totals, targets, the file tree and the kernels.

use std::io::{self, Write};

use super::{PAGES, THEME_BUTTON, grade_class, page_name, write_head, write_tally, write_targets};
use crate::model::{File, Kernel, Measure, Report, Side, SourceState, Summary, Tally};
use crate::output::markup::Escaped;
use crate::output::{findings, work_items};

const PROBLEMS_SHOWN: usize = 50;
/// So that the page's size follows the source. The JSON report lists them all.
const INSTANTIATIONS_SHOWN: usize = 8;

pub fn write(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let project = report
        .root
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    write_head(out, &format!("Coverage of {project}"), &format!("{PAGES}/"))?;
    write!(out, r#"<header><h1>{} <span>coverage"#, Escaped(&project))?;
    if let Some(revision) = &report.diff {
        write!(out, " of the lines changed since {}", Escaped(revision))?;
    }
    writeln!(out, "</span></h1>{THEME_BUTTON}</header>\n<main>")?;
    write_cards(out, report)?;
    write_remarks(out, report)?;

    writeln!(
        out,
        r#"<section><h2>Files</h2><input id="filter" type="search" placeholder="Filter by path or kernel  ( / )" aria-label="Filter by path or kernel">"#
    )?;
    Tree::new(report).write(out)?;
    if !report.kernels.is_empty() {
        writeln!(out, "</section><section><h2>Kernels</h2>")?;
        write_kernels(out, report)?;
    }
    writeln!(out, "</section><section><h2>Targets</h2>")?;
    write_targets(out, report, |index| Some(report.targets[index].summary))?;
    writeln!(out, "</section></main>")
}

fn write_cards(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let mut cards: Vec<(String, Option<Tally>)> = Vec::new();
    let known = |side: Side, tally: Tally| (!report.without_data.contains(&side)).then_some(tally);
    for side in report.sides() {
        let emulated = report
            .targets
            .iter()
            .any(|target| target.side == side && target.emulated);
        let title = format!(
            "{} lines{}",
            side.title(),
            if emulated { " (emulated)" } else { "" }
        );
        cards.push((title, known(side, report.total(Some(side)).lines())));
    }
    let launched = report.kernels.iter().map(Kernel::was_launched).collect();
    cards.push(("Kernels launched".into(), known(Side::Device, launched)));
    for measure in [Measure::Branches, Measure::Mcdc]
        .into_iter()
        .filter(|_| report.without_data.is_empty())
    {
        cards.push((measure.title().into(), Some(report.total(None)[measure])));
    }

    write!(out, r#"<dl class="cards">"#)?;
    for (title, tally) in cards {
        match tally.map(|tally| (tally, tally.percent())) {
            None => write!(out, "<div><dt>{title}<dd><b>no data</b></div>")?,
            Some((_, None)) => {}
            Some((tally, Some(percent))) => write!(
                out,
                r#"<div class="{}"><dt>{title}<dd><b>{}</b> <small>{} of {}</small><i style="--share:{percent:.0}%"></i></div>"#,
                grade_class(tally),
                tally.percent_text(),
                tally.covered,
                tally.total,
            )?,
        }
    }
    writeln!(out, "</dl>")
}

fn write_remarks(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    write!(out, r#"<ul class="remarks">"#)?;
    for problem in report.problems.iter().take(PROBLEMS_SHOWN) {
        let severity = problem.severity.name();
        write!(
            out,
            r#"<li class="{severity}"><b>{severity}</b> {}"#,
            Escaped(&problem.message)
        )?;
    }
    if report.problems.len() > PROBLEMS_SHOWN {
        write!(
            out,
            "<li>And {} more.",
            report.problems.len() - PROBLEMS_SHOWN
        )?;
    }
    findings(report)
        .iter()
        .try_for_each(|finding| write!(out, "<li>{}", Escaped(finding)))?;
    write!(out, "</ul>")
}

fn write_sortable_head(out: &mut dyn Write, id: &str, headings: &[(&str, &str)]) -> io::Result<()> {
    write!(
        out,
        r#"<div class="panel"><table class="data sortable" id="{id}"><thead><tr>"#
    )?;
    for (class, heading) in headings {
        write!(
            out,
            r#"<th class="{class}"><button type="button">{heading}</button>"#
        )?;
    }
    write!(out, "<tbody>")
}

/// Rows in depth-first order, from which the script rebuilds the tree.
struct Tree<'a> {
    report: &'a Report,
    columns: Vec<(String, Option<Side>, Measure)>,
}

impl<'a> Tree<'a> {
    fn new(report: &'a Report) -> Self {
        let lines = report.sides().into_iter().map(|side| {
            (
                format!("{} lines", side.title()),
                Some(side),
                Measure::Lines,
            )
        });
        let others = report
            .total(None)
            .measures()
            .into_iter()
            .skip(1)
            .map(|measure| (measure.title().into(), None, measure));
        Self {
            report,
            columns: lines.chain(others).collect(),
        }
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let columns = self
            .columns
            .iter()
            .map(|(title, ..)| ("tally", title.as_str()));
        write_sortable_head(
            out,
            "files",
            &Vec::from_iter([("", "File")].into_iter().chain(columns)),
        )?;
        self.write_level(
            out,
            &self.report.files,
            self.report.common_folder().len(),
            0,
        )?;
        writeln!(out, "</table></div>")
    }

    /// All of `files` have the same first `prefix` bytes in their paths.
    fn write_level(
        &self,
        out: &mut dyn Write,
        files: &[File],
        prefix: usize,
        depth: usize,
    ) -> io::Result<()> {
        let folder_end = |file: &File| {
            file.path[prefix..]
                .find('/')
                .map(|slash| prefix + slash + 1)
        };
        let in_one_folder = |a: &File, b: &File| {
            folder_end(a).is_some_and(|end| b.path.starts_with(&a.path[..end]))
        };
        for group in files.chunk_by(in_one_folder) {
            let first = &group[0];
            write!(out, "\n<tr data-depth=\"{depth}\" data-text=\"")?;
            if folder_end(first).is_some() {
                let folder = File::shared_folder(group);
                write!(
                    out,
                    r#""><th style="--depth:{depth}"><button type="button" aria-expanded="true">{}</button>"#,
                    Escaped(&folder[prefix..])
                )?;
                self.write_cells(out, group)?;
                self.write_level(out, group, folder.len(), depth + 1)?;
            } else {
                let (path, name) = (Escaped(&first.path), Escaped(&first.path[prefix..]));
                write!(
                    out,
                    r#"{path}"><th style="--depth:{depth}"><a href="{PAGES}/{}">{name}</a>"#,
                    page_name(first)
                )?;
                if matches!(
                    first.source.state,
                    SourceState::Changed | SourceState::Missing
                ) {
                    write!(
                        out,
                        r#" <span class="tag">{}</span>"#,
                        first.source.state.name()
                    )?;
                }
                self.write_cells(out, group)?;
            }
        }
        Ok(())
    }

    fn write_cells(&self, out: &mut dyn Write, files: &[File]) -> io::Result<()> {
        self.columns.iter().try_for_each(|&(_, side, measure)| {
            let summary: Summary = files.iter().map(|file| file.summary(side)).sum();
            write_tally(
                out,
                (self.report.has_data(side) && files.iter().any(|file| file.has_data(side)))
                    .then_some(summary[measure]),
            )
        })
    }
}

/// A row for each kernel as it is written. A template's instantiations fold out below it.
fn write_kernels(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    write_sortable_head(
        out,
        "kernels",
        &[
            ("", "Kernel"),
            ("number", "Work-items"),
            ("tally", "Lines"),
            ("", "Defined at"),
        ],
    )?;
    for group in report
        .kernels
        .chunk_by(|a, b| (a.file, a.span.start) == (b.file, b.span.start))
    {
        let (file, span, name) = (&report.files[group[0].file], group[0].span, group[0].name());
        let lines = file
            .device
            .lines_in(span.lines())
            .iter()
            .map(|line| line.count > 0)
            .collect();
        let text = format!("{name} {}", file.path);
        write!(
            out,
            "\n<tr data-depth=\"0\" data-text=\"{}\"><th style=\"--depth:0\">",
            Escaped(&text)
        )?;
        if group.len() == 1 {
            write!(out, "<code>{}</code>", Escaped(&name))?;
            write_kernel_cells(out, report, group, lines)?;
            continue;
        }
        let launched = group.iter().filter(|kernel| kernel.was_launched()).count();
        let template = Escaped(name.split('<').next().unwrap_or_default());
        write!(
            out,
            r#"<button type="button" aria-expanded="false"><code>{template}&lt;…&gt;</code></button> <small>{launched} of {} launched</small>"#,
            group.len()
        )?;
        write_kernel_cells(out, report, group, lines)?;

        let mut shown: Vec<&Kernel> = group.iter().collect();
        shown.sort_by_key(|kernel| kernel.was_launched());
        for kernel in shown.into_iter().take(INSTANTIATIONS_SHOWN) {
            let name = kernel.name();
            write!(
                out,
                "\n<tr data-depth=\"1\" data-text=\"{0}\"><th style=\"--depth:1\"><code>{0}</code>",
                Escaped(&name)
            )?;
            write_kernel_cells(
                out,
                report,
                std::slice::from_ref(kernel),
                kernel.summary.lines(),
            )?;
        }
    }
    writeln!(out, "</table></div>")
}

fn write_kernel_cells(
    out: &mut dyn Write,
    report: &Report,
    kernels: &[Kernel],
    lines: Tally,
) -> io::Result<()> {
    let count = kernels
        .iter()
        .filter_map(|kernel| kernel.work_items)
        .reduce(u64::saturating_add);
    let class = if count == Some(0) {
        "number idle"
    } else {
        "number"
    };
    write!(
        out,
        r#"<td class="{class}" data-value="{}">{}"#,
        count.unwrap_or(0),
        work_items(report, count)
    )?;
    write_tally(out, count.map(|_| lines))?;
    let (file, line) = (&report.files[kernels[0].file], kernels[0].span.start.line);
    let name = Escaped(file.path.rsplit('/').next().unwrap_or_default());
    write!(
        out,
        r#"<td><a href="{PAGES}/{}#L{line}">{name}:{line}</a>"#,
        page_name(file)
    )
}
