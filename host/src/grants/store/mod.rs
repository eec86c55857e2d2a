//! The state store: SQLite beside the plugins, or Redis for replicas.

mod redis;
mod sqlite;

use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use self::redis::Redis;
use self::sqlite::Sqlite;
use crate::config::{PluginId, Rate, State};

const KEYS_IN_A_PAGE: usize = 500;
/// What an entry costs besides its text, so that a quota bounds their number too.
const ENTRY_OVERHEAD: u64 = 64;

pub enum Store {
    Sqlite(Sqlite),
    Redis(Redis),
}

/// A space of keys.
#[derive(Clone)]
pub struct Scope {
    plugin: String,
    caller: String,
}

impl Scope {
    pub fn new(plugin: &PluginId, caller: &str) -> Self {
        Self { plugin: plugin.to_string(), caller: caller.into() }
    }

    /// A space for the host itself. No plugin's name holds a `-`.
    pub fn of_host(purpose: &str) -> Self {
        Self { plugin: "-host".into(), caller: purpose.into() }
    }
}

pub struct Write {
    pub key: String,
    /// What the key must hold for the write to happen, if that matters.
    pub expected: Option<Option<String>>,
    /// `None` deletes the key.
    pub value: Option<String>,
    /// A write may not grow its scope past this many bytes.
    pub quota: u64,
}

#[derive(Debug, PartialEq)]
pub enum Written {
    Done,
    Stale,
    OverQuota,
}

impl Store {
    /// Opens nothing until it is used.
    pub fn new(state: &State, dir: &Path) -> Self {
        match &state.url {
            Some(url) => Self::Redis(Redis::new(url.clone())),
            None => Self::Sqlite(Sqlite::new(dir)),
        }
    }

    pub(super) fn is_at(&self, state: &State) -> bool {
        match self {
            Self::Sqlite(_) => state.url.is_none(),
            Self::Redis(redis) => state.url.as_ref() == Some(&redis.url),
        }
    }

    pub async fn get(&self, scope: &Scope, key: &str) -> Result<Option<String>> {
        match self {
            Self::Sqlite(store) => store.get(scope.clone(), key.into()).await,
            Self::Redis(store) => store.get(scope, key).await,
        }
    }

    /// One page of the keys that start with `prefix`, in the order of their bytes.
    pub async fn keys(
        &self,
        scope: &Scope,
        prefix: &str,
        after: Option<&str>,
    ) -> Result<Vec<String>> {
        let from = after.map(|after| format!("{after}\0")).unwrap_or_default().max(prefix.into());
        let mut keys = match self {
            Self::Sqlite(store) => store.keys_from(scope.clone(), from).await?,
            Self::Redis(store) => store.keys_from(scope, &from).await?,
        };
        keys.retain(|key| key.starts_with(prefix));
        Ok(keys)
    }

    /// Returns once the write is durable.
    pub async fn write(&self, scope: &Scope, write: Write) -> Result<Written> {
        match self {
            Self::Sqlite(store) => store.write(scope.clone(), write).await,
            Self::Redis(store) => store.write(scope, write).await,
        }
    }

    pub async fn holds_data_of(&self, plugin: &PluginId) -> Result<bool> {
        match self {
            Self::Sqlite(store) => store.holds_data_of(plugin.to_string()).await,
            Self::Redis(store) => store.holds_data_of(plugin.as_str()).await,
        }
    }

    /// Deletes what `plugin` keeps for every caller.
    pub async fn purge(&self, plugin: &PluginId) -> Result<()> {
        match self {
            Self::Sqlite(store) => store.purge(plugin.to_string()).await,
            Self::Redis(store) => store.purge(plugin.as_str()).await,
        }
    }

    /// Counts a call against a rate that replicas share, and gives the time to wait: zero if the
    /// call may run. `None` where there is no shared store to ask.
    pub async fn throttle(&self, subject: &str, rate: Rate) -> Option<Duration> {
        match self {
            Self::Sqlite(_) => None,
            Self::Redis(store) => store.throttle(subject, rate).await.ok(),
        }
    }

    pub async fn put(&self, scope: &Scope, key: &str, value: &str) -> Result<()> {
        self.write(scope, unmetered(key, None, Some(value.into()))).await.map(drop)
    }

    /// Runs `work` while no other host holds the lock `name`. A holder that dies loses it after `lease`.
    pub async fn exclusively<T>(
        &self,
        name: &str,
        lease: Duration,
        work: impl Future<Output = T>,
    ) -> Result<T> {
        let scope = Scope::of_host("locks");
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mine = loop {
            let holder = self.get(&scope, name).await?;
            let mine = (now() + lease).as_nanos().to_string();
            let expired =
                holder.as_ref().is_none_or(|until| until.parse().unwrap_or(0) < now().as_nanos());
            if expired
                && self.write(&scope, unmetered(name, Some(holder), Some(mine.clone()))).await?
                    == Written::Done
            {
                break mine;
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        };
        let outcome = work.await;
        let _or_it_expires = self.write(&scope, unmetered(name, Some(Some(mine)), None)).await;
        Ok(outcome)
    }
}

fn unmetered(key: &str, expected: Option<Option<String>>, value: Option<String>) -> Write {
    Write { key: key.into(), expected, value, quota: u32::MAX.into() }
}
