//! The GPUs whose machine code can be decoded.

/// A group of targets that share their instruction encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Instinct: gfx90a and gfx942.
    Cdna,
    /// Radeon: gfx11.
    Rdna3,
}

/// One compilation target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The name that `--offload-arch` takes.
    pub name: &'static str,
    pub family: Family,
    /// The `EF_AMDGPU_MACH` part of a code object's ELF flags.
    pub elf_machine: u8,
}

impl Target {
    pub const GFX1100: Self = Self::new("gfx1100", Family::Rdna3, 0x41);
    pub const GFX90A: Self = Self::new("gfx90a", Family::Cdna, 0x3f);
    pub const GFX942: Self = Self::new("gfx942", Family::Cdna, 0x4c);

    /// Every supported target.
    pub const ALL: [Self; 6] = [
        Self::GFX1100,
        Self::new("gfx1101", Family::Rdna3, 0x46),
        Self::new("gfx1102", Family::Rdna3, 0x47),
        Self::new("gfx11-generic", Family::Rdna3, 0x54),
        Self::GFX90A,
        Self::GFX942,
    ];

    const fn new(name: &'static str, family: Family, elf_machine: u8) -> Self {
        Self {
            name,
            family,
            elf_machine,
        }
    }

    /// Looks up a name without feature suffixes, such as `gfx90a`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|target| target.name == name)
    }

    /// Looks up the `e_flags` of a code object.
    pub fn from_elf_flags(flags: u32) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|target| target.elf_machine == flags as u8)
    }

    /// Work-items in a wave, as HIP compiles for this target.
    pub fn wave_size(self) -> u32 {
        match self.family {
            Family::Cdna => 64,
            Family::Rdna3 => 32,
        }
    }
}
