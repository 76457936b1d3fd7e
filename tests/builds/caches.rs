//! ccache and sccache, in front of the wrapper and behind it.

use hipcov_tests::{Compiler, Counts, Output, Project};

use crate::examples;

#[derive(Clone, Copy)]
struct Cache {
    /// Starts whatever must run during a script.
    prelude: &'static str,
    /// Prints how many compiles came from the cache.
    hits: &'static str,
}

const CCACHE: Cache = Cache {
    prelude: "ccache --zero-stats",
    hits: "ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ { n += $2 } END { print n }'",
};

const SCCACHE: Cache = Cache {
    prelude: "export SCCACHE_SERVER_UDS=$HOME/sccache.socket SCCACHE_IDLE_TIMEOUT=120
              sccache --start-server
              trap 'sccache --stop-server >/dev/null' EXIT",
    hits: "sccache --show-stats | awk '/^Cache hits  +[0-9]+$/ { print $3 }'",
};

/// examples/make, which has one C and one HIP file, built through a cache.
struct CachedBuild {
    project: Project,
    cache: Cache,
    make: String,
}

impl CachedBuild {
    /// Builds twice, and checks that the second build is all cache hits with exact counts.
    fn twice(cache: Cache, make: &str) -> Self {
        let example = examples::collatz();
        let build = Self {
            project: example.project(Compiler::Clang21),
            cache,
            make: make.into(),
        };
        assert_eq!(build.hits(), 0);
        assert_eq!(build.hits(), 2);
        example.assert_exact(&build.project, "./collatz");
        build
    }

    fn rebuild(&self) -> Output {
        let Cache { prelude, hits } = self.cache;
        let clean = "rm -rf *.o *.d collatz collatz.hipcov";
        let script = format!("{prelude}\n{clean}\n{}\n{hits}", self.make);
        self.project.try_run(&script)
    }

    fn hits(&self) -> u32 {
        let output = self.rebuild();
        let last_line = output.assert_status(0).stdout.lines().last();
        let hits = last_line.and_then(|line| line.parse().ok());
        hits.unwrap_or_else(|| panic!("no count of hits\n{output}"))
    }

    fn change_settings(&self) {
        // One side alone takes -Xarch options, which ccache is known to lose.
        self.project
            .write("toolchain.toml", "mode = \"hit\"\nside = \"device\"\n");
    }

    /// A cache behind the wrapper sees other flags, and compiles again.
    fn assert_new_settings_miss(&self) {
        self.change_settings();
        assert_eq!(self.hits(), 0);
        self.project.run("hipcov test --emulate -- ./collatz");
        let counts = Counts::from_report(&self.project, "--side device");
        assert_eq!(counts.file("collatz.hip").values().max(), Some(&1));
        let sidecar = self.project.run("hipcov inspect collatz");
        sidecar.assert_stdout_has("no coverage mapping");
    }

    /// A cache in front cannot see the change, so the link must.
    fn assert_new_settings_name_the_stale_object(&self) {
        self.change_settings();
        self.rebuild().assert_stderr_has("collatz.hip is stale");
    }
}

#[test]
fn ccache_in_front() {
    let make = "make CC='ccache hipcov-clang' CXX='ccache hipcov-clang++'";
    CachedBuild::twice(CCACHE, make).assert_new_settings_name_the_stale_object();
}

#[test]
fn sccache_in_front() {
    let make = "make CC='sccache hipcov-clang' CXX='sccache hipcov-clang++'";
    CachedBuild::twice(SCCACHE, make).assert_new_settings_name_the_stale_object();
}

#[test]
fn ccache_behind() {
    let make = "make CC='hipcov wrap ccache clang' CXX='hipcov wrap ccache clang++'";
    CachedBuild::twice(CCACHE, make).assert_new_settings_miss();
}

#[test]
fn sccache_behind() {
    let make = "make CC='hipcov wrap sccache clang' CXX='hipcov wrap sccache clang++'";
    CachedBuild::twice(SCCACHE, make).assert_new_settings_miss();
}

/// With a folder of links to ccache first on PATH, each of the two finds the other by name.
#[test]
fn ccache_symlinks_on_both_sides_do_not_recurse() {
    let make = format!(
        "mkdir -p links
         for name in clang clang++ hipcov-clang hipcov-clang++; do
             ln -sf /usr/bin/ccache links/$name
         done
         PATH=$PWD/links:$PATH HIPCOV_CLANG=clang++ {}",
        crate::make::MAKE
    );
    CachedBuild::twice(CCACHE, &make);
}
