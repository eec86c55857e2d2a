//! What the directory holds at one moment: each plugin with its settings, grants and limits.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::{Directory, Source, Tracked};
use crate::config::{Config, Limits, PluginId, Tools};
use crate::files;
use crate::grants::{Grants, Services};
use crate::sandbox::Plugin;
use crate::text::did_you_mean;

pub struct Contents {
    pub config: Arc<Config>,
    pub services: Arc<Services>,
    pub plugins: BTreeMap<PluginId, Installed>,
    pub files: Vec<FileReport>,
    /// What is wrong that belongs to no one file.
    pub problems: Vec<String>,
}

pub struct Installed {
    pub plugin: Arc<Plugin>,
    /// JSON, checked and with its defaults.
    pub settings: Arc<str>,
    pub grants: Arc<Grants>,
    pub limits: Limits,
}

pub struct FileReport {
    pub path: PathBuf,
    pub id: PluginId,
    /// What it holds, if it loaded; it may still be left out.
    pub loaded: Option<Arc<Plugin>>,
    pub served: bool,
    /// It loaded, and only its settings keep it from being served.
    pub lacks_settings: bool,
    /// Why the file as it is now is not served.
    pub failure: Option<String>,
    pub warnings: Vec<String>,
}

impl FileReport {
    pub fn name(&self) -> String {
        files::name(&self.path).into()
    }
}

impl Directory {
    pub fn contents(&mut self) -> Contents {
        let config = self.config.clone();
        let paths = self.files.keys().map(PathBuf::as_path);
        let services =
            Arc::new(Services::new(&self.site, &config, paths, self.services.as_deref()));
        self.services = Some(services.clone());

        let mut names = BTreeMap::<PluginId, Vec<String>>::new();
        self.files.keys().for_each(|path| {
            names.entry(PluginId::of_file(path)).or_default().push(files::name(path).into())
        });

        let (mut plugins, mut files) = (BTreeMap::new(), Vec::new());
        for (path, file) in &mut self.files {
            let id = PluginId::of_file(path);
            let grants = Arc::new(Grants::new(&id, &config, &services));
            let mut warnings = grants.problems();
            let name = check_name(&id, &names[&id]);
            let is_usable = name.is_ok() && file.loaded.is_some();
            let failure = match name {
                Ok(()) => file.fit(&id, &config, &mut warnings),
                Err(reason) => {
                    file.serving = None;
                    Some(reason)
                }
            };
            if let Some((plugin, settings)) = file.serving.clone() {
                plugins.insert(
                    id.clone(),
                    Installed { plugin, settings, grants, limits: config.limits_for(&id) },
                );
            }
            let (loaded, served) = (file.loaded.clone(), file.serving.is_some());
            files.push(FileReport {
                path: path.clone(),
                id,
                loaded,
                served,
                lacks_settings: is_usable && !served,
                failure,
                warnings,
            });
        }

        let mut problems = self.stale.clone();
        if self.scanned && matches!(self.source, Source::Directory) {
            let dir = &self.site.location.dir;
            problems.extend((!dir.exists()).then(|| {
                format!("{} doesn't exist yet. Make it, and put plugins in it", dir.display())
            }));
            problems.extend(config.plugins.keys().filter(|id| !names.contains_key(*id)).map(|id| {
                let nearest = did_you_mean(id.as_str(), names.keys().map(PluginId::as_str));
                format!("[plugins.{id}] is configured, but there is no {id}.wasm. Add it, or remove the table.{nearest}")
            }));
        }
        Contents { config, services, plugins, files, problems }
    }
}

impl Tracked {
    /// Serves the loaded version if the settings fit it, and gives the reason if the file isn't served.
    fn fit(
        &mut self,
        id: &PluginId,
        config: &Config,
        warnings: &mut Vec<String>,
    ) -> Option<String> {
        let Some(plugin) = self.loaded.clone() else { return self.failure.clone() };
        let mut settings =
            Value::from(config.plugins.get(id).map(|it| it.settings.clone()).unwrap_or_default());
        if let Some(schema) = &plugin.manifest.settings {
            if let Err(mismatches) = schema.accept(&mut settings) {
                // What came is left out, since a setting may be private.
                let expected: Vec<_> =
                    mismatches.iter().map(|mismatch| mismatch.expectation()).collect();
                return Some(format!(
                    "its settings don't fit: {}. Correct `settings` under [plugins.{id}]",
                    expected.join("; ")
                ));
            }
            warnings.extend(unknown_settings(&schema.json(), &settings));
        }
        self.serving = Some((plugin, settings.to_string().into()));
        self.failure.clone()
    }
}

/// A mistyped key passes most schemas, and its setting silently keeps the default.
fn unknown_settings(schema: &Value, settings: &Value) -> Vec<String> {
    let is_open = ["additionalProperties", "patternProperties"]
        .iter()
        .any(|keyword| schema.get(keyword).is_some());
    let Some(known) = schema["properties"].as_object().filter(|_| !is_open) else {
        return Vec::new();
    };
    (settings.as_object().into_iter().flat_map(|settings| settings.keys()))
        .filter(|key| !known.contains_key(*key))
        .map(|key| {
            format!(
                "it has no setting `{key}`.{}",
                did_you_mean(key, known.keys().map(String::as_str))
            )
        })
        .collect()
}

fn check_name(id: &PluginId, files_with_it: &[String]) -> Result<(), String> {
    if files_with_it.len() > 1 {
        Err(format!(
            "{} would be the same plugin. Remove or rename one",
            files_with_it.join(" and ")
        ))
    } else if !id.is_plain() {
        Err("a plugin's name is its file's, and may hold only letters, digits, `-` and `_`. Rename it".into())
    } else if Tools::is_reserved(id.as_str()) {
        Err(format!("`{id}` is a reserved name. Rename the file"))
    } else {
        Ok(())
    }
}
