use std::time::Duration;

use toolbay_sdk::prelude::*;
use toolbay_sdk::testing::Event;

#[test]
fn update_runs_again_when_another_write_gets_in() {
    let ext = AppContext::for_test().ext;
    let mut seen = Vec::new();
    let updated = ext.update("count", |count: Option<u32>| {
        if seen.is_empty() {
            ext.set("count", &10).unwrap();
        }
        seen.push(count);
        count.unwrap_or(0) + 1
    });
    assert_eq!((updated.unwrap(), seen), (11, vec![None, Some(10)]));
    assert_eq!(ext.take("count").unwrap(), Some(11));
    assert_eq!(ext.get::<u32>("count").unwrap(), None);
}

#[test]
fn keys_cross_pages_and_keep_to_their_prefix() {
    let ext = AppContext::for_test().ext;
    let keys: Vec<_> = (10..60).map(|number| format!("a/{number}")).collect();
    for key in keys.iter().map(String::as_str).chain(["a", "a/gone", "b/1"]) {
        ext.set(key, "x").unwrap();
    }
    ext.delete("a/gone").unwrap();
    assert_eq!(ext.keys("a/").unwrap(), keys);
    assert_eq!(
        ext.keys_after("a/", Some("a/57")).collect::<Result<Vec<_>>>().unwrap(),
        ["a/58", "a/59"]
    );
}

#[test]
fn a_stored_value_of_another_type_names_its_key() {
    let ext = AppContext::for_test().ext;
    ext.set("count", "many").unwrap();
    assert!(ext.get::<u32>("count").unwrap_err().message().contains("`count`"));
}

#[test]
fn settings_are_typed() {
    #[derive(Debug, Deserialize)]
    struct Settings {
        port: u16,
    }
    let read =
        |port| AppContext::for_test().with_settings(json!({ "port": port })).settings::<Settings>();
    assert_eq!(read(80).unwrap().port, 80);
    assert!(read(-1).unwrap_err().message().contains("port: invalid value"));
}

#[test]
fn capabilities_say_what_the_client_can_answer() {
    for (capabilities, expected) in [
        (json!(null), [false, false, false]),
        (json!({ "elicitation": {}, "roots": {} }), [true, false, true]),
        (json!({ "elicitation": { "url": {} }, "sampling": {} }), [false, true, false]),
        (json!({ "elicitation": { "url": {}, "form": {} } }), [true, false, false]),
    ] {
        let client = AppContext::for_test().with_capabilities(capabilities).client();
        assert_eq!([client.can_elicit(), client.can_sample(), client.can_list_roots()], expected);
    }
}

#[test]
fn a_test_sees_what_the_host_would() {
    let context = AppContext::for_test().with_traceparent("00-a-b-01");
    context.log(Level::Info, 7);
    context.progress(1.0, None, None);
    context.resource_updated("a://b");
    context.sleep(Duration::from_secs(10));

    let progress = Event::Progress { done: 1.0, total: None, message: None };
    assert_eq!(
        context.events(),
        [Event::Log(Level::Info, "7".into()), progress, Event::ResourceUpdated("a://b".into())]
    );
    assert_eq!(context.time_left(), Duration::from_secs(20));
    assert_eq!(context.traceparent().as_deref(), Some("00-a-b-01"));
}
