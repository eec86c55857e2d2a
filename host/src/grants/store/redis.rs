//! The store for replicas: Redis or Valkey.
//!
//! A scope is a hash of its values, whose empty field counts their bytes, and a sorted set of its keys.

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::TryStreamExt;
use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::{AsyncCommands, Client, IntoConnectionInfo, ProtocolVersion, RedisResult, Script};
use secrecy::ExposeSecret;
use tokio::sync::OnceCell;

use super::{ENTRY_OVERHEAD, KEYS_IN_A_PAGE, Scope, Write, Written};
use crate::config::{Rate, Secret};

/// The format's version is part of every key.
const PREFIX: &str = "toolbay:1";
const PATIENCE: Duration = Duration::from_secs(2);

static WRITE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("write.lua")));
static THROTTLE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("throttle.lua")));

pub struct Redis {
    pub url: Secret,
    connection: OnceCell<ConnectionManager>,
}

impl Redis {
    pub fn new(url: Secret) -> Self {
        Self { url, connection: OnceCell::new() }
    }

    pub async fn get(&self, scope: &Scope, key: &str) -> Result<Option<String>> {
        self.run(|mut db| async move { db.hget(name("values", scope), key).await }).await
    }

    pub async fn keys_from(&self, scope: &Scope, from: &str) -> Result<Vec<String>> {
        let page = KEYS_IN_A_PAGE as isize;
        self.run(|mut db| async move {
            db.zrangebylex_limit(name("keys", scope), format!("[{from}"), "+", 0, page).await
        })
        .await
    }

    pub async fn write(&self, scope: &Scope, write: Write) -> Result<Written> {
        let tagged =
            |value: &Option<String>| value.as_ref().map_or("-".into(), |value| format!("={value}"));
        let mut script = WRITE.key(name("values", scope));
        script
            .key(name("keys", scope))
            .arg(&write.key)
            .arg(write.expected.as_ref().map_or("*".into(), tagged));
        let script = &*script.arg(tagged(&write.value)).arg(write.quota).arg(ENTRY_OVERHEAD);
        Ok(
            match self
                .run(|mut db| async move { script.invoke_async::<String>(&mut db).await })
                .await?
                .as_str()
            {
                "done" => Written::Done,
                "stale" => Written::Stale,
                _ => Written::OverQuota,
            },
        )
    }

    pub async fn holds_data_of(&self, plugin: &str) -> Result<bool> {
        Ok(!self.names_of("keys", plugin).await?.is_empty())
    }

    pub async fn purge(&self, plugin: &str) -> Result<()> {
        for name in
            &[self.names_of("values", plugin).await?, self.names_of("keys", plugin).await?].concat()
        {
            self.run(|mut db| async move { db.del::<_, ()>(name).await }).await?;
        }
        Ok(())
    }

    async fn names_of(&self, kind: &str, plugin: &str) -> Result<Vec<String>> {
        self.run(|mut db| async move {
            db.scan_match::<_, String>(format!("{PREFIX}:{kind}:{plugin}:*"))
                .await?
                .try_collect()
                .await
        })
        .await
    }

    pub async fn throttle(&self, subject: &str, rate: Rate) -> Result<Duration> {
        let period = rate.period.as_micros() as u64;
        let mut script = THROTTLE.key(format!("{PREFIX}:rate:{subject}"));
        let script = &*script.arg(period / u64::from(rate.calls)).arg(period);
        let wait = self.run(|mut db| async move { script.invoke_async(&mut db).await });
        // Every call asks, so a store that hangs must not hold them all for long.
        Ok(Duration::from_micros(tokio::time::timeout(Duration::from_millis(250), wait).await??))
    }

    async fn run<T, F: Future<Output = RedisResult<T>>>(
        &self,
        command: impl Fn(ConnectionManager) -> F,
    ) -> Result<T> {
        let db = self.connection.get_or_try_init(|| async { self.connect() }).await?;
        match command(db.clone()).await {
            // The refusal may date from an attempt made while the store was down. Nothing was sent.
            Err(error) if error.is_connection_refusal() => command(db.clone()).await,
            outcome => outcome,
        }
        .context("the Redis server at [state] url")
    }

    fn connect(&self) -> Result<ConnectionManager> {
        let info = self.url.read()?.expose_secret().into_connection_info().ok();
        let info =
            info.context("[state] url must be like redis://host:6379 or rediss://:password@host")?;
        // RESP3 tells the client of a lost connection at once, and not at the next command.
        let settings = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
        let config = ConnectionManagerConfig::new()
            .set_number_of_retries(0)
            .set_connection_timeout(Some(PATIENCE))
            .set_response_timeout(Some(PATIENCE));
        Ok(ConnectionManager::new_lazy_with_config(
            Client::open(info.set_redis_settings(settings))?,
            config,
        )?)
    }
}

/// A plugin's name holds no colon, so two scopes never share a name.
fn name(kind: &str, scope: &Scope) -> String {
    format!("{PREFIX}:{kind}:{}:{}", scope.plugin, scope.caller)
}
