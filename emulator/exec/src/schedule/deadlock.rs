//! Tells when waves wait at a barrier for others that will never come.
//!
//! A wave that has ended no longer counts for a barrier, as on the GPU. So the others can only be
//! in an endless loop, which shows as the whole workgroup returning to an earlier state.

use std::time::{Duration, Instant};

/// How long to wait for a write from outside, if the loop reads global memory and nothing else on
/// the device makes progress.
const PATIENCE: Duration = Duration::from_secs(10);

/// Taking a fingerprint is costly, so most slices go without.
const SLICES_PER_SAMPLE: u32 = 16;

/// Brent's cycle detection over fingerprints. Start afresh whenever a barrier opens.
#[derive(Default)]
pub(super) struct Watch {
    slices: u32,
    checkpoint: Option<u64>,
    samples: u32,
    limit: u32,
    read_global: bool,
    /// Since when the state has repeated, and the device's progress at that time.
    looping: Option<(Instant, u64)>,
}

impl Watch {
    pub fn is_looping(&self) -> bool {
        self.looping.is_some()
    }

    /// Takes note of a slice in which the barrier stayed shut, and says whether it always will.
    pub fn is_hopeless(
        &mut self,
        read_global: bool,
        progress: u64,
        fingerprint: impl FnOnce() -> u64,
    ) -> bool {
        self.read_global |= read_global;
        self.slices += 1;
        if !self.slices.is_multiple_of(SLICES_PER_SAMPLE) {
            return false;
        }
        let state = Some(fingerprint());
        if state == self.checkpoint {
            self.samples = 0;
            self.looping.take_if(|(_, earlier)| *earlier != progress);
            let (since, _) = self
                .looping
                .get_or_insert_with(|| (Instant::now(), progress));
            return !self.read_global || since.elapsed() >= PATIENCE;
        }
        self.samples += 1;
        if self.samples > self.limit {
            *self = Self {
                checkpoint: state,
                limit: 2 * self.samples,
                ..Self::default()
            };
        }
        false
    }
}
