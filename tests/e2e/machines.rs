//! Machines that lack something. The host works where it can, and says why where it can't.

use crate::harness::*;

const SET: &str = r#"{"action": "set", "key": "k", "value": 1}"#;

fn after(bay: &Bay, prelude: &str) -> Client {
    Client::start(bay.command_after(prelude, &["serve"]), Era::SESSION)
}

#[test]
#[cfg(target_os = "linux")]
fn little_address_space_only_makes_calls_slower() {
    let bay = Bay::new().with("probe");
    let mut client = after(&bay, "ulimit -v 4194304");
    eventually("it was served", || !client.plugin_tools().is_empty());
    let ids: Vec<_> = (0..40)
        .map(|_| client.begin_call("misbehave", json!({"how": "sleep", "amount": 200})))
        .collect();
    ids.into_iter().for_each(|id| assert_eq!(body(&client.response(id)), "survived"));
    client.fails("misbehave", json!({"how": "hold", "amount": 1 << 30}), "memory_limit");
    client.process.logged("calls will be slower");
}

#[test]
fn a_low_limit_on_open_files_fails_only_the_call_that_needs_more() {
    let bay = Bay::new().with("probe").with("echo");
    let mut client = after(&bay, "ulimit -n 48");
    assert_has(client.fails("misbehave", json!({"how": "handles"}), "internal_error"), &["error"]);
    assert_eq!(client.ok("echo_echo", json!({"text": "fine"})), "fine");
}

/// A file stands where a directory must be made, which stops even root.
#[test]
fn a_cache_or_directory_that_cannot_be_written_is_reported() {
    let bay = Bay::new().with("probe");
    bay.write(".toolbay", "");
    assert_has(bay.fails(&["call", "ext", SET]), &["unavailable", "state.sqlite"]);
    assert_has(bay.fails(&["serve", "--http", "0"]), &["can't make", "set `tokens`"]);
    assert_eq!(bay.ok(&["call", "echo", r#"{"text": "fine"}"#]), "fine\n");

    let bay = Bay::new()
        .cold()
        .with_bare("a", json!({"needs": [["tmp", "/tmp"]], "tools": [{"name": "t"}]}));
    bay.write("../cache", "");
    let mut client = bay.serve();
    client.ok("t", json!({}));
    client.process.logged("can't be cached");
}

/// A limit on the size of files makes writes fail as a full disk does.
#[test]
fn a_full_disk_loses_nothing() {
    let bay = Bay::new().with("probe");
    bay.ok(&["call", "ext", SET]);
    let mut client = after(&bay, "trap '' XFSZ && ulimit -f 4000");
    let large = json!({"action": "set", "key": "k", "value": "x".repeat(8 << 20)});
    client.fails("ext", large, "unavailable");
    client.process.logged("its disk have room");
    assert_eq!(client.ok("ext", json!({"action": "get", "key": "k"}))["value"], 1);

    let bay = Bay::new().cold().with("echo");
    let mut client = after(&bay, "trap '' XFSZ && ulimit -f 400");
    assert_eq!(client.ok("echo", json!({"text": "fine"})), "fine");
    client.process.logged("can't be cached");
    assert_lacks(bay.run(&["call", "echo", r#"{"text": "fine"}"#]).1, &["warning"]);
}

#[test]
fn no_home_is_needed() {
    let bay = Bay::new().with("echo").env("HOME", "/dev/null/home").env("XDG_CACHE_HOME", "");
    assert_eq!(bay.ok(&["call", "echo", r#"{"text": "fine"}"#]), "fine\n");
}

#[test]
fn a_fifo_named_like_a_plugin_or_a_configuration_hangs_nothing() {
    let bay = Bay::new().with("echo");
    let mkfifo = |name| {
        assert!(
            std::process::Command::new("mkfifo")
                .arg(bay.dir.join(name))
                .status()
                .unwrap()
                .success()
        )
    };
    mkfifo("pipe.wasm");
    assert_has(
        bay.ok(&["status"]),
        &["pipe.wasm: not served", "not a regular file", "echo.wasm: served"],
    );
    mkfifo("toolbay.toml");
    assert_has(bay.fails(&["status"]), &["not a regular file"]);
}
