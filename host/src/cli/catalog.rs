use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use super::{Dir, Place, print, warn_of_problems};
use crate::catalog::export;
use crate::directory::Source;
use crate::{files, terminal, text};

#[derive(Args)]
pub struct Catalog {
    #[command(flatten)]
    dir: Dir,
    /// [default: json, or what the name of the --check file says]
    #[arg(long)]
    format: Option<Format>,
    /// Print nothing, and fail if FILE differs from the export
    #[arg(long, value_name = "FILE")]
    check: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
}

impl Catalog {
    pub async fn run(self, place: Place) -> Result<bool> {
        let snapshot = place.with(self.dir).load(Source::Directory).await?.current();
        warn_of_problems(&snapshot);
        let surface = snapshot.catalog.surface();
        let by_name = || Format::from_str(self.check.as_ref()?.extension()?.to_str()?, true).ok();
        let export = match self.format.or_else(by_name).unwrap_or(Format::Json) {
            Format::Json => format!("{surface:#}\n"),
            Format::Markdown => export::markdown(&surface)?,
            Format::Html => export::html(&surface)?,
        };
        let Some(path) = self.check else { return print(export) };

        let committed =
            files::read_text(&path).with_context(|| format!("can't read {}", path.display()))?;
        // Git may have changed the line ends.
        let is_current = committed.trim_end().lines().eq(export.trim_end().lines());
        if !is_current {
            terminal::say(text::diff(&committed.replace("\r\n", "\n"), &export));
        }
        ensure!(
            is_current,
            "{0} is out of date. Export again, with `> {0}` in place of --check",
            path.display()
        );
        Ok(true)
    }
}
