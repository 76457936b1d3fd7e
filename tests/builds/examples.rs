//! The projects in examples/, and the counts that one run of their tests must give.
//!
//! Each count is reasoned out from the source, or comes from the same loop run here on the CPU.

use hipcov_tests::{Compiler, Counts, Project};

/// A project in the checkout, and its true device counts.
pub struct Example {
    pub folder: &'static str,
    /// The file with the kernels.
    pub source: &'static str,
    /// Pieces of source text, each found on one line, and how often that line runs.
    pub counts: Vec<(&'static str, u64)>,
}

impl Example {
    pub fn project(&self, compiler: Compiler) -> Project {
        let project = Project::new(compiler);
        project.copy(self.folder);
        project
    }

    /// Runs the example's tests on the emulator, and checks the counts.
    #[track_caller]
    pub fn assert_exact(&self, project: &Project, tests: &str) {
        project.run(&format!("hipcov test --emulate -- {tests}"));
        self.assert_counts(&Counts::from_report(project, "--side device"));
    }

    #[track_caller]
    pub fn assert_counts(&self, counts: &Counts) {
        let path = hipcov_tests::paths::checkout().join(self.folder);
        let source = fs_err::read_to_string(path.join(self.source)).unwrap();
        for (text, count) in &self.counts {
            let lines = (1..).zip(source.lines());
            let found: Vec<_> = lines.filter(|(_, line)| line.contains(text)).collect();
            assert_eq!(found.len(), 1, "{text:?} is on one line of {}", self.source);
            counts.assert_lines(self.source, &[(found[0].0, *count)]);
        }
    }
}

/// Two launches of 4 blocks of 64, on 800 samples in range and then 1 in, 2 below and 3 above.
pub fn histogram() -> Example {
    Example {
        folder: "examples/histogram",
        source: "histogram.hip",
        counts: vec![
            ("void count(", 2 * 4 * 64),
            ("bins[threadIdx.x] = 0", 2 * 4 * 8),
            ("float sample = ", 806),
            ("&result->nans", 0),
            ("&result->below", 2),
            ("&result->above", 3),
            ("return min(", 801),
        ],
    }
}

/// The scans of `(a(b)c)` and `((` reach their ends; that of `())(` stops at its third character.
pub fn brackets() -> Example {
    Example {
        folder: "examples/cmake-hip-device",
        source: "brackets.cpp",
        counts: vec![
            ("if (*c == '(')", 7 + 2 + 3),
            ("depth++", 2 + 2 + 1),
            ("break;", 1),
            ("line.balanced = ", 3),
        ],
    }
}

/// 128 work-items look at 100 samples, of which the first has no predecessor.
pub fn edges() -> Example {
    Example {
        folder: "examples/cmake-package",
        source: "src/edges.hip",
        counts: vec![
            ("int i = ", 128),
            ("return;", 1 + 28),
            ("signal[i - 1]", 99),
            ("atomicAdd", 10),
        ],
    }
}

pub fn collatz() -> Example {
    let (mut halvings, mut triplings) = (0, 0);
    for mut n in 1..=10 {
        while n != 1 {
            if n % 2 == 0 {
                (n, halvings) = (n / 2, halvings + 1);
            } else {
                (n, triplings) = (3 * n + 1, triplings + 1);
            }
        }
    }
    Example {
        folder: "examples/make",
        source: "collatz.hip",
        counts: vec![
            ("n /= 2", halvings),
            ("3 * n + 1", triplings),
            ("atomicMax", 10),
        ],
    }
}

/// Of 0 to 99, 25 are prime, and all the rest but 0 and 1 have a divisor.
pub fn primes() -> Example {
    Example {
        folder: "examples/hipcc",
        source: "primes.cpp",
        counts: vec![
            ("bool is_prime(", 100),
            ("return false", 73),
            ("return n >= 2", 27),
            ("atomicAdd", 25),
        ],
    }
}

/// Two cells touch all of a row of three; its middle and four diagonal neighbours touch two.
pub fn life() -> Example {
    Example {
        folder: "examples/meson",
        source: "life.cpp",
        counts: vec![
            ("neighbours +=", 64 * 9),
            ("board[y][x] = true", 2),
            ("board[y][x] = false", 64 - 2 - 5),
        ],
    }
}

pub fn totient() -> Example {
    fn calls(a: u64, b: u64) -> u64 {
        if b == 0 { 1 } else { 1 + calls(b, a % b) }
    }
    Example {
        folder: "examples/flags",
        source: "gcd.hip",
        counts: vec![
            ("return b == 0", (1..=36).map(|b| calls(36, b)).sum()),
            ("void count_coprimes(", 36),
            ("atomicAdd", 12),
        ],
    }
}
