//! Where the host's files are.

use std::path::PathBuf;

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

/// The plugin directory and the configuration file. Neither defaults to the working directory,
/// which the MCP client chooses and which may be an untrusted checkout.
#[derive(Debug, Clone)]
pub struct Location {
    pub dir: PathBuf,
    /// A configuration file other than the directory's own.
    pub config: Option<PathBuf>,
}

impl Location {
    pub fn new(dir: Option<PathBuf>, config: Option<PathBuf>) -> Result<Self> {
        let dir = match dir {
            Some(dir) => std::path::absolute(dir)?,
            None => etcetera::choose_base_strategy()
                .context(
                    "there is no home directory to keep plugins in; name a directory with --dir",
                )?
                .data_dir()
                .join("toolbay"),
        };
        Ok(Self { dir, config: config.map(std::path::absolute).transpose()? })
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.clone().unwrap_or_else(|| self.dir.join("toolbay.toml"))
    }

    /// What the host stores for this directory.
    pub fn state_dir(&self) -> PathBuf {
        self.dir.join(".toolbay")
    }
}

/// This user's compile cache, if the user has a home.
pub fn cache_dir() -> Option<PathBuf> {
    let named =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    Some(
        named.or_else(|| Some(etcetera::choose_base_strategy().ok()?.cache_dir()))?.join("toolbay"),
    )
}
