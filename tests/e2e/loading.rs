//! From files to tools: bad files, clashes, settings and the compile cache.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::harness::*;

fn good() -> Value {
    json!({"tools": [{"name": "good"}]})
}

/// Why each file is not served, once it is seen that a good plugin beside them is.
fn reasons(files: Vec<(&str, Vec<u8>)>, config: &str) -> Vec<String> {
    let bay = Bay::new().with_bare("good", good()).config(config);
    files.iter().for_each(|(name, content)| drop(bay.write(name, content)));
    let mut client = bay.serve();
    assert_eq!(client.plugin_tools(), ["good"]);
    client.ok("good", json!({}));
    let status = bay.json(&["status", "--json"]);
    let reason = |(name, _): &(&str, _)| {
        client.process.logged(&format!("{name} is not served"));
        let file =
            status["files"].as_array().unwrap().iter().find(|file| file["file"] == *name).unwrap();
        assert_eq!(file["served"], false);
        file["reason"].as_str().unwrap().to_owned()
    };
    files.iter().map(reason).collect()
}

#[test]
fn a_bad_file_is_reported_with_its_cause_and_fix() {
    let files = vec![
        ("core.wasm", wat::parse_str("(module)").unwrap()),
        ("empty.wasm", Vec::new()),
        ("text.wasm", b"<html>404</html>".into()),
        ("cut.wasm", bare(good())[..5000].into()),
        ("other.wasm", wat::parse_str("(component)").unwrap()),
        ("default.wasm", bare(good())),
        ("good (1).wasm", bare(good())),
        ("a-b.wasm", bare(good())),
        ("a_b.wasm", bare(good())),
    ];
    let expected = [
        ["core module", "wasm32-wasip2"],
        ["is empty", "Copy it again"],
        ["not WebAssembly", "wasm32-wasip2"],
        ["can't be compiled", "copy it again"],
        ["doesn't export `toolbay:plugin/tools", "toolbay-sdk"],
        ["reserved", "Rename"],
        ["only letters", "Rename"],
        ["a-b.wasm and a_b.wasm", "rename one"],
        ["a-b.wasm and a_b.wasm", "rename one"],
    ];
    reasons(files, "")
        .into_iter()
        .zip(expected)
        .for_each(|(reason, parts)| assert_has(reason, &parts));
}

#[test]
fn another_wit_is_named_by_its_interface_and_what_differs() {
    let files = vec![
        ("import.wasm", patch(bare(good()), "progress", "progrezz")),
        ("export.wasm", patch(bare(good()), "removed-in", "removed-at")),
    ];
    let reasons = reasons(files, "");
    assert_has(&reasons[0], &["toolbay:plugin/host@0.1.0", "progrezz", "Rebuild"]);
    assert_has(&reasons[1], &["toolbay:plugin/tools@0.1.0", "`describe`", "removed-at", "Rebuild"]);
}

#[test]
fn describing_runs_under_the_limits() {
    let component = |core: &str, count: usize| {
        let instances = "(core instance (instantiate $m))".repeat(count);
        wat::parse_str(format!(r#"(component (core module $m {core}) {instances} (instance $i) (export "toolbay:plugin/tools@0.1.0" (instance $i)))"#)).unwrap()
    };
    let files = vec![
        ("hangs.wasm", bare(json!({"describe": "hang"}))),
        ("panics.wasm", bare(json!({"describe": "panic"}))),
        ("many.wasm", bare(json!({"numbered": 10_000}))),
        ("memories.wasm", component("(memory 1600)", 3)),
        ("more_memories.wasm", component("(memory 1)", 50)),
        ("tables.wasm", component("(table 90000 funcref)", 10)),
        ("spins.wasm", component("(func $f (loop (br 0))) (start $f)", 1)),
    ];
    let config = "[plugins]\nhangs.limits.timeout = \"1s\"\nspins.limits.timeout = \"1s\"\ntables.limits.memory = \"2MiB\"";
    let expected = [
        "did not return within 1s",
        "no manifest today",
        "10000 tools",
        "256.0 MiB",
        "memories",
        "2.0 MiB",
        "did not return",
    ];
    reasons(files, config)
        .into_iter()
        .zip(expected)
        .for_each(|(reason, part)| assert_has(reason, &[part]));
}

#[test]
fn a_bad_tool_never_hides_the_others() {
    let service = Mock::ok();
    let with = |schema: Value| json!({"type": "object", "properties": {"x": schema}});
    let tools = json!([
        {"name": "good"},
        {"name": "cyclic", "input": with(json!({"$ref": "#"}))},
        {"name": "remote", "input": with(json!({"$ref": format!("{}/schema", service.url)}))},
        {"name": "dialect", "input": {"type": "object", "$schema": format!("{}/dialect", service.url)}},
        {"name": "broken", "input": "{"},
        {"name": "has space"},
        {"name": "get_tool_help"},
        {"name": "x".repeat(65)},
    ]);
    let bay = Bay::new().with_bare("a", json!({"tools": tools}));
    assert_eq!(bay.serve().plugin_tools(), ["good"]);
    assert_has(
        bay.ok(&["status"]),
        &[
            "cyclic",
            "none is fetched",
            "\"dialect\" is left out",
            "not JSON",
            "letters, digits",
            "built-in",
            "above 64",
        ],
    );
    assert!(service.seen().is_empty());
}

#[test]
fn two_plugins_with_one_name_are_both_served() {
    let spec = |tag| json!({"tag": tag, "tools": [{"name": "search"}]});
    let bay = Bay::new().with_bare("a", spec("a")).with_bare("b", spec("b"));
    for mut client in bay.both() {
        assert_eq!(client.plugin_tools(), ["a_search", "b_search"]);
        assert_eq!(client.ok("b_search", json!({}))["tag"], "b");
        assert_has(client.fails("search", json!({}), "ambiguous_tool"), &["a_search", "b_search"]);
    }
    for (rule, served) in [
        ("disabled = [\"search\"]", &[][..]),
        ("allowlist = [\"search\"]", &[]),
        ("allowlist = [\"b:search\"]", &["search"]),
        ("allowlist = [\"b:search\", \"a:*\"]", &["a_search", "search"]),
    ] {
        bay.write("toolbay.toml", format!("[tools]\n{rule}"));
        let mut client = bay.serve();
        assert_eq!(client.plugin_tools(), served, "{rule}");
        assert!(served.is_empty() || client.ok("search", json!({}))["tag"] == "b");
    }
}

#[test]
fn settings_are_checked_at_load() {
    let bay = Bay::new().with("probe").config("[plugins.probe]\nsettings = { size = \"hunter2\" }");
    assert!(bay.serve().plugin_tools().is_empty());
    let status = bay.ok(&["status"]);
    assert_has(&status, &["not served", "`size`: expected an integer", "[plugins.probe]"]);
    assert_lacks(&status, &["hunter2"]);
    assert_has(
        bay.config("[plugins.probe.settings]\nregoin = \"x\"").ok(&["status"]),
        &["no setting `regoin`", "`region`"],
    );
}

#[test]
fn grants_for_a_missing_plugin_are_reported() {
    let bay = Bay::new().with("probe").config("[plugins.prboe]\nhosts = [\"example.com\"]");
    assert_has(bay.ok(&["status"]), &["there is no prboe.wasm", "Did you mean `probe`?"]);
    bay.serve().process.logged("there is no prboe.wasm");
}

#[test]
fn a_bad_configuration_stops_the_start() {
    let bay = Bay::new().config("[limits]\ntimout = \"1s\"");
    assert_has(bay.fails(&["serve"]), &["toolbay.toml, line 2", "Did you mean `timeout`?"]);
    assert_has(bay.fails(&["list", "--config", "missing.toml"]), &["can't read", "missing.toml"]);
    let path = bay.write("toolbay.toml", "\u{feff}brand = \"acme\"\r\n\r\n");
    assert_has(bay.ok(&["list"]), &["acme-get_tool_help"]);
    fs::set_permissions(path, PermissionsExt::from_mode(0o666)).unwrap();
    assert_has(bay.fails(&["list"]), &["anyone may write", "chmod o-w"]);
}

#[test]
fn the_working_directory_configures_nothing() {
    let bay = Bay::new();
    bay.write("../toolbay.toml", "brand = \"planted\"");
    assert_lacks(bay.ok(&["list"]), &["planted"]);
}

fn cached(bay: &Bay, extension: &str) -> Vec<PathBuf> {
    let entries =
        fs::read_dir(bay.beside("cache/toolbay")).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.extension().is_some_and(|it| it == extension)).collect()
}

#[test]
fn the_cache_is_private_and_keyed_by_content() {
    let bay =
        Bay::new().cold().with_bare("a", json!({"describe": "print", "tools": [{"name": "good"}]}));
    assert_has(bay.run(&["call", "good"]).1, &["printed while describing"]);
    fs::rename(bay.dir.join("a.wasm"), bay.dir.join("b.wasm")).unwrap();
    assert_lacks(bay.run(&["call", "good"]).1, &["printed while describing"]);
    for path in cached(&bay, "code").into_iter().chain([bay.beside("cache/toolbay")]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn a_damaged_or_foreign_cache_entry_is_rebuilt_and_never_run() {
    let bay = Bay::new().cold().with_bare("a", good());
    bay.ok(&["list"]);
    for extension in ["code", "json"] {
        let path = cached(&bay, extension).remove(0);
        let whole = fs::read(&path).unwrap();
        let mut damaged = whole.clone();
        damaged[whole.len() / 3] ^= 1;
        for content in [&damaged[..], &whole[..10]] {
            fs::write(&path, content).unwrap();
            let (succeeded, printed) = bay.run(&["call", "good"]);
            assert!(succeeded && printed.contains("is damaged"), "{printed}");
            assert_eq!(fs::read(&path).unwrap(), whole);
        }
        fs::set_permissions(&path, PermissionsExt::from_mode(0o666)).unwrap();
        bay.ok(&["call", "good"]);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn on_a_cold_cache_the_handshake_comes_at_once_and_the_first_list_is_whole() {
    let bay = Bay::new()
        .cold()
        .with("notes")
        .with_bare("slow", json!({"describe": "hang"}))
        .with_bare("a", good());
    let mut clients: Vec<_> = bay.both().collect();
    for client in &mut clients {
        // The slow plugin takes five seconds to fail, so loading has not ended.
        assert_lacks(client.process.log(), &["serving"]);
    }
    for client in &mut clients {
        assert_eq!(client.plugin_tools(), ["forget", "good", "recall", "remember"]);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn quick_code_serves_until_optimised_code_replaces_it() {
    let bay = Bay::new().cold().with_bare("a", good()).env("TOOLBAY_LOG", "debug");
    let mut client = bay.serve();
    eventually("it was optimised", || {
        client.ok("good", json!({})).is_object() && client.process.log().contains("is optimised")
    });
    client.ok("good", json!({}));
    assert_eq!(cached(&bay, "code").len(), 2);
    assert!(client.inbox.is_empty());
}
