//! The files that hipcov reads and writes: bytes in, typed values out.

mod cursor;
pub mod data;
pub mod manifest;
pub mod mapping;
pub mod profile;
pub mod sources;

pub use cursor::Malformed;
