//! Forked children.
//!
//! As on hardware, a child cannot run kernels on its parent's GPU. It does inherit HIP's exit
//! hooks, which wait for every queue, so the threads that answer them start again on first use.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::sync::MutexGuard;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::runtime::{Runtime, State};
use crate::{copy, handlers, queue};

static IN_CHILD: AtomicBool = AtomicBool::new(false);
static THREADS_MISSING: AtomicBool = AtomicBool::new(false);

/// What the forking thread holds, so that no other thread is caught halfway.
struct Frozen {
    state: MutexGuard<'static, State>,
    _callbacks: Option<MutexGuard<'static, ()>>,
}

thread_local! {
    static FROZEN: RefCell<Option<Box<Frozen>>> = const { RefCell::new(None) };
}

pub fn watch() {
    // SAFETY: this library is never unloaded, so the hooks stay valid.
    unsafe { libc::pthread_atfork(Some(before), Some(after_in_parent), Some(after_in_child)) };
}

pub fn in_child() -> bool {
    IN_CHILD.load(SeqCst)
}

/// Called before anything that a thread of ours must answer. Most children only exec, and start none.
pub fn restart_threads() {
    if THREADS_MISSING.load(SeqCst)
        && THREADS_MISSING.swap(false, SeqCst)
        && let Some(runtime) = Runtime::existing()
    {
        handlers::restart(runtime);
        queue::restart(runtime);
        copy::restart(runtime);
    }
}

extern "C" fn before() {
    if let Some(runtime) = Runtime::existing() {
        _ = FROZEN.try_with(|frozen| {
            frozen.replace(Some(Box::new(Frozen {
                _callbacks: runtime.handler_thread.pause(),
                state: runtime.state(),
            })))
        });
    }
}

fn thaw() -> Option<Box<Frozen>> {
    FROZEN.try_with(RefCell::take).ok().flatten()
}

extern "C" fn after_in_parent() {
    thaw();
}

extern "C" fn after_in_child() {
    if let Some(mut frozen) = thaw() {
        frozen.state.queues.disown();
        IN_CHILD.store(true, SeqCst);
        THREADS_MISSING.store(true, SeqCst);
    }
}
