//! `cargo xtask rocrand`: Debian's prebuilt rocRAND tests, unmodified, on the emulator.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::time::ClockId;
use nix::unistd::Pid;
use xtask::{Contents, Root};

use crate::cargo::Programs;
use crate::exec::in_root;

const SUITE: &str = "/usr/libexec/rocm/librocrand1-tests";
const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// The GPU to emulate
    #[arg(long, default_value = "gfx1101")]
    arch: String,
    /// Run only this many cases, chosen by the seed
    #[arg(long, value_name = "COUNT")]
    sample: Option<usize>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    programs: Programs,
    /// Run only the cases whose PROGRAM:CASE name contains this
    #[arg(default_value = "")]
    filter: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Passed,
    /// By the test itself.
    Skipped,
    Failed,
    /// The program ended in the middle of the case, as it does on a fault.
    Crashed,
    TimedOut,
}

struct Suite<'a> {
    programs: &'a Path,
    scratch: &'a Path,
    arch: &'a str,
    totals: BTreeMap<Outcome, usize>,
}

pub fn run(args: Args) -> Result<()> {
    Root::Unstable.set_up(Contents::Everything)?;
    let scratch = tempfile::tempdir()?;
    let mut suite = Suite {
        programs: &args.programs.dir()?,
        scratch: scratch.path(),
        arch: &args.arch,
        totals: BTreeMap::new(),
    };
    let mut cases = suite.list()?;
    let all = cases.len();
    cases.retain(|(program, case)| format!("{program}:{case}").contains(&args.filter));
    cases.sort_by_cached_key(|case| {
        let mut hasher = DefaultHasher::new();
        (args.seed, case).hash(&mut hasher);
        hasher.finish()
    });
    cases.truncate(args.sample.unwrap_or(all));
    cases.sort();
    ensure!(!cases.is_empty(), "no case was chosen");

    for group in cases.chunk_by(|a, b| a.0 == b.0) {
        let mut pending = group.iter().map(|(_, case)| case.as_str()).collect();
        while suite.run_some(&group[0].0, &mut pending)? {}
    }
    println!("\n{} of {all} cases, on {}:", cases.len(), args.arch);
    for (outcome, count) in &suite.totals {
        println!("{count:6} {outcome:?}");
    }
    Ok(())
}

impl Suite<'_> {
    fn command(&self, words: &[&str]) -> Result<duct::Expression> {
        in_root(Root::Unstable, self.programs.into(), self.scratch, words)
    }

    /// Prints the test's process ID first. `hipcov run` would put another process in between.
    fn emulated(&self, program: &str, argument: &str) -> Result<duct::Expression> {
        let script = r#"echo $$; LD_PRELOAD=$(command -v hipcov-emulator) exec "$@""#;
        let program = format!("{SUITE}/{program}");
        let command = self.command(&["sh", "-c", script, "sh", &program, argument])?;
        Ok(command.env("HIPCOV_EMULATE_ARCH", self.arch))
    }

    fn list(&self) -> Result<Vec<(String, String)>> {
        let mut cases = Vec::new();
        let files = self.command(&["ls", SUITE])?.read()?;
        for program in files.lines().filter(|name| name.starts_with("test_")) {
            let listing = self.emulated(program, "--gtest_list_tests")?.read()?;
            let mut group = "";
            for line in listing.lines().skip(1) {
                let name = line.split_whitespace().next().unwrap_or_default();
                if !line.starts_with(' ') {
                    group = name;
                } else if !format!("{group}{name}").contains("DISABLED_") {
                    cases.push((program.into(), format!("{group}{name}")));
                }
            }
        }
        Ok(cases)
    }

    /// Runs the pending cases in one process, until one crashes or times out.
    /// Returns whether any are left.
    fn run_some(&mut self, program: &str, pending: &mut Vec<&str>) -> Result<bool> {
        let filter = format!("--gtest_filter={}", pending.join(":"));
        let command = self.emulated(program, &filter)?;
        let process = Arc::new(command.stderr_to_stdout().unchecked().reader()?);
        let (sender, lines) = mpsc::channel();
        let output = Arc::clone(&process);
        std::thread::spawn(move || {
            let mut lines = BufReader::new(&*output).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });

        let id = lines.recv()?;
        while let Some(first) = pending.first() {
            let mut clock = Clock::start(&id);
            let (mut case, mut log) = (first.to_string(), Vec::new());
            let outcome = loop {
                let line = lines.recv_timeout(Duration::from_secs(1));
                if clock.is_up() {
                    break Outcome::TimedOut;
                }
                let line = match line {
                    Ok(line) => line,
                    Err(mpsc::RecvTimeoutError::Timeout) => continue,
                    Err(mpsc::RecvTimeoutError::Disconnected) => break Outcome::Crashed,
                };
                match line.split_once("] ") {
                    Some(("[ RUN      ", name)) => (case, log) = (name.into(), Vec::new()),
                    Some(("[       OK ", _)) => break Outcome::Passed,
                    Some(("[  SKIPPED ", _)) => break Outcome::Skipped,
                    Some(("[  FAILED  ", _)) => break Outcome::Failed,
                    _ => log.push(line),
                }
            };
            pending.retain(|name| *name != case);
            *self.totals.entry(outcome).or_default() += 1;
            println!("{outcome:?} {program}:{case} ({:.1?})", clock.used);
            if outcome >= Outcome::Failed {
                log.iter().take(12).for_each(|line| println!("    {line}"));
            }
            if outcome >= Outcome::Crashed {
                break;
            }
        }
        process.kill()?;
        Ok(!pending.is_empty())
    }
}

/// Times a case by its process's CPU time on all cores, so that a busy machine changes nothing.
struct Clock<'a> {
    process_id: &'a str,
    start: Duration,
    used: Duration,
    last_progress: Instant,
}

impl<'a> Clock<'a> {
    fn start(process_id: &'a str) -> Self {
        Self {
            process_id,
            start: cpu_time(process_id).unwrap_or_default(),
            used: Duration::ZERO,
            last_progress: Instant::now(),
        }
    }

    /// A case that sleeps for the whole limit is out of time too.
    fn is_up(&mut self) -> bool {
        let used = cpu_time(self.process_id)
            .unwrap_or_default()
            .saturating_sub(self.start);
        if used > self.used {
            (self.used, self.last_progress) = (used, Instant::now());
        }
        self.used.max(self.last_progress.elapsed()) >= TIME_LIMIT
    }
}

fn cpu_time(process_id: &str) -> Option<Duration> {
    let process = Pid::from_raw(process_id.parse().ok()?);
    Some(ClockId::pid_cpu_clock_id(process).ok()?.now().ok()?.into())
}
