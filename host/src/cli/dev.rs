use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::{Place, serve};
use crate::author::Project;
use crate::directory::{Changes, Source};

#[derive(Args)]
pub struct Dev {
    /// The projects' directories
    #[arg(default_value = ".", value_name = "PROJECT")]
    projects: Vec<PathBuf>,
    #[command(flatten)]
    options: serve::Options,
}

impl Dev {
    pub async fn run(self, place: Place) -> Result<bool> {
        let location = place.location()?;
        let projects =
            self.projects.iter().map(|dir| Project::at(dir)).collect::<Result<Vec<_>>>()?;
        let mut components = Vec::new();
        for project in &projects {
            let mut changes = Changes::new();
            changes.watch(project.sources());
            components.push(project.build().await?);
            tokio::spawn(rebuild(project.clone(), changes));
        }
        let sources = projects.into_iter().map(|project| project.dir);
        let arguments = ["dev".into()]
            .into_iter()
            .chain(sources)
            .chain(["--dir".into(), location.dir.clone()])
            .collect();
        self.options.serve(location, Source::Files(components), arguments).await
    }
}

/// The host watches the component, so a build is all that a reload takes.
async fn rebuild(project: Project, mut changes: Changes) {
    loop {
        changes.next().await;
        changes.watch(project.sources());
        if let Err(error) = project.build().await {
            tracing::error!("{error:#}. The last good build keeps serving");
        }
    }
}
