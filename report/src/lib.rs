//! The coverage model, and one writer per output.
