use toolbay_sdk::http::Response;

use super::*;

fn fetch(reply: Response, mut arguments: Value) -> Result<Value> {
    let context = AppContext::for_test().with_http(move |request| match request.url.path() {
        "/old" => Ok(Response::new(301, "").with_header("location", "/new/page")),
        _ => Ok(reply.clone()),
    });
    arguments["url"] = "https://a.test/old".into();
    PLUGIN.call("fetch_url", arguments, &context).map(|mut output| output["structured"].take())
}

fn reply(content_type: &str, body: &str) -> Response {
    Response::new(200, body).with_header("content-type", content_type)
}

#[test]
fn resolves_links_against_the_address_that_answered() {
    let result = fetch(reply("Text/HTML; charset=UTF-8", "<a href=b>B</a>"), json!({})).unwrap();
    assert_eq!(result["url"], "https://a.test/new/page");
    assert_eq!(result["content"], "[B](https://a.test/new/b)");
}

#[test]
fn passes_other_text_through() {
    let body = "{ \"a\":  \"<b>*</b>\" }\n";
    for media in ["text/plain", "application/json", "application/ld+json", "application/yaml"] {
        let result = fetch(reply(media, body), json!({})).unwrap();
        assert_eq!([&result["format"], &result["content"]], ["text", body], "{media}");
    }
}

#[test]
fn refuses_what_is_not_served_as_text() {
    for (response, named) in [
        (reply("application/pdf", "%PDF"), "application/pdf"),
        (reply("image/png", "PNG"), "image/png"),
        (Response::new(200, "?"), "no stated type"),
    ] {
        let error = fetch(response, json!({})).unwrap_err();
        assert_eq!(error.code(), "unsupported_content");
        assert!(error.message().contains(named), "{error}");
    }
}

#[test]
fn the_parts_add_up_to_the_whole() {
    let text = "Blåbær og 日本茶\n".repeat(20);
    let (mut joined, mut start) = (String::new(), json!(0));
    while !start.is_null() {
        let arguments = json!({ "start": start, "max_chars": 33 });
        let mut part = fetch(reply("text/plain", &text), arguments).unwrap();
        let content = part["content"].as_str().unwrap();
        assert!(content.chars().count() <= 33, "{content}");
        joined += content;
        start = part["next_start"].take();
    }
    assert_eq!(joined, text);
}

#[test]
fn names_the_cause_of_a_failure() {
    for (response, arguments, code) in [
        (Response::new(404, "Gone fishing"), json!({}), "not_found"),
        (reply("text/plain", "abc"), json!({ "start": 4 }), "invalid_params"),
        (reply("text/plain", &"a".repeat(17 << 20)), json!({}), "too_large"),
    ] {
        assert_eq!(fetch(response, arguments).unwrap_err().code(), code);
    }
}
