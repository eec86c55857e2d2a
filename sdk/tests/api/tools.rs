use anyhow::Context;
use toolbay_sdk::ResourceLink;
use toolbay_sdk::prelude::*;

#[derive(Deserialize, Serialize, JsonSchema)]
struct Numbers {
    values: Vec<u8>,
}

fn add_help() -> Help {
    Help::new()
        .when_to_use("Sums.")
        .when_not_to_use("Products.")
        .example("Two numbers", json!({ "values": [1, 2] }), "3")
        .pattern("Add, then add again.")
        .troubleshoot("Too large.", "Use smaller numbers.")
        .parameter("values", "In any order.")
}

/// Add numbers.
///
/// Exactly.
#[tool(read_only, idempotent, title = "Add", category = "maths", help = add_help())]
fn add(args: Numbers) -> Result<u32> {
    Ok(args.values.into_iter().map(u32::from).sum())
}

/// Sort numbers.
#[tool(write, name = "sort_numbers", renamed(from = "order", removed_in = "2.0.0"))]
fn sort(mut args: Numbers) -> Result<Output<Numbers>> {
    args.values.sort_unstable();
    Ok(Output::new(args).with_hint("Add them next."))
}

/// Say who is calling.
#[tool(deprecated(replacement = "add", removed_in = "3.0.0", note = "Pass numbers."))]
fn who(context: &AppContext) -> Result<String> {
    Ok(context.caller.subject.clone())
}

/// Do nothing.
#[tool(input_schema = json!({ "type": "object", "$defs": {} }), extra = json!({ "_meta": { "a": 1 } }))]
fn nothing() -> Result<()> {
    Ok(())
}

/// Return every kind of content.
#[tool]
fn everything() -> Result<Output<Numbers>> {
    Ok(Output::new(Numbers { values: vec![] })
        .with(Content::image("image/png", [1, 2, 3]))
        .with(Content::audio("audio/wav", [4]))
        .with(Content::resource("a://b", vec![5]))
        .with(Content::link(ResourceLink::new("a://c", "c"))))
}

/// Fail through anyhow.
#[tool]
fn fail() -> anyhow::Result<u8> {
    "x".parse().context("reading the port")
}

#[derive(Deserialize, JsonSchema)]
struct Settings {}

plugin!(
    add,
    sort,
    who,
    nothing,
    everything,
    fail,
    settings = Settings,
    needs = [Need::dir("/data", "To read it.").optional()],
    description = "Sums.",
);

fn call(name: &str, arguments: Value) -> Result<Value> {
    PLUGIN.call(name, arguments, &AppContext::for_test().with_caller("ada"))
}

#[test]
fn the_manifest_has_what_plugin_declares() {
    let manifest = PLUGIN.describe();
    assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(manifest["description"], "Sums.");
    assert_eq!(manifest["settings_schema"], json!({ "type": "object", "properties": {} }));
    assert_eq!(
        manifest["needs"],
        json!([{ "kind": "dir", "target": "/data", "reason": "To read it.", "optional": true }])
    );
}

#[test]
fn options_reach_the_definition() {
    let manifest = PLUGIN.describe();
    let help = json!({
        "examples": [{ "description": "Two numbers", "arguments": { "values": [1, 2] }, "expected_result": "3" }],
        "common_patterns": ["Add, then add again."],
        "troubleshooting": [{ "problem": "Too large.", "solution": "Use smaller numbers." }],
        "parameter_details": { "values": "In any order." },
        "when_to_use": "Sums.",
        "when_not_to_use": "Products.",
    });
    for (tool, member, expected) in [
        ("add", "description", json!("Add numbers.\n\nExactly.")),
        ("add", "effect", json!("read_only")),
        ("add", "idempotent", json!(true)),
        ("add", "title", json!("Add")),
        ("add", "category", json!("maths")),
        ("add", "help", help),
        ("sort_numbers", "effect", json!("write")),
        ("who", "effect", json!("destructive")),
        ("who", "output_schema", json!(null)),
        (
            "who",
            "deprecated",
            json!({ "replacement": "add", "removed_in": "3.0.0", "note": "Pass numbers." }),
        ),
        ("nothing", "input_schema", json!({ "type": "object", "$defs": {} })),
        ("nothing", "extra", json!({ "_meta": { "a": 1 } })),
    ] {
        assert_eq!(manifest["tools"][tool][member], expected, "{member} of {tool}");
    }
}

#[test]
fn an_old_name_is_the_same_tool_deprecated() {
    let tools = &PLUGIN.describe()["tools"];
    let mut expected = tools["sort_numbers"].clone();
    expected["deprecated"] = json!({ "replacement": "sort_numbers", "removed_in": "2.0.0" });
    assert_eq!(tools["order"], expected);
    assert_eq!(
        call("order", json!({ "values": [2, 1] })).unwrap()["structured"]["values"],
        json!([1, 2])
    );
}

#[test]
fn each_kind_of_value_becomes_a_result() {
    let every_block = json!([
        { "type": "text", "text": r#"{"success":true,"values":[]}"# },
        { "type": "image", "mimeType": "image/png", "data": "AQID" },
        { "type": "audio", "mimeType": "audio/wav", "data": "BA==" },
        { "type": "resource", "resource": { "uri": "a://b", "blob": "BQ==" } },
        { "type": "resource_link", "uri": "a://c", "name": "c" },
    ]);
    let sorted = json!({ "success": true, "values": [1, 2] });
    for (tool, expected) in [
        ("who", json!({ "content": [{ "type": "text", "text": "ada" }] })),
        ("nothing", json!({ "content": [], "structured": { "success": true } })),
        ("add", json!({ "content": [], "structured": { "success": true, "result": 3 } })),
        ("sort_numbers", json!({ "content": [], "structured": sorted, "hint": "Add them next." })),
        (
            "everything",
            json!({ "content": every_block, "structured": { "success": true, "values": [] } }),
        ),
    ] {
        assert_eq!(call(tool, json!({ "values": [2, 1] })).unwrap(), expected, "{tool}");
    }
}

#[test]
fn failures_name_their_cause() {
    for (tool, code, cause) in [
        ("add", "invalid_params", "values[1]: invalid value: integer `300`"),
        ("fail", "internal_error", "reading the port: invalid digit"),
        ("sort", "not_found", "no tool `sort`"),
    ] {
        let error = call(tool, json!({ "values": [1, 300] })).unwrap_err();
        assert_eq!(error.code(), code);
        assert!(error.message().contains(cause), "{error}");
    }
}
