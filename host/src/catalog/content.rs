//! Resources, templates and prompts: who owns each, and who may see it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};

use rmcp::model::{Prompt, Resource, ResourceTemplate};

use super::names::qualify;
use super::{Catalog, LeftOut, Source, View};
use crate::config::{PluginId, Rule, Target, Tools};
use crate::manifest::Content;
use crate::text::fold;

pub struct ContentIndex {
    /// The plugins whose resources are under the operator's ceiling.
    resources: BTreeSet<PluginId>,
    /// Every plugin that declares resources or templates, with the URIs of the former.
    claims: BTreeMap<PluginId, BTreeSet<String>>,
    /// The prompts under the operator's ceiling, by their names as served.
    prompts: BTreeMap<String, (PluginId, Prompt)>,
}

impl ContentIndex {
    pub(super) fn new(
        sources: &BTreeMap<PluginId, Source>,
        config: &Tools,
        left_out: &mut Vec<LeftOut>,
    ) -> Self {
        let providers = || {
            sources
                .iter()
                .filter_map(|(plugin, source)| Some((plugin, source.manifest.content.as_ref()?)))
        };
        let allowed = |plugin: &PluginId, target: Target| {
            let denies = |rule: &Rule| {
                rule.plugin.as_ref().is_some_and(|it| fold(it.as_str()) == fold(plugin.as_str()))
                    && covers(rule, &target)
            };
            !config.disabled.iter().any(denies)
                && config.allowlist.as_ref().is_none_or(|rules| allows(rules, plugin, &target))
        };
        let claims: BTreeMap<_, _> = providers()
            .filter(|(_, content)| {
                !content.resources.is_empty() || !content.resource_templates.is_empty()
            })
            .map(|(plugin, content)| {
                (plugin.clone(), content.resources.iter().map(|it| it.uri.clone()).collect())
            })
            .collect();
        let resources =
            claims.keys().filter(|plugin| allowed(plugin, Target::Resources)).cloned().collect();

        let declared = || {
            providers().flat_map(|(plugin, content)| {
                content.prompts.iter().map(move |prompt| (plugin, prompt))
            })
        };
        let mut counts = HashMap::<&str, usize>::new();
        declared().for_each(|(_, prompt)| *counts.entry(&prompt.name).or_default() += 1);
        let mut served = BTreeMap::<String, Vec<_>>::new();
        for (plugin, prompt) in declared() {
            let name = if counts[prompt.name.as_str()] == 1 {
                prompt.name.clone()
            } else {
                qualify(plugin, &prompt.name)
            };
            served.entry(name).or_default().push((plugin.clone(), prompt.clone()));
        }
        let mut prompts = BTreeMap::new();
        for (name, rivals) in served {
            match <[_; 1]>::try_from(rivals) {
                Ok([only]) => {
                    prompts.extend(allowed(&only.0, Target::Prompts).then_some((name, only)))
                }
                Err(rivals) => {
                    left_out.extend(rivals.into_iter().map(|(plugin, prompt)| LeftOut {
                        plugin,
                        name: prompt.name,
                        reason: format!(
                            "another prompt would be served as `{name}` too. Rename one"
                        ),
                    }))
                }
            }
        }

        let index = Self { resources, claims, prompts };
        for (plugin, content) in providers() {
            let uris = content
                .resources
                .iter()
                .map(|it| &it.uri)
                .chain(content.resource_templates.iter().map(|it| &it.uri_template));
            left_out.extend(uris.filter(|uri| index.owner(sources, uri) != Some(plugin)).map(
                |uri| LeftOut {
                    plugin: plugin.clone(),
                    name: uri.clone(),
                    reason: format!(
                        "another plugin claims this URI. Use the scheme `{}://`",
                        fold(plugin.as_str())
                    ),
                },
            ));
        }
        index
    }

    /// A scheme that is a plugin's name is that plugin's alone. Any other URI has an owner only if
    /// just one plugin claims it, so none can take over another's.
    fn owner<'a>(
        &'a self,
        sources: &BTreeMap<PluginId, Source>,
        uri: &str,
    ) -> Option<&'a PluginId> {
        let scheme = PluginId::new(&uri.split(':').next().unwrap_or_default().to_lowercase());
        let is_reserved = self.claims.contains_key(&scheme);
        let mut claimants = self.claims.iter().filter(|(plugin, uris)| {
            let mut templates = sources[*plugin]
                .manifest
                .content
                .iter()
                .flat_map(|content| &content.resource_templates);
            (!is_reserved || **plugin == scheme)
                && (uris.contains(uri) || templates.any(|it| fits(&it.uri_template, uri)))
        });
        claimants.next().filter(|_| claimants.next().is_none()).map(|(plugin, _)| plugin)
    }
}

fn covers(rule: &Rule, target: &Target) -> bool {
    rule.target == Target::Everything || rule.target == *target
}

fn allows<'a>(
    rules: impl IntoIterator<Item = &'a Rule>,
    plugin: &PluginId,
    target: &Target,
) -> bool {
    rules.into_iter().any(|rule| rule.plugin.as_ref() == Some(plugin) && covers(rule, target))
}

/// Whether `uri` could come from an RFC 6570 `template`: its literal parts appear, in order.
fn fits(template: &str, uri: &str) -> bool {
    let mut parts = template.split('{');
    let Some(rest) = uri.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let mut literals = parts.map(|part| part.split_once('}').map_or("", |(_, literal)| literal));
    let Some(last) = literals.next_back() else { return rest.is_empty() };
    let rest =
        literals.try_fold(rest, |rest, literal| rest.split_once(literal).map(|(_, after)| after));
    rest.is_some_and(|rest| rest.ends_with(last))
}

impl Catalog {
    fn content_of(&self, plugin: &PluginId) -> Option<&Content> {
        self.sources.get(plugin)?.manifest.content.as_ref()
    }
}

impl<'a> View<'a> {
    fn sees(&self, plugin: &PluginId, target: Target) -> bool {
        self.scoped.as_ref().is_none_or(|rules| allows(rules.iter().copied(), plugin, &target))
    }

    /// The plugin that serves `uri`, or the template of that text, to this caller.
    pub fn resource_owner(&self, uri: &str) -> Option<&'a PluginId> {
        let Catalog { content, sources, .. } = self.catalog;
        content.owner(sources, uri).filter(|plugin| {
            content.resources.contains(*plugin) && self.sees(plugin, Target::Resources)
        })
    }

    /// The plugins whose resources this caller sees, in order.
    pub fn resource_providers(&self) -> impl Iterator<Item = (&'a PluginId, &'a Content)> {
        let plugins = self
            .catalog
            .content
            .resources
            .iter()
            .filter(|plugin| self.sees(plugin, Target::Resources));
        plugins.filter_map(|plugin| Some((plugin, self.catalog.content_of(plugin)?)))
    }

    /// The resources that plugins declare, as opposed to those that they find at each listing.
    pub fn fixed_resources(&self) -> Vec<Resource> {
        let declared = self
            .resource_providers()
            .flat_map(|(plugin, content)| content.resources.iter().map(move |it| (plugin, it)));
        declared
            .filter(|(plugin, it)| self.resource_owner(&it.uri) == Some(plugin))
            .map(|(_, it)| it.clone())
            .collect()
    }

    pub fn templates(&self) -> Vec<ResourceTemplate> {
        let declared = self.resource_providers().flat_map(|(plugin, content)| {
            content.resource_templates.iter().map(move |it| (plugin, it))
        });
        declared
            .filter(|(plugin, it)| self.resource_owner(&it.uri_template) == Some(plugin))
            .map(|(_, it)| it.clone())
            .collect()
    }

    /// The prompt served as `name`, as its plugin declared it.
    pub fn prompt(&self, name: &str) -> Option<&'a (PluginId, Prompt)> {
        self.catalog
            .content
            .prompts
            .get(name)
            .filter(|(plugin, _)| self.sees(plugin, Target::Prompts))
    }

    pub fn prompts(&self) -> Vec<Prompt> {
        let served = |name: &String| {
            let mut prompt = self.prompt(name)?.1.clone();
            prompt.name.clone_from(name);
            Some(prompt)
        };
        self.catalog.content.prompts.keys().filter_map(served).collect()
    }

    /// Values that change whenever this caller's lists of resources and of prompts may have.
    pub fn content_fingerprints(&self) -> [u64; 2] {
        let digest = |plugin: &PluginId| &self.catalog.sources[plugin].digest;
        let (mut resources, mut prompts) = (DefaultHasher::new(), DefaultHasher::new());
        self.resource_providers()
            .for_each(|(plugin, _)| (plugin, digest(plugin)).hash(&mut resources));
        let names = self.catalog.content.prompts.keys();
        names
            .filter_map(|name| Some((name, digest(&self.prompt(name)?.0))))
            .for_each(|it| it.hash(&mut prompts));
        [resources.finish(), prompts.finish()]
    }
}

#[cfg(test)]
#[test]
fn a_uri_fits_a_template_by_its_literal_parts() {
    for (template, uri, outcome) in [
        ("a://{id}", "a://7", true),
        ("a://{id}", "b://7", false),
        ("a://{id}/data", "a://7/data", true),
        ("a://{id}/data", "a://7/other", false),
        ("a://{x}/in/{y}{?q}", "a://1/in/2?q=3", true),
        ("a://{x}/in/{y}", "a://1/2", false),
        ("a://fixed", "a://fixed/more", false),
    ] {
        assert_eq!(fits(template, uri), outcome, "{template} and {uri}");
    }
}
