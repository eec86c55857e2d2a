use anyhow::{Context, Result, ensure};
use clap::Args;

use super::{Place, print};
use crate::config::{Config, PluginId, edit};
use crate::directory::Source;
use crate::distribution::Provenance;
use crate::grants::store::Store;

#[derive(Args)]
pub struct Remove {
    /// The plugin: its file's name, without .wasm
    plugin: String,
    /// Also delete its grants, its settings and what it keeps in `ext`
    #[arg(long)]
    purge: bool,
}

impl Remove {
    pub async fn run(self, place: Place) -> Result<bool> {
        let (location, id) =
            (place.location()?, PluginId::new(self.plugin.trim_end_matches(".wasm")));
        ensure!(
            id.is_plain(),
            "`{}` can't name a plugin. Give its file's name, without .wasm",
            self.plugin
        );
        let (config, paths) =
            (Config::load(&location)?, Source::Directory.files_of(&location, &id)?);
        let (is_configured, is_recorded) =
            (config.plugins.contains_key(&id), Provenance::read(&location, &id)?.is_some());
        let store = Store::new(&config.state, &location.state_dir());
        ensure!(
            !paths.is_empty()
                || self.purge && (is_configured || is_recorded || store.holds_data_of(&id).await?),
            "there is no {id}.wasm in {}",
            location.dir.display()
        );

        if !self.purge && !is_recorded {
            // Its grants and data stay, so `add` must know that they belong to another.
            Provenance::new("a file that was copied in".into(), String::new())
                .write(&location, &id)?;
        }
        for path in &paths {
            std::fs::remove_file(path)
                .with_context(|| format!("can't remove {}", path.display()))?;
        }
        if !self.purge {
            return print(format!(
                "Removed {id}. Its grants and data stay; `toolbay remove {id} --purge` deletes them."
            ));
        }
        store.purge(&id).await.context("can't delete its data")?;
        if is_configured {
            edit::purge(&location, &id)?;
        }
        Provenance::delete(&location, &id)?;
        print(format!("Removed {id}, with its grants and data."))
    }
}
