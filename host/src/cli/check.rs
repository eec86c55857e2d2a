use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;

use super::{Place, print, print_json};
use crate::author::Project;
use crate::call::Snapshot;
use crate::catalog::lint::{Finding, Severity};
use crate::catalog::{self, Catalog};
use crate::directory::{FileReport, Source};
use crate::sandbox::Plugin;
use crate::terminal;
use crate::text::counted;

#[derive(Args)]
pub struct Check {
    /// A component, a directory of them, or a plugin project [default: the plugin directory]
    #[arg(value_name = "FILE|DIR")]
    target: Option<PathBuf>,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

impl Check {
    pub async fn run(self, mut place: Place) -> Result<bool> {
        let source = match self.target {
            Some(path) if Project::at(&path).is_ok() => {
                Source::Files(vec![Project::at(&path)?.build().await?])
            }
            Some(path) if !path.is_dir() => Source::Files(vec![path]),
            directory => {
                place.dir = directory.or(place.dir);
                Source::Directory
            }
        };
        let snapshot = place.load(source).await?.current();
        let files = &snapshot.contents.files;
        ensure!(!files.is_empty(), "there is no .wasm file in {}", place.location()?.dir.display());

        let findings: Vec<_> = files
            .iter()
            .flat_map(|file| findings(file, &snapshot).into_iter().map(move |it| (file, it)))
            .collect();
        let errors =
            findings.iter().filter(|(_, finding)| finding.severity == Severity::Error).count();
        if self.json {
            print_json(
                &findings
                    .iter()
                    .map(|(file, finding)| json!({ "file": file.name(), "finding": finding }))
                    .collect::<Vec<_>>(),
            )?;
        } else {
            findings.iter().try_for_each(|(file, finding)| print(line(file, finding)).map(drop))?;
            print(format!(
                "{}: {}, {}",
                counted(files.len(), "file"),
                counted(errors, "error"),
                counted(findings.len() - errors, "warning")
            ))?;
        }
        Ok(errors == 0)
    }
}

fn findings(file: &FileReport, snapshot: &Snapshot) -> Vec<Finding> {
    match &file.loaded {
        Some(_) if file.served => snapshot.catalog.lint(&file.id),
        // Settings that the operator has yet to give are no fault of the plugin's.
        Some(plugin) if file.lacks_settings => {
            let source = catalog::Source {
                digest: plugin.digest.clone(),
                manifest: plugin.manifest.clone(),
            };
            Catalog::new([(file.id.clone(), source)].into(), &snapshot.contents.config)
                .lint(&file.id)
        }
        _ => vec![Finding {
            severity: Severity::Error,
            lint: "not-served",
            tool: String::new(),
            message: file.failure.clone().unwrap_or_default(),
        }],
    }
}

fn line(file: &FileReport, Finding { severity, lint, tool, message }: &Finding) -> String {
    let severity = if *severity == Severity::Error { "error" } else { "warning" };
    let tool = if tool.is_empty() { String::new() } else { format!(" {}:", tool.escape_debug()) };
    format!("{severity}[{lint}] {}:{tool} {message}", file.name())
}

/// The snapshot's one file and its plugin, if it has no error. Findings are shown either way.
pub fn require_clean(snapshot: &Snapshot) -> Result<(&FileReport, &Plugin)> {
    let file = snapshot.contents.files.first().context("there is no file")?;
    let findings = findings(file, snapshot);
    findings.iter().for_each(|finding| terminal::say(line(file, finding)));
    let is_clean = findings.iter().all(|finding| finding.severity != Severity::Error);
    Ok((
        file,
        file.loaded.as_deref().filter(|_| is_clean).context("the plugin has the errors above")?,
    ))
}
