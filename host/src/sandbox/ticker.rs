//! The clock that interrupts running guests. It stops while none runs, so an idle host sleeps.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

pub const TICK: Duration = Duration::from_millis(2);
/// Ticks without a call before the clock stops. Waking it for each call would cost more.
const LINGER: u32 = 50;

pub struct Ticker {
    engine: Engine,
    running: AtomicUsize,
    used: AtomicBool,
    thread: OnceLock<Thread>,
}

/// Keeps the clock going.
pub struct Ticking(Arc<Ticker>);

impl Ticker {
    pub fn new(engine: &Engine) -> Arc<Self> {
        Arc::new(Self {
            engine: engine.clone(),
            running: 0.into(),
            used: false.into(),
            thread: OnceLock::new(),
        })
    }

    pub fn start(self: &Arc<Self>) -> Ticking {
        self.running.fetch_add(1, SeqCst);
        if !self.used.swap(true, SeqCst) {
            let spawn = || {
                let ticker = self.clone();
                thread::spawn(move || ticker.run()).thread().clone()
            };
            self.thread.get_or_init(spawn).unpark();
        }
        Ticking(self.clone())
    }

    fn run(&self) {
        loop {
            for _ in 0..LINGER {
                thread::sleep(TICK);
                self.engine.increment_epoch();
            }
            if !self.used.swap(false, SeqCst) && self.running.load(SeqCst) == 0 {
                thread::park();
            }
        }
    }
}

impl Drop for Ticking {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}
