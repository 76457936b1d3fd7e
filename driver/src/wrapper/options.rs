//! What hipcov knows of clang's options. Every other option is forwarded unread.
//!
//! A name that ends in `*` stands for every option that starts so.

/// Options whose value is the next word.
pub const TAKES_VALUE: &[&str] = &[
    "--config", "--define-macro", "--for-linker", "--include", "--include-directory",
    "--language", "--library-directory", "--offload-arch", "--output", "--param", "--prefix",
    "--rtlib", "--serialize-diagnostics", "--std", "--stdlib", "--sysroot", "--undefine-macro",
    "-A", "-B", "-D", "-F", "-G", "-I", "-L", "-MF", "-MJ", "-MQ", "-MT", "-T", "-U",
    "-Xanalyzer", "-Xarch_*", "-Xassembler", "-Xclang", "-Xcuda-*", "-Xlinker", "-Xoffload-*",
    "-Xopenmp-target*", "-Xpreprocessor", "-arch", "-ccc-gcc-name", "-ccc-install-dir",
    "-cxx-isystem", "-dependency-dot", "-dependency-file", "-dumpdir", "-e",
    "-fdebug-compilation-dir", "-idirafter", "-iframework", "-imacros", "-imultilib", "-include",
    "-include-pch", "-iprefix", "-iquote", "-isysroot", "-isystem", "-isystem-after",
    "-ivfsoverlay", "-iwithprefix", "-iwithprefixbefore", "-iwithsysroot", "-l", "-mllvm",
    "-mthread-model", "-o", "-resource-dir", "-rpath", "-serialize-diagnostics",
    "-stdlib++-isystem", "-target", "-u", "-working-directory", "-x", "-z",
];

/// Options with which clang answers a question and generates no code.
pub const QUERIES: &[&str] = &[
    "--analyze", "--autocomplete=*", "--dependencies", "--help*", "--preprocess", "--print-*",
    "--user-dependencies", "--version", "-E", "-M", "-MM", "-Wl,--version", "-cc1*",
    "-ccc-print-*", "-dumpmachine", "-dumpspecs", "-dumpversion", "-fsyntax-only", "-help",
    "-print-*",
];

/// Options with which clang stops before the host link.
pub const STOPS_EARLY: &[&str] = &["--assemble", "--compile", "--precompile", "-S", "-c", "-emit-ast"];

pub const DEVICE_ONLY: &[&str] = &["--cuda-device-only", "--offload-device-only"];
pub const NOT_DEVICE_ONLY: &[&str] = &[
    "--cuda-compile-host-device", "--cuda-host-only", "--offload-host-device",
    "--offload-host-only",
];

/// Options that all device code in one link must agree on.
pub const DEVICE_ABI: &[&str] = &[
    "--hip-device-lib*", "--hip-path=*", "--no-offload-inc", "--no-offloadlib", "--rocm-*",
    "-mcode-object-version=*", "-mcumode", "-mno-cumode", "-mno-wavefrontsize64",
    "-mprintf-kind=*", "-mwavefrontsize64", "-nogpuinc", "-nogpulib",
];

/// Options that ask for a dependency file.
pub const DEPENDENCY_FILE: &[&str] = &["--write-*", "-MD", "-MMD", "-Wp,-MD,*", "-Wp,-MMD,*"];

/// Options that would switch off, repeat or conflict with hipcov's instrumentation.
pub const PROFILING: &[&str] = &[
    "-fcoverage-mapping", "-fcoverage-mcdc", "-fcs-profile-generate*", "-fno-coverage-mapping",
    "-fno-coverage-mcdc", "-fno-profile-generate", "-fno-profile-instr-generate",
    "-fno-record-command-line", "-fno-record-gcc-switches", "-fprofile-generate*",
    "-fprofile-instr-generate*", "-fprofile-instr-use*", "-fprofile-update=*", "-fprofile-use*",
];

/// Options with which clang compiles a preprocessed copy, and maps that in the source's place.
pub const SEPARATE_PREPROCESSING: &[&str] = &[
    "--no-integrated-cpp", "--save-temps*", "-no-integrated-cpp", "-save-temps*",
];

/// Options with which a link gets no C or C++ library unasked.
pub const NO_LIBRARIES: &[&str] = &["-nodefaultlibs", "-nolibc", "-nostdlib"];

pub fn is_among(word: &[u8], names: &[&str]) -> bool {
    names.iter().any(|name| match name.strip_suffix('*') {
        Some(start) => word.starts_with(start.as_bytes()),
        None => word == name.as_bytes(),
    })
}
