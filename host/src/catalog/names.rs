//! Giving each tool its name: the brand, clashes between plugins, and retired names.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use super::{Builtin, Entry, LeftOut, Source};
use crate::config::{PluginId, Rule, Target, Tools};
use crate::manifest::{Deprecation, Tool};
use crate::text::fold;

const MAX_NAME: usize = 64;

pub struct Brand(pub Option<String>);

impl Brand {
    pub fn apply(&self, name: &str) -> String {
        self.0.as_ref().map_or(name.into(), |brand| format!("{brand}-{name}"))
    }
}

/// The names by which rules know a tool, folded.
#[derive(Clone)]
pub struct Names {
    pub plugin: PluginId,
    /// What the plugin calls it.
    pub declared: String,
    /// What it is served as, without the brand: the declared name or the qualified one.
    pub unbranded: String,
    /// Every name that it has or could have, with and without the brand.
    spellings: [String; 4],
}

impl Names {
    fn new(plugin: &PluginId, declared: &str, unbranded: &str, brand: &Brand) -> Self {
        let qualified = qualify(plugin, declared);
        let spellings =
            [brand.apply(declared), brand.apply(&qualified), declared.into(), qualified]
                .map(|it| fold(&it));
        Self {
            plugin: plugin.clone(),
            declared: fold(declared),
            unbranded: fold(unbranded),
            spellings,
        }
    }

    /// A bare name that two plugins declare allows neither, so a new plugin can't inherit a permission.
    pub fn is_allowed_by(&self, rule: &Rule) -> bool {
        match (&rule.plugin, &rule.target) {
            (None, Target::Tool(name)) => *name == self.unbranded,
            (Some(plugin), Target::Tool(name)) => *plugin == self.plugin && *name == self.declared,
            (Some(plugin), Target::Everything) => *plugin == self.plugin,
            _ => false,
        }
    }

    /// Any spelling denies, so that neither a clash nor its end can undo a denial.
    pub fn is_denied_by(&self, rule: &Rule) -> bool {
        let named = match &rule.target {
            Target::Tool(name) => self.spellings.contains(name),
            target => *target == Target::Everything,
        };
        named
            && rule
                .plugin
                .as_ref()
                .is_none_or(|plugin| plugin.as_str().eq_ignore_ascii_case(self.plugin.as_str()))
    }
}

pub fn qualify(plugin: &PluginId, name: &str) -> String {
    format!("{plugin}_{name}")
}

/// An entry for each tool that can be served. The rest go to `left_out`.
pub fn assign(
    sources: &BTreeMap<PluginId, Source>,
    brand: &Brand,
    config: &Tools,
    left_out: &mut Vec<LeftOut>,
) -> Vec<Entry> {
    let mut leave_out = |plugin: &PluginId, name: &str, reason: String| {
        left_out.push(LeftOut { plugin: plugin.clone(), name: name.into(), reason });
    };
    let mut declared = Vec::new();
    let mut rivals = HashMap::<String, Vec<&PluginId>>::new();
    for (plugin, Source { manifest, .. }) in sources {
        manifest.rejected.iter().for_each(|(name, reason)| leave_out(plugin, name, reason.clone()));
        for (index, tool) in manifest.tools.iter().enumerate() {
            if let Err(reason) = check_declared(tool, &manifest.tools) {
                leave_out(plugin, &tool.name, reason);
                continue;
            }
            let plugins = rivals.entry(fold(&tool.name)).or_default();
            plugins.extend((plugins.last() != Some(&plugin)).then_some(plugin));
            declared.push((plugin, manifest, index, tool));
        }
    }

    let mut entries = Vec::new();
    for (plugin, manifest, index, tool) in declared {
        let keeps_name = owner(&tool.name, &rivals[&fold(&tool.name)], config) == Some(plugin);
        let unbranded = if keeps_name { tool.name.clone() } else { qualify(plugin, &tool.name) };
        entries.push(Entry {
            served: brand.apply(&unbranded).into(),
            effect: tool.effect,
            names: Names::new(plugin, &tool.name, &unbranded, brand),
            alias_of: None,
            toolsets: Default::default(),
            manifest: manifest.clone(),
            index,
            definition: OnceLock::new(),
        });
    }

    let mut claims = HashMap::<String, Vec<PluginId>>::new();
    entries.iter().for_each(|it| {
        claims.entry(it.names.unbranded.clone()).or_default().push(it.plugin().clone())
    });
    entries.retain(|entry| {
        let checked = check_served(entry, &claims[&entry.names.unbranded]);
        checked.map_err(|reason| leave_out(entry.plugin(), &entry.tool().name, reason)).is_ok()
    });

    let (aliases, mut entries): (Vec<_>, Vec<_>) =
        entries.into_iter().partition(|it| it.tool().deprecated.is_some());
    for alias in aliases {
        let (plugin, name) = (alias.plugin().clone(), alias.tool().name.clone());
        match link_alias(alias, &entries) {
            Ok(alias) => entries.push(alias),
            Err(reason) => leave_out(&plugin, &name, reason),
        }
    }
    entries
}

/// The plugin that keeps a name bare: its only one, or the only one that the allowlist pins it to.
fn owner<'a>(name: &str, plugins: &[&'a PluginId], config: &Tools) -> Option<&'a PluginId> {
    if let [only] = plugins {
        return Some(only);
    }
    let target = Target::Tool(fold(name));
    let pins = |plugin: &PluginId| {
        config
            .allowlist
            .iter()
            .flatten()
            .any(|it| it.plugin.as_ref() == Some(plugin) && it.target == target)
    };
    let mut pinned = plugins.iter().copied().filter(|plugin| pins(plugin));
    pinned.next().filter(|_| pinned.next().is_none())
}

fn check_declared(tool: &Tool, siblings: &[Tool]) -> Result<(), String> {
    let name = &tool.name;
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
        return Err(
            "clients reject a name with anything but letters, digits, `_` and `-`. Rename it"
                .into(),
        );
    }
    if siblings.iter().filter(|sibling| sibling.name == *name).count() > 1 {
        return Err("the plugin declares this name twice. Rename one".into());
    }
    match tool.category.as_deref().filter(|category| Tools::is_reserved(category)) {
        Some(category) => Err(format!("its category `{category}` is reserved. Choose another")),
        None => Ok(()),
    }
}

fn check_served(entry: &Entry, claims: &[PluginId]) -> Result<(), String> {
    let served = &entry.served;
    let is_reserved = |name: &str| Builtin::ALL.iter().any(|builtin| fold(builtin.name()) == name);
    if served.len() > MAX_NAME {
        return Err(format!(
            "clients reject `{served}`, which is above {MAX_NAME} characters. Shorten it or the brand"
        ));
    }
    if is_reserved(&entry.names.declared) || is_reserved(&entry.names.unbranded) {
        return Err("the name belongs to a built-in tool. Rename it".into());
    }
    match claims.iter().find(|plugin| *plugin != entry.plugin()) {
        Some(other) => Err(format!(
            "the plugin `{other}` would be served as `{served}` too. Rename one tool or file"
        )),
        None => Ok(()),
    }
}

fn link_alias(mut alias: Entry, entries: &[Entry]) -> Result<Entry, String> {
    let Some(deprecation) = alias.tool().deprecated.clone() else { return Ok(alias) };
    let replacement = &deprecation.replacement;
    if alias
        .manifest
        .tools
        .iter()
        .any(|tool| tool.name == *replacement && tool.deprecated.is_some())
    {
        return Err(format!(
            "its replacement `{replacement}` is itself retired. Name the current tool"
        ));
    }
    let current = entries
        .iter()
        .find(|entry| entry.plugin() == alias.plugin() && entry.tool().name == *replacement);
    let current = current.ok_or(format!(
        "its replacement `{replacement}` is not served. Name one of the plugin's tools"
    ))?;
    alias.effect = alias.effect.max(current.effect);
    alias.alias_of = Some((
        current.names.clone(),
        Deprecation { replacement: current.served.to_string(), ..deprecation },
    ));
    Ok(alias)
}
