//! One host for several callers: scopes, fair shares, and seeing what happens.

use std::io::Write;
use std::net::TcpStream;

use rustix::process::Signal;

use crate::harness::*;

const TOKENS: &str = r#"
[http]
tokens = [
    { subject = "ann", token = "a", scopes = ["reports", "metrics"] },
    { subject = "bob", token = "b", scopes = ["stock"] },
    { subject = "local", token = "c", scopes = ["unmapped"] },
]
"#;

#[test]
fn scopes_lower_the_ceiling() {
    let scopes =
        r#"scopes = { reports = ["orders:list_orders", "count_stock"], stock = ["stock:*"] }"#;
    let bay = crate::catalog::shop(&format!(
        "toolsets = [\"reports\"]\ndisabled = [\"count_stock\"]\n{TOKENS}{scopes}"
    ));
    let web = bay.serve_http(&[]);
    for (token, listed, reached) in [
        ("a", &["list_orders"][..], "list_orders"),
        ("b", &["call_tool", "enable_toolsets"], "set_stock"),
        ("c", &[], ""),
    ] {
        let list = web.request(token, "tools/list", json!({}))["result"].take();
        assert_eq!(list["cacheScope"], "private");
        assert_eq!(
            each(&list["tools"], "name")
                .into_iter()
                .filter(|name| !name.starts_with("get_"))
                .collect::<Vec<_>>(),
            listed
        );
        for name in ["list_orders", "count_stock", "set_stock", "add_order"] {
            let works = [
                web.call(token, name, json!({})),
                web.call(token, "call_tool", json!({"name": name})),
            ]
            .iter()
            .any(|it| it["result"]["isError"] == false);
            assert_eq!(works, name == reached, "{token} and {name}");
        }
    }
    assert_eq!(
        body(&web.call("c", "get_server_info", json!({})))["caller"],
        json!({"subject": "token:local", "scopes": ["unmapped"]})
    );
    assert_eq!(
        ["a", "b"].map(|token| web
            .send("GET", "/metrics", &[("authorization", &format!("Bearer {token}"))], "")
            .status),
        [200, 403]
    );
    assert_eq!(bay.serve().plugin_tools(), ["list_orders"]);
}

#[test]
fn a_session_and_request_state_are_useless_to_another_caller() {
    let bay = Bay::new().with("probe").config(format!("tools.toolsets = []\n{TOKENS}"));
    let web = bay.serve_http(&[]);
    let (anns, bobs) = (web.session("a"), web.session("b"));
    web.in_session(
        "a",
        &anns,
        "tools/call",
        json!({"name": "enable_toolsets", "arguments": {"toolset_ids": ["probe"]}}),
    );
    let lists_echo = |token, session| {
        web.in_session(token, session, "tools/list", json!({})).text.contains(r#""name":"echo""#)
    };
    assert_eq!([lists_echo("a", &anns), lists_echo("b", &bobs)], [true, false]);
    assert_eq!(web.in_session("b", &anns, "tools/list", json!({})).status, 404);
    assert_eq!(
        web.send("DELETE", "/mcp", &[("authorization", "Bearer b"), ("mcp-session-id", &anns)], "")
            .status,
        404
    );

    let mut params = json!({"name": "call_tool", "arguments": {"name": "confirm", "arguments": {"text": "Sure?"}}});
    params["requestState"] =
        web.request("a", "tools/call", params.clone())["result"]["requestState"].take();
    params["inputResponses"] = json!({"sure": crate::input::yes()});
    assert_eq!(web.request("b", "tools/call", params.clone())["error"]["code"], -32602);
    assert_eq!(body(&web.request("a", "tools/call", params))["confirmed"], true);

    bay.write("toolbay.toml", TOKENS.replace(r#"token = "a""#, r#"token = "new""#));
    eventually("the old token was refused", || {
        web.in_session("a", &anns, "ping", json!({})).status == 401
    });
}

#[test]
fn each_caller_has_its_own_share() {
    let limits = "[limits]\ncaller_concurrency = 1\ncaller_rate = \"3/h\"\n";
    let web = Bay::new()
        .with("probe")
        .config(format!("{limits}{TOKENS}"))
        .keep(|bay| bay.serve_http(&[]));
    let echo = |token| body(&web.call(token, "echo", json!({"text": "hi"})));
    std::thread::scope(|scope| {
        let slow =
            scope.spawn(|| web.call("a", "misbehave", json!({"how": "sleep", "amount": 4000})));
        eventually("it ran", || {
            web.send("GET", "/metrics", &[("authorization", "Bearer a")], "")
                .text
                .contains("calls_running 1")
        });
        assert_has(echo("a"), &["rate_limited", "1 calls in flight", "retry_after_ms"]);
        assert_eq!(echo("b"), "hi");
        assert_eq!(body(&slow.join().unwrap()), "survived");
    });
    assert_eq!([echo("a"), echo("a"), echo("b")], ["hi"; 3]);
    let refusal = echo("a");
    assert_has(&refusal, &["rate_limited", "3 calls in 1h", "Try again in 1"]);
    assert!(
        (1_000_000..=1_200_000).contains(&refusal["details"]["retry_after_ms"].as_u64().unwrap())
    );
}

#[test]
fn calls_are_audited_counted_and_traced() {
    const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    let (granted, other) = (Mock::ok(), Mock::ok());
    let bay = Bay::new()
        .with("probe")
        .config(format!("plugins.probe.hosts = [\"{}\"]\n{TOKENS}", granted.url));
    let path = bay.beside("audit.jsonl");
    let web = bay.serve_http(&["--audit", path.to_str().unwrap(), "--log-format", "json"]);
    let traced = |parent, name: &str, arguments| {
        body(
            &web.post(
                &[("authorization", "Bearer a"), ("traceparent", parent)],
                "tools/call",
                json!({"name": name, "arguments": arguments}),
            )
            .json(),
        )
    };
    let seen = traced(PARENT, "look", json!({}));
    assert_eq!(
        (&seen["traceparent"], &seen["scopes"]),
        (&json!(PARENT), &json!(["reports", "metrics"]))
    );
    assert_eq!(traced("00-bad", "look", json!({}))["traceparent"], Value::Null);
    traced(PARENT, "request", json!({"url": granted.url}));
    assert_eq!(
        [granted.seen()[0].header("traceparent"), granted.seen()[0].header("authorization")],
        [PARENT, ""]
    );
    web.call("b", "request", json!({"url": format!("{}/private-value", other.url)}));
    web.call("b", "echo", json!({"text": ["private-value"]}));
    web.call("b", "private-value", json!({}));

    let audit = std::fs::read_to_string(&path).unwrap();
    assert_lacks(&audit, &["private-value"]);
    let lines: Value =
        audit.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(
        each(&lines, "outcome"),
        ["ok", "ok", "ok", "tool_error", "invalid_params", "refused"]
    );
    let digest = bay.json(&["status", "--json"])["files"][0]["digest"].take();
    assert_eq!(
        [&lines[0]["request_id"], &lines[0]["digest"], &lines[0]["subject"]],
        [&seen["request_id"], &digest, &json!("token:ann")]
    );
    assert_eq!(
        (&lines[3]["denials"], lines[3]["duration_ms"].is_number()),
        (&json!([format!("GET {}", other.url)]), true)
    );

    let metrics = web.send("GET", "/metrics", &[("authorization", "Bearer a")], "").text;
    assert_has(
        metrics,
        &[
            r#"toolbay_calls_total{method="tools/call",tool="look",outcome="ok"} 2"#,
            r#"toolbay_call_duration_seconds_count{tool="look"} 2"#,
            "toolbay_plugins 1",
        ],
    );
    assert!(
        web.process
            .logged("was denied")
            .lines()
            .all(|line| serde_json::from_str::<Value>(line).unwrap()["level"].is_string())
    );

    std::fs::remove_file(&path).unwrap();
    web.process.signal(Signal::HUP);
    eventually("the audit log was reopened", || path.exists());
}

fn begin_post(web: &Web, token: &str, method: &str, length: usize, body: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(&web.address).unwrap();
    let head = format!(
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\nconnection: close\r\n\
         accept: application/json, text/event-stream\r\ncontent-type: application/json\r\n\
         mcp-method: {method}\r\nmcp-protocol-version: {CURRENT}\r\ncontent-length: {length}\r\n\r\n"
    );
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    stream
}

#[test]
fn one_callers_stalled_uploads_hold_up_no_other() {
    let web = Bay::new().with("echo").config(TOKENS).keep(|bay| bay.serve_http(&[]));
    let stalled: Vec<_> =
        (0..20).map(|_| begin_post(&web, "a", "ping", 16 << 20, &[b' '; 70_000])).collect();
    let text = "x".repeat(1 << 20);
    assert_eq!(body(&web.call("b", "echo", json!({"text": text}))), text);
    // None of them has timed out, so the call did not wait for that.
    stalled[0].set_nonblocking(true).unwrap();
    assert!(stalled[0].peek(&mut [0]).is_err());
}

#[test]
fn a_stream_of_notices_ends_with_its_token() {
    let bay = Bay::new().config(TOKENS);
    let web = bay.serve_http(&[]);
    let listen = request(
        Era::Stateless,
        1,
        "subscriptions/listen",
        json!({"notifications": {"toolsListChanged": true}}),
    )
    .to_string();
    let stream = begin_post(&web, "a", "subscriptions/listen", listen.len(), listen.as_bytes());
    stream.peek(&mut [0]).unwrap();
    bay.write("toolbay.toml", TOKENS.replace(r#"token = "a""#, r#"token = "new""#));
    assert_has(std::io::read_to_string(stream).unwrap(), &["200 OK", "acknowledged"]);
}
