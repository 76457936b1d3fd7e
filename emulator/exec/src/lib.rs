//! Executes AMDGPU kernels on the CPU.
