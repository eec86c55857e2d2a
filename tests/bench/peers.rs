//! toolbay, with its defaults, beside other servers.

use std::path::Path;
use std::process::Command;

use crate::harness::{Bay, Value, json};
use crate::http_load;
use crate::stdio_load::Session;
use crate::table::{Table, WINDOW, percentile, timed};

struct Server {
    name: String,
    stdio: Vec<String>,
    /// Takes the address as one more argument.
    http: Option<Vec<String>>,
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| word.to_string()).collect()
}

/// toolbay with the benchmark's cache, started directly: a shell would add to its start.
pub fn toolbay(bay: &Bay, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_toolbay"));
    command.args(arguments).arg("--dir").arg(&bay.dir).envs(bay.env.clone());
    command
}

/// Text as a document holds it, with quotes, line breaks and more than ASCII.
pub fn prose(bytes: usize) -> String {
    let line = |n| {
        format!(
            "Line {n}: the café's \"special\" of the day is soup, with bread and a small salad.\n"
        )
    };
    let mut text: String = (0..bytes / 80 + 1).map(line).collect();
    text.truncate(text.floor_char_boundary(bytes));
    text
}

fn servers(bay: &Bay, more: &[String], with_peers: bool) -> Vec<Server> {
    let server = |name: &str, stdio: &[&str], http: Option<&[&str]>| Server {
        name: name.into(),
        stdio: words(stdio),
        http: http.map(words),
    };
    let (this, dir) = (std::env::current_exe().unwrap(), bay.dir.to_str().unwrap());
    let (toolbay, this) = (env!("CARGO_BIN_EXE_toolbay"), this.to_str().unwrap());
    let mut servers =
        vec![server("toolbay", &[toolbay, "serve", dir], Some(&[toolbay, "serve", dir, "--http"]))];
    if with_peers {
        let (home, install) = (
            concat!(env!("CARGO_TARGET_TMPDIR"), "/peers"),
            concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/bench/peers/install"),
        );
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
        assert!(
            Command::new(install)
                .arg(home)
                .env("CARGO_TARGET_DIR", target)
                .status()
                .unwrap()
                .success(),
            "try --no-peers"
        );
        let act = [
            &format!("{home}/venv/bin/act"),
            "run",
            "--mcp",
            "--no-audit",
            &format!("{home}/echo-act.wasm"),
        ];
        servers.push(server("ACT", &act, Some(&[&act[..], &["--http", "-l"]].concat())));
        servers.push(server("TypeScript SDK", &["node", &format!("{home}/echo.mjs")], None));
    }
    servers.push(server("native rmcp", &[this, "--native", "stdio"], Some(&[this, "--native"])));
    let named = more.iter().map(|text| text.split_once('=').expect("write --server NAME=COMMAND"));
    servers.extend(
        named.map(|(name, command)| server(name, &["sh", "-c", &format!("exec {command}")], None)),
    );
    servers
}

pub fn run(rounds: usize, more: &[String], with_peers: bool) -> Table {
    let bay = Bay::new().with("echo");
    let command = |words: &[String]| {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).envs(bay.env.clone());
        command
    };
    // This has toolbay make its token, which every server is then sent.
    drop(bay.serve_http(&[]));
    let token = std::fs::read_to_string(bay.dir.join(".toolbay/token")).unwrap();
    let (servers, mut table) = (servers(&bay, more, with_peers), Table::default());
    let first_result = |server: &Server, sockets| {
        let mut session = Session::start(command(&server.stdio), sockets);
        session.call("echo", &json!({"text": "first"}));
        session
    };
    let start = |server: &Server| {
        let at = |words: &Vec<String>| {
            http_load::Server::start(
                |address| command(&[&words[..], &[address.into()]].concat()),
                token.trim(),
            )
        };
        let mut running = Running {
            pipes: first_result(server, false),
            sockets: first_result(server, true),
            large: first_result(server, false),
            http: server.http.as_ref().map(at),
        };
        running.pipes.calls_a_second("echo");
        running.sockets.calls_a_second("echo");
        running
    };
    let mut running: Vec<_> = servers.iter().map(start).collect();

    let latency = |running: &mut Running, share| {
        Some(percentile(running.pipes.echo("echo", 1, WINDOW), share)?.as_secs_f64() * 1e6)
    };
    // A peer may refuse a message this large, and then has no figure.
    let large = |running: &mut Running, arguments: &Value, calls| {
        let is_echo = |(_, result): &(_, Value)| result["content"][0]["text"] == arguments["text"];
        let times = (0..calls).map(|_| {
            running.large.try_call("echo", arguments).filter(is_echo).map(|(time, _)| time)
        });
        Some(percentile(times.collect::<Option<_>>()?, 0.5)?.as_secs_f64() * 1e3)
    };
    let [one, ten] = [1_000_000, 10_000_000].map(|bytes| json!({"text": prose(bytes)}));
    type Measure<'a> = &'a dyn Fn(&Server, &mut Running) -> Option<f64>;
    let rows: [(&str, &str, Measure); 9] = [
        ("stdio pipes, 32 in flight", "calls/s", &|_, it| Some(it.pipes.calls_a_second("echo"))),
        ("stdio sockets, 32 in flight", "calls/s", &|_, it| {
            Some(it.sockets.calls_a_second("echo"))
        }),
        ("HTTP, 32 connections", "calls/s", &|_, it| {
            it.http.as_ref().map(http_load::Server::calls_a_second)
        }),
        ("stdio, one at a time, p50", "µs", &|_, it| latency(it, 0.5)),
        ("stdio, one at a time, p99", "µs", &|_, it| latency(it, 0.99)),
        ("1 MB echo", "ms", &|_, it| large(it, &one, 7)),
        ("10 MB echo", "ms", &|_, it| large(it, &ten, 1)),
        ("Warm start to first result", "ms", &|server, _| {
            Some(timed(|| first_result(server, false)).as_secs_f64() * 1e3)
        }),
        ("Resident after small calls", "MB", &|_, it| it.pipes.resident()),
    ];
    // The machine's speed drifts, so servers that are compared take their turns close together.
    for (row, unit, measure) in (0..rounds).flat_map(|_| rows) {
        for (server, running) in servers.iter().zip(&mut running) {
            measure(server, running)
                .into_iter()
                .for_each(|value| table.add(row, unit, &server.name, value));
        }
    }
    table
}

struct Running {
    pipes: Session,
    sockets: Session,
    large: Session,
    http: Option<http_load::Server>,
}
