//! Loaded machine code, and the blocks that have been lowered from it.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, RwLock};

use crate::memory_map::MemoryView;
use crate::mode::Mode;
use crate::ops::Op;
use crate::{FaultKind, Target};

/// A run of instructions that only its last can leave.
pub(crate) struct Block {
    pub ops: Box<[Op]>,
    /// For each op, the address of its instruction.
    pub addresses: Box<[u64]>,
    pub instructions: u32,
    /// How many of the instructions read memory in the way that a spin-wait does.
    pub polls: u32,
    pub exit: Exit,
    /// The address of the last instruction.
    pub last: u64,
    /// Where the wave goes on, unless it jumps.
    pub next: u64,
}

pub(crate) enum Exit {
    Next,
    /// Jumps if a scalar register is zero, or if it is not. `mask` picks its one or two words.
    BranchIf {
        register: u8,
        mask: u64,
        zero: bool,
        target: u64,
    },
    /// Jumps to the address in the temporary scalar register.
    Jump,
    ModeChanged,
    Stop(Stop),
    Fault(FaultKind),
}

/// Why a wave gives way to the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    OutOfFuel,
    Sleep,
    Barrier,
    /// The temporary scalar register holds the number of other waves to wait for.
    GridBarrier,
    End,
}

const PAGE_WORDS: usize = 256;

type Table<T> = Box<[OnceLock<T>]>;
type Page = [OnceLock<Box<Block>>; PAGE_WORDS];

/// The blocks of an image under one mode, by the address at which they start.
pub(crate) struct Blocks<'a> {
    start: u64,
    pages: &'a [OnceLock<Box<Page>>],
}

pub(crate) struct Image {
    pub target: Target,
    start: u64,
    size: u64,
    by_mode: Table<Table<Box<Page>>>,
}

impl Image {
    pub fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.size
    }

    pub fn blocks(&self, mode: Mode) -> Blocks<'_> {
        let pages = self.by_mode[mode.key()]
            .get_or_init(|| unset((self.size as usize).div_ceil(4 * PAGE_WORDS)));
        Blocks {
            start: self.start,
            pages,
        }
    }

    /// Lowers the block at an address of this image, if no wave has yet.
    #[cold]
    pub fn lower(&self, address: u64, mode: Mode, memory: &mut MemoryView) {
        let word = (address - self.start) as usize / 4;
        let page = self.blocks(mode).pages[word / PAGE_WORDS]
            .get_or_init(|| Box::new([const { OnceLock::new() }; _]));
        page[word % PAGE_WORDS]
            .get_or_init(|| Box::new(crate::lower::block(self.target, mode, address, memory)));
    }
}

fn unset<T>(count: usize) -> Table<T> {
    (0..count).map(|_| OnceLock::new()).collect()
}

impl<'a> Blocks<'a> {
    #[inline(always)]
    pub fn get(&self, address: u64) -> Option<&'a Block> {
        let word = address.wrapping_sub(self.start) as usize / 4;
        Some(self.pages.get(word / PAGE_WORDS)?.get()?[word % PAGE_WORDS].get()?)
    }
}

/// Every loaded image, by its start.
#[derive(Default)]
pub(crate) struct Images(RwLock<BTreeMap<u64, Arc<Image>>>);

impl Images {
    pub fn insert(&self, target: Target, start: u64, size: u64) {
        let image = Image {
            target,
            start,
            size,
            by_mode: unset(Mode::KEYS),
        };
        self.0.write().unwrap().insert(start, Arc::new(image));
    }

    pub fn remove(&self, start: u64) {
        self.0.write().unwrap().remove(&start);
    }

    pub fn containing(&self, address: u64) -> Option<Arc<Image>> {
        let images = self.0.read().unwrap();
        let (_, image) = images.range(..=address).next_back()?;
        image.contains(address).then(|| image.clone())
    }
}
