//! Plugins that overstep, and the limits that hold them.

use std::time::{Duration, Instant};

use crate::harness::*;

fn probe(limits: &str) -> Kept<Client> {
    Bay::new()
        .with("probe")
        .with_bare("a", json!({"tools": [{"name": "other"}]}))
        .config(format!("[plugins.probe.limits]\n{limits}"))
        .keep(Bay::serve)
}

#[test]
fn spinning_and_sleeping_end_at_the_deadline_while_other_calls_go_on() {
    let mut client = probe("timeout = \"1s\"");
    client.ok("other", json!({}));
    let started = Instant::now();
    let slow = [
        json!({"how": "spin"}),
        json!({"how": "spin"}),
        json!({"how": "spin"}),
        json!({"how": "sleep", "amount": 10_000}),
    ];
    let ids = slow.map(|arguments| client.begin_call("misbehave", arguments));
    client.ok("other", json!({}));
    for id in ids {
        assert_has(body(&client.response(id)), &["timeout", "after 1s", "limits.timeout"]);
    }
    assert!((Duration::from_secs(1)..Duration::from_secs(9)).contains(&started.elapsed()));
}

#[test]
fn slow_calls_hold_up_neither_a_ping_nor_another_plugin() {
    let mut client = probe("timeout = \"1h\"");
    let how = |n| {
        if n % 10 == 0 {
            json!({"how": "spin"})
        } else {
            json!({"how": "sleep", "amount": 3_600_000})
        }
    };
    let slow: Vec<_> = (0..40).map(|n| client.run_until(0.0, "misbehave", how(n))).collect();
    assert_eq!(client.result("ping", json!({})), json!({}));
    client.ok("other", json!({}));
    assert!(!slow.into_iter().any(|id| client.has_answered(id)));
}

#[test]
fn cancelling_stops_the_guest_at_every_stage() {
    let mut client = probe("timeout = \"1h\"\nconcurrency = 1");
    for how in ["spin", "sleep"] {
        let running = client.run_until(0.0, "misbehave", json!({"how": how, "amount": 3_600_000}));
        let queued = client.begin_call("misbehave", json!({"how": "sleep", "then_set": "ran"}));
        client.result("ping", json!({}));
        [queued, running, running, 9999].into_iter().for_each(|id| client.cancel(id));
        // The only slot is free again, and the queued call never ran.
        assert_eq!(client.ok("ext", json!({"action": "get", "key": "ran"}))["value"], Value::Null);
        assert!(!client.has_answered(running) && !client.has_answered(queued));
    }
}

#[test]
fn the_queue_is_bounded_and_waiting_counts_against_the_deadline() {
    let mut client = probe("timeout = \"3s\"\nconcurrency = 1\nqueue = 2");
    client.ok("echo", json!({"text": "warm"}));
    let sleep = json!({"how": "sleep", "amount": 2000});
    let ids: Vec<_> = (0..4).map(|_| client.begin_call("misbehave", sleep.clone())).collect();
    let mut outcomes: Vec<_> = ids
        .into_iter()
        .map(|id| body(&client.response(id)))
        .map(|it| it.get("code").unwrap_or(&it).to_string())
        .collect();
    outcomes.sort();
    assert_eq!(outcomes, [r#""overloaded""#, r#""survived""#, r#""timeout""#, r#""timeout""#]);
}

#[test]
fn each_kind_of_crash_is_named_and_contained() {
    let mut client = probe("");
    for (arguments, code, words) in [
        (json!({"how": "recurse"}), "plugin_crashed", "stack overflowed"),
        (json!({"how": "exit"}), "plugin_crashed", "exited with status 1"),
        (json!({"how": "handles"}), "plugin_crashed", "512 files"),
        (json!({"how": "hold", "amount": 1 << 30}), "memory_limit", "256.0 MiB"),
        (json!({"how": "return", "amount": 17 << 20}), "result_too_large", "16.0 MiB"),
        (json!({"how": "return", "amount": 200 << 20}), "result_too_large", "16.0 MiB"),
    ] {
        assert_has(client.fails("misbehave", arguments, code), &[words]);
        assert_eq!(client.ok("echo", json!({"text": "next"})), "next");
    }
}

#[test]
fn endless_printing_and_logging_stay_bounded() {
    let mut client = probe("timeout = \"1s\"");
    client.fails("misbehave", json!({"how": "print"}), "timeout");
    client.process.logged("bytes left out");
    client.fails("misbehave", json!({"how": "log"}), "timeout");
    assert!((1..400).contains(&client.heard("notifications/message").len()));
    assert!(client.process.log().len() < 64 << 10);
}

#[test]
fn the_host_has_a_budget_with_room_kept_for_small_calls() {
    let bay =
        Bay::new().with("probe").config("[limits]\nmemory = \"200MiB\"\ntotal_memory = \"400MiB\"");
    let mut client = bay.serve();
    let greedy = json!({"how": "hold", "amount": 160 << 20});
    let first = client.run_until(1.0, "misbehave", greedy.clone());
    assert_has(client.fails("misbehave", greedy.clone(), "overloaded"), &["400.0 MiB"]);
    assert_eq!(client.ok("echo", json!({"text": "small"})), "small");
    client.cancel(first);
    eventually("the memory came back", || {
        body(&client.call("misbehave", json!({"how": "return", "amount": 160 << 20})))["code"]
            == "result_too_large"
    });
}

#[test]
fn a_malformed_result_is_an_error_for_that_call_alone() {
    let tools = json!([
        {"name": "json", "returns": "{oops"},
        {"name": "deep", "returns": format!("{}{}", "[".repeat(1000), "]".repeat(1000))},
        {"name": "block", "block": {"type": "hologram"}},
        {"name": "question", "asks": {"q": {"method": "tools/list"}}},
        {"name": "fine"},
    ]);
    let mut client = Bay::new().with_bare("a", json!({"tools": tools})).keep(Bay::serve);
    ["json", "deep", "block", "question"]
        .into_iter()
        .for_each(|name| drop(client.fails(name, json!({}), "invalid_result")));
    client.ok("fine", json!({}));
}

#[test]
fn a_pattern_that_backtracks_cannot_hang_the_host() {
    let properties =
        json!({"plain": {"pattern": "^(a+)+$"}, "fancy": {"pattern": r"^(a*)*\1(?=b)$"}});
    let spec =
        json!({"tools": [{"name": "t", "input": {"type": "object", "properties": properties}}]});
    let mut client = Bay::new().with_bare("a", spec).keep(Bay::serve);
    for name in ["plain", "fancy"] {
        assert_has(
            client.fails("t", json!({name: "a".repeat(200) + "!"}), "invalid_params"),
            &[name],
        );
    }
}

#[test]
fn small_json_cannot_become_huge_in_the_host() {
    let lists = json!({"type": "array", "items": {"type": "string"}});
    let input = json!({"type": "object", "additionalProperties": lists});
    let mut client = Bay::new()
        .with_bare("a", json!({"tools": [{"name": "t", "input": input}]}))
        .keep(Bay::serve);
    // Each of these errors would hold a copy of the key.
    let long_path = json!({"k".repeat(1 << 20): vec![0; 40_000]});
    assert_has(client.fails("t", long_path, "invalid_params"), &["too large to say where"]);
    let many = json!(vec![0; 1_100_000]);
    assert_has(client.call("t", json!({"k": many})), &["-32600", "1000000 JSON values"]);
    assert_has(
        client.fails("t", json!({"k": many.to_string()}), "invalid_params"),
        &["expected an array"],
    );
    let nulls: Value = (0..50_000).map(|n| (n.to_string(), Value::Null)).collect();
    assert_eq!(client.ok("t", nulls)["arguments"], json!({}));
    assert!(client.process.footprint().is_none_or(|(kib, _)| kib < 512 << 10));
}
