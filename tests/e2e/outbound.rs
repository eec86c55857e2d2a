//! Outbound HTTP, against mocks on loopback. Private addresses under a wildcard are a matter for
//! the policy's own tests, which make no connection.

use std::time::Duration;

use futures::StreamExt;
use http_body_util::{BodyExt, StreamBody};

use crate::harness::*;

fn probe(hosts: &[&str], more: &str) -> Kept<Client> {
    Bay::new()
        .with("probe")
        .config(format!("[plugins.probe]\nhosts = {hosts:?}\n{more}"))
        .keep(Bay::serve)
}

#[test]
fn nothing_is_reachable_until_it_is_granted() {
    let service = Mock::ok();
    let mut client = probe(&[], "");
    let error = client.fails("request", json!({"url": format!("{}/a?q=1", service.url)}), "denied");
    assert_has(&error["_hint"], &[&format!("denied: GET {}/a", service.url)]);
    client.process.logged(&format!(r#"under [plugins.probe]: hosts = ["{}"]"#, service.url));

    let mut client = probe(&[&service.url], "");
    client.fails("request", json!({"url": service.url.replace("http", "tcp")}), "internal_error");
    client.fails("request", json!({"url": service.url, "method": "TRACE"}), "denied");
    assert_eq!(service.connections(), 0);
    (0..3)
        .for_each(|_| assert_eq!(client.ok("request", json!({"url": service.url}))["body"], "ok"));
    assert_eq!(service.connections(), 1);
}

#[test]
fn a_redirect_to_an_unlisted_host_goes_nowhere() {
    let unlisted = Mock::ok();
    let target = unlisted.url.clone();
    let allowed = Mock::new(move |_| reply(302, &[("location", &target)], ""));
    let connection = format!(
        "connections = [\"s\"]\n[connections.s]\nurl = \"{}\"\nauth = {{ type = \"token\", token = \"hunter2\" }}",
        allowed.url
    );
    probe(&[], &connection).fails("request", json!({"url": allowed.url}), "denied");
    assert_eq!(unlisted.connections(), 0);

    // Where the second host is granted, the request gets there, but the credential does not.
    probe(&[&unlisted.url], &connection).ok("request", json!({"url": allowed.url}));
    assert_eq!(allowed.seen()[1].header("authorization"), "Bearer hunter2");
    assert_lacks(format!("{:?}", unlisted.seen()[0]), &["hunter2", "authorization"]);
}

#[test]
fn a_path_cannot_climb_out_of_its_prefix() {
    let service = Mock::ok();
    let mut client = probe(&[&format!("{}/v1/", service.url)], "");
    for path in
        ["/v1/../admin", "/v1/%2e%2e/admin", "/v1/..%2Fadmin", "/v1/%252e%252e/admin", "/v10", "/"]
    {
        client.fails("request", json!({"url": format!("{}{path}", service.url)}), "denied");
    }
    client.ok("request", json!({"url": format!("{}/v1/a/../b", service.url)}));
    assert_eq!(service.seen().iter().map(|seen| &seen.path).collect::<Vec<_>>(), ["/v1/b"]);
}

#[test]
fn a_trickling_reply_ends_at_the_deadline() {
    let service = Mock::new(|seen| match seen.path.as_str() {
        "/slow" => {
            let bytes =
                futures::stream::iter(0..60).then(|_| tokio::time::sleep(Duration::from_secs(1)));
            http::Response::new(BodyExt::boxed(StreamBody::new(
                bytes.map(|()| Ok(http_body::Frame::data("x".into()))),
            )))
        }
        _ => reply(200, &[], "quick"),
    });
    let mut client = probe(&[&service.url], "limits = { timeout = \"3s\" }");
    client.fails("request", json!({"url": format!("{}/slow", service.url)}), "timeout");
    assert_eq!(client.ok("request", json!({"url": service.url}))["body"], "quick");
}

#[test]
fn bodies_arrive_whole_and_within_the_limit() {
    let service = Mock::new(|seen| {
        reply(200, &[], if seen.path == "/big" { "x".repeat(13_000_000) } else { String::new() })
    });
    let mut client = probe(&[&service.url], "limits = { http_size = \"12MB\" }");
    for size in [0, 4097, 11_000_000] {
        client.ok("request", json!({"url": service.url, "method": "POST", "body": size}));
        let seen = service.seen().pop().unwrap();
        assert_eq!(seen.header("content-length"), size.to_string());
        assert!(seen.body.iter().copied().eq((0..size).map(|n| (n % 251) as u8)));
    }
    for too_large in [
        json!({"url": service.url, "method": "POST", "body": 13_000_000}),
        json!({"url": format!("{}/big", service.url)}),
    ] {
        client.fails("request", too_large, "too_large");
    }
}

#[test]
fn the_systems_proxy_is_used() {
    let (proxy, service) = (Mock::new(|_| reply(200, &[], "by proxy")), Mock::ok());
    let bay =
        Bay::new().with("probe").config(format!("plugins.probe.hosts = [\"{}\"]", service.url));
    let mut client = bay.env("HTTP_PROXY", &proxy.url).env("NO_PROXY", "").keep(Bay::serve);
    assert_eq!(client.ok("request", json!({"url": service.url}))["body"], "by proxy");
    assert_eq!(
        (proxy.seen()[0].path.trim_end_matches('/'), service.connections()),
        (&*service.url, 0)
    );
}
