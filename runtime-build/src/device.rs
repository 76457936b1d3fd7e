//! What hipcov adds to every device link: a linker script, and for some compilers a runtime.

use std::path::Path;

use anyhow::{Context, Result};

use crate::{DeviceFeatures, Sources, Toolchain};

pub(crate) const SCRIPT: &str = "hipcov.ld";
pub(crate) const SOURCES: Sources = embed!("device": "CMakeLists.txt", "bounds.ld", "profile.c");

pub(crate) fn build(toolchain: &Toolchain, sources: &Path, output: &Path) -> Result<()> {
    let features = &toolchain.features;
    let mut script = fs_err::read_to_string(sources.join("bounds.ld"))?;
    script += &format!("__hipcov_raw_version = {};\n", features.raw_version);
    if let Some(device) = &features.device
        && (device.update_arguments > 0 || device.registers_records)
    {
        build_runtime(toolchain, device, sources)?;
        fs_err::copy(sources.join("out/profile.bc"), output.join("profile.bc"))?;
        // The linker looks beside the script first.
        script += "INPUT(profile.bc)\n";
    }
    Ok(fs_err::write(output.join(SCRIPT), script)?)
}

fn build_runtime(toolchain: &Toolchain, device: &DeviceFeatures, sources: &Path) -> Result<()> {
    which::which("cmake").context("this compiler's device runtime needs CMake; install cmake")?;
    let generator = [("make", "Unix Makefiles"), ("ninja", "Ninja")]
        .into_iter()
        .find_map(|(tool, generator)| which::which(tool).is_ok().then_some(generator))
        .context("this compiler's device runtime needs make or ninja; install either")?;
    let features = &toolchain.features;
    let mut compiler = cc::Build::new();
    compiler.compiler(toolchain.clang());
    cmake::Config::new(sources)
        .out_dir(sources.join("out"))
        .generator(generator)
        .target(crate::worker::RUST_TARGET)
        .host(crate::worker::RUST_TARGET)
        .profile("Release")
        .init_c_cfg(compiler.clone())
        .init_cxx_cfg(compiler)
        .define("HIPCOV_CLANG", toolchain.clang())
        .define("HIPCOV_RAW_VERSION", features.raw_version.to_string())
        .define(
            "HIPCOV_UPDATE_ARGUMENTS",
            device.update_arguments.to_string(),
        )
        .define(
            "HIPCOV_REGISTRATION",
            u8::from(device.registers_records).to_string(),
        )
        .build();
    Ok(())
}
