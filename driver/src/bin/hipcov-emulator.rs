//! The emulator, which is a shared library and not a program: see `build.rs`.
#![no_main]

use hipcov_hsa as _;
