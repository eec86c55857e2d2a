use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use toolbay_sdk::http::{Client, Request, Response};
use toolbay_sdk::prelude::*;

const URL: &str = "https://a.test/start";

/// A context whose server gives these replies and then 200s, and the requests that it has seen.
fn serve(
    replies: impl IntoIterator<Item = Result<Response>> + 'static,
) -> (AppContext, Rc<RefCell<Vec<Request>>>) {
    let seen = Rc::new(RefCell::new(Vec::new()));
    let (log, mut replies) = (Rc::clone(&seen), replies.into_iter());
    let context = AppContext::for_test().with_connection("shop", "https://a.test/api/").with_http(
        move |request| {
            log.borrow_mut().push(request.clone());
            replies.next().unwrap_or_else(|| status(200))
        },
    );
    (context, seen)
}

fn status(status: u16) -> Result<Response> {
    Ok(Response::new(status, "{}"))
}

fn redirect(code: u16, location: &str) -> Result<Response> {
    Ok(status(code)?.with_header("Location", location))
}

#[test]
fn builds_a_request_under_a_connection() {
    let (context, seen) = serve([]);
    let shop = Client::connection(&context, "shop").unwrap();
    shop.post("/orders").segment("../a b").query("q", "x&y").json(&[1]).send().unwrap();
    shop.post("").send().unwrap();

    let seen = seen.take();
    assert_eq!(seen[0].url.as_str(), "https://a.test/api/orders/..%2Fa%20b?q=x%26y");
    assert_eq!(
        seen[0].headers.iter().collect::<Vec<_>>(),
        [("content-type", "application/json"), ("content-length", "3")]
    );
    assert_eq!(seen[1].headers.get("Content-Length"), Some("0"));
    assert_eq!(shop.get("/orders").segment("..").send().unwrap_err().code(), "invalid_params");
    assert!(Client::connection(&context, "bank").is_err_and(|error| error.code() == "denied"));
}

#[test]
fn repeats_only_what_is_safe_and_might_help() {
    let failure = |code| Err(Error::new(code, ""));
    for (method, replies, attempts) in [
        ("GET", vec![status(503)], 2),
        ("GET", vec![status(503), failure("timeout"), status(429)], 3),
        ("PUT", vec![failure("unavailable")], 2),
        ("GET", vec![status(500)], 1),
        ("GET", vec![failure("denied")], 1),
        ("POST", vec![status(503)], 1),
    ] {
        let case = format!("{method} {replies:?}");
        let (context, seen) = serve(replies);
        drop(Client::new(&context).request(method, URL).send());
        assert_eq!(seen.take().len(), attempts, "{case}");
    }
    let (context, _) = serve([status(503)]);
    assert_eq!(Client::new(&context).post(URL).idempotent().send().unwrap().status, 200);
}

#[test]
fn honours_retry_after_within_the_time_left() {
    for (retry_after, final_status, seconds_left) in [("7", 200, 23), ("60", 429, 30)] {
        let (context, _) =
            serve([Ok(Response::new(429, "").with_header("Retry-After", retry_after))]);
        assert_eq!(Client::new(&context).get(URL).send().unwrap().status, final_status);
        assert_eq!(context.time_left(), Duration::from_secs(seconds_left));
    }
}

#[test]
fn a_redirect_keeps_credentials_within_their_origin() {
    for (code, location, method, body, keeps_credentials) in [
        (307, "/next", "POST", "x", true),
        (303, "/next", "GET", "", true),
        (302, "https://b.test/next", "GET", "", false),
        (308, "http://a.test/next", "POST", "x", false),
    ] {
        let (context, seen) = serve([redirect(code, location)]);
        let request = Client::new(&context)
            .post(URL)
            .header("Authorization", "a")
            .header("Cookie", "b")
            .body("x");
        assert!(request.send().unwrap().url.ends_with(location));

        let next = seen.take().remove(1);
        assert_eq!((next.method.as_str(), &next.body[..]), (method, body.as_bytes()), "{code}");
        assert_eq!(next.headers.get("content-length").is_some(), !body.is_empty(), "{code}");
        assert_eq!(
            ["authorization", "cookie"].map(|name| next.headers.get(name).is_some()),
            [keeps_credentials; 2]
        );
    }
}

#[test]
fn redirects_are_bounded() {
    let (context, seen) = serve(std::iter::repeat_with(|| redirect(302, "/again")));
    assert!(Client::new(&context).get(URL).send().unwrap_err().message().contains("5 redirects"));
    assert_eq!(seen.take().len(), 6);
    assert_eq!(Client::new(&context).get(URL).redirects(0).send().unwrap().status, 302);
}

#[test]
fn failures_say_what_came_and_leave_out_the_query() {
    let (context, _) = serve([status(404)]);
    let get = || Client::new(&context).get(URL).query("key", "secret");
    let error = get().send().unwrap().error_for_status().unwrap_err();
    assert_eq!(
        (error.code(), error.message()),
        ("not_found", "https://a.test/start answered with status 404")
    );
    assert_eq!(error.details(), Some(&json!({ "status": 404, "body": "{}" })));
    assert!(get().send().unwrap().json::<u8>().unwrap_err().message().contains("expected u8"));
    assert_eq!(get().max_response_bytes(1).send().unwrap_err().code(), "too_large");
}
