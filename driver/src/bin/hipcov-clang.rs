//! The drop-in compiler. It is a program of its own so that it starts fast.

use std::env;
use std::process::ExitCode;

fn main() -> ExitCode {
    if let Some(status) = hipcov_runtime_build::serve_if_asked() {
        return status;
    }
    let mut arguments = env::args_os();
    let name = arguments.next().unwrap_or_default();
    hipcov::programs::link_other_names();
    hipcov::finish(hipcov::wrapper::run_as(
        name.as_ref(),
        &Vec::from_iter(arguments),
    ))
}
