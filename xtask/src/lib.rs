//! Developer commands, and the toolchain roots that they and the tests run in.
