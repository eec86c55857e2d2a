//! The operator's rules, applied to named tools: toolsets, the ceiling, and what matches nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::names::{Brand, Names};
use super::{Builtin, Entry, Source};
use crate::config::{Config, PluginId, Rule, Target, Tools};
use crate::manifest::Effect;
use crate::text::{did_you_mean, fold};

/// Gives each entry its toolsets, and reports inclusions that can't be honoured.
pub fn place_in_toolsets(entries: &mut [Entry], config: &Tools) -> Vec<String> {
    let mut problems = Vec::new();
    let excluded = families(entries, |names| {
        config.default_exclusions.iter().any(|rule| names.is_denied_by(rule))
    });
    let included = families(entries, |names| {
        config.default_inclusions.iter().any(|rule| names.is_allowed_by(rule))
    });
    let current_effects: BTreeMap<_, _> = entries
        .iter()
        .filter(|entry| entry.alias_of.is_none())
        .map(|entry| (family(entry), entry.effect))
        .collect();

    for entry in entries {
        let own = [entry.category(), fold(entry.plugin().as_str())];
        let groups = config
            .groups
            .iter()
            .filter(|(_, members)| members.iter().any(|it| own.contains(&fold(it))));
        entry.toolsets = groups.map(|(group, _)| fold(group)).chain(own.clone()).collect();

        let is_default =
            |group: &String| fold(group) == Tools::ALL || entry.toolsets.contains(&fold(group));
        let by_group =
            config.default_groups.as_ref().is_none_or(|groups| groups.iter().any(is_default));
        let family = family(entry);
        let (is_included, is_read_only) =
            (included.contains(&family), current_effects[&family] == Effect::ReadOnly);
        if is_included && !is_read_only && entry.alias_of.is_none() {
            let name = &entry.tool().name;
            problems.push(format!(
                "`default_inclusions` can't add `{name}`, which is not read-only. \
                 Add its group to `default_groups`"
            ));
        }
        if by_group && !excluded.contains(&family) || is_included && is_read_only {
            entry.toolsets.insert(Tools::DEFAULT.into());
        }
    }
    problems
}

/// Splits the entries into those under the operator's ceiling and those above it.
pub fn apply_ceiling(entries: Vec<Entry>, config: &Tools) -> (Vec<Entry>, Vec<Entry>) {
    let disabled =
        families(&entries, |names| config.disabled.iter().any(|rule| names.is_denied_by(rule)));
    entries.into_iter().partition(|entry| {
        !disabled.contains(&family(entry))
            && config.allowlist.as_ref().is_none_or(|rules| entry.is_allowed_by(rules))
    })
}

/// A tool and its retired names stand or fall together, so an upgrade can't undo a denial.
type Family = (PluginId, String);

fn family(entry: &Entry) -> Family {
    let current = entry.alias_of.as_ref().map_or(&entry.names, |(names, _)| names);
    (current.plugin.clone(), current.declared.clone())
}

fn families(entries: &[Entry], named: impl Fn(&Names) -> bool) -> BTreeSet<Family> {
    entries.iter().filter(|entry| named(&entry.names)).map(family).collect()
}

pub fn disables_builtin(config: &Tools, brand: &Brand, builtin: Builtin) -> bool {
    config.disabled.iter().any(|rule| names_builtin(rule, brand, builtin))
}

fn names_builtin(rule: &Rule, brand: &Brand, builtin: Builtin) -> bool {
    let names = [builtin.name(), &brand.apply(builtin.name())].map(|name| Target::Tool(fold(name)));
    rule.plugin.is_none() && names.contains(&rule.target)
}

/// A sentence for each name in the configuration that matches nothing.
pub fn unmatched(
    entries: &[Entry],
    sources: &BTreeMap<PluginId, Source>,
    brand: &Brand,
    config: &Config,
) -> Vec<String> {
    let tools = &config.tools;
    let (allows, denies): (fn(&Names, &Rule) -> bool, _) =
        (Names::is_allowed_by, Names::is_denied_by);
    let lists = [
        ("allowlist", tools.allowlist.as_deref().unwrap_or_default(), allows),
        ("disabled", &tools.disabled, denies),
        ("default_inclusions", &tools.default_inclusions, allows),
        ("default_exclusions", &tools.default_exclusions, denies),
    ];
    let scopes = config.http.scopes.values().map(|rules| ("scopes", rules.as_slice(), allows));

    let mut problems = Vec::new();
    for (key, rules, matches) in lists.into_iter().chain(scopes) {
        let is_matched = |rule: &Rule| match (&rule.plugin, &rule.target) {
            (Some(plugin), Target::Everything | Target::Resources | Target::Prompts)
                if sources.contains_key(plugin) =>
            {
                true
            }
            _ => {
                entries.iter().any(|entry| matches(&entry.names, rule))
                    || Builtin::ALL.into_iter().any(|builtin| names_builtin(rule, brand, builtin))
            }
        };
        for rule in rules.iter().filter(|rule| !is_matched(rule)) {
            let spell = |entry: &Entry| match rule.plugin {
                None if entry.names.unbranded == entry.names.declared => entry.tool().name.clone(),
                _ if rule.target == Target::Everything => format!("{}:*", entry.plugin()),
                _ => format!("{}:{}", entry.plugin(), entry.tool().name),
            };
            let known: Vec<_> = entries.iter().map(spell).collect();
            let rival = entries.iter().position(|entry| entry.names.is_denied_by(rule));
            let nearest = did_you_mean(
                rival.map_or(&rule.text, |index| &known[index]),
                known.iter().map(String::as_str),
            );
            problems.push(format!("`{}` in `{key}` matches no tool.{nearest}", rule.text));
        }
    }

    let mut toolsets: BTreeSet<_> =
        entries.iter().flat_map(|entry| entry.toolsets.iter().cloned()).collect();
    toolsets.extend(sources.keys().map(|plugin| fold(plugin.as_str())));
    let named = [("toolsets", &tools.toolsets), ("default_groups", &tools.default_groups)]
        .into_iter()
        .flat_map(|(key, ids)| ids.iter().flatten().map(move |id| (key, id)))
        .chain(tools.groups.values().flatten().map(|id| ("groups", id)));
    for (key, id) in
        named.filter(|(_, id)| !Tools::is_reserved(id) && !toolsets.contains(&fold(id)))
    {
        let nearest = did_you_mean(id, toolsets.iter().map(String::as_str).chain([Tools::ALL]));
        problems.push(format!("`{id}` in `{key}` matches no toolset.{nearest}"));
    }
    problems
}
