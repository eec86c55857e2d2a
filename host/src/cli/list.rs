use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::{Dir, Place, print, print_json, warn_of_problems};
use crate::call::Snapshot;
use crate::directory::Source;
use crate::text::clip;

#[derive(Args)]
pub struct List {
    #[command(flatten)]
    dir: Dir,
    /// Print the definitions, as `tools/list` gives them
    #[arg(long)]
    json: bool,
}

impl List {
    pub async fn run(self, place: Place) -> Result<bool> {
        let snapshot = place.with(self.dir).load(Source::Directory).await?.current();
        warn_of_problems(&snapshot);
        if self.json {
            print_json(&json!({ "tools": snapshot.operator_view().list() }))
        } else {
            print(table(&snapshot))
        }
    }
}

/// A line for each listed tool: its name, its effect and the start of its description.
pub fn table(snapshot: &Snapshot) -> String {
    let view = snapshot.operator_view();
    let tools = view.list();
    let width = tools.iter().map(|tool| tool.name.len()).max().unwrap_or_default();
    let line = |tool: &rmcp::model::Tool| {
        let effect = match view.find(&tool.name) {
            crate::catalog::Found::OnHand(entry) => entry.effect.label(),
            _ => "built in",
        };
        let description =
            tool.description.as_deref().unwrap_or_default().lines().next().unwrap_or_default();
        let sentence = description.split_inclusive(". ").next().unwrap_or_default();
        format!("{:width$}  {effect:11}  {}\n", tool.name, clip(sentence.trim(), 100))
    };
    tools.iter().map(|tool| line(tool)).collect()
}
