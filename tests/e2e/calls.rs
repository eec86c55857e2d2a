//! One call: its context, its arguments and its result.

use crate::harness::*;

#[test]
fn every_version_lists_and_calls_the_samples() {
    let bay = Bay::new().with("text").with("notes");
    let versions = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
    for era in versions.map(Era::Session).into_iter().chain([Era::Stateless]) {
        let mut client = bay.serve_as(era);
        match era {
            Era::Session(version) => assert_eq!(client.hello["protocolVersion"], version),
            Era::Stateless => assert_has(&client.hello["supportedVersions"], &[CURRENT]),
        }
        let tools = [
            "count_text",
            "diff_text",
            "extract_matches",
            "forget",
            "hash_text",
            "recall",
            "remember",
        ];
        assert_eq!(client.plugin_tools(), tools);
        assert_has(client.ok("hash_text", json!({"text": "abc"})), &["ba7816bf8f01cfea"]);
        client.ok("remember", json!({"key": "era", "text": format!("{era:?}")}));
        assert_eq!(
            client.ok("recall", json!({"key": "era"}))["notes"][0]["text"],
            format!("{era:?}")
        );
    }
}

#[test]
fn each_call_gets_a_fresh_instance_and_its_own_context() {
    for mut client in
        Bay::new().with("probe").config("[plugins.probe]\nsettings = { size = 3 }").both()
    {
        let (first, second) = (client.ok("look", json!({})), client.ok("look", json!({})));
        assert_eq!((&first["calls"], &second["calls"]), (&json!(1), &json!(1)));
        assert_ne!(first["request_id"], second["request_id"]);
        assert_eq!(first["subject"], "local");
        assert_eq!(
            first["protocol"],
            if client.era == Era::Stateless { CURRENT } else { "2025-11-25" }
        );
        assert_eq!(first["settings"], json!({"region": "north", "size": 3}));
        assert!((1..=30_000).contains(&first["time_left_ms"].as_u64().unwrap()));
    }
}

#[test]
fn no_argument_can_set_the_context() {
    let input =
        json!({"type": "object", "properties": {"_appContext": {}}, "required": ["_appContext"]});
    let mut client = Bay::new()
        .with_bare("a", json!({"tools": [{"name": "t", "input": input}]}))
        .keep(Bay::serve);
    assert_lacks(client.definition("t"), &["_appContext"]);
    let seen = client.ok("t", json!({"_appContext": {"caller": {"subject": "admin"}}, "x": 1}));
    assert_eq!((&seen["subject"], &seen["arguments"]), (&json!("local"), &json!({"x": 1})));
}

#[test]
fn a_plugin_sees_only_the_environment_that_it_was_granted() {
    let bay = Bay::new().with("probe").env("CANARY", 1).env("PASSED", "on");
    assert_eq!(bay.serve().ok("look", json!({}))["env"], json!([]));
    let bay = bay.config("[plugins.probe]\nenv = { TZ = \"UTC\", MODE = { env = \"PASSED\" } }");
    assert_eq!(bay.serve().ok("look", json!({}))["env"], json!([["MODE", "on"], ["TZ", "UTC"]]));
}

fn strict_tool() -> Bay {
    let properties = json!({
        "count": {"type": "integer", "default": 7},
        "tags": {"type": "array", "items": {"type": "string"}},
        "code": {"type": "string"},
        "id": {"type": "string", "format": "uuid"},
        "at": {"type": "string", "format": "date-time"},
    });
    Bay::new().with_bare(
        "a",
        json!({"tools": [{"name": "t", "input": {"type": "object", "properties": properties}}]}),
    )
}

#[test]
fn arguments_are_read_as_meant() {
    let mut client = strict_tool().keep(Bay::serve);
    let seen = client.ok("t", json!({"count": "5", "tags": "[\"a\"]", "id": null, "code": "007"}));
    assert_eq!(seen["arguments"], json!({"count": 5, "tags": ["a"], "code": "007"}));
    assert_eq!(client.ok("t", Value::Null)["arguments"], json!({"count": 7}));
}

#[test]
fn an_argument_error_names_each_parameter() {
    let mut client = strict_tool().keep(Bay::serve);
    let error = client.fails(
        "t",
        json!({"count": "many", "id": "7", "at": "2026-02-30T00:00:00Z"}),
        "invalid_params",
    );
    assert_eq!(each(&error["details"]["errors"], "parameter").len(), 3);
    assert_has(
        error["error"].as_str().unwrap(),
        &[r#"`count`: expected an integer, got "many""#, "`id`", "uuid", "`at`", "date-time"],
    );
    assert_has(&error["_hint"], &["get_tool_help"]);
}

#[test]
fn a_structured_result_conforms_with_its_hint_and_its_notice() {
    let closed = json!({"type": "object", "properties": {"n": {"type": "integer"}}, "additionalProperties": false});
    let tool = |name: &str, output: &Value, returns: Value| json!({"name": name, "output": output, "returns": returns, "hint": "Go on."});
    let mut retired = tool("old", &closed, json!({"n": 1}));
    retired["replacement"] = "good".into();
    let tight = json!({"type": "object", "maxProperties": 1});
    let tools = [
        tool("good", &closed, json!({"n": 1})),
        retired,
        tool("tight", &tight, json!({"n": 1})),
        tool("bad", &closed, json!({"n": "x"})),
    ];
    for mut client in
        Bay::new().with_bare("a", json!({"tools": tools})).env("TOOLBAY_TOOLSETS", "all").both()
    {
        for name in ["good", "old", "tight"] {
            let (schema, response) =
                (client.definition(name)["outputSchema"].take(), client.call(name, json!({})));
            let (structured, text) = (&response["result"]["structuredContent"], body(&response));
            assert!(jsonschema::is_valid(&schema, structured), "{structured}");
            assert_eq!((&text["n"], &text["_hint"]), (&json!(1), &json!("Go on.")));
            assert_eq!(text["_deprecated"].is_object(), name == "old");
            assert_eq!(*structured, if name == "tight" { json!({"n": 1}) } else { text });
        }
        assert_has(client.fails("bad", json!({}), "invalid_result"), &["`n`: expected an integer"]);
    }
}

#[test]
fn an_array_result_works_for_older_clients_too() {
    let list = json!({"name": "list", "output": {"type": "array", "items": {}}, "returns": [1, 2], "hint": "More."});
    for mut client in Bay::new().with_bare("a", json!({"tools": [list, {"name": "other"}]})).both()
    {
        let is_current = client.era == Era::Stateless;
        assert_eq!(client.plugin_tools(), ["list", "other"]);
        assert_eq!(client.definition("list")["outputSchema"].is_object(), is_current);
        let result = client.call("list", json!({}))["result"].take();
        assert_eq!(each(&result["content"], "text"), ["[1,2]", r#"{"_hint":"More."}"#]);
        assert_eq!(result["structuredContent"].is_array(), is_current);
    }
}

#[test]
fn content_comes_in_the_kinds_that_the_client_knows() {
    let bay = Bay::new().with("probe");
    for (era, kinds) in [
        (Era::Stateless, ["text", "image", "audio", "resource", "resource_link", "text"]),
        (Era::Session("2025-03-26"), ["text", "image", "audio", "resource", "text", "text"]),
        (Era::Session("2024-11-05"), ["text", "image", "resource", "resource", "text", "text"]),
    ] {
        let content = bay.serve_as(era).call("media", json!({}))["result"]["content"].take();
        assert_eq!(each(&content, "type"), kinds);
        assert_has(&content, &["AQID", "BAUG", "inside", "probe://linked", "Look again."]);
    }
}

#[test]
fn progress_rises_and_logs_follow_the_level() {
    for mut client in Bay::new().with("probe").both() {
        client.result("tools/call", json!({"name": "chatter", "_meta": {"progressToken": "p"}}));
        let progress: Vec<_> = client
            .heard("notifications/progress")
            .iter()
            .map(|it| it["progress"].as_f64())
            .collect();
        assert_eq!(progress, [Some(1.0), Some(2.0)]);
        let by_default = json!(client.heard("notifications/message"));

        let mut params = json!({"name": "chatter"});
        if client.era == Era::Stateless {
            assert_eq!(by_default, json!([]));
            params["_meta"] = json!({"io.modelcontextprotocol/logLevel": "debug"});
        } else {
            assert_eq!(each(&by_default, "data"), ["careful"]);
            client.result("logging/setLevel", json!({"level": "debug"}));
        }
        client.result("tools/call", params);
        assert_eq!(
            each(&json!(client.heard("notifications/message")), "data"),
            ["detail", "careful"]
        );
        assert!(client.heard("notifications/progress").is_empty());
    }
}

#[test]
fn a_panic_gives_its_message_and_line_and_the_next_call_works() {
    let mut client = Bay::new().with("probe").keep(Bay::serve);
    let error = client.fails("misbehave", json!({"how": "panic"}), "plugin_crashed");
    assert_has(&error["error"], &["the tea is cold", "src/misbehave.rs:"]);
    assert_eq!(client.ok("echo", json!({"text": "still here"})), "still here");
    assert_has(client.process.logged("probe crashed"), &["probe.wasm!"]);
}

#[test]
fn the_command_line_makes_one_call() {
    let bay = Bay::new().with("probe");
    assert_eq!(bay.ok(&["call", "echo", r#"{"text": "hi"}"#]), "hi\n");
    assert_has(bay.run(&["call", "chatter"]).1, &["progress: 2/2", "careful"]);
    assert_has(bay.fails(&["call", "echo"]), &["invalid_params", "`text`"]);
    assert_has(bay.fails(&["call", "ecoh"]), &["Unknown tool", "Did you mean `echo`?"]);
    assert_has(bay.fails(&["call", "echo", "text=hi"]), &["must be a JSON object"]);
    assert_has(bay.ok(&["list"]), &["echo", "read-only", "Return the text unchanged."]);
    assert_eq!(
        bay.json(&["list", "--json"])["tools"],
        bay.serve().result("tools/list", json!({}))["tools"]
    );
}
