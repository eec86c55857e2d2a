//! The path of one call. `serve`, `call` and `test` all go through it; it reads from top to bottom
//! in [`tool`].

mod builtin;
mod content;
mod input;
mod origin;
mod record;
mod result;
mod shares;
mod slots;
mod snapshot;
mod tool;

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Map, Value};
use tokio::sync::{broadcast, watch};

pub use input::ANSWER_TIME;
pub use origin::{Answers, Caller, Hand, Origin, Standing};
pub use record::Recorder;
pub use snapshot::Snapshot;

use self::shares::Shares;
use self::slots::Slots;
use crate::config::PluginId;
use crate::directory::Directory;
use crate::failure::Failure;
use crate::sandbox::{Budget, Fault, Sandbox};

pub struct Host {
    pub recorder: Recorder,
    sandbox: Arc<Sandbox>,
    snapshots: watch::Receiver<Arc<Snapshot>>,
    /// Hands the first loaded snapshot to those who wait for it, however soon a reload follows.
    first_load: Option<broadcast::WeakSender<Arc<Snapshot>>>,
    slots: Slots,
    shares: Shares,
    resource_updates: broadcast::Sender<(PluginId, Arc<str>)>,
    /// Signs request state where the configuration has no key.
    own_key: [u8; 32],
}

pub enum Reply<T> {
    Done(T),
    /// The handler asks the client first. It is to be called again with the answers and this state.
    NeedsInput {
        requests: Map<String, Value>,
        state: String,
    },
}

/// A request that is wrong at the level of the protocol, and so gets no result.
#[derive(Debug)]
pub enum Refusal {
    /// An unknown tool or prompt, bad request state and the like.
    BadRequest(String),
    UnknownResource(String),
    /// A resource or a prompt failed; unlike a tool, it has no result in which to say so.
    Failed(Failure),
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::BadRequest(message) | Self::Failed(Failure { message, .. }) => {
                f.write_str(message)
            }
            Self::UnknownResource(uri) => write!(f, "Unknown resource: {uri}"),
        }
    }
}

impl std::error::Error for Refusal {}

/// Why a call has no answer.
enum Stop {
    /// The plugin reported it.
    Tool(Failure),
    /// The host found it: bad arguments, a limit, a crash.
    Host(Failure),
    Refused(Refusal),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Host(fault.into())
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl Host {
    /// A host for the directory as it is now.
    pub async fn load(mut directory: Directory) -> Self {
        let snapshot = Snapshot::new(directory.load().await, true);
        Self::new(directory.sandbox, watch::channel(snapshot.into()).1, Recorder::default())
    }

    /// A host that follows the directory. It returns at once, and loads plugins meanwhile.
    pub fn follow(mut directory: Directory, recorder: Recorder) -> Result<Self> {
        let (publisher, snapshots) =
            watch::channel(Arc::new(Snapshot::new(directory.contents(), false)));
        let mut first_load = Some(broadcast::Sender::new(1));
        let mut host = Self::new(directory.sandbox.clone(), snapshots, recorder);
        host.first_load = first_load.as_ref().map(broadcast::Sender::downgrade);
        let follow = directory.follow(move |contents| {
            let snapshot = Arc::new(Snapshot::new(contents, true));
            let previous = publisher.send_replace(snapshot.clone());
            let _or_nobody_waits = first_load.take().map(|waiters| waiters.send(snapshot.clone()));
            snapshot.log_changes_since(&previous);
        });
        let runtime = tokio::runtime::Handle::current();
        std::thread::Builder::new()
            .name("directory".into())
            .spawn(move || runtime.block_on(follow))?;
        Ok(host)
    }

    fn new(
        sandbox: Arc<Sandbox>,
        snapshots: watch::Receiver<Arc<Snapshot>>,
        recorder: Recorder,
    ) -> Self {
        Self {
            recorder,
            sandbox,
            snapshots,
            first_load: None,
            slots: Slots::default(),
            shares: Shares::default(),
            resource_updates: broadcast::Sender::new(1024),
            own_key: rand::random(),
        }
    }

    /// The latest snapshot. Just after the start it has the configuration, but no plugins yet.
    pub fn current(&self) -> Arc<Snapshot> {
        self.snapshots.borrow().clone()
    }

    /// The latest snapshot or, until the plugins have loaded, the first one that has them.
    pub async fn ready(&self) -> Arc<Snapshot> {
        let current = self.current();
        if current.is_ready {
            return current;
        }
        let first_load = self.first_load.as_ref().and_then(|it| Some(it.upgrade()?.subscribe()));
        match first_load {
            Some(mut first_load) => first_load.recv().await.unwrap_or_else(|_| self.current()),
            None => self.current(),
        }
    }

    pub fn snapshots(&self) -> watch::Receiver<Arc<Snapshot>> {
        self.snapshots.clone()
    }

    /// URIs that plugins say have changed, each with the plugin that says so.
    pub fn resource_updates(&self) -> broadcast::Receiver<(PluginId, Arc<str>)> {
        self.resource_updates.subscribe()
    }

    pub fn budget(&self) -> &Budget {
        &self.sandbox.budget
    }

    /// The metrics, in the text format of Prometheus.
    pub fn metrics(&self) -> String {
        self.recorder.metrics(&self.current(), self.slots.in_use(), self.budget().used())
    }
}
