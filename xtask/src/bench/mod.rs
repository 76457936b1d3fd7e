//! `cargo xtask bench`: each area compares hipcov with a peer and prints Markdown tables.

#![allow(dead_code)]

pub mod measure;
mod table;

use std::path::PathBuf;

use anyhow::{Result, bail};
use xtask::paths;

type Area = (&'static str, fn() -> Result<()>);

const AREAS: &[Area] = &[
    // ("name", module::run),
];

#[derive(clap::Args)]
pub struct Args {
    /// The areas to measure; all of them by default
    areas: Vec<String>,
    /// Measure the programs in this folder, instead of making a release build
    #[arg(long, value_name = "DIR")]
    programs: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let names: Vec<&str> = AREAS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = args.areas.iter().find(|a| !names.contains(&a.as_str())) {
        bail!("no area is named {unknown}; try {}", names.join(", "));
    }
    paths::use_programs(match args.programs {
        Some(dir) => fs_err::canonicalize(dir)?,
        None => crate::cargo::build_release()?,
    });
    for (name, run) in AREAS {
        if args.areas.is_empty() || args.areas.iter().any(|area| area == name) {
            println!("## {name}\n");
            run()?;
        }
    }
    Ok(())
}
