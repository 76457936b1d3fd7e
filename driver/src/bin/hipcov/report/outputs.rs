//! The options that choose outputs, and where each is written.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hipcov_report::Report;
use hipcov_report::output::{self, cobertura, html, json, lcov, markdown, terminal};
use indicatif::ProgressBar;

type Writer = fn(&mut dyn Write, &Report) -> io::Result<()>;

pub const STDOUT: &str = "-";

#[derive(clap::Args)]
#[command(next_help_heading = "Outputs (a FILE of - is standard output, in place of the summary)")]
pub struct Outputs {
    /// List the lines that never ran
    #[arg(long)]
    show_missing_lines: bool,
    /// List every kernel, with the work-items that it ran
    #[arg(long)]
    show_kernels: bool,
    /// Print the source, with each line's counts
    #[arg(long)]
    text: bool,
    /// Write a browsable report, starting at DIR/index.html
    #[arg(long, value_name = "DIR")]
    html: Option<PathBuf>,
    /// Write an lcov tracefile
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
    /// Write Cobertura XML
    #[arg(long, value_name = "FILE")]
    cobertura: Option<PathBuf>,
    /// Write a Markdown summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write everything as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

impl Outputs {
    fn documents(&self) -> impl Iterator<Item = (&Path, Writer)> {
        let all: [(_, Writer); _] = [
            (&self.lcov, lcov::write),
            (&self.cobertura, cobertura::write),
            (&self.markdown, markdown::write),
            (&self.json, json::write),
        ];
        all.into_iter()
            .filter_map(|(path, writer)| Some((path.as_deref()?, writer)))
    }

    pub fn check(&self) -> Result<()> {
        let to_stdout = self.documents().filter(|(path, _)| *path == STDOUT).count();
        ensure!(
            to_stdout + usize::from(self.text) <= 1,
            "only one output can go to standard output"
        );
        Ok(())
    }

    /// Whether any output tells which tests reached a line.
    pub fn show_tests(&self) -> bool {
        self.text || self.json.is_some() || self.html.is_some()
    }

    pub fn write_files(&self, report: &Report, progress: &ProgressBar) -> Result<()> {
        if let Some(folder) = &self.html {
            html::write(folder, report, progress)
                .with_context(|| format!("cannot write {}", folder.display()))?;
        }
        for (path, writer) in self.documents().filter(|(path, _)| *path != STDOUT) {
            write_file(path, |out| writer(out, report))?;
        }
        Ok(())
    }

    pub fn write_stdout(&self, report: &Report) -> Result<()> {
        write_file(Path::new(STDOUT), |out| {
            if let Some((_, writer)) = self.documents().find(|(path, _)| *path == STDOUT) {
                return writer(out, report);
            }
            if self.text {
                terminal::annotated::write(out, report)?;
            }
            let options = terminal::Options {
                width: window_width(),
                missing_lines: self.show_missing_lines,
                kernels: self.show_kernels,
            };
            terminal::write(out, report, options)
        })
    }
}

/// A log has no edge, unless COLUMNS gives it one.
pub fn window_width() -> usize {
    let asked = std::env::var("COLUMNS")
        .ok()
        .and_then(|text| text.parse().ok())
        .filter(|&width| width > 0);
    let actual = || {
        console::Term::stdout()
            .size_checked()
            .map(|(_, width)| width.into())
    };
    asked.or_else(actual).unwrap_or(u16::MAX.into())
}

/// Writes a whole file or none of it, making its folder. `-` is standard output.
pub fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let buffered = |sink: &mut dyn Write| {
        let mut out = BufWriter::new(sink);
        write(&mut out).and_then(|()| out.flush())
    };
    let result = if path == STDOUT {
        buffered(&mut io::stdout().lock())
    } else if path.symlink_metadata().is_ok_and(|found| !found.is_file()) {
        // Renaming would replace a link, or a device such as /dev/null.
        std::fs::File::create(path).and_then(|mut file| buffered(&mut file))
    } else {
        output::write_whole(path, buffered)
    };
    match result {
        // A reader that stops early, as `head` does, is no error.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.with_context(|| format!("cannot write {}", path.display())),
    }
}
