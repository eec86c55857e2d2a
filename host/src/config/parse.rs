//! Reading a TOML file that a person wrote, with errors that say where and what to type.

use std::cell::RefCell;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use regex::Regex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use crate::files;
use crate::text::did_you_mean;

thread_local! {
    /// The directory of the file being parsed. Serde has no other way to hand it to a field.
    static BASE: RefCell<PathBuf> = const { RefCell::new(PathBuf::new()) };
}

/// A path from a file that a person wrote: it starts at that file, or with `~` at home.
#[derive(Debug, Clone, PartialEq)]
pub struct ConfigPath(PathBuf);

impl From<PathBuf> for ConfigPath {
    fn from(path: PathBuf) -> Self {
        Self(path)
    }
}

impl Deref for ConfigPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl<'de> Deserialize<'de> for ConfigPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let path = PathBuf::deserialize(deserializer)?;
        Ok(Self(match path.strip_prefix("~") {
            Ok(rest) => etcetera::home_dir().map_err(serde::de::Error::custom)?.join(rest),
            Err(_) => BASE.with_borrow(|base| base.join(&path)),
        }))
    }
}

/// Parses `text` as the file at `path`. An error never quotes the file, which may hold secrets.
pub fn parse<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    BASE.set(std::path::absolute(files::parent(path))?);
    // Or a multi-line string would hold whatever line ends the editor chose.
    let text = text.replace("\r\n", "\n");
    toml::from_str(&text).map_err(|error| {
        let line = error
            .span()
            .map(|span| format!(", line {}", text[..span.start].matches('\n').count() + 1));
        anyhow!("{}{}: {}", path.display(), line.unwrap_or_default(), reword(error.message()))
    })
}

fn reword(message: &str) -> String {
    if let Some(rest) =
        message.strip_prefix("unknown field ").or(message.strip_prefix("unknown variant "))
    {
        let mut quoted = rest.split('`').skip(1).step_by(2);
        let nearest = did_you_mean(quoted.next().unwrap_or_default(), quoted);
        let kind = if message.starts_with("unknown field") { "key" } else { "value" };
        return format!("unknown {kind} {rest}.{nearest}");
    }
    let quoted_value = Regex::new(r#"string "(?s:.*)", expected"#).expect("a valid pattern");
    quoted_value.replace(message, "a string, expected").replace("missing field", "missing key")
}
