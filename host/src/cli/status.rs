use std::fmt::Write;

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::{Dir, Place, print, print_json};
use crate::call::Snapshot;
use crate::config::PluginId;
use crate::directory::{FileReport, Source};
use crate::grants::{Grants, grant_for};
use crate::manifest::Need;
use crate::text::counted;

#[derive(Args)]
pub struct Status {
    #[command(flatten)]
    dir: Dir,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
pub struct FileStatus {
    file: String,
    plugin: PluginId,
    served: bool,
    /// Why it is not served, and the fix.
    reason: Option<String>,
    version: Option<String>,
    digest: Option<String>,
    tools: Vec<String>,
    /// Kept from every caller by the allowlist or `disabled`.
    withheld: Vec<String>,
    pub needs: Vec<NeedStatus>,
    grants: Vec<String>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct NeedStatus {
    #[serde(flatten)]
    pub need: Need,
    pub granted: bool,
}

impl Status {
    pub async fn run(self, place: Place) -> Result<bool> {
        let place = place.with(self.dir);
        let (location, snapshot) =
            (place.location()?, place.load(Source::Directory).await?.current());
        let files: Vec<_> =
            snapshot.contents.files.iter().map(|file| FileStatus::new(file, &snapshot)).collect();
        let problems: Vec<_> =
            snapshot.contents.problems.iter().chain(&snapshot.catalog.problems).collect();
        let config = Some(location.config_file()).filter(|file| file.exists());
        if self.json {
            return print_json(
                &json!({ "directory": location.dir, "config": config, "files": files, "problems": problems }),
            );
        }
        let config = config.map_or("none".into(), |file| file.display().to_string());
        let mut text = format!("Directory: {}\nConfiguration: {config}\n", location.dir.display());
        for file in &files {
            write!(text, "\n{}", file.text())?;
        }
        if files.is_empty() {
            text += "\nThere are no plugins. Put a .wasm component in the directory, or run `toolbay add`.\n";
        }
        problems.iter().try_for_each(|problem| write!(text, "\nwarning: {problem}"))?;
        print(text)
    }
}

impl FileStatus {
    pub fn new(file: &FileReport, snapshot: &Snapshot) -> Self {
        let (id, catalog) = (&file.id, &snapshot.catalog);
        let grants = Grants::new(id, &snapshot.contents.config, &snapshot.contents.services);
        let needs = file.loaded.iter().flat_map(|plugin| &plugin.manifest.needs);
        let own = |entry: &&crate::catalog::Entry| entry.plugin() == id;
        let left_out = catalog
            .left_out
            .iter()
            .filter(|it| it.plugin == *id)
            .map(|it| format!("{:?} is left out: {}", it.name, it.reason));
        Self {
            file: file.name(),
            plugin: id.clone(),
            served: file.served,
            reason: file.failure.clone(),
            version: file.loaded.as_ref().map(|plugin| plugin.manifest.version.clone()),
            digest: file.loaded.as_ref().map(|plugin| format!("sha256:{}", plugin.digest)),
            tools: snapshot
                .operator_view()
                .ceiling()
                .filter(own)
                .map(|entry| entry.served.to_string())
                .collect(),
            withheld: catalog
                .withheld
                .iter()
                .filter(own)
                .map(|entry| entry.served.to_string())
                .collect(),
            needs: needs
                .map(|need| NeedStatus { need: need.clone(), granted: grants.meets(need) })
                .collect(),
            grants: grants.summary(),
            warnings: file.warnings.iter().cloned().chain(left_out).collect(),
        }
    }

    fn text(&self) -> String {
        let mut lines = vec![match &self.reason {
            Some(reason) => format!("{}: not served: {reason}", self.file),
            None => format!(
                "{}: served, version {}, {}",
                self.file,
                self.version.as_deref().unwrap_or_default(),
                counted(self.tools.len(), "tool")
            ),
        }];
        let lists = [("tools", &self.tools), ("withheld", &self.withheld)]
            .into_iter()
            .filter(|(_, names)| !names.is_empty());
        lines.extend(lists.map(|(label, names)| format!("  {label}: {}", names.join(", "))));
        lines.extend(self.access());
        if self.needs.iter().any(|it| !it.granted && grant_for(&it.need, None).is_some()) {
            lines.push(format!("  To grant what it asks for, run: toolbay grant {}", self.plugin));
        }
        lines.extend(self.warnings.iter().map(|warning| format!("  warning: {warning}")));
        lines.join("\n") + "\n"
    }

    /// What it asks for, beside what it has.
    pub fn access(&self) -> Vec<String> {
        let asks = self.needs.iter().map(|NeedStatus { need, granted }| {
            let state = if *granted {
                "granted"
            } else if need.optional {
                "optional, not granted"
            } else {
                "NOT GRANTED"
            };
            // One line, so that a plugin can't draw lines of its own.
            format!("  asks for {need} ({state}): {}", need.reason).replace('\n', " ")
        });
        asks.chain(self.grants.iter().map(|grant| format!("  has {grant}"))).collect()
    }
}
