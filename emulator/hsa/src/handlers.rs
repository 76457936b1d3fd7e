//! The thread that calls HIP back when a signal reaches a value.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::abi::UserData;
use crate::bell::Bell;
use crate::runtime::Runtime;
use crate::signal::{Condition, Held, POLL_INTERVAL};
use crate::{fork, process};

/// A callback may block, or be the one that forks, so nobody waits for it longer than this.
const PAUSE_LIMIT: Duration = Duration::from_secs(1);

/// Returns whether it wants to be called again.
pub type Callback = extern "C" fn(value: i64, data: UserData) -> bool;

pub struct Handler {
    pub signal: Held,
    pub condition: Condition,
    pub callback: Callback,
    pub data: UserData,
}

impl Drop for Handler {
    fn drop(&mut self) {
        self.signal.handlers.fetch_sub(1, SeqCst);
    }
}

#[derive(Default)]
pub struct Pending {
    handlers: Vec<Handler>,
    thread_started: bool,
}

#[derive(Default)]
pub struct Thread {
    pub bell: Bell,
    calling: Mutex<()>,
}

impl Thread {
    /// Holds callbacks off. They take HIP's locks, which a forked child must not inherit locked.
    pub fn pause(&self) -> Option<MutexGuard<'_, ()>> {
        let start = Instant::now();
        while start.elapsed() < PAUSE_LIMIT {
            if let Ok(guard) = self.calling.try_lock() {
                return Some(guard);
            }
            std::thread::sleep(Duration::from_micros(100));
        }
        None
    }
}

pub fn add(runtime: &'static Runtime, handler: Handler) {
    fork::restart_threads();
    handler.signal.handlers.fetch_add(1, SeqCst);
    let thread_started = {
        let pending = &mut runtime.state().handlers;
        pending.handlers.push(handler);
        std::mem::replace(&mut pending.thread_started, true)
    };
    if !thread_started {
        start(runtime);
    }
    runtime.handler_thread.bell.ring();
}

pub fn drop_all(runtime: &Runtime) {
    let _paused = runtime.handler_thread.pause();
    let handlers = std::mem::take(&mut runtime.state().handlers.handlers);
    drop(handlers);
}

pub fn restart(runtime: &'static Runtime) {
    if runtime.state().handlers.thread_started {
        start(runtime);
    }
}

fn start(runtime: &'static Runtime) {
    process::spawn("hipcov-events", move || {
        let any = |test: fn(&Handler) -> bool| runtime.state().handlers.handlers.iter().any(test);
        let is_polled = |handler: &Handler| handler.signal.polled.load(SeqCst);
        let is_due = |handler: &Handler| handler.condition.holds(handler.signal.load());
        loop {
            let polling = any(is_polled);
            let limit = polling.then_some(POLL_INTERVAL);
            let ready = || any(is_due) || (!polling && any(is_polled));
            runtime.handler_thread.bell.wait(limit, ready);
            call_due(runtime);
        }
    });
}

fn call_due(runtime: &Runtime) {
    // A child that was forked despite a running callback inherits the lock held.
    let _calling = (!fork::in_child()).then(|| runtime.handler_thread.calling.lock());
    let mut values = Vec::new();
    let due: Vec<Handler> = (runtime.state().handlers.handlers)
        .extract_if(.., |handler| {
            let value = handler.signal.load();
            let is_due = handler.condition.holds(value);
            values.extend(is_due.then_some(value));
            is_due
        })
        .collect();
    for (handler, value) in due.into_iter().zip(values) {
        if (handler.callback)(value, handler.data) {
            runtime.state().handlers.handlers.push(handler);
        }
    }
}
