//! The manual's examples are true.

use crate::harness::*;

fn toml_blocks(page: &str) -> impl Iterator<Item = &str> {
    page.split("```toml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0)
}

#[test]
fn each_configuration_is_accepted() {
    let pages = [
        include_str!("../../docs/configuration.md"),
        include_str!("../../docs/catalog.md"),
        include_str!("../../docs/operating.md"),
    ];
    let blocks: Vec<_> = pages.into_iter().flat_map(toml_blocks).collect();
    assert_eq!(blocks.len(), 4);
    blocks
        .into_iter()
        .for_each(|block| assert_has(Bay::new().config(block).ok(&["status"]), &["toolbay.toml"]));
}

#[test]
fn the_cases_pass_on_a_plugin_that_fits_them() {
    let input = json!({"type": "object", "required": ["city"]});
    let bay = Bay::new().with_bare(
        "weather",
        json!({"tools": [{"name": "get_forecast", "input": input, "returns": {"temperature": 4}}]}),
    );
    bay.write(
        "weather.cases.toml",
        toml_blocks(include_str!("../../docs/testing-and-publishing.md")).next().unwrap(),
    );
    assert_has(bay.ok(&["test", "plugins/weather.wasm"]), &["2 passed, 0 failed"]);
}

#[test]
fn the_readmes_plugin_is_the_one_that_the_guide_compiles() {
    let plugin = include_str!("../../README.md")
        .split("```rust\n")
        .nth(1)
        .unwrap()
        .split_once("```")
        .unwrap()
        .0;
    assert_has(include_str!("../../docs/writing-plugins.md"), &[plugin]);
}
