//! A software HSA runtime.
