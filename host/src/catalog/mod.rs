//! A pure function from plugins and configuration to what is served: names, toolsets, help and lint.
//!
//! The *ceiling* is security: the allowlist, less disabled tools, within a caller's scopes. The
//! *hand* is economy: the part of the ceiling that is listed.

mod builtin;
mod content;
mod entry;
pub mod export;
mod help;
pub mod lint;
mod names;
mod rules;
mod view;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use builtin::Builtin;
pub use entry::Entry;
pub use view::{Found, Toolsets, View};

use self::content::ContentIndex;
use self::names::Brand;
use crate::config::{Config, PluginId, Rule, Tools};
use crate::manifest::Manifest;
use crate::text::fold;

/// A plugin, as far as the catalog knows it.
#[derive(Clone)]
pub struct Source {
    pub digest: String,
    pub manifest: Arc<Manifest>,
}

pub struct Catalog {
    pub sources: BTreeMap<PluginId, Source>,
    /// Tools and prompts that can't be served, each with its reason.
    pub left_out: Vec<LeftOut>,
    /// Tools that the configuration keeps from every caller.
    pub withheld: Vec<Entry>,
    /// Names in the configuration that match nothing.
    pub problems: Vec<String>,
    /// What the server tells a model in the handshake.
    pub instructions: String,
    brand: Brand,
    /// The tools under the operator's ceiling, by their names as served.
    tools: BTreeMap<Arc<str>, Entry>,
    builtins: Vec<(Builtin, Arc<str>)>,
    starting_hand: Toolsets,
    scopes: BTreeMap<String, Vec<Rule>>,
    call_tool_destructive: bool,
    content: ContentIndex,
}

#[derive(Debug, PartialEq)]
pub struct LeftOut {
    pub plugin: PluginId,
    pub name: String,
    pub reason: String,
}

impl Catalog {
    pub fn new(sources: BTreeMap<PluginId, Source>, config: &Config) -> Self {
        let brand = Brand(config.brand.clone());
        let mut left_out = Vec::new();
        let mut entries = names::assign(&sources, &brand, &config.tools, &mut left_out);
        let mut problems = rules::place_in_toolsets(&mut entries, &config.tools);
        problems.extend(rules::unmatched(&entries, &sources, &brand, config));
        let (allowed, withheld) = rules::apply_ceiling(entries, &config.tools);

        let starting_hand = match (&config.tools.toolsets, &config.tools.allowlist) {
            (Some(toolsets), _) => toolsets.iter().map(|id| fold(id)).collect(),
            (None, Some(_)) => BTreeSet::from([Tools::ALL.into()]),
            (None, None) => BTreeSet::from([Tools::DEFAULT.into()]),
        };
        let builtins = Builtin::ALL
            .into_iter()
            .filter(|builtin| !rules::disables_builtin(&config.tools, &brand, *builtin));
        let builtins: Vec<_> =
            builtins.map(|builtin| (builtin, brand.apply(builtin.name()).into())).collect();
        Self {
            instructions: builtin::instructions(&builtins),
            content: ContentIndex::new(&sources, &config.tools, &mut left_out),
            builtins,
            tools: allowed.into_iter().map(|entry| (entry.served.clone(), entry)).collect(),
            scopes: config.http.scopes.clone(),
            call_tool_destructive: config.tools.call_tool_destructive,
            sources,
            left_out,
            withheld,
            problems,
            brand,
            starting_hand,
        }
    }

    /// The name as served of a built-in tool, unless it is disabled.
    pub fn name_of(&self, builtin: Builtin) -> Option<&Arc<str>> {
        self.builtins.iter().find(|(it, _)| *it == builtin).map(|(_, name)| name)
    }
}

#[cfg(test)]
mod tests;
