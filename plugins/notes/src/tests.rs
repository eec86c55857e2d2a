use super::*;

fn call(context: &AppContext, tool: &str, arguments: Value) -> Result<Value> {
    PLUGIN.call(tool, arguments, context).map(|mut output| output["structured"].take())
}

fn with_notes(notes: &[(&str, &str)]) -> AppContext {
    let context = AppContext::for_test();
    for (key, text) in notes {
        call(&context, "remember", json!({ "key": key, "text": text })).unwrap();
    }
    context
}

#[test]
fn remembering_again_returns_the_old_text() {
    let context = with_notes(&[("a", "one")]);
    let result = call(&context, "remember", json!({ "key": "a", "text": "two" })).unwrap();
    assert_eq!(result, json!({ "success": true, "key": "a", "previous": "one" }));
    assert_eq!(
        call(&context, "recall", json!({})).unwrap()["notes"],
        json!([{ "key": "a", "text": "two" }])
    );
}

#[test]
fn recalls_by_key_search_and_page() {
    let context =
        with_notes(&[("tea", "Green, no sugar"), ("coffee", "No sugar"), ("units", "Metric")]);
    for (arguments, keys, next) in [
        (json!({}), &["coffee", "tea", "units"][..], None),
        (json!({ "key": "tea" }), &["tea"], None),
        (json!({ "key": "te" }), &[], None),
        (json!({ "query": "SUGAR tea" }), &["tea"], None),
        (json!({ "query": "sugar", "limit": 2 }), &["coffee", "tea"], None),
        (json!({ "limit": 2 }), &["coffee", "tea"], Some("tea")),
        (json!({ "after": "tea" }), &["units"], None),
    ] {
        let result = call(&context, "recall", arguments.clone()).unwrap();
        let found: Vec<_> =
            result["notes"].as_array().unwrap().iter().map(|note| &note["key"]).collect();
        assert_eq!(found, keys, "{arguments}");
        assert_eq!(result["next"].as_str(), next, "{arguments}");
    }
}

#[test]
fn forgets_only_when_confirmed_and_only_once() {
    let context = with_notes(&[("a", "one")]);
    let forget =
        |confirm: bool| call(&context, "forget", json!({ "key": "a", "confirm": confirm }));
    assert_eq!(forget(false).unwrap_err().code(), "confirmation_required");
    assert_eq!(forget(true).unwrap()["text"], "one");
    assert_eq!(forget(true).unwrap_err().code(), "not_found");
}
