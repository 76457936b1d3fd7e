//! From a command line to the commands to run. Nothing here touches a file or starts a process.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command_line::{Argument, CommandLine, Language};
use super::flags::{Context, Words, joined};
use super::{options, response};

/// Why a command gets no instrumentation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exemption {
    Query,
    NothingToInstrument,
    Identification,
    ConfigureCheck,
    OtherMachine,
    NoCLibrary,
    NotClang,
}

impl Exemption {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Query => "the command generates no code",
            Self::NothingToInstrument => "the command has no C, C++ or HIP source and no link",
            Self::Identification => "CMake is identifying the compiler",
            Self::ConfigureCheck => "a build system is checking the compiler",
            Self::OtherMachine => "the code is for another kind of machine",
            Self::NoCLibrary => "the program is linked without the C library",
            Self::NotClang => "the compiler is not clang",
        }
    }

    pub fn find(line: &CommandLine) -> Option<Self> {
        let has_input = |starts: &[&str]| {
            let mut names = line.inputs().filter_map(Path::file_name);
            names.any(|name| options::is_among(name.as_encoded_bytes(), starts))
        };
        let target = line.values(&["-target"], &["--target="]).last();
        let machine = target.and_then(|triple| triple.to_str()?.split('-').next());
        let is_foreign = machine.is_some_and(|machine| machine != std::env::consts::ARCH);
        let is_narrow = line.switch(&["-m16", "-m32", "-mx32"], &["-m64"]) == Some(true);
        let has_source = line
            .sources()
            .any(|(_, language)| language != Language::Other);
        let is_freestanding = line.links_finally()
            && line.has(options::NO_LIBRARIES)
            && !line.has(&["-shared", "-lc"]);
        Some(if line.has(options::QUERIES) {
            Self::Query
        } else if has_input(CMAKE_PROBES) {
            Self::Identification
        } else if has_input(&["conftest.*", "sanitycheck*", "sanity_check_for_*"]) {
            Self::ConfigureCheck
        } else if is_foreign || is_narrow {
            Self::OtherMachine
        } else if is_freestanding {
            Self::NoCLibrary
        } else if has_source
            || line.links()
            || line.may_link_device_code() && line.inputs().count() > 0
        {
            return None;
        } else {
            Self::NothingToInstrument
        })
    }
}

const CMAKE_PROBES: &[&str] = &[
    "CMakeCCompilerId.*",
    "CMakeCXXCompilerId.*",
    "CMakeHIPCompilerId.*",
    "CMakeCCompilerABI.*",
    "CMakeCXXCompilerABI.*",
    "CMakeHIPCompilerABI.*",
];

/// One run of the compiler, and what follows if it succeeds.
#[derive(Debug, Default)]
pub struct Plan {
    pub arguments: Vec<OsString>,
    /// The user's own profiling options, which gave way to the settings.
    pub dropped: Vec<OsString>,
    /// An object whose function names need a symbol of their own.
    pub rename_names_in: Option<PathBuf>,
    pub product: Option<Product>,
}

/// What gets a sidecar.
#[derive(Debug, PartialEq, Eq)]
pub enum Product {
    Binary(PathBuf),
    /// The output of a device-only compile, if it turns out to be loadable.
    Module(PathBuf),
    /// The same with no `-o`: clang's names for the outputs start with this.
    ModulesOf(OsString),
}

/// How the command reaches the compiler.
#[derive(Debug, Clone, Copy)]
pub struct Route {
    /// It was called as `hipcov-clang`, which must link C++ too.
    pub as_c_driver: bool,
    /// A compiler cache stands between hipcov and clang.
    pub through_cache: bool,
}

pub fn plan(line: &CommandLine, context: &Context, route: Route) -> Result<Plan> {
    let mut plan = Plan::default();
    let mut added = context.targets(line);
    let mut counting = Words::default();
    let mut line = line.clone();
    let is_stamped = line.has(&["-frandom-seed=hipcov*"]);
    if !is_stamped {
        let dropped = line
            .0
            .extract_if(.., |option| option.is_for_any_side(options::PROFILING));
        plan.dropped = CommandLine(dropped.collect()).words();
    }
    if !is_stamped
        && line
            .sources()
            .any(|(_, language)| language != Language::Other)
    {
        counting.add(context.compile(&line)?.0);
        added.add(context.stamp(&line)?.0);
    }
    counting.add(context.device_link(&line)?.0);
    if route.through_cache && !line.links() && !counting.0.is_empty() {
        // Caches refuse or mangle options that start with -X, but pass a file of them whole.
        let file = context.store.file("cfg", &response::join(&counting.0))?;
        added.add([joined("--config=", file)]);
    } else {
        added.add(counting.0);
    }
    if line.links_finally() {
        // From 18 on, clang infers this and links the HIP runtime.
        let lacks_hip_link = line.compiles(Language::Hip) && !line.has(&["--hip-link"]);
        added.add(lacks_hip_link.then_some("--hip-link"));
        added.add(context.host_link(&line, true)?.0);
    }

    let mut words = Words(line.words());
    words.add(["--start-no-unused-arguments"]);
    words.add(added.0);
    words.add(["--end-no-unused-arguments"]);
    if route.as_c_driver {
        words.add(cxx_libraries(&line));
    }
    plan.arguments = words.0;
    if !line.has(&["-###"]) {
        plan.product = product(&line);
        if names_clash(&line, context)? && line.has(&["-c"]) {
            plan.rename_names_in = object_file(&line);
        }
    }
    Ok(plan)
}

/// The plan for a link by g++ or the like, whose inputs may be instrumented.
pub fn foreign_link(line: &CommandLine, context: &Context) -> Result<Plan> {
    Ok(Plan {
        arguments: [line.words(), context.host_link(line, false)?.0].concat(),
        product: product(line),
        ..Plan::default()
    })
}

/// What lets the C driver link C++, without making a C program depend on the C++ library.
pub fn cxx_libraries(line: &CommandLine) -> Vec<&'static str> {
    if !line.links_finally() || line.has(options::NO_LIBRARIES) || line.has(&["--driver-mode=*"]) {
        return Vec::new();
    }
    let is_cxx = line.compiles(Language::Cxx)
        || line.compiles(Language::Hip)
        || line.has(&[
            "--hip-link",
            "-fsanitize=*",
            "-nostdlib++",
            "-static-libstdc++",
            "-std=c++*",
            "-std=gnu++*",
            "-stdlib=*",
        ]);
    if is_cxx && !line.compiles(Language::C) {
        return vec!["--driver-mode=g++"];
    }
    vec![
        "-Wl,--push-state,--as-needed",
        "-lstdc++",
        "-lm",
        "-Wl,--pop-state",
    ]
}

fn product(line: &CommandLine) -> Option<Product> {
    let output = line.output();
    if output.is_some_and(|path| {
        path == Path::new("-") || path.starts_with("/dev") && !path.starts_with("/dev/shm")
    }) {
        None
    } else if line.links_finally() {
        Some(Product::Binary(output.unwrap_or("a.out".as_ref()).into()))
    } else if !line.is_device_only() || line.has(&["-S", "-emit-llvm"]) {
        None
    } else if let Some(output) = output {
        Some(Product::Module(output.into()))
    } else {
        Some(Product::ModulesOf(
            line.inputs().next()?.file_stem()?.into(),
        ))
    }
}

fn object_file(line: &CommandLine) -> Option<PathBuf> {
    let default = || Some(Path::new(line.inputs().next()?.file_name()?).with_extension("o"));
    line.output().map(Path::to_owned).or_else(default)
}

fn names_clash(line: &CommandLine, context: &Context) -> Result<bool> {
    let clash = context
        .device(line)?
        .is_some_and(|device| device.names_clash);
    Ok(clash && line.compiles(Language::Hip) && line.has_relocatable_device_code())
}

/// Whether each source needs a compiler run of its own: for its own name and settings, or so that
/// its object can be mended before the link.
pub fn needs_splitting(line: &CommandLine, context: &Context) -> Result<bool> {
    let sources = line.sources().count();
    if sources < 2 || line.has(&["-###"]) {
        return Ok(false);
    }
    if !line.links() {
        return Ok(line.output().is_none());
    }
    let names = BTreeSet::from_iter(line.sources().map(|(path, _)| path.file_name()));
    Ok(names.len() < sources || names_clash(line, context)?)
}

/// One compile per source, and then the link if there is one, of objects kept in `scratch`.
pub fn split(line: &CommandLine, scratch: &Path) -> (Vec<CommandLine>, Option<CommandLine>) {
    let is_source = |argument: &Argument| matches!(argument, Argument::Source { .. });
    let object = |index: usize| scratch.join(format!("{index}.o")).into_os_string();
    let quiet = Argument::option("-Qunused-arguments", None);
    let links = line.links();

    let compile = |index: usize| {
        let stays = |(other, argument): &(usize, &Argument)| match argument {
            Argument::Option { .. } => {
                argument.output().is_none() && (argument.language().is_none() || *other < index)
            }
            _ => *other == index,
        };
        let kept = line.0.iter().enumerate().filter(stays);
        let mut arguments: Vec<_> = kept.map(|(_, argument)| argument.clone()).collect();
        if links {
            let output = Argument::option("-o", Some(&object(index)));
            arguments.extend([Argument::option("-c", None), output, quiet.clone()]);
        }
        CommandLine(arguments)
    };
    let indices = (0..line.0.len()).filter(|&index| is_source(&line.0[index]));
    let compiles = indices.map(compile).collect();

    let link = links.then(|| {
        let for_link = |(index, argument): (usize, &Argument)| match argument {
            Argument::Source { .. } => Some(Argument::LinkInput(object(index))),
            _ => argument.language().is_none().then(|| argument.clone()),
        };
        let mut arguments: Vec<_> = line.0.iter().enumerate().filter_map(for_link).collect();
        arguments.extend(
            line.compiles(Language::Hip)
                .then(|| Argument::option("--hip-link", None)),
        );
        arguments.push(quiet.clone());
        CommandLine(arguments)
    });
    (compiles, link)
}

#[cfg(test)]
mod tests;
