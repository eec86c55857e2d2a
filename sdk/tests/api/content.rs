use toolbay_sdk::prelude::*;
use toolbay_sdk::{Page, ResourceLink, Typing};

#[derive(Deserialize, JsonSchema)]
struct Numbered {
    number: u32,
}

/// One page.
#[resource(uri = "book://{number}", mime_type = "text/plain", list = pages, complete = numbers)]
fn page(args: Numbered) -> Result<String> {
    Ok(format!("Page {}", args.number))
}

/// One figure.
#[resource(uri = "figure://{number}", list = pages)]
fn figure() -> Result<Vec<u8>> {
    Ok(vec![0])
}

/// The cover.
#[resource(uri = "book://cover", title = "Cover")]
fn cover() -> Result<Vec<u8>> {
    Ok(vec![1, 2, 3])
}

fn pages(cursor: Option<&str>, _: &AppContext) -> Result<Page> {
    let name = cursor.unwrap_or("first");
    let next_cursor = cursor.is_none().then(|| "a:b".into());
    Ok(Page { resources: vec![ResourceLink::new(format!("book://{name}"), name)], next_cursor })
}

fn numbers(typing: &Typing, _: &AppContext) -> Result<Vec<String>> {
    let last: u32 = typing.others["last"].parse()?;
    Ok(typing.matching((1..=last).map(|number| number.to_string())))
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Tone {
    Dry,
    Warm,
}

#[derive(Deserialize, JsonSchema)]
struct Review {
    /// How it should sound.
    tone: Tone,
    words: Option<u32>,
}

/// Review the book.
#[prompt]
fn review(args: Review) -> Result<Vec<Message>> {
    Ok(vec![Message::assistant(format!("{:?} {:?}", args.tone, args.words))])
}

plugin!(resources = [page, figure, cover], prompts = [review]);

#[test]
fn describes_content_in_mcps_shapes() {
    let expected = json!({
        "resources": [{ "name": "cover", "title": "Cover", "description": "The cover.", "uri": "book://cover" }],
        "resourceTemplates": [
            { "name": "page", "description": "One page.", "uriTemplate": "book://{number}", "mimeType": "text/plain" },
            { "name": "figure", "description": "One figure.", "uriTemplate": "figure://{number}" },
        ],
        "prompts": [{
            "name": "review",
            "description": "Review the book.",
            "arguments": [
                { "name": "tone", "description": "How it should sound.", "required": true },
                { "name": "words", "required": false },
            ],
        }],
    });
    assert_eq!(PLUGIN.describe_content(), expected);
}

#[test]
fn reads_fixed_uris_before_templates() {
    let read = |uri| PLUGIN.read_resource(uri, &AppContext::for_test());
    assert_eq!(
        read("book://cover").unwrap(),
        json!({ "contents": [{ "uri": "book://cover", "blob": "AQID" }] })
    );
    let page = json!({ "uri": "book://7", "mimeType": "text/plain", "text": "Page 7" });
    assert_eq!(read("book://7").unwrap()["contents"][0], page);
    assert_eq!(read("book://seven").unwrap_err().code(), "invalid_params");
    assert_eq!(read("film://7").unwrap_err().code(), "not_found");
}

#[test]
fn a_listing_pages_through_every_template() {
    let list = |cursor| PLUGIN.list_resources(cursor, &AppContext::for_test());
    for (cursor, name, next) in [
        (None, "first", Some("0:a:b")),
        (Some("0:a:b"), "a:b", Some("1")),
        (Some("1"), "first", Some("1:a:b")),
        (Some("1:a:b"), "a:b", None),
    ] {
        let page = list(cursor).unwrap();
        assert_eq!(
            (page["resources"][0]["name"].as_str(), page["nextCursor"].as_str()),
            (Some(name), next)
        );
    }
    assert_eq!(list(Some("x")).unwrap_err().code(), "invalid_params");
}

#[test]
fn a_prompt_reads_typed_arguments_from_strings() {
    let get = |words| {
        PLUGIN.get_prompt(
            "review",
            json!({ "tone": "Dry", "words": words }),
            &AppContext::for_test(),
        )
    };
    for (words, text) in [("50", "Dry Some(50)"), ("", "Dry None")] {
        let message = json!({ "role": "assistant", "content": { "type": "text", "text": text } });
        assert_eq!(
            get(words).unwrap(),
            json!({ "description": "Review the book.", "messages": [message] })
        );
    }
    assert!(get("many").unwrap_err().message().contains("words"));
}

#[test]
fn completes_enums_itself_and_the_rest_by_function() {
    let complete = |target: &Value, name, value| {
        let context = json!({ "arguments": { "last": "150" } });
        let params = json!({ "ref": target, "argument": { "name": name, "value": value }, "context": context });
        PLUGIN.complete(params, &AppContext::for_test()).unwrap()["completion"].take()
    };
    let prompt = json!({ "type": "ref/prompt", "name": "review" });
    let template = json!({ "type": "ref/resource", "uri": "book://{number}" });
    assert_eq!(
        complete(&prompt, "tone", "w"),
        json!({ "values": ["Warm"], "total": 1, "hasMore": false })
    );
    assert_eq!(complete(&prompt, "words", "")["values"], json!([]));
    assert_eq!(complete(&template, "number", "15")["values"], json!(["15", "150"]));

    let all = complete(&template, "number", "");
    assert_eq!(
        json!([all["values"].as_array().unwrap().len(), all["total"], all["hasMore"]]),
        json!([100, 150, true])
    );
}
