//! `ext`: what one plugin keeps for one caller.

use serde::de::IgnoredAny;

use super::Access;
use super::store::{Scope, Write, Written};
use crate::failure::Failure;

const MAX_KEY_BYTES: usize = 512;

impl Access {
    pub async fn ext_get(&self, key: &str) -> Result<Option<String>, Failure> {
        check_key(key)?;
        self.grants.services.store.get(&self.scope(), key).await.map_err(unavailable)
    }

    pub async fn ext_keys(
        &self,
        prefix: &str,
        after: Option<&str>,
    ) -> Result<Vec<String>, Failure> {
        [prefix, after.unwrap_or_default()]
            .into_iter()
            .filter(|key| !key.is_empty())
            .try_for_each(check_key)?;
        self.grants.services.store.keys(&self.scope(), prefix, after).await.map_err(unavailable)
    }

    /// Sets or deletes a key; with `expected`, only if it holds that. Says whether it did.
    pub async fn ext_write(
        &self,
        key: String,
        expected: Option<Option<String>>,
        value: Option<String>,
    ) -> Result<bool, Failure> {
        check_key(&key)?;
        if let Some(Err(error)) = value.as_deref().map(serde_json::from_str::<IgnoredAny>) {
            return Err(Failure::new(
                "invalid_params",
                format!("An ext value must be JSON: {error}."),
            ));
        }
        let quota = self.limits.ext_size;
        let write = Write { key, expected, value, quota: quota.as_u64() };
        match self.grants.services.store.write(&self.scope(), write).await.map_err(unavailable)? {
            Written::Done => Ok(true),
            Written::Stale => Ok(false),
            Written::OverQuota => Err(Failure::new(
                "quota_exceeded",
                format!("Nothing was stored: this plugin may keep {quota} for each caller."),
            )
            .hint(
                "Delete something first, or ask the operator to raise `limits.ext_size`."
                    .to_owned(),
            )),
        }
    }

    fn scope(&self) -> Scope {
        Scope::new(&self.grants.plugin, &self.subject)
    }
}

fn check_key(key: &str) -> Result<(), Failure> {
    match key.len() {
        1..=MAX_KEY_BYTES => Ok(()),
        length => Err(Failure::new(
            "invalid_params",
            format!("An ext key has 1 to {MAX_KEY_BYTES} bytes, not {length}."),
        )),
    }
}

fn unavailable(error: anyhow::Error) -> Failure {
    tracing::error!("the state store failed: {error:#}");
    Failure::new("unavailable", "The host's state store is unavailable; its log has the cause.")
        .hint("Try again shortly. Check first whether a write took effect.".to_owned())
}
