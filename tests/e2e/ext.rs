//! `ext`. Both stores pass the one suite.

use rustix::process::Signal;

use crate::harness::*;

macro_rules! on_both_stores {
    ($($test:ident),*) => {
        mod sqlite {
            $(#[test] fn $test() { super::$test(""); })*
        }
        mod redis {
            $(#[test] #[ignore = "needs valkey-server"] fn $test() {
                let (_server, state) = crate::harness::valkey();
                super::$test(&state);
            })*
        }
    };
}

on_both_stores!(
    values_belong_to_one_plugin_and_caller,
    keys_come_in_order,
    the_quota_holds,
    two_hosts_lose_no_update,
    an_acknowledged_write_survives_a_kill
);

fn ext(action: &str, key: &str, value: Value) -> Value {
    json!({"action": action, "key": key, "value": value})
}

fn get(client: &mut Client, key: &str) -> Value {
    client.ok("ext", ext("get", key, Value::Null))["value"].take()
}

fn values_belong_to_one_plugin_and_caller(state: &str) {
    let tokens = r#"[http]
        tokens = [{ subject = "ann", token = "a" }, { subject = "bob", token = "b" }]"#;
    let bay = Bay::new().with("probe").config(format!("{state}{tokens}"));
    bay.write("twin.wasm", built("probe"));
    let web = bay.serve_http(&[]);
    web.call("a", "probe_ext", ext("set", "k", json!({"é": [1]})));
    web.call("a", "twin_ext", ext("set", "own", json!(1)));
    drop(web);

    let read = |web: &Web, token, tool, key| {
        body(&web.call(token, tool, ext("get", key, Value::Null)))["value"].take()
    };
    let web = bay.serve_http(&[]);
    assert_eq!(read(&web, "a", "probe_ext", "k"), json!({"é": [1]}));
    assert_eq!(
        [read(&web, "b", "probe_ext", "k"), read(&web, "a", "twin_ext", "k")],
        [Value::Null, Value::Null]
    );

    std::fs::remove_file(bay.dir.join("twin.wasm")).unwrap();
    let stranger = bay.write("../twin.wasm", built("echo"));
    assert_has(bay.fails(&["add", stranger.to_str().unwrap()]), &["a file that is gone"]);
    bay.ok(&["remove", "twin", "--purge"]);
    bay.write("twin.wasm", built("probe"));
    let web = bay.serve_http(&[]);
    assert_eq!(
        [read(&web, "a", "twin_ext", "own").is_null(), read(&web, "a", "probe_ext", "k").is_null()],
        [true, false]
    );
}

fn keys_come_in_order(state: &str) {
    let mut client = Bay::new()
        .with("probe")
        .config(format!("{state}[limits]\ntimeout = \"80s\""))
        .keep(Bay::serve);
    client.ok("ext", ext("fill", "n/", json!(510)));
    ["n", "n%", "n/é", "o"]
        .into_iter()
        .for_each(|key| drop(client.ok("ext", ext("set", key, json!(0)))));
    client.ok("ext", ext("delete", "n/0003", Value::Null));
    let expected: Vec<_> =
        (0..510).filter(|n| *n != 3).map(|n| format!("n/{n:04}")).chain(["n/é".into()]).collect();
    assert_eq!(client.ok("ext", ext("keys", "n/", Value::Null))["value"], json!(expected));
    assert_eq!(client.ok("ext", ext("keys", "n%", Value::Null))["value"], json!(["n%"]));
    client.fails("ext", ext("set", "", json!(1)), "invalid_params");
}

fn the_quota_holds(state: &str) {
    let mut client = Bay::new()
        .with("probe")
        .config(format!("{state}[limits]\next_size = \"1KiB\""))
        .keep(Bay::serve);
    let big = json!("x".repeat(600));
    client.ok("ext", ext("set", "a", big.clone()));
    client.ok("ext", ext("set", "a", big.clone()));
    assert_has(
        client.fails("ext", ext("set", "b", big.clone()), "quota_exceeded"),
        &["1.0 KiB", "limits.ext_size"],
    );
    assert_eq!([get(&mut client, "a"), get(&mut client, "b")], [big.clone(), Value::Null]);
    client.ok("ext", ext("delete", "a", Value::Null));
    client.ok("ext", ext("set", "b", big));
}

fn two_hosts_lose_no_update(state: &str) {
    let bay = Bay::new()
        .with("probe")
        .config(format!("{state}[limits]\nconcurrency = 4\ntimeout = \"80s\""));
    let mut clients: Vec<_> = bay.both().collect();
    let ids: Vec<_> = (0..100)
        .map(|n| (n % 2, clients[n % 2].begin_call("ext", ext("add", "n", Value::Null))))
        .collect();
    let mut counts: Vec<_> = ids
        .into_iter()
        .map(|(client, id)| body(&clients[client].response(id))["value"].as_u64().unwrap())
        .collect();
    counts.sort();
    assert_eq!(counts, (1..=100).collect::<Vec<_>>());
}

fn an_acknowledged_write_survives_a_kill(state: &str) {
    let bay = Bay::new().with("probe").config(state);
    let mut acknowledged = 0;
    for round in 0..8 {
        let mut client = bay.serve();
        assert!(get(&mut client, "n").as_u64().unwrap_or(0) >= acknowledged);
        let ids: Vec<_> =
            (0..20).map(|_| client.begin_call("ext", ext("add", "n", Value::Null))).collect();
        let replies = (0..=round).map(|_| client.take(|it| ids.iter().any(|id| it["id"] == *id)));
        acknowledged = replies.map(|reply| body(&reply)["value"].as_u64().unwrap()).max().unwrap();
        client.process.signal(Signal::KILL);
    }
    assert!(get(&mut bay.serve(), "n").as_u64().unwrap() >= acknowledged);
}

#[test]
fn the_file_is_made_at_the_first_write_and_a_newer_format_is_left_alone() {
    let bay = Bay::new().with("probe");
    let (mut client, path) = (bay.serve(), bay.dir.join(".toolbay/state.sqlite"));
    assert!(get(&mut client, "k").is_null() && !path.exists());
    client.ok("ext", ext("set", "k", json!(1)));
    drop(client);

    let db = rusqlite::Connection::open(&path).unwrap();
    assert_eq!(db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).unwrap(), 1);
    db.pragma_update(None, "user_version", 99).unwrap();
    let mut client = bay.serve();
    client.fails("ext", ext("set", "k", json!(2)), "unavailable");
    client.process.logged("upgrade toolbay");
    assert_eq!(
        db.query_row("SELECT value FROM entries", [], |row| row.get::<_, String>(0)).unwrap(),
        "1"
    );
}

#[test]
fn a_host_follows_a_store_that_was_deleted_and_made_again() {
    let bay = Bay::new().with("probe");
    let mut client = bay.serve();
    client.ok("ext", ext("set", "old", json!(1)));
    std::fs::remove_dir_all(bay.dir.join(".toolbay")).unwrap();
    let mut other = bay.serve();
    other.ok("ext", ext("set", "theirs", json!(2)));
    client.ok("ext", ext("set", "ours", json!(3)));
    assert_eq!(other.ok("ext", ext("keys", "", Value::Null))["value"], json!(["ours", "theirs"]));
}
