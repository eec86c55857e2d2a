//! The brand, toolsets, the ceiling and retired names, each through an MCP session and under 2026-07-28.

use crate::harness::*;

/// Two plugins, whose tools have every effect, two categories and a retired name.
pub fn shop(tools_config: &str) -> Bay {
    let orders = json!([
        {"name": "list_orders", "category": "reports"},
        {"name": "add_order", "effect": "write", "idempotent": true},
        {"name": "drop_order", "effect": "destructive"},
        {"name": "kill_order", "replacement": "drop_order"},
    ]);
    let stock = json!([{"name": "count_stock", "category": "Reports"}, {"name": "set_stock", "effect": "write"}]);
    let bay = Bay::new()
        .with_bare("orders", json!({"tools": orders}))
        .with_bare("stock", json!({"tools": stock}));
    bay.config(format!("[tools]\n{tools_config}"))
}

const EVERY: [&str; 5] = ["add_order", "count_stock", "drop_order", "list_orders", "set_stock"];

#[test]
fn the_configuration_decides_the_hand_and_calling_obeys_it() {
    for (config, hand) in [
        ("", &EVERY[..]),
        ("toolsets = [\"stock\"]", &["count_stock", "set_stock"]),
        ("toolsets = [\"REPORTS\"]", &["count_stock", "list_orders"]),
        (
            "toolsets = [\"mine\"]\ngroups = { mine = [\"reports\", \"stock\"] }",
            &["count_stock", "list_orders", "set_stock"],
        ),
        ("toolsets = [\"server-info\"]", &[]),
        ("default_groups = [\"stock\"]\ndefault_exclusions = [\"set_stock\"]", &["count_stock"]),
        (
            "default_groups = []\ndefault_inclusions = [\"list_orders\", \"add_order\"]",
            &["list_orders"],
        ),
        (
            "toolsets = [\"stock\"]\ndefault_exclusions = [\"set_stock\"]",
            &["count_stock", "set_stock"],
        ),
    ] {
        for mut client in shop(config).both() {
            assert_eq!(client.plugin_tools(), hand, "{config}");
            assert_eq!(client.names().contains(&"call_tool".into()), hand != EVERY, "{config}");
            assert_eq!(
                client.names().contains(&"enable_toolsets".into()),
                hand != EVERY,
                "{config}"
            );
            for name in EVERY {
                match hand.contains(&name) {
                    true => assert_eq!(client.ok(name, json!({}))["tool"], name),
                    false => assert!(
                        client.fails(name, json!({}), "toolset_not_enabled")["details"]["toolset"]
                            .is_string()
                    ),
                }
            }
        }
    }
}

#[test]
fn a_tool_above_the_ceiling_looks_like_one_that_does_not_exist() {
    for (config, variable, listed) in [
        (
            "allowlist = [\"list_orders\", \"stock:*\"]\ndefault_groups = []",
            ("UNUSED", ""),
            &["count_stock", "list_orders", "set_stock"][..],
        ),
        ("allowlist = []", ("UNUSED", ""), &[]),
        ("allowlist = [\"reports\"]", ("UNUSED", ""), &[]),
        ("allowlist = [\"add_order\"]", ("TOOLBAY_ALLOWLIST", "set_stock"), &["set_stock"]),
        (
            "disabled = [\"stock:*\"]",
            ("DISABLED_TOOLS", " ADD-order , Drop_Order"),
            &["list_orders"],
        ),
    ] {
        for mut client in shop(config).env(variable.0, variable.1).both() {
            assert_eq!(client.plugin_tools(), listed, "{config}");
            assert_eq!(client.names().len(), listed.len() + 2);
            let hidden: Vec<_> = EVERY.into_iter().filter(|name| !listed.contains(name)).collect();
            for name in &hidden {
                let message = client.unknown(name).replacen(name, "NAME", 1);
                let help = client
                    .fails("get_tool_help", json!({"tool_name": name}), "not_found")
                    .to_string()
                    .replacen(name, "NAME", 1);
                assert!(message.starts_with("Unknown tool"));
                assert_lacks(message + &help, &hidden);
            }
            assert_lacks(client.result("tools/list", json!({})), &hidden);
        }
    }
    assert_has(
        shop("").env("TOOLBAY_ALLOWLIST", "").fails(&["serve"]),
        &["TOOLBAY_ALLOWLIST is empty", "allowlist = []"],
    );
}

#[test]
fn names_that_match_nothing_are_reported_with_the_nearest() {
    let bay = shop("toolsets = [\"reprots\"]\nallowlist = [\"list_order\", \"stok:*\"]\ndefault_inclusions = [\"add_order\"]").env("DISABLED_TOOLS", "set_stok");
    let expected = [
        "`reports`?",
        "`list_orders`?",
        "`stock:*`?",
        "`set_stock`?",
        "`add_order`, which is not read-only",
    ];
    assert_has(bay.ok(&["status"]), &expected);
    assert_has(bay.serve().process.logged("serving"), &expected);
}

#[test]
fn the_brand_is_on_every_name_that_a_client_sees() {
    let bay = shop("toolsets = [\"orders\"]")
        .env("TOOLBAY_BRAND", "acme")
        .env("DISABLED_TOOLS", "ACME_add-order");
    for mut client in bay.both() {
        assert!(client.names().iter().all(|name| name.starts_with("acme-")));
        assert_eq!(client.plugin_tools(), ["acme-drop_order", "acme-list_orders"]);
        assert_has(
            &client.hello["instructions"],
            &["`acme-get_tool_help`", "`acme-enable_toolsets`"],
        );
        assert_eq!(client.ok("acme-list_orders", json!({}))["tool"], "list_orders");
        assert_has(client.unknown("list_orders"), &["`acme-list_orders`"]);
        assert_eq!(
            client.ok("acme-kill_order", json!({}))["_deprecated"]["replacement"],
            "acme-drop_order"
        );
        assert_has(
            &client.fails("acme-set_stock", json!({}), "toolset_not_enabled")["_hint"],
            &["`acme-"],
        );
        assert_eq!(
            client.ok("acme-get_tool_help", json!({"tool_name": "list_orders"}))["tool_name"],
            "acme-list_orders"
        );
    }
    let long = Bay::new()
        .with_bare("a", json!({"tools": [{"name": "x".repeat(60)}]}))
        .config("brand = \"acme\"");
    assert_has(long.ok(&["status"]), &["is left out", "above 64 characters"]);
}

#[test]
fn enabling_toolsets_widens_a_session_and_only_informs_a_stateless_client() {
    for mut client in shop("toolsets = [\"reports\"]\ndisabled = [\"add_order\"]").both() {
        let (before, has_session) = (client.names(), client.era != Era::Stateless);
        let error = client.fails(
            "enable_toolsets",
            json!({"toolset_ids": ["stock", "odrers"]}),
            "not_found",
        );
        assert_has(error, &["Did you mean `orders`?"]);
        assert_eq!(client.names(), before);

        let enabled = client.ok("enable_toolsets", json!({"toolset_ids": ["stock", "orders"]}));
        assert_eq!(each(&enabled["tools"], "name"), ["drop_order", "set_stock"]);
        assert_eq!(enabled["tools"][0]["inputSchema"]["type"], "object");
        assert_eq!(
            client.heard("notifications/tools/list_changed").len(),
            usize::from(has_session)
        );
        assert_eq!(client.names().len(), before.len() + if has_session { 2 } else { 0 });
        assert_eq!(client.call("set_stock", json!({}))["result"]["isError"], !has_session);

        client.ok("enable_toolsets", json!({"toolset_ids": ["all"]}));
        client.unknown("add_order");
        let info = client.ok("get_server_info", json!({}));
        assert_eq!(
            info["toolsets"]["loaded"].as_array().unwrap().contains(&json!("all")),
            has_session
        );
    }
}

#[test]
fn call_tool_reaches_the_ceiling_but_nothing_destructive() {
    for mut client in shop("toolsets = [\"reports\"]\ndisabled = [\"add_order\"]").both() {
        let through = |name: &str| json!({"name": name, "arguments": {"x": 1, "_appContext": {}}});
        assert_eq!(client.ok("call_tool", through("set_stock"))["arguments"], json!({"x": 1}));
        assert_eq!(client.call("call_tool", through("add_order"))["error"]["code"], -32602);
        client.fails("call_tool", through("call_tool"), "invalid_params");
        client.fails("call_tool", through("get_tool_help"), "invalid_params");
        let how = if client.era == Era::Stateless { "TOOLBAY_TOOLSETS" } else { "enable_toolsets" };
        for name in ["drop_order", "kill_order"] {
            assert_has(
                client.fails("call_tool", through(name), "destructive_tool"),
                &["`orders`", how],
            );
        }
    }
    for (config, read_only, destructive) in [
        ("", false, false),
        ("call_tool_destructive = true", false, true),
        ("allowlist = [\"list_orders\", \"drop_order\"]", true, false),
    ] {
        for mut client in shop(&format!("toolsets = []\n{config}")).both() {
            let annotations = client.definition("call_tool")["annotations"].take();
            assert_eq!(
                (&annotations["readOnlyHint"], &annotations["destructiveHint"]),
                (&json!(read_only), &json!(destructive))
            );
            assert_eq!(
                client.call("call_tool", json!({"name": "drop_order"}))["result"]["isError"],
                !destructive
            );
        }
    }
}

#[test]
fn a_retired_name_follows_its_replacement() {
    for mut client in shop("").both() {
        assert!(!client.names().contains(&"kill_order".into()));
        assert_eq!(
            client.ok("kill_order", json!({}))["_deprecated"],
            json!({"replacement": "drop_order", "removed_in": "2.0.0"})
        );
        client.process.logged("`kill_order` was called, which is retired");
    }
    for mut client in shop("allowlist = [\"drop_order\"]").both() {
        let alias = client.definition("kill_order");
        assert_eq!(
            alias["_meta"]["deprecated"],
            json!({"replacement": "drop_order", "removed_in": "2.0.0"})
        );
        assert_eq!(alias["annotations"]["destructiveHint"], true);
        client.ok("kill_order", json!({}));
    }
    shop("toolsets = [\"stock\"]")
        .both()
        .for_each(|mut client| drop(client.fails("kill_order", json!({}), "toolset_not_enabled")));
    for name in ["kill_order", "drop_order"] {
        for mut client in shop("").env("DISABLED_TOOLS", name).both() {
            client.unknown("kill_order");
            client.unknown("drop_order");
        }
    }
    let tools = json!([{"name": "new"}, {"name": "old", "replacement": "new"}, {"name": "older", "replacement": "old"}, {"name": "lost", "replacement": "gone"}]);
    let bay = Bay::new().with_bare("a", json!({"tools": tools})).env("TOOLBAY_TOOLSETS", "all");
    assert_eq!(bay.serve().plugin_tools(), ["new", "old"]);
    assert_has(bay.ok(&["status"]), &["`old` is itself retired", "`gone` is not served"]);
}

#[test]
fn effects_become_annotations() {
    for mut client in shop("").both() {
        for (name, hints) in [
            ("list_orders", [true, false, true]),
            ("add_order", [false, false, true]),
            ("drop_order", [false, true, false]),
        ] {
            let annotations = client.definition(name)["annotations"].take();
            assert_eq!(
                ["readOnlyHint", "destructiveHint", "idempotentHint"]
                    .map(|hint| annotations[hint] == true),
                hints
            );
        }
    }
}

#[test]
fn server_info_describes_the_callers_view_and_nothing_of_the_host() {
    let bay = shop("toolsets = [\"reports\"]\n[plugins.stock]\nenv = { KEY = \"hunter2\" }");
    for mut client in bay.both() {
        let info = client.ok("get_server_info", json!({}));
        assert_eq!(
            (&info["version"], &info["caller"]["subject"]),
            (&json!(env!("CARGO_PKG_VERSION")), &json!("local"))
        );
        assert_eq!(each(&info["plugins"], "name"), ["orders", "stock"]);
        assert_eq!(info["toolsets"]["loaded"], json!(["reports", "server-info"]));
        assert_eq!(
            each(&info["toolsets"]["available"], "id"),
            ["all", "default", "orders", "reports", "server-info", "stock"]
        );
        let tools = client.result("tools/list", json!({}))["tools"].take();
        assert_eq!(info["listing"], json!({"tools": 6, "bytes": tools.to_string().len()}));
        assert_lacks(info, &["hunter2", bay.dir.to_str().unwrap()]);
    }
}

#[test]
fn a_long_list_comes_in_pages() {
    let bay = (1..=3).fold(Bay::new(), |bay, tag| {
        bay.with_bare(&format!("p{tag}"), json!({"tag": tag, "numbered": 800}))
    });
    let mut client = bay.serve_as(Era::Stateless);
    let first = client.result("tools/list", json!({}));
    let second = client.result("tools/list", json!({"cursor": first["nextCursor"]}));
    assert_eq!(
        (&first["cacheScope"], &first["ttlMs"], &second["nextCursor"]),
        (&json!("public"), &json!(5000), &Value::Null)
    );
    assert_eq!(client.request("tools/list", json!({"cursor": "mine"}))["error"]["code"], -32602);
    let names = [each(&first["tools"], "name"), each(&second["tools"], "name")].concat();
    assert!(names.len() == 2402 && names.is_sorted_by(|a, b| a < b));
}

#[test]
fn the_export_is_stable_and_can_be_checked() {
    let bay = shop("").with_bare(
        "web",
        json!({"tools": [{"name": "markup", "description": "<img src=x> | **b** [a](b)"}]}),
    );
    let surface = bay.json(&["catalog"]);
    assert_eq!(surface["deprecated"]["kill_order"]["replacement"], "drop_order");
    assert_eq!(surface["toolsets"]["reports"], 2);
    assert_has(
        bay.ok(&["catalog", "--format", "markdown"]),
        &[r"\<img src=x\> \| \*\*b\*\* \[a\](b)"],
    );
    assert_lacks(bay.ok(&["catalog", "--format", "html"]), &["<img"]);

    for (format, file) in [("json", "../c.json"), ("markdown", "../c.md"), ("html", "../c.html")] {
        let path = bay.write(file, bay.ok(&["catalog", "--format", format]).replace('\n', "\r\n"));
        bay.write("toolbay.toml", "");
        bay.ok(&["catalog", "--check", path.to_str().unwrap()]);
        bay.write("toolbay.toml", "tools.disabled = [\"set_stock\"]");
        assert_has(
            bay.fails(&["catalog", "--check", path.to_str().unwrap()]),
            &["out of date", "set_stock"],
        );
        bay.write("toolbay.toml", "");
    }
}
