//! The files that hipcov reads and writes: bytes in, typed values out.

pub mod manifest;
