use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::print;
use crate::author::Project;

#[derive(Args)]
pub struct Build {
    /// The project's directory
    #[arg(default_value = ".")]
    project: PathBuf,
}

impl Build {
    pub async fn run(self) -> Result<bool> {
        print(Project::at(&self.project)?.build().await?.to_string_lossy())
    }
}
