//! The `host` interface of the WIT: `ext`, logs, progress and resource updates.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{broadcast, mpsc};
use wasmtime::component::Resource;

use super::bindings::{self, Level, host, types};
use super::instance::State;
use crate::config::PluginId;
use crate::failure::Failure;
use crate::grants::Access;
use crate::text::clip;

/// Messages of one kind that a call may send at once, and then in each second.
const BURST: u128 = 200;
const EACH_SECOND: u128 = 20;
const MAX_MESSAGE_BYTES: usize = 4 << 10;

/// What a caller hears while its call runs.
#[derive(Debug)]
pub enum Event {
    Log { plugin: PluginId, level: Level, message: String },
    Progress { done: f64, total: Option<f64>, message: Option<String> },
}

#[derive(Default)]
pub struct Listeners {
    pub events: Option<mpsc::Sender<Event>>,
    pub resource_updates: Option<broadcast::Sender<(PluginId, Arc<str>)>>,
}

/// Passes a guest's messages on, at a bounded rate.
pub struct Messages {
    listeners: Listeners,
    started: Instant,
    sent: [u128; 3],
    progress: f64,
}

enum Kind {
    Log,
    Progress,
    Update,
}

impl Messages {
    pub fn new(listeners: Listeners) -> Self {
        Self { listeners, started: Instant::now(), sent: [0; 3], progress: f64::NEG_INFINITY }
    }

    /// Tells the listeners that no more will come.
    pub fn close(&mut self) {
        self.listeners = Listeners::default();
    }

    fn admit(&mut self, kind: Kind) -> bool {
        let sent = &mut self.sent[kind as usize];
        let admitted = *sent < BURST + self.started.elapsed().as_millis() * EACH_SECOND / 1000;
        *sent += u128::from(admitted);
        admitted
    }

    async fn send(&self, event: Event) {
        if let Some(events) = &self.listeners.events {
            let _or_the_caller_has_gone = events.send(event).await;
        }
    }
}

impl types::Host for State {}

impl host::Host for State {
    async fn log(&mut self, level: Level, message: String) {
        if !self.messages.admit(Kind::Log) {
            return;
        }
        let (plugin, message) =
            (self.plugin.clone(), clip(&message, MAX_MESSAGE_BYTES).into_owned());
        match level {
            Level::Debug => tracing::debug!(target: "plugin", "{plugin}: {message:?}"),
            Level::Info => tracing::info!(target: "plugin", "{plugin}: {message:?}"),
            Level::Warning => tracing::warn!(target: "plugin", "{plugin}: {message:?}"),
            Level::Error => tracing::error!(target: "plugin", "{plugin}: {message:?}"),
        }
        self.messages.send(Event::Log { plugin, level, message }).await;
    }

    /// MCP requires progress to rise.
    async fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) {
        if done.is_finite() && done > self.messages.progress && self.messages.admit(Kind::Progress)
        {
            self.messages.progress = done;
            let message = message.map(|message| clip(&message, MAX_MESSAGE_BYTES).into());
            self.messages
                .send(Event::Progress { done, total: total.filter(|it| it.is_finite()), message })
                .await;
        }
    }

    async fn resource_updated(&mut self, uri: String) {
        if uri.len() <= MAX_MESSAGE_BYTES
            && self.messages.admit(Kind::Update)
            && let Some(updates) = &self.messages.listeners.resource_updates
        {
            let _or_nobody_subscribes = updates.send((self.plugin.clone(), uri.into()));
        }
    }
}

type Store = Resource<host::Store>;
type Stored<T> = Result<T, bindings::Failure>;

/// The handle carries nothing: a call has one store, and its scope comes from the call.
impl host::HostStore for State {
    async fn get(&mut self, _: Store, key: String) -> Stored<Option<String>> {
        Ok(self.access()?.ext_get(&key).await?)
    }

    async fn set(&mut self, _: Store, key: String, value: String) -> Stored<()> {
        Ok(self.access()?.ext_write(key, None, Some(value)).await.map(drop)?)
    }

    async fn delete(&mut self, _: Store, key: String) -> Stored<()> {
        Ok(self.access()?.ext_write(key, None, None).await.map(drop)?)
    }

    async fn keys(
        &mut self,
        _: Store,
        prefix: String,
        after: Option<String>,
    ) -> Stored<Vec<String>> {
        Ok(self.access()?.ext_keys(&prefix, after.as_deref()).await?)
    }

    async fn swap(
        &mut self,
        _: Store,
        key: String,
        expected: Option<String>,
        value: Option<String>,
    ) -> Stored<bool> {
        Ok(self.access()?.ext_write(key, Some(expected), value).await?)
    }

    async fn drop(&mut self, _: Store) -> wasmtime::Result<()> {
        Ok(())
    }
}

impl State {
    fn access(&self) -> Result<Arc<Access>, Failure> {
        self.outbound
            .0
            .clone()
            .ok_or_else(|| Failure::new("unavailable", "`ext` exists only during a call."))
    }
}

impl From<Failure> for bindings::Failure {
    fn from(Failure { code, message, details, hint }: Failure) -> Self {
        Self {
            code,
            message,
            details: details.map(|details| details.to_string()),
            hint,
            extra: None,
        }
    }
}
