//! Runs the waves of one workgroup in turn.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use super::Device;
use super::deadlock::Watch;
use super::turn::{self, Fuel, SLEEP_FUEL};
use crate::code::Stop;
use crate::kernel::{Kernel, Position};
use crate::ops::Context;
use crate::wave::Wave;
use crate::wave::scalar::TEMPORARY;
use crate::{Fault, FaultKind};

/// How long a workgroup runs before others may have the thread.
const SLICE_FUEL: u64 = 1 << 18;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    Ready,
    AtBarrier,
    /// Until the barrier has opened more than this many times.
    AtGridBarrier(u64),
}

struct Member {
    wave: Box<Wave>,
    number: u32,
    state: State,
}

/// The barrier that gfx90a has in hardware for a whole dispatch.
#[derive(Default)]
pub(super) struct GridBarrier {
    arrived: u32,
    openings: u64,
}

/// What a workgroup needs to run.
pub(super) struct Surroundings<'a> {
    pub device: &'a Device,
    pub kernel: &'a Kernel,
    pub grid_barrier: &'a Mutex<GridBarrier>,
    #[allow(clippy::vec_box, reason = "waves move between here and workgroups")]
    pub spare_waves: &'a mut Vec<Box<Wave>>,
}

pub(super) enum Slice {
    Finished,
    /// `waiting` if it spent the slice on what looks like a spin-wait.
    Paused {
        waiting: bool,
    },
}

#[derive(Default)]
pub(super) struct Workgroup {
    position: Position,
    /// The waves that have started and not ended.
    members: Vec<Member>,
    unstarted: std::ops::Range<u32>,
    shared: Vec<u8>,
    watch: Watch,
}

impl Workgroup {
    /// Makes this, which is new or has finished, the workgroup with that number.
    pub fn reset(&mut self, kernel: &Kernel, index: u64) {
        self.position = kernel.position(index);
        self.unstarted = 0..kernel.wave_count(&self.position);
        self.shared.resize(kernel.shared_size, 0);
        self.watch = Watch::default();
    }

    pub fn run_slice(
        &mut self,
        context: &mut Context,
        around: &mut Surroundings,
    ) -> Result<Slice, Fault> {
        std::mem::swap(&mut context.shared, &mut self.shared);
        context.read_global = false;
        let mut fuel = Fuel::default();
        let mut result = Ok(());
        while result.is_ok() && !self.is_finished() && fuel.total() < SLICE_FUEL {
            result = self.run_round(context, around, &mut fuel);
        }
        std::mem::swap(&mut context.shared, &mut self.shared);
        result?;
        if self.is_finished() {
            return Ok(Slice::Finished);
        }
        self.check_barrier(context.read_global, around)?;
        Ok(Slice::Paused {
            waiting: fuel.waiting > 4 * fuel.working || self.watch.is_looping(),
        })
    }

    fn is_finished(&self) -> bool {
        self.members.is_empty() && self.unstarted.is_empty()
    }

    /// Gives each wave a turn. Waves start late, so that one which never waits can hand its
    /// registers, still in the cache, to the next.
    fn run_round(
        &mut self,
        context: &mut Context,
        around: &mut Surroundings,
        fuel: &mut Fuel,
    ) -> Result<(), Fault> {
        let mut index = 0;
        while index < self.members.len() || self.start_wave(around)? {
            if self.run_member(index, context, around, fuel)? {
                index += 1;
            } else {
                around.spare_waves.push(self.members.remove(index).wave);
            }
        }
        if self
            .members
            .iter()
            .all(|member| member.state == State::AtBarrier)
        {
            self.members
                .iter_mut()
                .for_each(|member| member.state = State::Ready);
            self.watch = Watch::default();
        }
        Ok(())
    }

    fn start_wave(&mut self, around: &mut Surroundings) -> Result<bool, Fault> {
        let Some(number) = self.unstarted.next() else {
            return Ok(false);
        };
        let no_memory = |_| FaultKind::InvalidDispatch {
            reason: "the host has no memory for its waves",
        };
        let mut wave = around
            .spare_waves
            .pop()
            .map_or_else(Wave::new, Ok)
            .map_err(no_memory)?;
        around
            .kernel
            .start(&mut wave, &self.position, number)
            .map_err(no_memory)?;
        self.members.push(Member {
            wave,
            number,
            state: State::Ready,
        });
        Ok(true)
    }

    /// Returns whether the wave lives on.
    fn run_member(
        &mut self,
        index: usize,
        context: &mut Context,
        around: &Surroundings,
        fuel: &mut Fuel,
    ) -> Result<bool, Fault> {
        let member = &mut self.members[index];
        match member.state {
            State::AtBarrier => return Ok(true),
            State::AtGridBarrier(openings)
                if around.grid_barrier.lock().unwrap().openings == openings =>
            {
                context.read_global = true;
                fuel.waiting += SLEEP_FUEL;
                return Ok(true);
            }
            _ => member.state = State::Ready,
        }
        match turn::run(
            &mut member.wave,
            context,
            (&around.kernel.image, &around.device.images),
            fuel,
        ) {
            Ok(Stop::OutOfFuel) => {}
            Ok(Stop::Sleep) => fuel.waiting += SLEEP_FUEL,
            Ok(Stop::Barrier) => member.state = State::AtBarrier,
            Ok(Stop::GridBarrier) => {
                let mut barrier = around.grid_barrier.lock().unwrap();
                member.state = State::AtGridBarrier(barrier.openings);
                barrier.arrived += 1;
                if barrier.arrived > member.wave.scalars.get(TEMPORARY) {
                    *barrier = GridBarrier {
                        arrived: 0,
                        openings: barrier.openings + 1,
                    };
                }
            }
            Ok(Stop::End) => return Ok(false),
            Err(fault) => {
                return Err(self.fault(
                    &self.members[index],
                    fault.lane,
                    fault.kind,
                    around.kernel,
                ));
            }
        }
        Ok(true)
    }

    fn check_barrier(&mut self, read_global: bool, around: &Surroundings) -> Result<(), Fault> {
        let Some(waiter) = self
            .members
            .iter()
            .find(|member| member.state == State::AtBarrier)
        else {
            return Ok(());
        };
        let fingerprint = || {
            let mut hasher = DefaultHasher::new();
            self.shared.hash(&mut hasher);
            for Member { wave, state, .. } in self
                .members
                .iter()
                .filter(|member| member.state != State::AtBarrier)
            {
                (
                    state,
                    wave.pc,
                    &wave.scalars,
                    wave.vectors.bytes(),
                    wave.stacks.bytes(),
                )
                    .hash(&mut hasher);
            }
            hasher.finish()
        };
        if !self.watch.is_hopeless(
            read_global,
            around.device.progress.load(Relaxed),
            fingerprint,
        ) {
            return Ok(());
        }
        let fault = self.fault(
            waiter,
            waiter.wave.first_lane(),
            FaultKind::UnreachableBarrier,
            around.kernel,
        );
        // The wave's PC has passed the barrier, which is one word long.
        Err(Fault {
            pc: fault.pc - 4,
            ..fault
        })
    }

    fn fault(&self, member: &Member, lane: usize, kind: FaultKind, kernel: &Kernel) -> Fault {
        Fault {
            kind,
            pc: member.wave.pc,
            workgroup: self.position.id,
            work_item: self
                .position
                .work_item(member.number * kernel.wave_size() + lane as u32),
        }
    }
}
