//! Changing `toolbay.toml` for the operator, with its comments and layout kept.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value, value};

use super::{Config, Location, PluginId};
use crate::files;

/// One thing that can be added to a plugin's table.
#[derive(Debug, Clone, PartialEq)]
pub enum Grant {
    Dir {
        guest: String,
        host: String,
        writable: bool,
    },
    Host(String),
    Connection(String),
    /// Passes the host's variable of this name on, or sets a value.
    Env {
        name: String,
        value: Option<String>,
    },
    Sampling,
}

/// The lines of TOML that make these grants.
pub fn lines(grants: &[Grant]) -> String {
    let mut table = Table::new();
    grants.iter().try_for_each(|grant| grant.apply(&mut table));
    table.to_string().trim().to_owned()
}

impl Grant {
    fn apply(&self, plugin: &mut dyn TableLike) -> Option<()> {
        match self {
            Self::Dir { guest, host, writable } => {
                let (key, other) =
                    if *writable { ("writable_dirs", "dirs") } else { ("dirs", "writable_dirs") };
                let others = plugin.get_mut(other).and_then(Item::as_table_like_mut);
                if others.is_some_and(|dirs| dirs.remove(guest).is_some() && dirs.is_empty()) {
                    plugin.remove(other);
                }
                set(plugin, key, guest, host.into())
            }
            Self::Host(rule) => push(plugin, "hosts", rule),
            Self::Connection(name) => push(plugin, "connections", name),
            Self::Env { name, value: Some(text) } => set(plugin, "env", name, text.into()),
            Self::Env { name, value: None } => {
                set(plugin, "env", name, InlineTable::from_iter([("env", name)]).into())
            }
            Self::Sampling => {
                plugin.insert("sampling", value(true));
                Some(())
            }
        }
    }
}

fn set(plugin: &mut dyn TableLike, key: &str, name: &str, to: Value) -> Option<()> {
    plugin
        .entry(key)
        .or_insert(value(InlineTable::new()))
        .as_table_like_mut()?
        .insert(name, value(to));
    Some(())
}

fn push(plugin: &mut dyn TableLike, key: &str, item: &str) -> Option<()> {
    plugin.entry(key).or_insert(value(Array::new())).as_array_mut()?.push(item);
    Some(())
}

/// Adds `grants` to the plugin's table, if `approve` accepts the configuration that results.
pub fn grant(
    location: &Location,
    id: &PluginId,
    grants: &[Grant],
    approve: impl FnOnce(&Config) -> Result<()>,
) -> Result<()> {
    update(location, approve, |document| {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let plugins =
            document.entry("plugins").or_insert(Item::Table(implicit)).as_table_like_mut()?;
        let key = key_of(plugins, id).unwrap_or_else(|| id.to_string());
        if !plugins.contains_key(&key) {
            plugins.insert(&key, toml_edit::table());
        }
        let plugin = plugins.get_mut(&key)?.as_table_like_mut()?;
        grants.iter().try_for_each(|grant| grant.apply(plugin))
    })
}

/// Deletes the plugin's table.
pub fn purge(location: &Location, id: &PluginId) -> Result<()> {
    update(
        location,
        |_| Ok(()),
        |document| {
            let plugins = document.get_mut("plugins")?.as_table_like_mut()?;
            plugins.remove(&key_of(plugins, id)?).map(drop)
        },
    )
}

fn key_of(plugins: &dyn TableLike, id: &PluginId) -> Option<String> {
    plugins.iter().map(|(key, _)| key).find(|key| PluginId::new(key) == *id).map(String::from)
}

fn update(
    location: &Location,
    approve: impl FnOnce(&Config) -> Result<()>,
    change: impl FnOnce(&mut DocumentMut) -> Option<()>,
) -> Result<()> {
    let path = files::resolve(&location.config_file());
    // The directory is locked, since the file itself is replaced.
    let lock = File::open(files::parent(&path))?;
    lock.lock()?;

    let before = Config::read(location)?.unwrap_or_default();
    Config::from_text(&before, &location.config_file())?;
    let mut document: DocumentMut = before.parse()?;
    change(&mut document).with_context(|| format!("{} has no such table", path.display()))?;
    let mut after = document.to_string();
    if after.trim().is_empty() {
        // A running host takes an empty file for an accident, and would keep the old grants.
        after = "# Nothing is configured.\n".into();
    }
    approve(&Config::from_text(&after, &location.config_file())?)?;

    let mode = fs::metadata(&path).map_or(files::PRIVATE, |metadata| metadata.permissions().mode());
    files::replace(&path, after.as_bytes(), mode)
        .with_context(|| format!("can't write {}", path.display()))
}
