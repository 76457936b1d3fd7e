//! `cargo xtask bench`: each area compares hipcov with a peer and prints Markdown tables.

#![allow(dead_code)]

pub mod measure;
mod table;

use anyhow::{Result, bail};
use xtask::{Contents, Root, paths};

use crate::cargo::Programs;

type Area = (&'static str, fn() -> Result<()>);

const AREAS: &[Area] = &[
    // ("name", module::run),
];

#[derive(clap::Args)]
pub struct Args {
    /// The areas to measure; all of them by default
    areas: Vec<String>,
    #[command(flatten)]
    programs: Programs,
}

pub fn run(args: Args) -> Result<()> {
    let names: Vec<&str> = AREAS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = args.areas.iter().find(|a| !names.contains(&a.as_str())) {
        bail!("no area is named {unknown}; try {}", names.join(", "));
    }
    Root::Unstable.set_up(Contents::Everything)?;
    paths::use_programs(args.programs.dir()?);
    for (name, run) in AREAS {
        if args.areas.is_empty() || args.areas.iter().any(|area| area == name) {
            println!("## {name}\n");
            run()?;
        }
    }
    Ok(())
}
