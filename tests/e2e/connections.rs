//! Connections: the host signs in, and the plugin never holds the credential.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};

use crate::harness::*;

fn connected(service: &Mock, rest: &str) -> Bay {
    Bay::new().with("probe").config(format!(
        "plugins.probe.connections = [\"s\"]\n[connections.s]\nurl = \"{}\"\n{rest}",
        service.url
    ))
}

fn get(service: &Mock, path: &str) -> Value {
    json!({"url": format!("{}{path}", service.url)})
}

/// A token endpoint that rotates refresh tokens, beside an API that takes only the newest access
/// token. `/revoke` withdraws that.
fn oauth_service(lifetime: u32) -> Mock {
    let (mut issued, mut revoked) = (0, false);
    Mock::new(move |seen| match seen.path.as_str() {
        path if path.ends_with("/token") => {
            if seen.field("grant_type") == "refresh_token"
                && seen.field("refresh_token") != format!("refresh-{issued}")
            {
                return reply(400, &[], json!({"error": "invalid_grant"}));
            }
            (issued, revoked) = (issued + 1, false);
            reply(
                200,
                &[],
                json!({"access_token": format!("access-{issued}"), "refresh_token": format!("refresh-{issued}"), "expires_in": lifetime}),
            )
        }
        "/revoke" => {
            revoked = true;
            reply(200, &[], "")
        }
        "/any" => reply(200, &[], ""),
        "/never" => reply(401, &[], ""),
        _ => reply(
            if !revoked && seen.header("authorization") == format!("Bearer access-{issued}") {
                200
            } else {
                401
            },
            &[],
            "",
        ),
    })
}

#[test]
fn a_token_file_is_read_again_when_it_changes() {
    let service = Mock::ok();
    let bay = connected(&service, r#"auth = { type = "token", token = { file = "../token" } }"#);
    let mut client = bay.serve();
    for (content, header) in [("first\n", "Bearer first"), ("\u{feff}second\r\n", "Bearer second")]
    {
        bay.write("../token", content);
        client.ok(
            "request",
            json!({"url": service.url, "headers": {"authorization": "Bearer the-plugins-own"}}),
        );
        assert_eq!(service.seen().pop().unwrap().header("authorization"), header);
    }
    assert_eq!(
        client.ok("look", json!({}))["connections"],
        json!([["s", service.url, "token", null]])
    );
}

#[test]
fn an_api_key_goes_only_under_the_connections_url() {
    let service = Mock::ok();
    let config = format!(
        "[plugins.probe]\nconnections = [\"s\"]\nhosts = [\"{0}\"]\n[connections.s]\nurl = \"{0}/api\"\n\
         auth = {{ type = \"header\", name = \"X-Api-Key\", value = {{ env = \"KEY\" }} }}",
        service.url
    );
    let mut client = Bay::new().with("probe").config(config).env("KEY", "hunter2").keep(Bay::serve);
    ["/api/a", "/apiary", "/api/..%2fother"]
        .into_iter()
        .for_each(|path| drop(client.ok("request", get(&service, path))));
    assert_eq!(
        service.seen().iter().map(|seen| seen.header("x-api-key")).collect::<Vec<_>>(),
        ["hunter2", "", ""]
    );
}

#[test]
fn a_token_is_fetched_once_and_renewed_once_on_a_401() {
    let client_keys = r#"token_url = "/oauth/token", client_id = "app", client_secret = "s3 cret""#;
    for (auth, fields) in [
        (
            r#"type = "client_credentials", scope = "read""#,
            [("grant_type", "client_credentials"), ("scope", "read")],
        ),
        (
            r#"type = "password", username = "ann", password = "p&w""#,
            [("username", "ann"), ("password", "p&w")],
        ),
    ] {
        let service = oauth_service(3600);
        let mut client =
            connected(&service, &format!("auth = {{ {auth}, {client_keys} }}")).keep(Bay::serve);
        let ids: Vec<_> =
            (0..10).map(|_| client.begin_call("request", get(&service, "/data"))).collect();
        ids.into_iter().for_each(|id| assert_eq!(body(&client.response(id))["status"], 200));
        let [asked] = &service.seen_at("/oauth/token")[..] else { panic!("{:?}", service.seen()) };
        assert_eq!(asked.header("authorization"), "Basic YXBwOnMzK2NyZXQ=");
        fields.into_iter().for_each(|(name, value)| assert_eq!(asked.field(name), value));

        client.ok("request", get(&service, "/revoke"));
        assert_eq!(
            client.ok(
                "request",
                json!({"url": format!("{}/data", service.url), "method": "POST", "body": 10})
            )["status"],
            200
        );
        assert_eq!(service.seen().pop().unwrap().body.len(), 10);
        assert_eq!(client.ok("request", get(&service, "/never"))["status"], 401);
        assert_eq!(
            (service.seen_at("/never").len(), service.seen_at("/oauth/token").len()),
            (2, 3)
        );

        assert_has(
            client.fails("request", get(&service, "/oauth/token"), "denied"),
            &["token endpoint"],
        );
    }
}

#[test]
fn a_rotated_refresh_token_survives_restarts_and_is_shared_under_a_lock() {
    // Each token has expired at once, so every request renews.
    let service = oauth_service(0);
    let bay = connected(
        &service,
        r#"auth = { type = "refresh_token", token_url = "/token", client_id = "app", refresh_token = "refresh-0" }"#,
    );
    for _restart in 0..2 {
        let mut clients: Vec<_> = bay.both().collect();
        let ids: Vec<_> = (0..10)
            .map(|n| (n % 2, clients[n % 2].begin_call("request", get(&service, "/any"))))
            .collect();
        ids.into_iter().for_each(|(client, id)| {
            assert_eq!(body(&clients[client].response(id))["status"], 200)
        });
    }
    let sent: Vec<_> =
        service.seen_at("/token").iter().map(|seen| seen.field("refresh_token")).collect();
    assert_eq!(sent, (0..20).map(|n| format!("refresh-{n}")).collect::<Vec<_>>());
}

#[test]
fn a_sas_profile_gives_the_endpoint_and_the_refresh_token() {
    let service = oauth_service(3600);
    let config = "plugins.probe.connections = [\"viya\"]\nconnections.viya.auth = { type = \"sascli\", dir = \"../.sas\", profile = \"prod\" }";
    let bay = Bay::new().with("probe").config(config);
    assert_has(bay.ok(&["status"]), &["sas-endpoint", "sas-viya profile init"]);
    bay.write("../.sas/config.json", json!({"prod": {"sas-endpoint": service.url}}).to_string());
    bay.write(
        "../.sas/credentials.json",
        json!({"prod": {"refresh-token": "refresh-0"}}).to_string(),
    );
    assert_eq!(bay.serve().ok("request", get(&service, "/data"))["status"], 200);
    assert_eq!(
        service.seen_at("/SASLogon/oauth/token")[0].header("authorization"),
        "Basic c2FzLmNsaTo="
    );
}

#[test]
fn a_private_ca_and_a_client_certificate_take_one_handshake() {
    let mut authority = CertificateParams::new([]).unwrap();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "A test's own CA");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let issue = |name: &str| {
        let key = KeyPair::generate().unwrap();
        (CertificateParams::new([name.into()]).unwrap().signed_by(&key, &authority).unwrap(), key)
    };
    let ((server, server_key), (own, own_key)) = (issue("127.0.0.1"), issue("client.test"));
    let mut roots = RootCertStore::empty();
    roots.add(authority.der().clone()).unwrap();
    let provider = Arc::new(aws_lc_rs::default_provider());
    let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
        .build()
        .unwrap();
    let tls = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier);
    let tls = tls.with_single_cert(
        vec![server.der().clone()],
        PrivateKeyDer::try_from(server_key.serialize_der()).unwrap(),
    );
    let service = Mock::start(Some(Arc::new(tls.unwrap()).into()), |_| reply(200, &[], "mutual"));

    let (ca, identity) = (r#"ca = "../ca.pem""#, r#"cert = "../me.pem", key = "../me.key""#);
    for (tls, works) in
        [(ca.into(), false), (identity.into(), false), (format!("{ca}, {identity}"), true)]
    {
        let bay = connected(&service, &format!("tls = {{ {tls} }}"));
        for (path, pem) in [
            ("../ca.pem", authority.pem()),
            ("../me.pem", own.pem()),
            ("../me.key", own_key.serialize_pem()),
        ] {
            bay.write(path, pem);
        }
        let (mut client, before) = (bay.serve(), service.connections());
        (0..5).for_each(|_| {
            assert_eq!(body(&client.call("request", get(&service, "/")))["body"] == "mutual", works)
        });
        assert!(!works || service.connections() == before + 1);
    }
}

#[test]
fn a_planted_secret_shows_nowhere() {
    const SECRET: &str = "planted-5ecret";
    let service = Mock::new(|seen| match seen.path.as_str() {
        "/token" => reply(
            401,
            &[],
            json!({"error": "invalid_client", "error_description": seen.field("client_secret")}),
        ),
        _ => reply(
            500,
            &[("x-echo", seen.header("authorization"))],
            format!("You sent {:?}", seen.header("authorization")),
        ),
    });
    for auth in [
        format!(r#"type = "token", token = "{SECRET}""#),
        format!(r#"type = "header", name = "Authorization", value = "Basic {SECRET}""#),
        format!(r#"type = "header", name = "Authorization", value = "id={SECRET}; lang=en""#),
        format!(r#"type = "token", token = "{SECRET}\nx""#),
        format!(
            r#"type = "client_credentials", token_url = "/token", client_id = "a", client_secret = "{SECRET}", client_secret_post = true"#
        ),
    ] {
        let bay = connected(&service, &format!("auth = {{ {auth} }}")).env("TOOLBAY_LOG", "trace");
        let audit = bay.beside("audit");
        let mut client = Client::start(
            bay.command(&["serve", "--audit", audit.to_str().unwrap()]),
            Era::SESSION,
        );
        let echoed = client
            .call("request", json!({"url": service.url, "headers": {"accept-encoding": "gzip"}}));
        assert!(
            ["**************", "could not sign in"]
                .iter()
                .any(|it| echoed.to_string().contains(it)),
            "{echoed}"
        );
        let shown = json!([
            echoed,
            client.ok("look", json!({})),
            client.ok("get_server_info", json!({})),
            bay.run(&["status"]).1,
            bay.ok(&["catalog"])
        ]);
        drop(client.process.child.stdin.take());
        client.process.exit();
        assert_lacks(
            format!("{shown}{}{}", client.process.log(), std::fs::read_to_string(audit).unwrap()),
            &[SECRET],
        );
    }
    assert!(service.seen_at("/").iter().all(|seen| seen.header("accept-encoding") == "identity"
        && seen.header("authorization").contains(SECRET)));

    let revealing = connected(
        &service,
        &format!("reveal = true\nauth = {{ type = \"token\", token = \"{SECRET}\" }}"),
    );
    assert_eq!(revealing.serve().ok("look", json!({}))["connections"][0][3], SECRET);
}
