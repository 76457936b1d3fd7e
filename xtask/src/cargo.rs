//! Running Cargo on this checkout.

use std::path::PathBuf;

use anyhow::Result;
use xtask::paths;

pub fn command<'a>(args: impl IntoIterator<Item = &'a str>) -> duct::Expression {
    duct::cmd(env!("CARGO"), args).dir(paths::checkout())
}

/// Builds the product as users get it, and gives the folder with its programs.
pub fn build_release() -> Result<PathBuf> {
    command(["build", "--locked", "--release", "--package", "hipcov"]).run()?;
    let programs = paths::target_dir().join("release");
    paths::link_cxx_wrapper(&programs)?;
    Ok(programs)
}
