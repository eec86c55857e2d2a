//! `toolbay test`, `dev` and completions. Whole projects in each language are in the authoring suite.

use crate::harness::*;

#[test]
fn cases_bring_their_own_caller_settings_files_and_replies() {
    let bay = Bay::new().with("probe");
    bay.write("data/note", "hello");
    bay.write(
        "probe.cases.toml",
        r#"
        settings = { size = 1 }
        dirs = { "/in" = "data" }

        [[case]]
        tool = "look"
        caller = "ann"
        result = '{"subject": "ann", "settings": {"size": 1.0}, "traceparent": null}'

        [[case]]
        tool = "file"
        arguments = { action = "read", path = "/in/note" }
        text = "hello"

        [[case]]
        tool = "file"
        writable_dirs = { "/in" = "data" }
        arguments = { action = "write", path = "/in/note" }

        [[case]]
        tool = "request"
        arguments = { url = "https://api.test/a?b=c" }
        http = [{ url = "https://api.test/a", status = 201, json = { ok = true } }]
        result = { status = 201, body = '{"ok":true}' }

        [[case]]
        tool = "request"
        arguments = { url = "https://api.test/a" }
        error = "denied"
        "#,
    );
    assert_has(bay.ok(&["test", "plugins/probe.wasm"]), &["5 passed, 0 failed"]);
    assert_eq!(std::fs::read_to_string(bay.dir.join("data/note")).unwrap(), "hello");
}

#[test]
fn a_failing_case_shows_how_it_differs() {
    let bay = Bay::new().with("probe");
    let cases = "[[case]]\nname = \"who\"\ntool = \"look\"\nresult = { subject = \"ann\", calls = 1 }\n[[case]]\ntool = \"echo\"\n[[case]]\ntool = \"look\"\nerror = \"x\"";
    bay.write("probe.cases.toml", cases);
    let printed = bay.fails(&["test", "plugins/probe.wasm"]);
    assert_has(
        &printed,
        &[
            "FAIL  look: who",
            r#"-  "subject": "ann""#,
            r#"+  "subject": "local""#,
            "expected success",
            "expected the error `x`",
            "0 passed, 3 failed",
        ],
    );
    bay.write("probe.cases.toml", "[[case]]\ntool = \"look\"\nreslut = {}");
    assert_has(bay.fails(&["test", "plugins/probe.wasm"]), &["line 3", "Did you mean `result`?"]);
}

#[test]
fn dev_builds_and_serves() {
    let (bay, _built_once) = (Bay::new(), built("notes"));
    let mut client =
        Client::start(bay.command(&["dev", project("notes").to_str().unwrap()]), Era::SESSION);
    client.ok("remember", json!({"key": "k", "text": "kept"}));
    assert!(bay.dir.join(".toolbay/state.sqlite").exists());
    assert_has(bay.fails(&["dev", "plugins"]), &["has no Cargo.toml", "toolbay new"]);
}

#[test]
fn completions_cover_the_subcommands() {
    ["bash", "zsh", "fish"].into_iter().for_each(|shell| {
        assert_has(Bay::new().ok(&["completions", shell]), &["serve", "no-auth"])
    });
}
