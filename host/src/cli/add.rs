use std::fs::{self, File};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::json;

use super::status::FileStatus;
use super::{Place, check, print};
use crate::config::{Location, PluginId};
use crate::directory::Source;
use crate::distribution::{Provenance, Remote};
use crate::files;
use crate::grants::Scratch;
use crate::grants::store::Store;
use crate::manifest::{Manifest, Tool};
use crate::sandbox::MAX_FILE_SIZE;
use crate::text::sha256;

#[derive(Args)]
pub struct Add {
    /// A file, an https URL, or a reference such as registry.example.com/team/plugin:1.0
    source: String,
    /// The plugin's name here [default: the last part of SOURCE]
    #[arg(long)]
    name: Option<String>,
    /// Refuse the file unless it has this SHA-256
    #[arg(long, value_name = "sha256:HEX")]
    digest: Option<String>,
    /// Replace a plugin from another source; the new one gets its grants and its data
    #[arg(long)]
    replace: bool,
}

impl Add {
    pub async fn run(self, place: Place) -> Result<bool> {
        let (location, remote) = (place.location()?, Remote::parse(&self.source)?);
        let name = self.name.clone().unwrap_or_else(|| remote.name());
        let id = PluginId::new(&name);
        ensure!(
            id.is_plain(),
            "`{name}` can't name a plugin. Give --name, with letters, digits, `-` and `_`"
        );

        let wasm = remote.fetch().await?;
        let new = Provenance::new(remote.source(), format!("sha256:{}", sha256(&wasm)));
        if let Some(expected) = &self.digest {
            let fits = new.digest.trim_start_matches("sha256:")
                == expected.trim().to_lowercase().trim_start_matches("sha256:");
            ensure!(
                fits,
                "nothing was installed: the file's digest is {}, not {expected}",
                new.digest
            );
        }
        let scratch = Scratch::new()?;
        let staged = scratch.path().join(format!("{name}.wasm"));
        fs::write(&staged, &wasm)?;
        let snapshot = place.load(Source::Files(vec![staged])).await?.current();
        let (file, plugin) = check::require_clean(&snapshot).context("nothing was installed")?;

        fs::create_dir_all(&location.dir)
            .with_context(|| format!("can't make {}", location.dir.display()))?;
        let one_at_a_time = File::open(&location.dir)?;
        one_at_a_time.lock()?;
        let in_place = Source::Directory.files_of(&location, &id)?.into_iter().next();
        let old_digest = in_place
            .as_ref()
            .and_then(|path| files::read(path, MAX_FILE_SIZE).ok())
            .map(|old| format!("sha256:{}", sha256(old)));
        self.check_source(&location, &id, &new, old_digest, &snapshot.contents.services.store)
            .await?;
        let old = place.load(Source::Files(in_place.iter().cloned().collect())).await?.current();
        let old = old.contents.files.first().and_then(|file| file.loaded.as_ref());

        let path = in_place.unwrap_or_else(|| location.dir.join(format!("{name}.wasm")));
        files::replace(&path, &wasm, files::SHARED)
            .with_context(|| format!("can't write {}", path.display()))?;
        new.write(&location, &id)?;

        let status = FileStatus::new(file, &snapshot);
        let mut lines =
            vec![format!("Installed {id} {} at {}", plugin.manifest.version, path.display())];
        lines.push(format!("  from {} ({})", new.source, new.digest));
        lines.extend(differences(old.map(|old| &*old.manifest), &plugin.manifest));
        lines.extend(status.access());
        lines.extend(file.failure.iter().map(|reason| format!("It is not served yet: {reason}")));
        if status.needs.iter().any(|it| !it.granted) {
            lines.push(format!(
                "Nothing was granted. To grant what it asks for, run: toolbay grant {id}"
            ));
        }
        print(lines.join("\n"))
    }

    /// `in_place` is the digest of the file that would be replaced.
    async fn check_source(
        &self,
        location: &Location,
        id: &PluginId,
        new: &Provenance,
        in_place: Option<String>,
        store: &Store,
    ) -> Result<()> {
        let recorded = Provenance::read(location, id)?
            .filter(|old| in_place.as_ref().is_none_or(|digest| *digest == old.digest));
        let from = match (recorded, in_place) {
            _ if self.replace => return Ok(()),
            (Some(old), _) if old.source != new.source => old.source,
            // The very same file may be there already, from an install that was cut short.
            (None, Some(digest)) if digest != new.digest => "an unknown source".into(),
            (None, None) if store.holds_data_of(id).await? => "a file that is gone".into(),
            _ => return Ok(()),
        };
        bail!(
            "nothing was installed: `{id}` came from {from}, and this file would inherit its grants and its data. \
             Add --replace to allow that, give another --name, or first run `toolbay remove {id} --purge`"
        )
    }
}

/// A line for each tool that is new, gone or changed.
fn differences(old: Option<&Manifest>, new: &Manifest) -> Vec<String> {
    let old = old.map_or(&[][..], |old| &old.tools);
    let parts = |tool: &Tool| {
        [
            ("effect", json!(tool.effect)),
            ("description", json!(tool.description)),
            ("parameters", tool.input.json()),
            ("result", json!(tool.output)),
            ("deprecation", json!(tool.deprecated)),
        ]
    };
    let changed = new.tools.iter().filter_map(|tool| {
        let Some(before) = old.iter().find(|it| it.name == tool.name) else {
            return Some(format!("  + {} ({})", tool.name, tool.effect.label()));
        };
        let changed: Vec<_> = parts(before)
            .into_iter()
            .zip(parts(tool))
            .filter(|(a, b)| a != b)
            .map(|((part, _), _)| part)
            .collect();
        (!changed.is_empty()).then(|| {
            format!("  ~ {} ({}): changed {}", tool.name, tool.effect.label(), changed.join(", "))
        })
    });
    let gone = old
        .iter()
        .filter(|tool| new.tools.iter().all(|it| it.name != tool.name))
        .map(|tool| format!("  - {}", tool.name));
    let lines: Vec<_> = changed.chain(gone).collect();
    if lines.is_empty() { vec!["  its tools are unchanged".into()] } else { lines }
}
