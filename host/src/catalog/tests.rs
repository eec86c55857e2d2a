use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::json;

use super::*;
use crate::manifest::{Deprecation, Effect, Tool};

const PLUGINS: [&str; 3] = ["a", "b", "c"];
const NAMES: [&str; 6] = ["find", "Find", "save", "old", "a_find", "call_tool"];
const TOOLSETS: [&str; 7] = ["all", "default", "a", "b", "c", "red", "blue"];

/// A plugin, a tool's name, its category, and its replacement if it is retired.
type Declared = (&'static str, &'static str, Option<&'static str>, Option<&'static str>);

fn declarations() -> impl Strategy<Value = Vec<Declared>> {
    let (category, replacement) = (
        prop::option::of(select(&["red", "blue"][..])),
        prop::option::weighted(0.25, select(&NAMES[..])),
    );
    prop::collection::vec((select(&PLUGINS[..]), select(&NAMES[..]), category, replacement), 0..12)
}

fn rules() -> impl Strategy<Value = Vec<&'static str>> {
    subsequence(
        &["find", "save", "old", "a_find", "a:*", "b:*", "a:find", "b:find", "c:old", "red"][..],
        0..5,
    )
}

fn catalog(declared: &[Declared], config: &str) -> Catalog {
    let mut manifests = BTreeMap::<_, Manifest>::new();
    for (plugin, name, category, replacement) in declared {
        let deprecated = replacement.map(|it| Deprecation {
            replacement: it.into(),
            removed_in: "2".into(),
            note: None,
        });
        let tool = Tool::new(name, "", Effect::Write, json!({"type": "object"}));
        manifests.entry(PluginId::new(plugin)).or_default().tools.push(Tool {
            category: category.map(Into::into),
            deprecated,
            ..tool
        });
    }
    let sources = manifests
        .into_iter()
        .map(|(id, manifest)| (id, Source { digest: String::new(), manifest: manifest.into() }));
    Catalog::new(
        sources.collect(),
        &Config::resolve(config, "/toolbay.toml".as_ref(), |_| None).unwrap(),
    )
}

/// Whether a rule names the tool or one of its other names, by the loosest reading.
fn is_named(rules: &[&str], entry: &Entry, with_retired_names: bool) -> bool {
    let (plugin, tool) = (entry.plugin(), entry.tool());
    let current = tool.deprecated.as_ref().map_or(&tool.name, |it| &it.replacement);
    let retired = entry
        .manifest
        .tools
        .iter()
        .filter(|it| it.deprecated.as_ref().is_some_and(|it| it.replacement == *current));
    let is_served = |retired: &&Tool| {
        entry.manifest.tools.iter().filter(|it| it.name == retired.name).count() == 1
    };
    // `a_find` may be left out for a clash, and is then nobody's name.
    let retired = retired
        .filter(is_served)
        .map(|it| &it.name)
        .filter(|name| with_retired_names && !name.contains("find") && !name.contains("Find"));
    [&tool.name, current].into_iter().chain(retired).any(|name| {
        let spellings = [
            name.clone(),
            format!("{plugin}_{name}"),
            format!("{plugin}:{name}"),
            format!("{plugin}:*"),
        ];
        spellings.iter().any(|spelling| rules.contains(&spelling.to_lowercase().as_str()))
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_sequence_of_calls_gets_past_the_ceiling(
        declared in declarations(),
        (allowlist, disabled, scope) in (rules(), rules(), rules()),
        start in subsequence(&TOOLSETS[..], 0..3),
        steps in prop::collection::vec(subsequence(&TOOLSETS[..], 1..3), 0..4),
    ) {
        let config = format!(
            "tools.allowlist = {allowlist:?}
             tools.disabled = {disabled:?}
             tools.toolsets = {start:?}
             http.scopes.s = {scope:?}"
        );
        let (catalog, scopes) = (catalog(&declared, &config), ["s".to_owned()]);
        let is_permitted = |entry: &Entry| {
            is_named(&allowlist, entry, false)
                && is_named(&scope, entry, false)
                && !is_named(&disabled, entry, true)
        };
        let (mut enabled, mut listed_before) = (Toolsets::new(), 0);
        for step in steps.iter().chain([&vec!["all"], &vec![]]) {
            let view = catalog.view(Some(&scopes), enabled.clone());
            let qualified = PLUGINS.iter().flat_map(|plugin| NAMES.map(|name| format!("{plugin}_{name}")));
            for name in qualified.chain(NAMES.map(String::from)) {
                let is_listed = view.listed().any(|entry| *entry.served == name);
                match view.find(&name) {
                    Found::OnHand(entry) => {
                        prop_assert!(is_permitted(entry), "{name}");
                        prop_assert!(is_listed || entry.deprecation().is_some(), "{name}");
                    }
                    Found::OutsideHand(entry) => prop_assert!(is_permitted(entry) && !is_listed, "{name}"),
                    _ => prop_assert!(!is_listed),
                }
            }
            prop_assert!(view.listed().count() >= listed_before);
            listed_before = view.listed().count();
            if let Ok((toolsets, added)) = view.widened_by(step) {
                prop_assert!(added.into_iter().all(is_permitted));
                enabled.extend(toolsets);
            }
        }
    }

    #[test]
    fn load_order_never_changes_the_catalog(
        (declared, shuffled) in declarations().prop_flat_map(|it| (Just(it.clone()), Just(it).prop_shuffle())),
        allowlist in prop::option::of(rules()),
    ) {
        let config = allowlist.map(|rules| format!("tools.allowlist = {rules:?}")).unwrap_or_default();
        prop_assert_eq!(catalog(&declared, &config).surface(), catalog(&shuffled, &config).surface());
    }
}
