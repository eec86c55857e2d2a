use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use super::{Place, check, print};
use crate::directory::Source;
use crate::distribution::registry;
use crate::files;
use crate::sandbox::MAX_FILE_SIZE;

#[derive(Args)]
pub struct Push {
    /// The component
    file: PathBuf,
    /// Where to, such as registry.example.com/team/plugin:1.0
    reference: String,
}

impl Push {
    pub async fn run(self, place: Place) -> Result<bool> {
        let reference = registry::reference(&self.reference)?;
        let wasm = files::read(&self.file, MAX_FILE_SIZE)
            .with_context(|| format!("can't read {}", self.file.display()))?;
        let snapshot = place.load(Source::Files(vec![self.file])).await?.current();
        let (file, plugin) = check::require_clean(&snapshot).context("nothing was pushed")?;
        let digest = registry::push(&reference, &file.name(), wasm, &plugin.manifest)
            .await
            .with_context(|| format!("can't push to {reference}"))?;
        print(format!("{}/{}@{digest}", reference.registry(), reference.repository()))
    }
}
