//! Good and bad calls with reloads, over both transports. `just soak` runs it for ten minutes.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::harness::*;

/// The call for step `n`, and a text that its reply must hold.
fn step(n: u64) -> (&'static str, Value, String) {
    let misbehave = |how: &str, amount: u64, code: &str| {
        ("misbehave", json!({"how": how, "amount": amount}), code.to_owned())
    };
    match n % 200 {
        0 => misbehave("panic", 0, "the tea is cold"),
        1 => misbehave("recurse", 0, "stack overflowed"),
        2 => misbehave("hold", 1 << 30, "memory_limit"),
        3 => misbehave("return", 1 << 20, "xxxx"),
        4 => ("ext", json!({"action": "add", "key": "n"}), "value".into()),
        5 => ("echo", json!({"text": [n]}), format!("got [{n}]")),
        6 => ("missing", json!({}), "Unknown tool".into()),
        7 if n % 2000 == 7 => ("spin_misbehave", json!({"how": "spin"}), "timeout".into()),
        8..100 => ("echo", json!({"text": format!("<{n}>")}), format!("<{n}>")),
        _ => ("t", json!({"n": format!("<{n}>")}), format!("<{n}>")),
    }
}

#[test]
fn mixed_calls_and_reloads_leave_the_host_as_it_was() {
    let length = Duration::from_secs(
        std::env::var("SOAK_SECONDS").map_or(6, |seconds| seconds.parse().unwrap()),
    );
    let versions = [crate::reload::version(1), crate::reload::version(2)];
    let config = |n: usize| {
        format!(
            "tools.allowlist = [\"probe:echo\", \"probe:ext\", \"probe:misbehave\", \"spin:*\", \"t\"]\nplugins.spin.limits.timeout = \"{}ms\"",
            100 + n % 2
        )
    };
    let bay = Bay::new().with("probe").config(config(0));
    bay.write("spin.wasm", built("probe"));
    for version in &versions {
        bay.write("a.wasm", version);
        bay.ok(&["list"]);
    }
    let (mut client, web, calls) = (bay.serve(), bay.serve_http(&["--no-auth"]), AtomicU64::new(0));
    let mut footprints = Vec::new();
    client.names();

    for _tenth in 0..10 {
        let end = Instant::now() + length / 10;
        let next = || (Instant::now() < end).then(|| step(calls.fetch_add(1, Relaxed)));
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    std::iter::from_fn(next).for_each(|(name, arguments, text)| {
                        assert_has(web.call("", name, arguments), &[&text])
                    })
                });
            }
            scope.spawn(|| {
                for n in (0..).take_while(|_| Instant::now() < end) {
                    bay.write("a.wasm", &versions[n % 2]);
                    std::fs::rename(bay.write(".next", config(n)), bay.dir.join("toolbay.toml"))
                        .unwrap();
                    std::thread::sleep(Duration::from_millis(250));
                }
            });
            while Instant::now() < end {
                let sent: Vec<_> = std::iter::from_fn(next)
                    .take(16)
                    .map(|(name, arguments, text)| (client.begin_call(name, arguments), text))
                    .collect();
                sent.into_iter().for_each(|(id, text)| assert_has(client.response(id), &[&text]));
                client.heard("notifications/tools/list_changed");
                assert_eq!(client.inbox, Vec::<Value>::new());
            }
        });
        footprints.extend(client.process.footprint().zip(web.process.footprint()));
    }

    println!(
        "{} calls; (KiB, open files) of the stdio and the HTTP host at each tenth: {footprints:?}",
        calls.load(Relaxed)
    );
    // In KiB. A short run ends while the pool and the heap are still warming.
    let growth = if length < Duration::from_secs(300) { 64 << 10 } else { 16 << 10 };
    if let [_, _, _, _, middle, .., last] = footprints[..] {
        for ((memory, files), (before, files_before)) in [(last.0, middle.0), (last.1, middle.1)] {
            assert!(memory < before + growth && files < files_before + 16, "{footprints:?}");
        }
    }
}
