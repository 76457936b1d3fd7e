//! Decodes AMDGPU machine code.
