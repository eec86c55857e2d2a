use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::status::FileStatus;
use super::{Place, print};
use crate::config::{Config, PluginId, edit};
use crate::directory::Source;
use crate::grants::{Grants, Services, Site, grant_for};
use crate::manifest::{Need, NeedKind};
use crate::terminal;
use crate::text::did_you_mean;

#[derive(Args)]
pub struct Grant {
    /// The plugin: its file's name, without .wasm
    plugin: String,
    /// A directory's path on this machine, or a variable's value
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    with: Vec<(String, String)>,
    /// Also grant what the plugin marks as optional
    #[arg(long)]
    optional: bool,
    /// Write the grants without asking
    #[arg(long, short)]
    yes: bool,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(name, value)| (name.into(), value.into()))
        .ok_or("write it like /guest/dir=host/dir")
}

impl Grant {
    pub async fn run(self, place: Place) -> Result<bool> {
        let (location, id) =
            (place.location()?, PluginId::new(self.plugin.trim_end_matches(".wasm")));
        let snapshot = place.load(Source::Directory).await?.current();
        let (files, config) = (&snapshot.contents.files, &snapshot.contents.config);
        let nearest = did_you_mean(id.as_str(), files.iter().map(|file| file.id.as_str()));
        let file = files.iter().find(|file| file.id == id).with_context(|| {
            format!("there is no {id}.wasm in {}.{nearest}", location.dir.display())
        })?;
        ensure!(
            file.loaded.is_some(),
            "{} doesn't load: {}",
            file.name(),
            file.failure.as_deref().unwrap_or_default()
        );

        let status = FileStatus::new(file, &snapshot);
        print([vec![file.name()], status.access()].concat().join("\n"))?;
        let mut values: BTreeMap<_, _> = self.with.iter().cloned().collect();
        if let Some(name) =
            values.keys().find(|name| status.needs.iter().all(|it| it.need.target != **name))
        {
            bail!(
                "{id} doesn't ask for `{name}`. To grant that anyway, edit {}",
                location.config_file().display()
            );
        }
        // A directory that is granted already keeps its path when it becomes writable.
        for (guest, path) in config.plugins.get(&id).iter().flat_map(|it| &it.dirs) {
            values.entry(guest.clone()).or_insert(path.display().to_string());
        }

        let is_named = |need: &Need| {
            self.with.iter().any(|(name, _)| *name == need.target)
                && matches!(need.kind, NeedKind::Dir | NeedKind::WritableDir | NeedKind::Env)
        };
        // A new value replaces what was granted, and makes nothing optional wanted.
        let wanted = status.needs.iter().filter(|it| {
            if it.granted { is_named(&it.need) } else { self.optional || !it.need.optional }
        });
        let mut grants = Vec::new();
        for need in wanted.map(|it| &it.need) {
            grants.extend(self.grant(need, &mut values, config)?);
        }
        if grants.is_empty() {
            let has_optional = status.needs.iter().any(|it| !it.granted && it.need.optional);
            return print(if has_optional {
                "Nothing is required. Add --optional for the rest."
            } else {
                "There is nothing to grant."
            });
        }

        let path = location.config_file();
        print(format!(
            "\nTo be added under [plugins.{id}] in {}:\n{}",
            path.display(),
            edit::lines(&grants)
        ))?;
        if !self.yes && !ask("Write these grants? [y/N] ", "--yes")?.to_lowercase().starts_with('y')
        {
            bail!("nothing was written");
        }
        let known = Grants::new(&id, config, &snapshot.contents.services).problems();
        edit::grant(&location, &id, &grants, |config| {
            let services = Services::new(
                &Site::new(location.clone()),
                config,
                files.iter().map(|it| it.path.as_path()),
                None,
            );
            let problem = Grants::new(&id, config, &services.into())
                .problems()
                .into_iter()
                .find(|it| !known.contains(it));
            problem.map_or(Ok(()), |problem| bail!("nothing was written, because {problem}"))
        })?;
        print("Written. A running host applies them at once.")
    }

    fn grant(
        &self,
        need: &Need,
        values: &mut BTreeMap<String, String>,
        config: &Config,
    ) -> Result<Option<edit::Grant>> {
        let target = &need.target;
        let value = match need.kind {
            NeedKind::Dir | NeedKind::WritableDir => {
                if !values.contains_key(target) {
                    let path = ask(
                        &format!("Which directory is {target}? "),
                        &format!("--with {target}=PATH"),
                    )?;
                    values.insert(target.clone(), path);
                }
                let path = &values[target];
                ensure!(!path.is_empty(), "nothing was written, because {target} has no path");
                Some(if path.starts_with('~') {
                    path.clone()
                } else {
                    std::path::absolute(path)?.display().to_string()
                })
            }
            NeedKind::Connection => {
                ensure!(
                    config.connections.contains_key(target),
                    "first add [connections.{target}], with its `url` and `auth`, to the configuration"
                );
                None
            }
            _ => values.get(target).cloned(),
        };
        Ok(grant_for(need, value))
    }
}

/// `flag` is how a script gives the same answer.
fn ask(question: &str, flag: &str) -> Result<String> {
    ensure!(
        io::stdin().is_terminal(),
        "nothing was written. Run this in a terminal, or add {flag}"
    );
    terminal::Log
        .write_all(crate::text::printable(question).as_bytes())
        .and_then(|()| terminal::Log.flush())?;
    Ok(io::stdin().lines().next().transpose()?.unwrap_or_default().trim().into())
}
