//! wasmtime: the engine, the compile cache, instances and their limits. Nothing above names it.

mod bindings;
mod budget;
mod cache;
pub mod compiler;
mod describe;
mod engine;
mod fault;
mod filesystem;
mod host_api;
mod http;
mod instance;
mod plugin;
mod printed;
mod schedule;
mod ticker;

use std::sync::OnceLock;

use anyhow::Result;
use tokio::sync::Semaphore;

pub use bindings::{Content, InputRequest, Level, Output, Resumption};
pub use budget::{Budget, Charge};
pub use cache::Stamp;
pub use engine::Tier;
pub use fault::Fault;
pub use host_api::{Event, Listeners};
pub use instance::{Answer, Handler, Invocation};
pub use plugin::{MAX_FILE_SIZE, Plugin};

use self::cache::Cache;
use self::engine::{Layout, Runtime};
use crate::config::MAX_CALLS;

pub struct Sandbox {
    pub budget: Budget,
    optimised: Runtime,
    /// `None` once it is known that this machine can't run it.
    quick: OnceLock<Option<Runtime>>,
    cache: Cache,
    compilers: Semaphore,
    optimisers: Semaphore,
}

impl Sandbox {
    pub fn new() -> Result<Self> {
        let optimised = Runtime::new(Tier::Optimised, Layout::Pooled, MAX_CALLS).or_else(|error| {
            tracing::warn!("calls will be slower, since address space for the instance pool was refused: {error}");
            Runtime::new(Tier::Optimised, Layout::Compact, MAX_CALLS)
        })?;
        Ok(Self {
            budget: Budget::default(),
            optimised,
            quick: OnceLock::new(),
            cache: Cache::open(),
            // Each compiler uses every core; a second covers the first one's start and end.
            compilers: Semaphore::new(2),
            optimisers: Semaphore::new(1),
        })
    }

    fn runtime(&self, tier: Tier) -> Option<&Runtime> {
        let supported = cfg!(target_arch = "x86_64") && self.optimised.layout == Layout::Pooled;
        let start = || {
            supported.then(|| Runtime::new(Tier::Quick, Layout::Pooled, MAX_CALLS).ok()).flatten()
        };
        match tier {
            Tier::Optimised => Some(&self.optimised),
            Tier::Quick => self.quick.get_or_init(start).as_ref(),
        }
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
