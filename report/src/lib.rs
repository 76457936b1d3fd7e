//! The coverage model, and one writer per output.
//!
//! [`input`] reads sidecars, profiles and sources, [`build`] turns them into a [`Report`], and
//! each module of [`output`] writes that in one format.

pub mod build;
pub mod gate;
pub mod input;
pub mod merge;
pub mod model;
pub mod output;
pub mod text;

pub use model::Report;
