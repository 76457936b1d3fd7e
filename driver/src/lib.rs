//! Exact line coverage for HIP kernels, with or without a GPU.
