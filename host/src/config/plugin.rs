//! `[plugins.NAME]`: what the operator gives one plugin.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::{ConfigPath, HostRule, PluginLimits, Secret};

/// A plugin's identity: its file name without `.wasm`, with `-` and `_` alike, since cargo swaps
/// them. Nothing that a plugin says about itself affects it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct PluginId(Arc<str>);

impl PluginId {
    pub fn new(name: &str) -> Self {
        Self(name.replace('-', "_").into())
    }

    pub fn of_file(path: &Path) -> Self {
        Self::new(&path.file_stem().unwrap_or_default().to_string_lossy())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the name can stand in a rule and in a tool's name.
    pub fn is_plain(&self) -> bool {
        !self.0.is_empty() && self.0.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    }
}

impl fmt::Display for PluginId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PluginConfig {
    /// Guest path to host path.
    pub dirs: BTreeMap<String, ConfigPath>,
    pub writable_dirs: BTreeMap<String, ConfigPath>,
    pub hosts: Vec<HostRule>,
    pub connections: Vec<String>,
    pub env: BTreeMap<String, Secret>,
    pub sampling: bool,
    #[serde(deserialize_with = "json_object")]
    pub settings: Map<String, Value>,
    pub limits: PluginLimits,
}

impl PluginConfig {
    pub(super) fn check(&self) -> Result<()> {
        for guest in self.dirs.keys().chain(self.writable_dirs.keys()) {
            ensure!(
                guest.starts_with('/'),
                r#"`{guest}` is not a guest path; write "/guest/path" = "host/path""#
            );
            let twice = self.dirs.contains_key(guest) && self.writable_dirs.contains_key(guest);
            ensure!(!twice, "`{guest}` is in both `dirs` and `writable_dirs`; keep one");
        }
        Ok(())
    }
}

/// Refuses `[plugins.a-b]` beside `[plugins.a_b]`, where one would silently replace the other.
pub(super) fn distinct<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<BTreeMap<PluginId, PluginConfig>, D::Error> {
    let mut plugins = BTreeMap::new();
    for (name, config) in BTreeMap::<String, PluginConfig>::deserialize(from)? {
        if plugins.insert(PluginId::new(&name), config).is_some() {
            return Err(serde::de::Error::custom(format!(
                "`{name}` is configured twice, with - and _; merge them"
            )));
        }
    }
    Ok(plugins)
}

pub fn json_object<'de, D: Deserializer<'de>>(from: D) -> Result<Map<String, Value>, D::Error> {
    Ok(toml::Table::deserialize(from)?
        .into_iter()
        .map(|(key, value)| (key, json_of(value)))
        .collect())
}

/// A TOML value as JSON, in which a date is a string.
pub fn json_of(value: toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => number.into(),
        toml::Value::Boolean(flag) => flag.into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(json_of).collect(),
        toml::Value::Table(table) => {
            table.into_iter().map(|(key, value)| (key, json_of(value))).collect()
        }
    }
}
