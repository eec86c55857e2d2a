//! Waiting for a place in the instance pool.
//!
//! A call queues first for its plugin and then for the host. So a busy plugin has only a few
//! calls in the host's queue, and others get their turn.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::config::{Limits, MAX_CALLS, PluginId};
use crate::sandbox::Fault;

pub struct Slots {
    pool: Arc<Semaphore>,
    /// These outlive reloads, so that a new version counts the old one's calls.
    gates: Mutex<HashMap<PluginId, Gate>>,
}

#[derive(Clone)]
struct Gate {
    sized_for: (usize, usize),
    /// Running or waiting.
    present: Arc<Semaphore>,
    running: Arc<Semaphore>,
}

impl Default for Slots {
    fn default() -> Self {
        Self { pool: Semaphore::new(MAX_CALLS).into(), gates: Mutex::default() }
    }
}

impl Slots {
    pub async fn take(
        &self,
        plugin: &PluginId,
        limits: &Limits,
    ) -> Result<[OwnedSemaphorePermit; 3], Fault> {
        let gate = self.gate(plugin, (limits.concurrency, limits.queue));
        let present =
            gate.present.try_acquire_owned().map_err(|_| Fault::QueueFull(limits.queue))?;
        let running = gate.running.acquire_owned().await.map_err(Fault::host)?;
        Ok([self.pool.clone().acquire_owned().await.map_err(Fault::host)?, running, present])
    }

    pub fn in_use(&self) -> usize {
        MAX_CALLS - self.pool.available_permits()
    }

    fn gate(&self, plugin: &PluginId, sized_for @ (concurrency, queue): (usize, usize)) -> Gate {
        let mut gates = self.gates.lock();
        if let Some(gate) = gates.get(plugin).filter(|gate| gate.sized_for == sized_for) {
            return gate.clone();
        }
        let present =
            Semaphore::new(concurrency.saturating_add(queue).min(Semaphore::MAX_PERMITS)).into();
        let gate = Gate { sized_for, present, running: Semaphore::new(concurrency).into() };
        gates.insert(plugin.clone(), gate.clone());
        gate
    }
}
