//! Every other feature, on a small input and a large one.

use std::path::Path;
use std::time::Instant;

use base64::prelude::*;
use jsonwebtoken::{Algorithm, EncodingKey, Header};

use crate::harness::{Bay, Mock, Value, bare, built, eventually, json, project, reply, valkey};
use crate::http_load;
use crate::peers::{prose, toolbay};
use crate::scale::{crowded, list_all, median_call};
use crate::stdio_load::Session;
use crate::table::{Table, timed};

pub fn run(rounds: usize) -> Table {
    let mut table = Table::default();
    for part in [catalog, stores, sign_in, samples, commands, edits] {
        part(&mut table, rounds);
    }
    table
}

fn serve(bay: &Bay) -> Session {
    Session::start(toolbay(bay, &["serve"]), false)
}

fn catalog(table: &mut Table, rounds: usize) {
    for plugins in [4, 1000] {
        let (bay, versions) = (
            crowded(plugins),
            [1, 2].map(|tag| bare(json!({"tag": tag, "tools": [{"name": "t"}]}))),
        );
        for version in &versions {
            bay.write("swapped.wasm", version);
            bay.ok(&["list"]);
        }
        let mut session = serve(&bay);
        list_all(&mut session);
        for round in 0..rounds {
            table.add_time(&format!("`tools/list`, {plugins} plugins"), list_all(&mut session).0);
            let help =
                median_call(&mut session, "get_tool_help", &json!({"tool_name": "p1_recall"}));
            table.add_time(&format!("`get_tool_help`, {plugins} plugins"), help);
            let reload = timed(|| {
                bay.write("swapped.wasm", &versions[round % 2]);
                while session.call("t", &json!({})).1["structuredContent"]["tag"] != round % 2 + 1 {
                }
            });
            table.add_time(&format!("A reload, already compiled, {plugins} plugins"), reload);
        }
    }
}

fn stores(table: &mut Table, rounds: usize) {
    let (_server, redis) = valkey();
    for (store, config) in [("SQLite", ""), ("Valkey", &redis)] {
        let bay = Bay::new().with("notes").config(config);
        let mut session = serve(&bay);
        for (size, bytes) in (0..rounds).flat_map(|_| [("100 B", 100), ("9 KB", 9000)]) {
            let note = json!({"key": "k", "text": prose(bytes)});
            table.add_time(
                &format!("`remember` {size} in {store}"),
                median_call(&mut session, "remember", &note),
            );
            table.add_time(
                &format!("`recall` {size} from {store}"),
                median_call(&mut session, "recall", &json!({"key": "k"})),
            );
        }
    }
}

fn sign_in(table: &mut Table, rounds: usize) {
    let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let key = EncodingKey::from_ec_der(&pair.serialize_der());
    let [x, y] =
        [1..33, 33..65].map(|half| BASE64_URL_SAFE_NO_PAD.encode(&pair.public_key_raw()[half]));
    let keys = json!({"keys": [{"kty": "EC", "crv": "P-256", "x": x, "y": y}]});
    let issuer = Mock::new(move |_| reply(200, &[], &keys));
    let claims = json!({"iss": issuer.url, "aud": "bench", "sub": "ann", "exp": jsonwebtoken::get_current_timestamp() + 3600});
    let jwt = jsonwebtoken::encode(&Header::new(Algorithm::ES256), &claims, &key).unwrap();
    let bay = Bay::new().with("echo").config(format!(
        "limits.caller_rate = \"1000000/s\"\n[http]\ntokens = [{{ subject = \"bob\", token = \"static\" }}]\n\
         oauth = {{ issuer = \"{0}\", audience = \"bench\", jwks_url = \"{0}\" }}",
        issuer.url
    ));
    for (kind, token) in
        (0..rounds).flat_map(|_| [("a named token", "static"), ("an ES256 JWT", &jwt)])
    {
        let rate =
            http_load::Server::start(|address| toolbay(&bay, &["serve", "--http", address]), token)
                .calls_a_second();
        table.add(&format!("HTTP echo with {kind}"), "calls/s", "", rate);
    }
}

fn samples(table: &mut Table, rounds: usize) {
    let page = |bytes| {
        format!(
            "<html><body>{}</body></html>",
            prose(bytes)
                .lines()
                .map(|line| format!("<p>{line} <a href=\"/x\">more</a></p>"))
                .collect::<String>()
        )
    };
    let modules = |count| json!({"items": (0..count).map(|n| json!({"id": format!("m{n}"), "name": "Churn"})).collect::<Value>()});
    for (size, bytes, count) in [("1 KB", 1000, 10), ("1 MB", 1_000_000, 1000)] {
        let (html, modules) = (page(bytes), modules(count));
        let service = Mock::new(move |seen| match seen.path.as_str() {
            "/page" => reply(200, &[("content-type", "text/html")], &html),
            _ => reply(200, &[], &modules),
        });
        let bay = ["text", "fetch", "viya", "vcon", "sql", "yaml"].into_iter().fold(Bay::new(), Bay::with).config(format!(
            "connections.viya.url = \"{0}/viya\"\n[plugins]\nfetch.hosts = [\"{0}\"]\nviya.connections = [\"viya\"]\nvcon.dirs = {{ \"/vcons\" = \"../vcons\" }}",
            service.url
        ));
        let uuid = |n: usize| format!("00000000-0000-4000-8000-{n:012}");
        for n in 0..count {
            let dialog = json!([{"type": "text", "start": "2026-01-05T10:00:00Z", "duration": 60, "body": prose(2000)}]);
            let vcon = json!({"vcon": "0.3.0", "uuid": uuid(n), "created_at": "2026-01-05T10:00:00Z", "parties": [{"name": "Ann"}], "dialog": dialog});
            bay.write(&format!("../vcons/{n}.json"), vcon.to_string());
        }
        bay.ok(&["list"]);

        let (text, files, rows) = (prose(bytes), format!("{count} files"), format!("{count} rows"));
        let (sql, yaml) = (
            "SELECT a, b FROM t WHERE c > 1;\n".repeat(count),
            (0..count).map(|n| format!("key{n}: [a, b]\n")).collect::<String>(),
        );
        let calls = [
            ("count_text", size, json!({"text": text})),
            ("hash_text", size, json!({"text": text})),
            ("diff_text", size, json!({"old": text, "new": text.replace("5: the", "5: a")})),
            ("extract_matches", size, json!({"text": text, "pattern": r"Line (\d+)"})),
            ("fetch_url", size, json!({"url": format!("{}/page", service.url)})),
            ("list_mas_modules", &rows, json!({})),
            ("search_vcons", &files, json!({"query": "salad"})),
            (
                "get_vcon_statistics",
                &files,
                json!({"start_date": "2026-01-01T00:00:00Z", "end_date": "2026-02-01T00:00:00Z"}),
            ),
            (
                "export_vcons_batch",
                &files,
                json!({"uuids": (0..count).map(uuid).collect::<Value>(), "format": "csv"}),
            ),
            ("translate_sql", &rows, json!({"sql": sql, "dialect": "mysql", "to": "postgres"})),
            ("read_yaml", &rows, json!({"yaml": yaml})),
        ];
        let mut session = serve(&bay);
        for (tool, input, arguments) in (0..rounds.min(3)).flat_map(|_| &calls) {
            table.add_time(
                &format!("`{tool}`, {input}"),
                median_call(&mut session, tool, arguments),
            );
        }
    }
}

fn commands(table: &mut Table, rounds: usize) {
    for plugins in [4, 1000] {
        let bay = crowded(plugins);
        let (file, cases) =
            (bay.write("../added.wasm", built("notes")), project("notes").join("cases.toml"));
        let (file, cases) = (file.to_str().unwrap(), cases.to_str().unwrap());
        let commands: [&[&str]; 9] = [
            &["list"],
            &["call", "echo", r#"{"text": "hi"}"#],
            &["status"],
            &["check"],
            &["catalog", "--format", "html"],
            &["grant", "p1"],
            &["test", file, "--cases", cases],
            &["add", file],
            &["remove", "added", "--purge"],
        ];
        for arguments in (0..rounds).flat_map(|_| commands) {
            let time =
                timed(|| assert!(toolbay(&bay, arguments).output().unwrap().status.success()));
            table.add_time(&format!("`toolbay {}`, {plugins} plugins", arguments[0]), time);
        }
    }
}

fn edits(table: &mut Table, rounds: usize) {
    let bay = Bay::new().cold().env(
        "CARGO_TARGET_DIR",
        Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap().display(),
    );
    bay.ok(&["new", "edited"]);
    let (project, source) = (bay.beside("edited"), bay.beside("edited/src/lib.rs"));
    let mut session = Session::start(toolbay(&bay, &["dev", project.to_str().unwrap()]), false);
    let original = std::fs::read_to_string(&source).unwrap();
    for round in 2..rounds + 2 {
        // An author reads the result before the next edit, and the host optimises meanwhile.
        std::thread::sleep(std::time::Duration::from_secs(2));
        let saved = Instant::now();
        std::fs::write(
            &source,
            original.replace(".sum();", &format!(".sum::<usize>() * {round};")),
        )
        .unwrap();
        eventually("the edit was served", || {
            session.call("top_words", &json!({"text": "tea"})).1["structuredContent"]["total"]
                == round
        });
        table.add_time("Saving a Rust change to its result, under `toolbay dev`", saved.elapsed());
    }
}
