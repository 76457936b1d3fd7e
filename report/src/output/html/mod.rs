//! A static site: an index, and a page for each source file. It needs no server and no network.

mod highlight;
mod index;
mod marks;
mod source;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;

use indicatif::ProgressBar;
use rayon::prelude::*;

use super::Grade;
use super::markup::Escaped;
use crate::input::begin_stage;
use crate::model::{File, Report, Summary, Tally};

const PAGES: &str = "hipcov-files";

/// Writes into `folder`, and removes the pages of files that an earlier report had there.
pub fn write(folder: &Path, report: &Report, progress: &ProgressBar) -> io::Result<()> {
    let pages = folder.join(PAGES);
    fs_err::create_dir_all(&pages)?;
    let save = |path: &Path, text: &[u8]| super::write_whole(path, |out| out.write_all(text));

    begin_stage(progress, "Writing HTML", report.files.len());
    let sides = report.sides();
    let written = report.files.par_iter().map(|file| {
        let (name, mut page) = (page_name(file), Vec::new());
        source::write(&mut page, report, &sides, file)?;
        progress.inc(1);
        save(&pages.join(&name), &page).map(|()| name)
    });
    let written = written.collect::<io::Result<BTreeSet<String>>>()?;
    for entry in fs_err::read_dir(&pages)? {
        let entry = entry?;
        if entry
            .file_name()
            .to_str()
            .is_some_and(|name| name.ends_with(".html") && !written.contains(name))
        {
            fs_err::remove_file(entry.path())?;
        }
    }

    save(&pages.join("style.css"), include_bytes!("style.css"))?;
    save(&pages.join("script.js"), include_bytes!("script.js"))?;
    let tests = format!(
        "const testNames = {};\n",
        serde_json::to_string(&report.tests)?.replace('<', "\\u003c")
    );
    save(&pages.join("tests.js"), tests.as_bytes())?;
    super::write_whole(&folder.join("index.html"), |out| index::write(out, report))
}

/// Portable whatever the source is called, and the same from one report to the next.
fn page_name(file: &File) -> String {
    let name = file
        .path
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .trim_start_matches('.');
    let safe = name.chars().take(60).map(|c| {
        if c.is_ascii_alphanumeric() || c == '.' {
            c
        } else {
            '_'
        }
    });
    format!(
        "{}-{:016x}.html",
        String::from_iter(safe),
        hipcov_formats::mapping::md5_id(file.path.as_bytes())
    )
}

/// `assets` leads from the page to the style sheet and the scripts.
fn write_head(out: &mut dyn Write, title: &str, assets: &str) -> io::Result<()> {
    writeln!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title>
<link rel="stylesheet" href="{assets}style.css">
<script src="{assets}tests.js" defer></script>
<script src="{assets}script.js" defer></script>"#,
        Escaped(title)
    )
}

const THEME_BUTTON: &str =
    r#"<button id="theme" type="button" title="Switch between light and dark">Theme</button>"#;

/// A cell with a bar, the percentage and the counts. `None` stands for counts that are unknown.
fn write_tally(out: &mut dyn Write, tally: Option<Tally>) -> io::Result<()> {
    match tally.map(|tally| (tally, tally.percent())) {
        None => write!(out, r#"<td class="tally none" data-value="-1">no data"#),
        Some((_, None)) => write!(out, r#"<td class="tally none" data-value="101">–"#),
        Some((tally, Some(percent))) => write!(
            out,
            r#"<td class="tally {}" data-value="{percent:.3}"><small>{tally}</small> <b>{}</b><i style="--share:{percent:.0}%"></i>"#,
            grade_class(tally),
            tally.percent_text(),
        ),
    }
}

fn grade_class(tally: Tally) -> &'static str {
    match Grade::of(tally) {
        Grade::Low => "low",
        Grade::Medium => "medium",
        Grade::High => "high",
    }
}

/// A row for each target for which `summary_of`, given its index, has something.
fn write_targets(
    out: &mut dyn Write,
    report: &Report,
    summary_of: impl Fn(usize) -> Option<Summary>,
) -> io::Result<()> {
    let rows: Vec<_> = report
        .targets
        .iter()
        .enumerate()
        .filter_map(|(index, target)| Some((target, summary_of(index)?)))
        .collect();
    let measures = rows
        .iter()
        .map(|(_, summary)| *summary)
        .sum::<Summary>()
        .measures();
    write!(
        out,
        r#"<div class="panel"><table class="data" id="targets"><thead><tr><th>Target<th>State"#
    )?;
    measures
        .iter()
        .try_for_each(|measure| write!(out, r#"<th class="tally">{}"#, measure.title()))?;
    write!(out, "<tbody>")?;
    for (target, summary) in rows {
        write!(
            out,
            "\n<tr><th>{}<td>{}",
            Escaped(&target.name),
            target.describe()
        )?;
        for &measure in &measures {
            write_tally(out, report.has_counts(target).then_some(summary[measure]))?;
        }
    }
    writeln!(out, "</table></div>")
}
