//! The catalog as one caller sees it. Listing and calling both go through here, so they agree.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rmcp::model::Tool;

use super::{Builtin, Catalog, Entry};
use crate::config::{Rule, Tools};
use crate::manifest::Effect;
use crate::text::fold;

/// Folded ids of toolsets.
pub type Toolsets = BTreeSet<String>;

pub struct View<'a> {
    pub catalog: &'a Catalog,
    /// The rules of the caller's scopes; `None` where scopes don't bind this caller.
    pub(super) scoped: Option<Vec<&'a Rule>>,
    pub(super) hand: Cow<'a, Toolsets>,
}

/// What a name means to a caller. A tool above the ceiling is `Unknown`, like one that doesn't exist.
pub enum Found<'a> {
    Builtin(Builtin, &'a Arc<str>),
    OnHand(&'a Entry),
    OutsideHand(&'a Entry),
    /// Several plugins declare the name; these are served for it.
    Ambiguous(Vec<&'a Arc<str>>),
    Unknown,
}

impl Catalog {
    /// The view of a caller with these `scopes`, if scopes bind it, who has enabled these toolsets.
    pub fn view(&self, scopes: Option<&[String]>, enabled: Toolsets) -> View<'_> {
        let rules = |scopes: &[String]| {
            scopes.iter().filter_map(|scope| self.scopes.get(scope)).flatten().collect()
        };
        let mut hand = Cow::Borrowed(&self.starting_hand);
        if !enabled.is_empty() {
            hand.to_mut().extend(enabled);
        }
        View { catalog: self, scoped: scopes.filter(|_| !self.scopes.is_empty()).map(rules), hand }
    }
}

impl<'a> View<'a> {
    fn permits(&self, entry: &Entry) -> bool {
        self.scoped.as_ref().is_none_or(|rules| entry.is_allowed_by(rules.iter().copied()))
    }

    /// Every plugin tool under the caller's ceiling, in order.
    pub fn ceiling(&self) -> impl Iterator<Item = &'a Entry> {
        self.catalog.tools.values().filter(|entry| self.permits(entry))
    }

    /// Whether another caller could be shown something else.
    pub fn is_private(&self) -> bool {
        self.scoped.is_some()
    }

    pub fn find(&self, name: &str) -> Found<'a> {
        if let Some(entry) = self.catalog.tools.get(name).filter(|entry| self.permits(entry)) {
            return if entry.is_in(&self.hand) {
                Found::OnHand(entry)
            } else {
                Found::OutsideHand(entry)
            };
        }
        if let Some((builtin, served)) = self.builtins().find(|(_, served)| ***served == *name) {
            return Found::Builtin(builtin, served);
        }
        let declares = |entry: &&Entry| self.catalog.brand.apply(&entry.tool().name) == name;
        match self.ceiling().filter(declares).map(|entry| &entry.served).collect::<Vec<_>>() {
            rivals if rivals.is_empty() => Found::Unknown,
            rivals => Found::Ambiguous(rivals),
        }
    }

    /// The built-in tools that this caller has. Those that widen a hand come only with room to widen.
    pub(super) fn builtins(&self) -> impl Iterator<Item = (Builtin, &'a Arc<str>)> {
        let has_more = || self.ceiling().any(|entry| !entry.is_in(&self.catalog.starting_hand));
        let builtins = self.catalog.builtins.iter().map(|(builtin, served)| (*builtin, served));
        builtins.filter(move |(builtin, _)| {
            matches!(builtin, Builtin::GetToolHelp | Builtin::GetServerInfo) || has_more()
        })
    }

    pub fn name_of(&self, builtin: Builtin) -> Option<&'a Arc<str>> {
        self.builtins().find(|(it, _)| *it == builtin).map(|(_, served)| served)
    }

    /// Every name under the ceiling that is not retired.
    pub fn names(&self) -> Vec<&'a str> {
        let current =
            self.ceiling().filter(|entry| entry.alias_of.is_none()).map(|entry| &*entry.served);
        current.chain(self.builtins().map(|(_, served)| &**served)).collect()
    }

    pub fn listed(&self) -> impl Iterator<Item = &'a Entry> {
        self.ceiling().filter(|entry| entry.is_listed_in(&self.hand))
    }

    /// The answer to `tools/list`, in the order of the names.
    pub fn list(&self) -> Vec<Cow<'a, Tool>> {
        let builtins =
            self.builtins().map(|(builtin, served)| Cow::Owned(self.define(builtin, served)));
        let mut tools: Vec<_> =
            self.listed().map(|entry| Cow::Borrowed(entry.definition())).chain(builtins).collect();
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools
    }

    /// Each toolset that holds a tool under the ceiling, with how many it holds.
    pub fn toolsets(&self) -> BTreeMap<&'a str, usize> {
        let mut sizes = BTreeMap::from([
            (Tools::ALL, 0),
            (Tools::DEFAULT, 0),
            (Tools::SERVER_INFO, self.builtins().count()),
        ]);
        for entry in self.ceiling().filter(|entry| entry.alias_of.is_none()) {
            entry
                .toolsets
                .iter()
                .map(String::as_str)
                .chain([Tools::ALL])
                .for_each(|id| *sizes.entry(id).or_default() += 1);
        }
        // A retired name that is allowed on its own still needs its toolset to be known.
        self.ceiling()
            .flat_map(|entry| &entry.toolsets)
            .for_each(|id| _ = sizes.entry(id).or_default());
        sizes
    }

    /// What `ids` would add to the list, or the first id that this caller has no toolset for.
    pub fn widened_by<'id>(
        &self,
        ids: &[&'id str],
    ) -> Result<(Toolsets, Vec<&'a Entry>), &'id str> {
        let known = self.toolsets();
        if let Some(unknown) = ids.iter().find(|id| !known.contains_key(fold(id).as_str())) {
            return Err(unknown);
        }
        let ids: Toolsets = ids.iter().map(|id| fold(id)).collect();
        let added = self
            .ceiling()
            .filter(|entry| entry.is_listed_in(&ids) && !entry.is_listed_in(&self.hand))
            .collect();
        Ok((ids, added))
    }

    /// Whether `call_tool` may run `entry`. A user who approves it once approves all that it reaches.
    pub fn call_tool_reaches(&self, entry: &Entry) -> bool {
        entry.effect != Effect::Destructive || self.catalog.call_tool_destructive
    }

    /// Changes whenever this caller's list of tools may have.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for entry in self.ceiling() {
            let digest = &self.catalog.sources[entry.plugin()].digest;
            (
                &entry.served,
                digest,
                entry.is_listed_in(&self.catalog.starting_hand),
                &entry.toolsets,
            )
                .hash(&mut hasher);
        }
        (self.names(), self.catalog.call_tool_destructive).hash(&mut hasher);
        hasher.finish()
    }
}
