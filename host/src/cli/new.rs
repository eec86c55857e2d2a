use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::print;
use crate::author::{Language, scaffold};

#[derive(Args)]
pub struct New {
    /// The directory to make; its name becomes the plugin's
    name: PathBuf,
    #[arg(long, default_value = "rust")]
    lang: Language,
    /// Where a Rust project finds the SDK [default: where this program came from]
    #[arg(long, value_name = "PATH_OR_GIT_URL")]
    sdk: Option<String>,
}

impl New {
    pub fn run(self) -> Result<bool> {
        ensure!(
            self.sdk.is_none() || self.lang == Language::Rust,
            "--sdk is for Rust. Other languages get their helper from this program"
        );
        scaffold::create(&self.name, self.lang, self.sdk.as_deref())?;
        print(format!(
            "Made {0}. Next:\n\n  toolbay test {0}\n  toolbay dev {0}",
            self.name.display()
        ))
    }
}
