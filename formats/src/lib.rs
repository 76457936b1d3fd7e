//! The files that hipcov reads and writes: bytes in, typed values out.

pub mod data;
pub mod manifest;
