//! The stdio transport, with clients and plugins that misbehave.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;

use rustix::process::Signal;

use crate::harness::*;

fn call(id: u64, name: &str, arguments: Value) -> String {
    format!(
        "{}\n",
        request(Era::Stateless, id, "tools/call", json!({"name": name, "arguments": arguments}))
    )
}

fn messages(output: &[u8]) -> Vec<Value> {
    output.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect()
}

#[test]
fn what_a_plugin_prints_reaches_the_log_and_never_the_protocol() {
    let spec =
        json!({"describe": "print", "tools": [{"name": "t", "prints": "printed during a call"}]});
    let mut client = Bay::new().cold().with_bare("a", spec).keep(Bay::serve);
    client.ok("t", json!({}));
    assert_has(client.process.logged("printed during a call"), &["printed while describing"]);
    assert!(client.inbox.is_empty());
}

#[test]
fn garbage_is_answered_and_the_session_goes_on() {
    let config = "[limits]\nrequest_size = \"1KiB\"";
    for mut client in Bay::new().with("probe").config(config).both() {
        client.send("this is not JSON");
        assert_eq!(client.take(|it| it["error"].is_object())["error"]["code"], -32700);
        client.send(format!(
            r#"{{"jsonrpc":"2.0","id":900,"method":"ping","params":{}{}}}"#,
            "[".repeat(9999),
            "]".repeat(9999)
        ));
        assert_has(client.response(900), &["-32700", "nests"]);
        assert_has(
            client.call("echo", json!({"text": "x".repeat(500_000)})),
            &["-32600", "limits.request_size"],
        );
        client.fails("echo", json!({"text": "x".repeat(2000)}), "request_too_large");
        client.send("\r\n");
        client.send(r#"{"jsonrpc":"2.0","id":77,"result":{}}"#);
        assert_eq!(client.ok("echo", json!({"text": "fine"})), "fine");
    }
}

#[test]
fn a_slow_call_is_answered_after_the_input_closes() {
    let bay = Bay::new().with("probe");
    // Longer than the five seconds that rmcp's own transport would wait, and with no line end.
    let input = bay.write(
        "../input",
        call(1, "misbehave", json!({"how": "sleep", "amount": 5500})).trim_end(),
    );
    let output =
        bay.command(&["serve"]).stdin(std::fs::File::open(input).unwrap()).output().unwrap();
    assert!(output.status.success());
    assert_eq!(messages(&output.stdout).iter().map(body).collect::<Vec<_>>(), ["survived"]);
}

#[test]
fn any_number_of_calls_can_be_piped_through_a_socket() {
    let bay = Bay::new().with("echo");
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    let mut host = bay
        .command(&["serve"])
        .stdin(OwnedFd::from(theirs.try_clone().unwrap()))
        .stdout(OwnedFd::from(theirs))
        .spawn()
        .unwrap();
    ours.write_all(
        (0..3000)
            .map(|id| call(id, "echo", json!({"text": format!("n{id}")})))
            .collect::<String>()
            .as_bytes(),
    )
    .unwrap();
    ours.shutdown(std::net::Shutdown::Write).unwrap();
    let mut output = Vec::new();
    ours.read_to_end(&mut output).unwrap();
    assert!(host.wait().unwrap().success());
    let replies = messages(&output);
    assert_eq!(replies.len(), 3000);
    assert!(replies.iter().all(|reply| body(reply) == format!("n{}", reply["id"])));
}

#[test]
fn a_client_that_never_reads_the_log_is_still_served() {
    let bay =
        Bay::new().with_bare("a", json!({"tools": [{"name": "t", "prints": "x".repeat(4000)}]}));
    let mut host = Process::start_unread(&mut bay.command(&["serve"]));
    let (mut input, mut output) = (
        host.child.stdin.take().unwrap(),
        BufReader::new(host.child.stdout.take().unwrap()).lines(),
    );
    for id in 0..1500 {
        input.write_all(call(id, "t", json!({})).as_bytes()).unwrap();
        assert_has(output.next().unwrap().unwrap(), &[r#""isError":false"#]);
    }
    drop(input);
    assert!(host.exit().success());
}

#[test]
fn a_client_that_stops_reading_holds_a_bounded_amount() {
    let bay = Bay::new()
        .with("probe")
        .config("[limits]\nmemory = \"16MiB\"\ntotal_memory = \"32MiB\"\nconcurrency = 1");
    let mut host = Process::start_unread(&mut bay.command(&["serve"]));
    let calls: String = (0..100)
        .map(|id| call(id, "misbehave", json!({"how": "return", "amount": 1_000_000})))
        .collect();
    let last = call(100, "misbehave", json!({"how": "sleep"}));
    host.child.stdin.take().unwrap().write_all((calls + &last).as_bytes()).unwrap();
    std::thread::sleep(std::time::Duration::from_secs(8));

    let mut output = Vec::new();
    host.child.stdout.take().unwrap().read_to_end(&mut output).unwrap();
    let replies = messages(&output);
    assert_eq!(replies.len(), 101);
    assert!(replies.iter().map(body).all(|body| body.is_string() || body["code"] == "overloaded"));
    assert!(host.exit().success());
}

#[test]
fn a_client_that_vanishes_takes_its_calls_with_it() {
    let bay = Bay::new().with("probe").config("[limits]\ntimeout = \"1h\"");
    let mut host = Process::start_unread(&mut bay.command(&["serve"]));
    let mut input = host.child.stdin.take().unwrap();
    input
        .write_all(
            (call(1, "misbehave", json!({"how": "spin"})) + r#"{"jsonrpc":"2.0","id":2,"meth"#)
                .as_bytes(),
        )
        .unwrap();
    drop((host.child.stdout.take(), input));
    assert!(host.exit().success());
}

#[test]
fn a_signal_to_stop_lets_running_calls_finish() {
    let mut client = Bay::new().with("probe").keep(Bay::serve);
    let id = client.run_until(0.0, "misbehave", json!({"how": "sleep", "amount": 500}));
    client.process.signal(Signal::TERM);
    assert_eq!(body(&client.response(id)), "survived");
    assert!(client.process.exit().success());
}

#[test]
fn an_idle_host_does_not_wake() {
    let mut client = Bay::new().with("probe").keep(Bay::serve);
    client.ok("echo", json!({"text": "hi"}));
    let switches = || {
        let threads = std::fs::read_dir(format!("/proc/{}/task", client.process.child.id()))
            .into_iter()
            .flatten()
            .flatten();
        let statuses =
            threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("status")).ok());
        statuses
            .flat_map(|it| {
                it.lines()
                    .filter(|line| line.contains("ctxt_switches"))
                    .map(String::from)
                    .collect::<Vec<_>>()
            })
            .collect::<Vec<_>>()
    };
    eventually("no thread woke for three seconds", || {
        let before = switches();
        std::thread::sleep(std::time::Duration::from_secs(3));
        before == switches()
    });
}
