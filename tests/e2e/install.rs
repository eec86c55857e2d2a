//! `grant`, `add` and `remove`. Registries are in the authoring suite.

use std::fs;
use std::time::Duration;

use rustix::process::Signal;

use crate::harness::*;

fn needy() -> Value {
    let needs = json!([
        ["dir", "/data"],
        ["writable-dir", "/data", "optional"],
        ["host", "https://api.test"],
        ["env", "TZ"],
        ["tmp", "/tmp"]
    ]);
    json!({"needs": needs, "tools": [{"name": "t"}]})
}

#[test]
fn grant_shows_then_writes_and_keeps_comments() {
    let before = "# Our tools.\nbrand = \"acme\"  # short\n\n[plugins.my-tool]\n# Reviewed.\nhosts = [\"old.test\"]\n";
    let bay = Bay::new().with_bare("my_tool", needy()).config(before);
    let config = || fs::read_to_string(bay.dir.join("toolbay.toml")).unwrap();
    bay.write("../data/file", "");
    assert_has(
        bay.ok(&["status"]),
        &[
            "asks for the directory /data (NOT GRANTED): For a test.",
            "has HTTP to old.test",
            "toolbay grant my_tool",
        ],
    );

    let grant = ["grant", "my-tool", "--with", "TZ=UTC", "--with"];
    assert_has(bay.fails(&["grant", "my-tool", "--yes"]), &["--with /data=PATH"]);
    assert_has(
        bay.fails(&[&grant[..], &["/data=data"]].concat()),
        &[r#"hosts = ["https://api.test"]"#, "add --yes"],
    );
    assert_has(
        bay.fails(&[&grant[..], &["/data=plugins", "--yes"]].concat()),
        &["nothing was written", "would expose"],
    );
    assert_eq!(config(), before);

    bay.ok(&[&grant[..], &["/data=data", "--yes"]].concat());
    assert_has(
        config(),
        &["# Our tools.", "# short", "# Reviewed.", r#"["old.test", "https://api.test"]"#],
    );
    let granted = || {
        bay.json(&["status", "--json"])["files"][0]["needs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["granted"] == true)
            .collect::<Vec<_>>()
    };
    assert_eq!(granted(), [true, false, true, true, true]);
    bay.ok(&["grant", "my_tool", "--optional", "--yes"]);
    assert_eq!(granted(), [true; 5]);
    bay.write("../moved/file", "");
    bay.ok(&["grant", "my_tool", "--with", "/data=moved", "--yes"]);
    assert!(config().contains("/moved") && granted() == [true; 5]);
}

#[test]
fn add_checks_shows_and_grants_nothing() {
    let bay = Bay::new();
    let source = bay.write("../v/tool.wasm", bare(needy()));
    let add = ["add", source.to_str().unwrap()];
    assert_has(
        bay.fails(&[&add[..], &["--digest", "sha256:00"]].concat()),
        &["nothing was installed", "digest"],
    );
    assert_has(
        bay.fails(&[
            "add",
            bay.write("../bad.wasm", bare(json!({"tools": [{"name": "a b"}]}))).to_str().unwrap(),
        ]),
        &["error[not-served]"],
    );
    assert_has(bay.fails(&["add", "http://example.test/tool.wasm"]), &["Use https"]);
    assert_has(bay.fails(&["add", "typo"]), &["no file, https URL or reference"]);
    assert_eq!(fs::read_dir(&bay.dir).unwrap().count(), 0);

    assert_has(
        bay.ok(&add),
        &[
            "+ t (read-only)",
            "sha256:",
            "asks for HTTP to https://api.test (NOT GRANTED)",
            "toolbay grant tool",
        ],
    );
    assert!(!bay.dir.join("toolbay.toml").exists());
    bay.write(
        "../v/tool.wasm",
        bare(json!({"tools": [{"name": "t", "effect": "write"}, {"name": "u"}]})),
    );
    assert_has(bay.ok(&add), &["~ t (write): changed effect", "+ u"]);
    bay.write("../v/tool.wasm", bare(needy()));
    assert_has(bay.ok(&add), &["- u"]);
}

#[test]
fn another_source_inherits_nothing_unasked() {
    let wasm = built("probe");
    let web = Mock::new(move |seen| match seen.path.as_str() {
        "/probe.wasm?key=hunter2" => reply(302, &[("location", "/blob")], ""),
        _ => reply(200, &[], "").map(|_| {
            http_body_util::BodyExt::boxed(http_body_util::Full::new(wasm.clone().into()))
        }),
    });
    let url = format!("{}/probe.wasm?key=hunter2", web.url);
    let bay = Bay::new()
        .with_bare("probe", needy())
        .config("# Kept.\nbrand = \"\"\n[plugins.probe]\nsampling = true\n");
    assert_has(bay.fails(&["add", &url]), &["an unknown source", "--replace"]);
    assert_lacks(bay.ok(&["add", &url, "--replace"]), &["hunter2"]);
    bay.ok(&["call", "ext", r#"{"action": "set", "key": "k", "value": 1}"#]);

    let local = bay.write("../probe.wasm", built("probe"));
    let add_local = ["add", local.to_str().unwrap()];
    assert_has(bay.fails(&add_local), &[&web.url]);
    bay.ok(&["remove", "probe"]);
    assert_has(bay.fails(&add_local), &["inherit its grants and its data"]);

    bay.ok(&["remove", "probe", "--purge"]);
    assert_eq!(
        fs::read_to_string(bay.dir.join("toolbay.toml")).unwrap(),
        "# Kept.\nbrand = \"\"\n"
    );
    bay.ok(&add_local);
    assert_eq!(
        bay.json(&["call", "ext", r#"{"action": "get", "key": "k"}"#])["value"],
        Value::Null
    );
    assert_has(bay.fails(&["remove", "nothing"]), &["there is no nothing.wasm"]);
}

/// Runs a command once to learn how long it takes, and then kills it at moments across that time.
fn kill_throughout(bay: &Bay, arguments: &[&str], reset: impl Fn(), check: impl Fn()) {
    reset();
    let started = std::time::Instant::now();
    bay.ok(arguments);
    let whole = started.elapsed().min(Duration::from_secs(2));
    for step in 1..=10 {
        reset();
        let mut process = Process::start(bay.command(arguments));
        std::thread::sleep(whole * step / 10);
        process.signal(Signal::KILL);
        process.exit();
        check();
    }
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_state_or_the_new() {
    let versions = [crate::reload::version(1), crate::reload::version(2)];
    let bay = Bay::new();
    let source = bay.beside("a.wasm");
    let add = ["add", source.to_str().unwrap()];
    let reset = || {
        bay.write("../a.wasm", &versions[0]);
        bay.ok(&add);
        bay.write("../a.wasm", &versions[1]);
    };
    kill_throughout(&bay, &add, reset, || {
        assert!(versions.contains(&fs::read(bay.dir.join("a.wasm")).unwrap()));
        bay.ok(&add);
    });

    let bay = Bay::new().with_bare("a", json!({"needs": [["host", "api.test"]]}));
    kill_throughout(
        &bay,
        &["grant", "a", "--yes"],
        || drop(bay.write("toolbay.toml", "brand = \"kept\"")),
        || {
            assert_has(bay.ok(&["list"]), &["kept-"]);
        },
    );

    let bay = Bay::new().cold().with_bare("a", json!({"tools": [{"name": "t"}]}));
    kill_throughout(
        &bay,
        &["list"],
        || drop(fs::remove_dir_all(bay.beside("cache"))),
        || {
            let (succeeded, printed) = bay.run(&["call", "t"]);
            assert!(succeeded && !printed.contains("warning"), "{printed}");
        },
    );
}
