//! Many plugins, and large ones.

use std::time::{Duration, Instant};

use crate::harness::{Bay, Value, built, json};
use crate::peers::toolbay;
use crate::stdio_load::Session;
use crate::table::{Table, percentile, timed};

/// The echo plugin, and copies of `notes`, which has three tools.
pub fn crowded(plugins: usize) -> Bay {
    let (bay, notes) = (Bay::new().with("echo"), built("notes"));
    (1..plugins).for_each(|n| drop(bay.write(&format!("p{n}.wasm"), &notes)));
    // The cache trusts a file's stamp only once the file has been still for a moment.
    std::thread::sleep(Duration::from_millis(100));
    bay.ok(&["list"]);
    bay
}

/// The time that the host took over every page, and how many tools they held.
pub fn list_all(session: &mut Session) -> (Duration, usize) {
    let (mut total, mut tools, mut params) = (Duration::ZERO, 0, json!({}));
    loop {
        let (time, page) = session.request("tools/list", &params);
        (total, tools) = (total + time, tools + page["tools"].as_array().unwrap().len());
        if page["nextCursor"].is_null() {
            return (total, tools);
        }
        params = json!({"cursor": page["nextCursor"]});
    }
}

pub fn median_call(session: &mut Session, tool: &str, arguments: &Value) -> Duration {
    session.call(tool, arguments);
    let started = Instant::now();
    let calls = (0..).take_while(|n| *n < 3 || started.elapsed() < Duration::from_millis(150));
    percentile(calls.map(|_| session.call(tool, arguments).0).collect(), 0.5).unwrap()
}

pub fn run(rounds: usize) -> Table {
    let (mut table, mut alone) = (Table::default(), 0.0);
    let bays = [1, 100, 1000].map(|plugins| (plugins, crowded(plugins)));
    for (plugins, bay) in (0..rounds).flat_map(|_| &bays) {
        let started = Instant::now();
        let mut session = Session::start(toolbay(bay, &["serve"]), false);
        let handshake = started.elapsed();
        let (listing, tools) = list_all(&mut session);
        assert_eq!(tools, 3 * plugins);
        table.add_time(
            &format!("Warm start to a complete list, {plugins} loaded"),
            handshake + listing,
        );
        session
            .resident()
            .into_iter()
            .for_each(|it| table.add(&format!("Resident then, {plugins} loaded"), "MB", "", it));
        session.call("echo", &json!({"text": "warm"}));
        let rate = session.calls_a_second("echo");
        if *plugins == 1 {
            alone = rate;
        } else {
            table.add(
                &format!("Calls a second with {plugins} loaded, to those with one"),
                "x",
                "",
                rate / alone,
            );
        }
    }

    let scripts = [
        ("Python", "sql", "inspect_sql", json!({"sql": "SELECT 1", "dialect": "sqlite"})),
        ("JavaScript", "yaml", "read_yaml", json!({"yaml": "a: 1"})),
    ];
    for (language, sample, tool, arguments) in (0..rounds.min(3)).flat_map(|_| &scripts) {
        let bay = Bay::new().cold().with(sample);
        let first = timed(|| {
            let mut session = Session::start(toolbay(&bay, &["serve"]), false);
            session.call(tool, arguments);
            session
        });
        table.add_time(&format!("{language} sample, cold start to first result"), first);
        let bay = Bay::new().cold().with(sample);
        table.add_time(
            &format!("{language} sample, compiled by Cranelift"),
            timed(|| bay.ok(&["list"])),
        );
        let time =
            median_call(&mut Session::start(toolbay(&bay, &["serve"]), false), tool, arguments);
        table.add_time(&format!("{language} sample, one small call"), time);
    }
    table
}
