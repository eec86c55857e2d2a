//! Questions to the client, written once and asked in the way of each era.

use crate::harness::*;

pub fn yes() -> Value {
    json!({"action": "accept", "content": {"confirm": true}})
}

fn answer(client: &mut Client, method: &str, result: Value) -> Value {
    let question = client.notified(method);
    client.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": result}));
    question
}

#[test]
fn an_older_client_is_asked_by_a_request_and_its_delay_is_free() {
    let mut client = Bay::new().with("probe").config("limits.timeout = \"2s\"").keep(Bay::serve);
    for (reply, confirmed) in [(yes(), true), (json!({"action": "decline"}), false)] {
        let id = client.begin_call("confirm", json!({"text": "Really?"}));
        std::thread::sleep(std::time::Duration::from_millis(if confirmed { 2500 } else { 0 }));
        assert_eq!(
            answer(&mut client, "elicitation/create", reply)["params"]["message"],
            "Really?"
        );
        assert_eq!(body(&client.response(id))["confirmed"], confirmed);
    }
}

#[test]
fn request_state_is_bound_to_its_tool_and_arguments() {
    let bay = Bay::new().with("probe");
    let mut client = bay.serve_as(Era::Stateless);
    let asked = client.call("confirm", json!({"text": "Really?", "more": 1}))["result"].take();
    assert_eq!(
        (&asked["resultType"], &asked["inputRequests"]["sure"]["method"]),
        (&json!("input_required"), &json!("elicitation/create"))
    );
    let state = asked["requestState"].as_str().unwrap();
    let resume = |name: &str, text: &str, state: Option<&str>| {
        let mut params = json!({"name": name, "arguments": {"more": 1, "text": text}, "inputResponses": {"sure": yes()}});
        state.into_iter().for_each(|state| params["requestState"] = state.into());
        params
    };

    let altered = format!("{state}x");
    for params in [
        resume("confirm", "Other?", Some(state)),
        resume("echo", "Really?", Some(state)),
        resume("confirm", "Really?", Some(&altered)),
    ] {
        assert_eq!(client.request("tools/call", params)["error"]["code"], -32602);
    }
    assert_eq!(
        bay.serve_as(Era::Stateless)
            .request("tools/call", resume("confirm", "Really?", Some(state)))["error"]["code"],
        -32602
    );
    // An answer that nobody asked for confirms nothing.
    assert_eq!(
        client.result("tools/call", resume("confirm", "Really?", None))["resultType"],
        "input_required"
    );
    assert_eq!(
        body(&client.request("tools/call", resume("confirm", "Really?", Some(state))))["confirmed"],
        true
    );
}

#[test]
fn a_client_is_never_asked_what_it_cannot_answer() {
    let bay = Bay::new().with("probe").with_bare(
        "a",
        json!({"tools": [{"name": "roots", "asks": {"r": {"method": "roots/list"}}}]}),
    );
    for mut client in bay.both() {
        let error = client.call("roots", json!({}))["error"].take();
        assert_eq!(
            (&error["code"], &error["data"]["requiredCapabilities"]),
            (&json!(-32021), &json!({"roots": {}}))
        );
    }
    assert_has(
        bay.fails(&["call", "confirm", r#"{"text": "?"}"#]),
        &["only an MCP client can answer"],
    );
}

#[test]
fn rounds_are_capped() {
    let question = json!({"method": "elicitation/create", "params": {"message": "Again?", "requestedSchema": {"type": "object", "properties": {}}}});
    let mut client = Bay::new()
        .with_bare("a", json!({"tools": [{"name": "nag", "asks": {"q": question}}]}))
        .keep(Bay::serve);
    let id = client.begin_call("nag", json!({}));
    (0..8).for_each(|_| drop(answer(&mut client, "elicitation/create", yes())));
    assert_eq!(body(&client.response(id))["code"], "too_many_rounds");
}

#[test]
fn sampling_needs_a_grant() {
    let bay = Bay::new().with("probe");
    for mut client in bay.both() {
        assert_has(client.fails("sample", json!({}), "denied"), &["sampling"]);
        client.process.logged("[plugins.probe]: sampling = true");
    }
    let mut client = bay.config("plugins.probe.sampling = true").keep(Bay::serve);
    let id = client.begin_call("sample", json!({}));
    answer(
        &mut client,
        "sampling/createMessage",
        json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hello."}}),
    );
    assert_eq!(body(&client.response(id)), "sampled");
}

#[test]
fn an_open_question_does_not_keep_the_host_from_ending() {
    let mut client = Bay::new().with("probe").keep(Bay::serve);
    let id = client.begin_call("confirm", json!({"text": "Anyone?"}));
    client.notified("elicitation/create");
    drop(client.process.child.stdin.take());
    assert_has(client.response(id), &["no answer"]);
    assert!(client.process.exit().success());
}

#[test]
fn a_request_in_another_shape_is_no_way_round_the_grant() {
    let sampling = json!(["sampling/createMessage", {"messages": [], "maxTokens": 1}]);
    let bay = Bay::new().with_bare("a", json!({"tools": [{"name": "t", "asks": {"q": sampling}}]}));
    bay.both().for_each(|mut client| drop(client.fails("t", json!({}), "invalid_result")));
}

#[test]
fn cancelling_a_call_withdraws_its_question() {
    let mut client = Bay::new().with("probe").keep(Bay::serve);
    let id = client.begin_call("confirm", json!({"text": "Still there?"}));
    let question = client.notified("elicitation/create");
    client.cancel(id);
    assert_eq!(client.notified("notifications/cancelled")["params"]["requestId"], question["id"]);
}

#[test]
fn answers_are_still_read_when_the_most_requests_are_open() {
    let mut client = Bay::new().with("probe").config("limits.timeout = \"80s\"").keep(Bay::serve);
    for _ in 0..1024 {
        client.begin_call("confirm", json!({"text": "?"}));
    }
    let question = client.notified("elicitation/create");
    assert_has(client.request("ping", json!({})), &["1024 requests are open"]);
    client.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": yes()}));
    assert_eq!(body(&client.take(|it| it["result"].is_object()))["confirmed"], true);
}
