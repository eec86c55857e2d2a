//! `toolbay.toml`, the environment and flags, read once into checked types.

mod connection;
pub mod edit;
mod host_rule;
mod http;
mod limits;
mod location;
mod parse;
mod plugin;
mod secret;
mod tools;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

pub use connection::{Auth, Connection, OAuthClient, Tls};
pub use host_rule::{HostMatch, HostRule, plain_segments};
pub use http::{Http, OAuth, is_secure};
pub use limits::{Limits, MAX_CALLS, PluginLimits, Rate};
pub use location::{Location, cache_dir};
pub use parse::{ConfigPath, parse};
pub use plugin::{PluginConfig, PluginId, json_object, json_of};
pub use secret::Secret;
pub use tools::{Rule, Target, Tools};

use crate::files;
use crate::text::did_you_mean;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub brand: Option<String>,
    pub tools: Tools,
    pub limits: Limits,
    pub connections: BTreeMap<String, Connection>,
    #[serde(deserialize_with = "plugin::distinct")]
    pub plugins: BTreeMap<PluginId, PluginConfig>,
    pub state: State,
    pub http: Http,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct State {
    /// A secret, because it may hold a password.
    pub url: Option<Secret>,
}

impl Config {
    /// The text of the configuration file; `None` where the optional file is absent.
    pub fn read(location: &Location) -> Result<Option<String>> {
        let path = location.config_file();
        let text = match files::read_text(&path) {
            Err(error)
                if error.kind() == std::io::ErrorKind::NotFound && location.config.is_none() =>
            {
                return Ok(None);
            }
            text => text.with_context(|| format!("can't read {}", path.display()))?,
        };
        let anyone_may_write = path.metadata()?.permissions().mode() & 0o002 != 0;
        ensure!(
            !anyone_may_write,
            "anyone may write to {0}, so it is refused. Run: chmod o-w {0}",
            path.display()
        );
        Ok(Some(text))
    }

    pub fn load(location: &Location) -> Result<Self> {
        Self::from_text(&Self::read(location)?.unwrap_or_default(), &location.config_file())
    }

    /// The configuration that `text` gives as the file at `path`, under this process's environment.
    pub fn from_text(text: &str, path: &Path) -> Result<Self> {
        Self::resolve(text, path, |name| std::env::var(name).ok())
    }

    pub(crate) fn resolve(
        text: &str,
        path: &Path,
        env: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let mut config: Self = parse(text, path)?;
        config.brand = env("TOOLBAY_BRAND").or(config.brand).filter(|brand| !brand.is_empty());
        config.tools.apply_env(env)?;
        config.check().with_context(|| format!("in {}", path.display()))?;
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        if let Some(brand) = &self.brand {
            let valid = brand.len() <= 32
                && brand.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
            ensure!(
                valid,
                "clients would reject the brand {brand:?}: use at most 32 letters, digits, `_` and `-`"
            );
        }
        self.tools.check()?;
        self.limits.check().context("[limits]")?;
        self.http.check().context("[http]")?;
        for (name, connection) in &self.connections {
            connection.check().with_context(|| format!("[connections.{name}]"))?;
        }
        for (id, plugin) in &self.plugins {
            plugin
                .check()
                .and_then(|()| self.limits_for(id).check())
                .with_context(|| format!("[plugins.{id}]"))?;
            if let Some(name) =
                plugin.connections.iter().find(|name| !self.connections.contains_key(*name))
            {
                let nearest = did_you_mean(name, self.connections.keys().map(String::as_str));
                bail!(
                    "[plugins.{id}] names the connection `{name}`: add [connections.{name}].{nearest}"
                );
            }
        }
        Ok(())
    }

    pub fn limits_for(&self, plugin: &PluginId) -> Limits {
        self.plugins.get(plugin).map_or(self.limits, |config| self.limits.with(&config.limits))
    }

    /// The size past which a transport refuses a message: the most that any plugin accepts.
    pub fn largest_request(&self) -> usize {
        const ENVELOPE: usize = 64 << 10;
        let sizes = self.plugins.keys().map(|id| self.limits_for(id).request_size);
        sizes.fold(self.limits.request_size, Ord::max).as_u64() as usize + ENVELOPE
    }

    /// Every file that the configuration reads a secret from.
    pub fn secret_files(&self) -> Vec<PathBuf> {
        let secrets = (self.plugins.values().flat_map(|plugin| plugin.env.values()))
            .chain(self.http.tokens.iter().map(|named| &named.token))
            .chain(&self.http.signing_key)
            .chain(&self.state.url);
        let files = secrets.filter_map(Secret::file).map(Path::to_owned);
        files.chain(self.connections.values().flat_map(Connection::secret_files)).collect()
    }
}

#[cfg(test)]
mod tests;
