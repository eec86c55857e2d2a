//! `[tools]`: which tools exist for callers, and which are listed.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::PluginId;
use crate::text::fold;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tools {
    pub toolsets: Option<Vec<String>>,
    pub default_groups: Option<Vec<String>>,
    pub default_exclusions: Vec<Rule>,
    pub default_inclusions: Vec<Rule>,
    pub allowlist: Option<Vec<Rule>>,
    pub disabled: Vec<Rule>,
    pub groups: BTreeMap<String, Vec<String>>,
    pub call_tool_destructive: bool,
}

impl Tools {
    pub const ALL: &str = "all";
    pub const DEFAULT: &str = "default";
    pub const SERVER_INFO: &str = "server-info";

    /// Whether `name` is a toolset that the host defines.
    pub fn is_reserved(name: &str) -> bool {
        [Self::ALL, Self::DEFAULT, Self::SERVER_INFO].contains(&fold(name).as_str())
    }

    pub(super) fn apply_env(&mut self, env: impl Fn(&str) -> Option<String>) -> Result<()> {
        let list = |name: &str| {
            let items = env(name)?;
            Some(
                items
                    .split(',')
                    .map(str::trim)
                    .filter(|item| !item.is_empty())
                    .map(String::from)
                    .collect::<Vec<_>>(),
            )
        };
        let rules = |name: &'static str| {
            let parse = |items: Vec<String>| {
                items.into_iter().map(Rule::try_from).collect::<Result<Vec<_>>>()
            };
            list(name).map(parse).transpose().context(name)
        };
        if let Some(toolsets) = list("TOOLBAY_TOOLSETS").filter(|toolsets| !toolsets.is_empty()) {
            self.toolsets = Some(toolsets);
        }
        if let Some(allowlist) = rules("TOOLBAY_ALLOWLIST")? {
            ensure!(
                !allowlist.is_empty(),
                "TOOLBAY_ALLOWLIST is empty, which could mean every tool or none. Unset it to allow every tool, \
                 or write `allowlist = []` under [tools] to allow none"
            );
            self.allowlist = Some(allowlist);
        }
        self.disabled.extend(rules("DISABLED_TOOLS")?.unwrap_or_default());
        Ok(())
    }

    pub(super) fn check(&self) -> Result<()> {
        match self.groups.keys().find(|name| Self::is_reserved(name)) {
            Some(name) => bail!("the group name `{name}` is reserved; choose another"),
            None => Ok(()),
        }
    }
}

/// `tool`, `plugin:tool`, `plugin:*`, `plugin:resources` or `plugin:prompts`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Rule {
    /// As it was written.
    pub text: String,
    pub plugin: Option<PluginId>,
    pub target: Target,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    /// A folded name.
    Tool(String),
    Everything,
    Resources,
    Prompts,
}

impl TryFrom<String> for Rule {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let (plugin, name) = match text.split_once(':') {
            Some((plugin, name)) => (Some(PluginId::new(plugin.trim())), fold(name)),
            None => (None, fold(&text)),
        };
        let target = match (&plugin, name.as_str()) {
            (Some(_), "*") => Target::Everything,
            (Some(_), "resources") => Target::Resources,
            (Some(_), "prompts") => Target::Prompts,
            // A denial that silently matched nothing would leave its tools open.
            _ if name.is_empty() || name.contains([':', ',', ';', ' ']) || text.contains('*') => {
                bail!(
                    "`{text}` is not a rule; write one of `tool`, `plugin:tool`, `plugin:*`, `plugin:resources` \
                 and `plugin:prompts`"
                )
            }
            _ => Target::Tool(name),
        };
        Ok(Self { text, plugin, target })
    }
}
