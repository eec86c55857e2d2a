//! A live directory.

use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::time::Duration;

use crate::harness::*;

const CHANGED: &str = "notifications/tools/list_changed";

pub fn version(tag: u64) -> Vec<u8> {
    bare(json!({"tag": tag, "tools": [{"name": "t"}]}))
}

/// Calls until the version is `tag`. None of the calls may fail.
#[track_caller]
fn becomes(client: &mut Client, tag: u64) {
    eventually(&format!("version {tag} served"), || client.ok("t", json!({}))["tag"] == tag);
}

#[test]
fn adding_replacing_and_removing_are_announced_to_every_client() {
    for era in [Era::Session("2024-11-05"), Era::SESSION, Era::Stateless] {
        let bay = Bay::new();
        let mut client = bay.serve_as(era);
        client.listen(&[]);
        for name in
            [".a.wasm", "a.wasm.part", "a.wasm.crdownload", "a.wasm~", "#a.wasm", ".a.wasm.swp"]
        {
            bay.write(name, version(2));
        }

        bay.write("a.wasm", version(1));
        client.notified(CHANGED);
        assert_eq!(
            (client.plugin_tools(), client.ok("t", json!({}))["tag"].take()),
            (vec!["t".into()], json!(1))
        );

        fs::rename(bay.dir.join("a.wasm.part"), bay.dir.join("a.wasm")).unwrap();
        client.notified(CHANGED);
        assert_eq!(client.ok("t", json!({}))["tag"], 2);

        bay.write("toolbay.toml", "brand = \"x\"");
        client.notified(CHANGED);
        assert_eq!(client.plugin_tools(), ["x-t"]);

        fs::remove_file(bay.dir.join("a.wasm")).unwrap();
        client.notified(CHANGED);
        client.unknown("x-t");
    }
}

#[test]
fn a_file_that_is_rewritten_slowly_swaps_once() {
    let bay = Bay::new();
    let path = bay.write("a.wasm", version(1));
    let mut client = bay.serve();
    becomes(&mut client, 1);
    let (new, mut file) = (version(2), fs::File::create(path).unwrap());
    for chunk in new.chunks(new.len() / 4 + 1) {
        std::thread::sleep(Duration::from_millis(300));
        assert_eq!(client.ok("t", json!({}))["tag"], 1);
        file.write_all(chunk).unwrap();
    }
    client.notified(CHANGED);
    assert_eq!(client.ok("t", json!({}))["tag"], 2);
    assert!(client.heard(CHANGED).is_empty());
    client.process.logged("a.wasm keeps its last good version");
}

#[test]
fn links_swapped_as_kubernetes_does_it_are_followed() {
    let bay = Bay::new();
    let publish = |tag: u64| {
        bay.write(&format!("..v{tag}/a.wasm"), version(tag));
        bay.write(&format!("..v{tag}/toolbay.toml"), format!("plugins.a.settings.n = {tag}"));
        symlink(format!("..v{tag}"), bay.dir.join("..data_tmp")).unwrap();
        fs::rename(bay.dir.join("..data_tmp"), bay.dir.join("..data")).unwrap();
        let _first_time = fs::remove_dir_all(bay.dir.join(format!("..v{}", tag - 1)));
    };
    publish(1);
    ["a.wasm", "toolbay.toml"]
        .into_iter()
        .for_each(|name| symlink(format!("..data/{name}"), bay.dir.join(name)).unwrap());
    let mut client = bay.serve();
    becomes(&mut client, 1);
    for tag in [2, 3] {
        publish(tag);
        becomes(&mut client, tag);
        eventually("its settings followed", || client.ok("t", json!({}))["settings"]["n"] == tag);
    }
}

#[test]
fn a_directory_may_come_later_and_come_again() {
    let mut bay = Bay::new();
    bay.dir = bay.dir.join("not/yet");
    let mut client = bay.serve();
    assert!(client.plugin_tools().is_empty());
    for tag in [1, 2] {
        let _first_time = fs::remove_dir_all(&bay.dir);
        fs::create_dir_all(&bay.dir).unwrap();
        fs::write(bay.dir.join("a.wasm"), version(tag)).unwrap();
        eventually("it was served", || {
            client.call("t", json!({}))["result"]["structuredContent"]["tag"] == tag
        });
    }
}

#[test]
fn a_broken_emptied_or_missing_configuration_changes_nothing() {
    let bay = crate::catalog::shop("allowlist = [\"set_stock\"]");
    let path = bay.dir.join("toolbay.toml");
    for (content, report) in
        [(Some("[tools"), "line 1"), (Some("\n"), "is empty or gone"), (None, "is empty or gone")]
    {
        bay.write("toolbay.toml", "tools.allowlist = [\"set_stock\"]");
        let mut client = bay.serve();
        client.names();
        content
            .map_or_else(|| fs::remove_file(&path), |content| fs::write(&path, content))
            .unwrap();
        assert_has(client.process.logged(report), &["the last good configuration stays"]);
        assert_eq!(client.plugin_tools(), ["set_stock"]);
        bay.write("toolbay.toml", "# Nothing, on purpose.");
        eventually("the allowlist was lifted", || client.plugin_tools().len() == 5);
    }
}

#[test]
fn a_grant_that_is_taken_away_is_gone_even_beside_bad_settings() {
    let service = Mock::ok();
    let bay =
        Bay::new().with("probe").config(format!("plugins.probe.hosts = [\"{}\"]", service.url));
    let mut client = bay.serve();
    client.ok("request", json!({"url": service.url}));
    bay.write("toolbay.toml", "plugins.probe.settings.size = \"big\"");
    client.process.logged("reloaded the configuration");
    client.fails("request", json!({"url": service.url}), "denied");
    assert_has(client.process.log(), &["keeps its last good version: its settings don't fit"]);
}

#[test]
fn a_running_call_finishes_on_its_own_version() {
    let bay = Bay::new().with("probe");
    let mut client = bay.serve();
    let id = client.run_until(0.0, "misbehave", json!({"how": "sleep", "amount": 1500}));
    fs::remove_file(bay.dir.join("probe.wasm")).unwrap();
    client.notified(CHANGED);
    assert_eq!(body(&client.response(id)), "survived");
}

#[test]
fn two_hundred_swaps_fail_no_call_and_leak_nothing() {
    let (bay, versions) = (Bay::new(), [version(1), version(2)]);
    for version in &versions {
        bay.write("a.wasm", version);
        bay.ok(&["list"]);
    }
    let mut client = bay.serve();
    becomes(&mut client, 2);
    let mut early = None;
    for swap in 0..200 {
        bay.write("a.wasm", &versions[swap % 2]);
        let mut served = || {
            [0; 4]
                .map(|_| client.begin_call("t", json!({})))
                .map(|id| body(&client.response(id))["tag"].as_u64().unwrap())
        };
        let started = std::time::Instant::now();
        while !served().contains(&(swap as u64 % 2 + 1)) {
            assert!(started.elapsed() < PATIENCE);
        }
        client.heard(CHANGED);
        early = early.or(client.process.footprint().filter(|_| swap == 50));
    }
    if let Some(((memory, files), (early_memory, early_files))) =
        client.process.footprint().zip(early)
    {
        // Each version that stayed would hold about half a MiB and a descriptor.
        assert!(
            memory < early_memory + (24 << 10) && files <= early_files + 4,
            "{early:?} grew to {memory} KiB and {files} files"
        );
    }
}
