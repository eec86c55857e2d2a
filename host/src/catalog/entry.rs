//! One plugin tool, as it is served.

use std::sync::{Arc, OnceLock};

use rmcp::model::{self, ToolAnnotations};
use serde_json::{Value, json};

use super::Toolsets;
use super::names::Names;
use crate::config::{PluginId, Rule, Tools};
use crate::manifest::{Deprecation, Effect, Manifest, Tool};
use crate::schema::Schema;

pub struct Entry {
    pub served: Arc<str>,
    /// For a retired name, the stricter of its own effect and its replacement's.
    pub effect: Effect,
    pub(super) names: Names,
    pub(super) alias_of: Option<(Names, Deprecation)>,
    /// The toolsets that let it be called. A retired name has its replacement's, but is not listed by them.
    pub(super) toolsets: Toolsets,
    pub(super) manifest: Arc<Manifest>,
    pub(super) index: usize,
    pub(super) definition: OnceLock<model::Tool>,
}

impl Entry {
    pub fn plugin(&self) -> &PluginId {
        &self.names.plugin
    }

    pub fn tool(&self) -> &Tool {
        &self.manifest.tools[self.index]
    }

    /// Set for a retired name. It gives the replacement's name as served.
    pub fn deprecation(&self) -> Option<&Deprecation> {
        self.alias_of.as_ref().map(|(_, deprecation)| deprecation)
    }

    /// The narrowest toolset that carries it.
    pub fn category(&self) -> String {
        let current = self.deprecation().and(self.tool().deprecated.as_ref());
        let tool = current
            .and_then(|it| self.manifest.tools.iter().find(|tool| tool.name == it.replacement));
        crate::text::fold(
            tool.unwrap_or(self.tool()).category.as_deref().unwrap_or(self.plugin().as_str()),
        )
    }

    pub(super) fn is_allowed_by<'a>(&self, rules: impl IntoIterator<Item = &'a Rule>) -> bool {
        let replacement = self.alias_of.as_ref().map(|(names, _)| names);
        rules.into_iter().any(|rule| {
            self.names.is_allowed_by(rule) || replacement.is_some_and(|it| it.is_allowed_by(rule))
        })
    }

    pub(super) fn is_in(&self, hand: &Toolsets) -> bool {
        hand.contains(Tools::ALL) || !self.toolsets.is_disjoint(hand)
    }

    pub(super) fn is_listed_in(&self, hand: &Toolsets) -> bool {
        if self.alias_of.is_some() { hand.contains(Tools::ALL) } else { self.is_in(hand) }
    }

    pub fn definition(&self) -> &model::Tool {
        self.definition.get_or_init(|| {
            let mut definition = define(&self.served, self.tool(), self.effect);
            if let Some(meta) = &mut definition.meta {
                meta.0.shift_remove("deprecated");
            }
            if let Some(deprecation @ Deprecation { replacement, .. }) = self.deprecation() {
                definition.description = Some(
                    format!("Deprecated: use `{replacement}`. {}", self.tool().description).into(),
                );
                definition
                    .meta
                    .get_or_insert_default()
                    .0
                    .insert("deprecated".into(), json!(deprecation));
            }
            definition
        })
    }
}

/// MCP's definition of `tool`.
pub(super) fn define(served: &str, tool: &Tool, effect: Effect) -> model::Tool {
    let object = |schema: &Schema| match schema.json() {
        Value::Object(members) => Arc::new(members),
        _ => Arc::default(),
    };
    let mut definition =
        model::Tool::new(served.to_owned(), tool.description.clone(), object(&tool.input));
    definition.title = tool.title.clone();
    definition.output_schema = tool.output.as_ref().map(object);
    definition.icons = tool.extra.icons.clone();
    definition.meta = tool.extra.meta.clone();
    definition.with_annotations(
        ToolAnnotations::new()
            .read_only(effect == Effect::ReadOnly)
            .destructive(effect == Effect::Destructive)
            .idempotent(tool.idempotent || effect == Effect::ReadOnly),
    )
}
