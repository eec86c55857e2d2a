//! A tool, as `#[tool]` declares it.

use serde_json::{Value, json};

use crate::bindings::tools as wit;
use crate::{AppContext, Help, Result};

/// All that a call needs. The rest is behind `define`, which only `describe` runs.
#[doc(hidden)]
pub struct Tool {
    pub name: &'static str,
    pub old_names: &'static [Retirement],
    pub run: fn(&str, &AppContext) -> Result<wit::Output>,
    pub define: fn() -> Definition,
}

#[doc(hidden)]
pub struct Definition {
    pub title: Option<&'static str>,
    pub doc: Doc,
    pub effect: wit::Effect,
    pub idempotent: bool,
    pub category: Option<&'static str>,
    pub input_schema: Value,
    pub output_schema: Option<Value>,
    pub help: Option<Help>,
    pub deprecated: Option<Retirement>,
    pub extra: Option<Value>,
}

#[doc(hidden)]
pub struct Retirement {
    /// A renamed tool's old name, or a deprecated tool's replacement.
    pub other_name: &'static str,
    pub removed_in: &'static str,
    pub note: Option<&'static str>,
}

/// The lines of a doc comment.
#[doc(hidden)]
pub struct Doc(pub &'static [&'static str]);

impl Doc {
    pub(crate) fn text(&self) -> String {
        let lines: Vec<_> =
            self.0.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
        lines.join("\n").trim().to_owned()
    }
}

impl Retirement {
    fn in_favour_of(&self, replacement: &str) -> wit::Deprecation {
        let note = self.note.map(Into::into);
        wit::Deprecation {
            replacement: replacement.into(),
            removed_in: self.removed_in.into(),
            note,
        }
    }
}

impl Tool {
    pub(crate) fn answers_to(&self, name: &str) -> bool {
        self.name == name || self.old_names.iter().any(|old| old.other_name == name)
    }

    /// The tool under its name, then under each old one.
    pub(crate) fn describe(&self) -> Vec<wit::Tool> {
        let definition = (self.define)();
        let current = wit::Tool {
            name: self.name.into(),
            title: definition.title.map(Into::into),
            description: definition.doc.text(),
            input_schema: definition.input_schema.to_string(),
            output_schema: definition.output_schema.map(|schema| schema.to_string()),
            effect: definition.effect,
            idempotent: definition.idempotent,
            category: definition.category.map(Into::into),
            help: definition.help.map(|help| json!(help).to_string()),
            deprecated: definition
                .deprecated
                .map(|retired| retired.in_favour_of(retired.other_name)),
            extra: definition.extra.map(|extra| extra.to_string()),
        };
        let aliases = self.old_names.iter().map(|old| wit::Tool {
            name: old.other_name.into(),
            deprecated: Some(old.in_favour_of(self.name)),
            ..current.clone()
        });
        std::iter::once(current.clone()).chain(aliases).collect()
    }
}
