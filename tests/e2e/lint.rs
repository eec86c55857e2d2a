//! `toolbay check`.

use crate::harness::*;

#[test]
fn each_lint_has_a_fixture_that_trips_it() {
    let with = |property: Value| json!({"type": "object", "properties": {"p": property}});
    let described = |mut property: Value| {
        property["description"] = "A parameter.".into();
        with(property)
    };
    let cases = [
        ("not-served", "error", json!({"input": with(json!({"type": "text"}))})),
        ("not-served", "error", json!({"name": "has.dot"})),
        ("long-name", "warning", json!({"name": "n".repeat(55)})),
        ("brand-in-name", "error", json!({"name": "acme_search"})),
        (
            "unportable-schema",
            "warning",
            json!({"input": described(json!({"type": ["string", "null"]}))}),
        ),
        ("unportable-schema", "warning", json!({"input": described(json!({"type": "array"}))})),
        ("unportable-schema", "warning", json!({"input": {"type": "object", "$defs": {}}})),
        (
            "unportable-schema",
            "warning",
            json!({"input": {"type": "object", "anyOf": [{"required": ["a"]}]}}),
        ),
        ("unportable-schema", "warning", json!({"output": with(json!(true))})),
        (
            "missing-default",
            "warning",
            json!({"input": with(json!({"description": "How many (default: 50)."}))}),
        ),
        (
            "missing-default",
            "warning",
            json!({"input": with(json!({"description": "The unit. Defaults to `day`."}))}),
        ),
        (
            "required-without-property",
            "error",
            json!({"input": {"type": "object", "required": ["ghost"]}}),
        ),
        ("vague-description", "warning", json!({"description": "Exports stuff"})),
        ("vague-description", "warning", json!({"description": ""})),
        ("vague-description", "warning", json!({"input": with(json!({"type": "string"}))})),
        (
            "bad-example",
            "error",
            json!({"input": described(json!({"type": "string"})), "help": {"examples": [{"description": "d", "arguments": {"p": 1}}]}}),
        ),
        ("overdue-alias", "error", json!({"replacement": "clean", "removed_in": "1.0"})),
        ("unconfirmed-destruction", "warning", json!({"effect": "destructive"})),
    ];
    let clean = json!({"name": "clean", "input": with(json!({"description": "The end. Defaults to now."}))});
    let name = |index: usize, tool: &Value| {
        tool["name"].as_str().map_or(format!("t{index}"), String::from)
    };
    let tools = cases.iter().enumerate().map(|(index, (.., tool))| {
        let mut tool = tool.clone();
        tool["name"] = name(index, &tool).into();
        tool
    });
    let bay = Bay::new()
        .with_bare("a", json!({"tools": tools.chain([clean]).collect::<Value>()}))
        .config("brand = \"acme\"");

    let printed = bay.fails(&["check"]);
    for (index, (lint, severity, tool)) in cases.iter().enumerate() {
        let about = format!(" {}: ", name(index, tool));
        let lines: Vec<_> = printed.lines().filter(|line| line.contains(&about)).collect();
        assert!(
            matches!(lines[..], [line] if line.starts_with(&format!("{severity}[{lint}] a.wasm:"))),
            "{tool}: {lines:?}"
        );
    }
    assert_lacks(printed, &[" clean: "]);
}

#[test]
fn warnings_alone_pass_and_a_file_that_does_not_load_fails() {
    let bay = Bay::new().with_bare("a", json!({"tools": [{"name": "t", "effect": "destructive"}]}));
    assert_has(
        bay.ok(&["check", bay.dir.join("a.wasm").to_str().unwrap()]),
        &["0 errors, 1 warning"],
    );
    assert_has(
        bay.fails(&["check", bay.write("../junk.wasm", "junk").to_str().unwrap()]),
        &["not WebAssembly"],
    );
}

#[test]
fn the_samples_have_no_finding_and_pass_their_cases() {
    for name in ["text", "notes", "vcon", "viya", "fetch"] {
        let bay = Bay::new().with(name);
        assert_has(bay.ok(&["check"]), &["0 errors, 0 warnings"]);
        let (component, cases) =
            (bay.dir.join(format!("{name}.wasm")), project(name).join("cases.toml"));
        assert_has(
            bay.ok(&["test", component.to_str().unwrap(), "--cases", cases.to_str().unwrap()]),
            &["example:", " 0 failed"],
        );
    }
}
