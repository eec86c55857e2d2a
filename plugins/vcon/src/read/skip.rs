//! Why a file was not read as a vCon.

use std::fmt::Display;

use toolbay_sdk::prelude::*;

const MOST_EXAMPLES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    OtherExtension,
    Hidden,
    NotAFile,
    Unreadable,
    InvalidJson,
    NotAVcon,
    Signed,
    Encrypted,
    CriticalExtension,
}

impl Reason {
    pub fn because(self, detail: impl Display) -> Skip {
        // A parser's message can quote a value of any length.
        Skip { reason: self, detail: format!("{detail:.200}", detail = detail.to_string()) }
    }
}

#[derive(Debug)]
pub struct Skip {
    pub reason: Reason,
    pub detail: String,
}

impl Skip {
    /// For where the caller asked for this very file.
    pub fn into_error(self, file: &str) -> Error {
        Error::new("unreadable_vcon", format!("`{file}` can't be read as a vCon: {}.", self.detail))
            .with_hint("Leave it out, or ask the user to repair it.")
    }
}

impl From<std::io::Error> for Skip {
    fn from(error: std::io::Error) -> Self {
        Reason::Unreadable.because(error)
    }
}

impl From<serde_json::Error> for Skip {
    fn from(error: serde_json::Error) -> Self {
        use serde_json::error::Category;
        match error.classify() {
            Category::Io => Reason::Unreadable,
            Category::Data => Reason::NotAVcon,
            Category::Syntax | Category::Eof => Reason::InvalidJson,
        }
        .because(error)
    }
}

/// The files that were not read, by reason.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Skipped(Vec<Group>);

#[derive(Debug, Serialize, JsonSchema)]
struct Group {
    reason: Reason,
    count: u64,
    examples: Vec<String>,
}

impl Skipped {
    pub fn add(&mut self, file: &str, Skip { reason, detail }: Skip) {
        let index = self.0.iter().position(|group| group.reason == reason).unwrap_or_else(|| {
            self.0.push(Group { reason, count: 0, examples: Vec::new() });
            self.0.len() - 1
        });
        let group = &mut self.0[index];
        group.count += 1;
        if group.examples.len() < MOST_EXAMPLES {
            group.examples.push(format!("{file}: {detail}"));
        }
    }
}
