//! Where an installed plugin came from. A file of the same name inherits the plugin's grants and
//! data, so the record outlives the file, until those are purged.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::config::{Location, PluginId};
use crate::files;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Provenance {
    format: u32,
    pub source: String,
    /// `sha256:` and the file's digest.
    pub digest: String,
}

impl Provenance {
    pub fn new(source: String, digest: String) -> Self {
        Self { format: FORMAT, source, digest }
    }

    pub fn read(location: &Location, plugin: &PluginId) -> Result<Option<Self>> {
        let path = path(location, plugin);
        let read = || {
            anyhow::Ok(
                files::optional(files::read_text(&path))?
                    .map(|text| serde_json::from_str(&text))
                    .transpose()?,
            )
        };
        read().with_context(|| format!("can't read {}", path.display()))
    }

    pub fn write(&self, location: &Location, plugin: &PluginId) -> Result<()> {
        let path = path(location, plugin);
        files::create_private_dir(&location.state_dir())
            .and_then(|()| files::create_private_dir(files::parent(&path)))
            .and_then(|()| files::replace(&path, &serde_json::to_vec_pretty(self)?, files::PRIVATE))
            .with_context(|| format!("can't write {}", path.display()))
    }

    pub fn delete(location: &Location, plugin: &PluginId) -> Result<()> {
        Ok(files::optional(std::fs::remove_file(path(location, plugin))).map(drop)?)
    }
}

fn path(location: &Location, plugin: &PluginId) -> PathBuf {
    location.state_dir().join(format!("sources/{plugin}.json"))
}
