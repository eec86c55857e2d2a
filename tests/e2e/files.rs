//! Directories and `/tmp`.

use std::fs;
use std::os::unix::fs::symlink;

use rustix::process::Signal;

use crate::harness::*;

fn file(action: &str, path: &str) -> Value {
    json!({"action": action, "path": path})
}

#[test]
fn a_plugin_reaches_only_its_directories_and_writes_only_where_it_may() {
    let bay = Bay::new().with("probe");
    let secret = bay.write("../secret", "hunter2");
    bay.write("../in/note", "hello");
    bay.write("../out/keep", "");
    symlink(&secret, bay.beside("in/escape")).unwrap();
    assert!(
        std::process::Command::new("mkfifo").arg(bay.beside("in/pipe")).status().unwrap().success()
    );
    bay.serve().fails("file", file("read", secret.to_str().unwrap()), "internal_error");

    let bay = bay.config("[plugins.probe]\ndirs = { \"/in\" = \"../in\" }\nwritable_dirs = { \"/out\" = \"../out\" }");
    let mut client = bay.serve();
    assert_eq!(client.ok("file", file("read", "/in/note")), "hello");
    client.ok("file", file("write", "/out/made"));
    assert_eq!(fs::read_to_string(bay.beside("out/made")).unwrap(), "written");
    for refused in [
        file("write", "/in/note"),
        file("read", "/in/../secret"),
        file("read", "/in/escape"),
        file("read", "/in/pipe"),
        file("link", "/out/link"),
    ] {
        client.fails("file", refused, "internal_error");
    }
    assert!(bay.beside("out/link").symlink_metadata().is_err());
}

#[test]
fn a_grant_that_would_expose_the_host_is_refused() {
    let bay = Bay::new().cold().with("probe");
    bay.write("../keys/token", "hunter2");
    symlink(&bay.dir, bay.beside("alias")).unwrap();
    let outside = bay.write("../etc/toolbay.toml", "");
    for (key, path, what) in [
        ("dirs", "../etc", "configuration"),
        ("dirs", "../keys", "secrets"),
        ("dirs", "../alias", "state"),
        ("dirs", "../cache", "compile cache"),
        ("dirs", "/proc/self", "environment"),
        ("writable_dirs", "../plugins", "state"),
        ("writable_dirs", "../missing", "not a directory"),
    ] {
        let config = format!(
            "[plugins.probe]\n{key} = {{ \"/d\" = \"{path}\" }}\nenv = {{ K = {{ file = \"../keys/token\" }} }}"
        );
        fs::write(&outside, config).unwrap();
        let arguments = [
            "call",
            "file",
            r#"{"action": "list", "path": "/d"}"#,
            "--config",
            outside.to_str().unwrap(),
        ];
        assert_has(bay.fails(&arguments), &["is refused", what]);
    }
}

#[test]
fn a_plugin_may_not_write_where_a_linked_plugin_really_is() {
    let bay = Bay::new().config("[plugins.probe]\nwritable_dirs = { \"/d\" = \"../store\" }");
    symlink(bay.write("../store/probe-1.wasm", built("probe")), bay.dir.join("probe.wasm"))
        .unwrap();
    assert_has(
        bay.fails(&["call", "file", r#"{"action": "write", "path": "/d/x"}"#]),
        &["overwrite the plugins"],
    );
}

#[test]
fn tmp_is_private_bounded_and_gone_however_the_call_ends() {
    let bay = Bay::new().cold().with("probe").with_bare("a", json!({"tools": [{"name": "plain"}]}));
    let bay = bay.config("[plugins.probe.limits]\nwrite_size = \"2MiB\"");
    let left = || fs::read_dir(bay.beside("cache/toolbay/tmp")).map(Iterator::count).ok();
    let mut client = bay.serve();
    client.ok("plain", json!({}));
    assert_eq!(left(), None);

    client.ok("file", file("write", "/tmp/a"));
    assert_eq!(client.ok("file", file("list", "/tmp")), "0");
    assert_has(
        client.fails("file", file("fill", "/tmp/big"), "write_limit"),
        &["2.0 MiB", "limits.write_size"],
    );
    assert_has(
        client.fails("file", file("nest", "/tmp"), "write_limit"),
        &["2.0 MiB", "limits.write_size"],
    );
    client.fails("misbehave", json!({"how": "panic"}), "plugin_crashed");
    assert_eq!(left(), Some(0));

    let cancelled = client.run_until(0.0, "misbehave", json!({"how": "spin"}));
    client.cancel(cancelled);
    eventually("a cancelled call's /tmp went", || left() == Some(0));

    client.run_until(0.0, "misbehave", json!({"how": "sleep", "amount": 60_000}));
    client.process.signal(Signal::KILL);
    client.process.exit();
    assert_eq!(left(), Some(1));
    let _next = bay.serve();
    eventually("a killed host's /tmp went", || left() == Some(0));
}

#[test]
fn a_failure_for_want_of_a_grant_says_so() {
    let spec =
        json!({"needs": [["dir", "/data"]], "tools": [{"name": "t", "fails": "No such file."}]});
    let mut client = Bay::new().with_bare("a", spec).keep(Bay::serve);
    assert_has(&client.fails("t", json!({}), "failed")["_hint"], &["denied: the directory /data"]);
    client.process.logged(r#"under [plugins.a]: dirs = { "/data" = "PATH" }"#);
}

#[test]
fn a_plugin_may_not_replace_a_link_on_the_way_to_the_directory() {
    let mut bay = Bay::new().with("probe");
    let link = bay.write("../app/other", "").with_file_name("current");
    symlink(bay.dir.parent().unwrap(), &link).unwrap();
    bay.dir = link.join("plugins");
    fs::write(
        bay.dir.join("toolbay.toml"),
        format!("plugins.probe.writable_dirs.\"/app\" = {:?}", link.parent().unwrap()),
    )
    .unwrap();
    assert_has(
        bay.fails(&["call", "file", r#"{"action": "write", "path": "/app/x"}"#]),
        &["is refused", "overwrite", "current"],
    );
}
