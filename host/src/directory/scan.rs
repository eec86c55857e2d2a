//! Which files are plugins.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::config::{Location, PluginId};
use crate::files;

pub enum Source {
    /// Every plugin in the directory.
    Directory,
    /// These files, wherever they are.
    Files(Vec<PathBuf>),
}

impl Source {
    /// The files that would be the plugin `id`.
    pub fn files_of(&self, location: &Location, id: &PluginId) -> Result<Vec<PathBuf>> {
        Ok(self.list(location)?.into_iter().filter(|path| PluginId::of_file(path) == *id).collect())
    }

    /// A directory that doesn't exist yet has no plugins.
    pub(super) fn list(&self, location: &Location) -> Result<BTreeSet<PathBuf>> {
        let list = || match self {
            Self::Files(paths) => paths.iter().map(std::path::absolute).collect(),
            Self::Directory => (files::optional(location.dir.read_dir())?.into_iter().flatten())
                .map(|entry| entry.map(|entry| entry.path()))
                .filter(|path| path.as_deref().map_or(true, is_plugin))
                .collect::<std::io::Result<_>>(),
        };
        list().with_context(|| format!("can't list the directory {}", location.dir.display()))
    }
}

/// Editors and browsers mark an unfinished file at its start, or give it another ending.
pub(super) fn is_plugin(path: &Path) -> bool {
    let hidden = files::name(path).starts_with(['.', '#', '~']);
    !hidden && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm"))
}
