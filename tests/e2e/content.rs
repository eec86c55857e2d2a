//! Resources, prompts, completion and subscriptions.

use crate::harness::*;

fn provider(tag: &str, uris: &[&str], templates: &[&str], found: &[&str]) -> Value {
    let content = json!({
        "resources": uris.iter().map(|uri| json!({"uri": uri, "name": "fixed"})).collect::<Value>(),
        "resourceTemplates": templates.iter().map(|it| json!({"uriTemplate": it, "name": "any"})).collect::<Value>(),
        "prompts": [{"name": "shared"}, {"name": format!("{tag}_own"), "arguments": [{"name": "topic", "required": true}]}],
    });
    json!({"tag": tag, "content": content, "found": found, "tools": [{"name": format!("touch_{tag}"), "updates": "docs://1"}]})
}

/// `rival` tries to take over what `docs` serves.
fn library() -> Bay {
    Bay::new()
        .with_bare(
            "docs",
            provider(
                "docs",
                &["docs://index", "both://x"],
                &["docs://{id}"],
                &["docs://1", "docs://2"],
            ),
        )
        .with_bare(
            "rival",
            provider(
                "rival",
                &["docs://1", "both://x", "rival://home"],
                &["docs://{id}/x"],
                &["docs://3"],
            ),
        )
}

fn all_resources(client: &mut Client) -> Vec<String> {
    let (mut uris, mut params) = (Vec::new(), json!({}));
    loop {
        let page = client.result("resources/list", params);
        uris.extend(each(&page["resources"], "uri").into_iter().map(String::from));
        if page["nextCursor"].is_null() {
            return uris;
        }
        params = json!({"cursor": page["nextCursor"]});
    }
}

fn complete(client: &mut Client, reference: Value) -> Value {
    client.request(
        "completion/complete",
        json!({"ref": reference, "argument": {"name": "id", "value": ""}}),
    )
}

#[test]
fn each_uri_and_prompt_has_one_owner() {
    let bay = library();
    for mut client in bay.both() {
        assert_eq!(
            all_resources(&mut client),
            ["docs://index", "rival://home", "docs://1", "docs://2"]
        );
        assert_eq!(
            each(
                &client.result("resources/templates/list", json!({}))["resourceTemplates"],
                "uriTemplate"
            ),
            ["docs://{id}"]
        );
        for uri in ["docs://1", "docs://1/x"] {
            assert_eq!(
                client.result("resources/read", json!({"uri": uri}))["contents"][0]["text"],
                "docs"
            );
        }
        for uri in ["both://x", "nobody://x"] {
            let error = client.request("resources/read", json!({"uri": uri}))["error"].take();
            assert_eq!((&error["code"], &error["data"]["uri"]), (&json!(-32602), &json!(uri)));
        }

        assert_eq!(
            each(&client.result("prompts/list", json!({}))["prompts"], "name"),
            ["docs_own", "docs_shared", "rival_own", "rival_shared"]
        );
        assert_has(
            client.result("prompts/get", json!({"name": "rival_shared"})),
            &[r#"shared of \"rival\""#],
        );
        assert_has(
            client.request("prompts/get", json!({"name": "docs_own"})),
            &["-32602", "`topic`"],
        );
        assert_has(
            client.request("prompts/get", json!({"name": "shared"})),
            &["-32602", "Unknown prompt"],
        );
        assert_eq!(
            complete(&mut client, json!({"type": "ref/resource", "uri": "docs://{id}"}))["result"]
                ["completion"]["values"],
            json!(["docs"])
        );
    }
    assert_has(bay.ok(&["status"]), &[r#""docs://1" is left out"#, "`rival://`"]);
}

#[test]
fn the_ceiling_must_name_resources_and_prompts() {
    for (rules, resources, prompts) in [
        ("touch_docs", false, false),
        ("touch_docs,docs:resources", true, false),
        ("docs:prompts,touch_docs", false, true),
        ("docs:*", true, true),
    ] {
        for mut client in library().env("TOOLBAY_ALLOWLIST", rules).both() {
            assert_eq!(!all_resources(&mut client).is_empty(), resources);
            assert_eq!(
                client.request("resources/read", json!({"uri": "docs://1"}))["error"].is_null(),
                resources
            );
            assert_eq!(complete(&mut client, json!({"type": "ref/resource", "uri": "docs://{id}"}))["error"].is_null(), resources);
            assert_eq!(client.result("prompts/list", json!({}))["prompts"] != json!([]), prompts);
            assert_eq!(
                client.request("prompts/get", json!({"name": "docs_shared"}))["error"].is_null(),
                prompts
            );
            assert_eq!(
                complete(&mut client, json!({"type": "ref/prompt", "name": "docs_own"}))["error"]
                    .is_null(),
                prompts
            );

            client.listen(&["docs://1"]);
            client.ok("touch_docs", json!({}));
            match resources {
                true => assert_eq!(
                    client.notified("notifications/resources/updated")["params"]["uri"],
                    "docs://1"
                ),
                false => assert!(client.names().len() == 3 && client.inbox.is_empty()),
            }
        }
    }
}

#[test]
fn only_a_resources_owner_can_say_that_it_changed() {
    let bay = library();
    for mut client in bay.both() {
        client.listen(&["docs://1"]);
        client.ok("touch_rival", json!({}));
        client.ok("touch_docs", json!({}));
        client.notified("notifications/resources/updated");
        client.names();
        assert_eq!(client.heard("notifications/resources/updated"), Vec::<Value>::new());
    }
    let mut client = bay.serve_as(Era::Stateless);
    client.listen(&[]);
    std::fs::remove_file(bay.dir.join("rival.wasm")).unwrap();
    client.notified("notifications/prompts/list_changed");
}
