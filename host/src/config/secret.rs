//! A value that must reach no log, error or result.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::ConfigPath;
use crate::files;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = r#"expected a string, { env = "NAME" } or { file = "PATH" }"#
)]
pub enum Secret {
    Text(String),
    Env { env: String },
    File { file: ConfigPath },
}

impl Secret {
    /// The value as it is now: a file is read each time, so that it can be rotated.
    pub fn read(&self) -> Result<SecretString> {
        let text = match self {
            Self::Text(text) => return Ok(text.as_str().into()),
            // The variable's own error would quote its value.
            Self::Env { env } => {
                std::env::var(env).ok().with_context(|| format!("{self:?} is not set"))?
            }
            Self::File { file } => {
                files::read_text(file).with_context(|| format!("can't read {self:?}"))?
            }
        };
        let secret = SecretString::from(text.trim());
        ensure!(!secret.expose_secret().is_empty(), "{self:?} is empty");
        Ok(secret)
    }

    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File { file } => Some(file),
            _ => None,
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(_) => f.write_str("a secret"),
            Self::Env { env } => write!(f, "the environment variable {env}"),
            Self::File { file } => write!(f, "the file {}", file.display()),
        }
    }
}
