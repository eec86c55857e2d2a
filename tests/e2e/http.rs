//! Streamable HTTP: who may connect, sessions, and clients that misbehave.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::harness::*;

fn running(web: &Web) -> bool {
    !web.send("GET", "/metrics", &[], "").text.contains("toolbay_calls_running 0")
}

/// Sends a call by hand, so that the test holds the connection.
fn begin_call(web: &Web, arguments: Value) -> TcpStream {
    let body = request(
        Era::Stateless,
        1,
        "tools/call",
        json!({"name": "misbehave", "arguments": arguments}),
    )
    .to_string();
    let mut stream = TcpStream::connect(&web.address).unwrap();
    let headers = "host: localhost\r\naccept: application/json, text/event-stream\r\ncontent-type: application/json\r\nmcp-method: tools/call";
    write!(stream, "POST /mcp HTTP/1.1\r\n{headers}\r\nmcp-name: misbehave\r\nmcp-protocol-version: {CURRENT}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    eventually("the call ran", || running(web));
    stream
}

#[test]
fn with_no_sign_in_configured_the_host_makes_a_private_token() {
    let bay = Bay::new().with("probe");
    let (web, path) = (bay.serve_http(&[]), bay.dir.join(".toolbay/token"));
    let token = std::fs::read_to_string(&path).unwrap().trim().to_owned();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_has(web.process.log(), &[path.to_str().unwrap()]);
    assert_lacks(web.process.log(), &[&token]);

    for headers in [&[][..], &[("authorization", "Bearer wrong")]] {
        let refused = web.post(headers, "tools/list", json!({}));
        assert!(refused.status == 401 && refused.header("www-authenticate").starts_with("Bearer "));
    }
    assert_eq!(
        [web.send("GET", "/metrics", &[], "").status, web.send("GET", "/healthz", &[], "").status],
        [401, 200]
    );
    assert_eq!(body(&bay.serve_http(&[]).call(&token, "look", Value::Null))["subject"], "local");
}

#[test]
fn no_auth_is_for_loopback_only() {
    assert_has(
        Bay::new().fails(&["serve", "--http", "0.0.0.0:0", "--no-auth"]),
        &["loopback only"],
    );
}

#[test]
fn host_and_origin_are_checked() {
    let bay = Bay::new().config(
        "[http]\nallowed_hosts = [\"tools.test\"]\nallowed_origins = [\"https://app.test\"]",
    );
    let web = bay.serve_http(&["--no-auth"]);
    for (header, status) in [
        (("host", "evil.test"), 403),
        (("host", "Tools.test:443"), 200),
        (("host", "localhost"), 200),
        (("origin", "https://evil.test"), 403),
        (("origin", "null"), 403),
        (("origin", "http://app.test"), 403),
        (("origin", "https://app.test"), 200),
    ] {
        assert_eq!(web.post(&[header], "tools/list", json!({})).status, status, "{header:?}");
        assert_eq!(web.send("GET", "/metrics", &[header], "").status, status, "{header:?}");
    }
    let preflight = web.send(
        "OPTIONS",
        "/mcp",
        &[("origin", "https://app.test"), ("access-control-request-headers", "mcp-method")],
        "",
    );
    assert_eq!(
        [
            preflight.header("access-control-allow-origin"),
            preflight.header("access-control-allow-headers")
        ],
        ["https://app.test", "mcp-method"]
    );
}

#[test]
fn headers_must_agree_with_the_body() {
    let input = json!({"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}});
    let web = Bay::new()
        .with_bare("a", json!({"tools": [{"name": "t", "input": input}]}))
        .keep(|bay| bay.serve_http(&["--no-auth"]));
    let params = json!({"name": "t", "arguments": {"region": "north"}});
    assert_eq!(
        web.post(&[("mcp-param-region", "north")], "tools/call", params.clone()).status,
        200
    );
    assert_eq!(
        web.post(&[("mcp-param-region", "south")], "tools/call", params).json()["error"]["code"],
        -32020
    );
}

#[test]
fn sessions_are_bounded_and_expire() {
    let web = Bay::new().keep(|bay| bay.serve_http(&["--no-auth"]));
    let sessions: Vec<_> = (0..257).map(|_| web.session("")).collect();
    assert_eq!(
        [0, 1, 256].map(|index| web.in_session("", &sessions[index], "ping", json!({})).status),
        [404, 200, 200]
    );

    let web = Bay::new()
        .config("http.session_timeout = \"1s\"")
        .keep(|bay| bay.serve_http(&["--no-auth"]));
    let session = web.session("");
    eventually("the session expired", || {
        std::thread::sleep(std::time::Duration::from_secs(2));
        web.in_session("", &session, "ping", json!({})).status == 404
    });
}

#[test]
fn bad_requests_are_refused_and_hold_nobody_up() {
    let web = Bay::new()
        .with("probe")
        .config("limits.request_size = \"1KiB\"")
        .keep(|bay| bay.serve_http(&["--no-auth"]));
    let halves = [
        "POST /mcp HTTP/1.1\r\nhost: loc",
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: 999\r\n\r\n{",
    ];
    let _waiting = halves.map(|half| {
        TcpStream::connect(&web.address)
            .inspect(|mut stream| stream.write_all(half.as_bytes()).unwrap())
    });

    let large = web.post(
        &[],
        "tools/call",
        json!({"name": "echo", "arguments": {"text": "x".repeat(1 << 20)}}),
    );
    assert!(large.status == 413 && large.text.contains("limits.request_size"));
    for garbage in ["nonsense".into(), "[".repeat(20_000)] {
        assert_eq!(web.send("POST", "/mcp", &[], garbage).json()["error"]["code"], -32700);
    }
    assert_eq!(body(&web.call("", "echo", json!({"text": "fine"}))), "fine");
}

#[test]
fn hanging_up_stops_the_guest() {
    let web = Bay::new()
        .with("probe")
        .config("limits.timeout = \"1h\"")
        .keep(|bay| bay.serve_http(&["--no-auth"]));
    drop(begin_call(&web, json!({"how": "spin"})));
    eventually("the guest stopped", || !running(&web));
    assert_has(
        web.send("GET", "/metrics", &[], "").text,
        &[r#"tool="misbehave",outcome="cancelled"} 1"#],
    );
}

#[test]
fn a_signal_to_stop_lets_running_calls_finish() {
    let mut web = Bay::new().with("probe").keep(|bay| bay.serve_http(&["--no-auth"]));
    let (session, mut listener) = (web.session(""), TcpStream::connect(&web.address).unwrap());
    write!(listener, "GET /mcp HTTP/1.1\r\nhost: localhost\r\naccept: text/event-stream\r\nmcp-session-id: {session}\r\n\r\n").unwrap();
    listener.read_exact(&mut [0; 12]).unwrap();
    let mut caller = begin_call(&web, json!({"how": "sleep", "amount": 3000}));

    web.process.signal(Signal::TERM);
    assert_has(std::io::read_to_string(&mut caller).unwrap(), &["200 OK", "survived"]);
    assert!(web.process.exit().success());
}
