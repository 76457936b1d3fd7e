//! `hipcov flags`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use hipcov::settings::Settings;
use hipcov::wrapper::{Flags, quoted};

use crate::runtime::CompilerOption;

/// Print the flags for a build that cannot be wrapped
///
/// With no option, each set is printed after its name. After a link with these flags, make the
/// sidecar with `hipcov extract`.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("sets").multiple(true))]
pub struct Args {
    /// The flags for clang to compile HIP, C and C++ with
    #[arg(long, group = "sets")]
    compile: bool,
    /// The flags for the end of a link line, whether of clang or g++
    #[arg(long, group = "sets")]
    link: bool,
    /// The further flags for a link by clang with -fgpu-rdc
    #[arg(long, group = "sets")]
    device_link: bool,
    /// Print one word a line, unquoted
    #[arg(long, requires = "sets")]
    lines: bool,
    #[command(flatten)]
    compiler: CompilerOption,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let settings = Settings::load()?;
    let flags = Flags::new(&args.compiler.resolve(&settings)?, &settings)?;
    ensure!(
        !(args.device_link && flags.names_clash),
        "with this compiler -fgpu-rdc needs the wrapper, which mends each object; compile through \
         `hipcov wrap`, or use clang 21 or 23"
    );
    let sets = [
        ("compile", args.compile, flags.compile),
        ("device-link", args.device_link, flags.device_link),
        ("link", args.link, flags.link),
    ];
    if !sets.iter().any(|(_, wanted, _)| *wanted) {
        let lines = sets.map(|(name, _, words)| format!("{name}: {}\n", quoted(&words)));
        return hipcov::print(lines.concat());
    }
    let wanted = sets.into_iter().filter(|(_, wanted, _)| *wanted);
    let words: Vec<OsString> = wanted.flat_map(|(_, _, words)| words).collect();
    let mut text = match args.lines {
        true => words.join("\n".as_ref()),
        false => quoted(&words).into(),
    };
    text.push("\n");
    hipcov::print(text.as_encoded_bytes())
}
