use toolbay_sdk::http::Response;
use toolbay_sdk::prelude::*;

use super::mock::{Mock, fault, reply};

fn names(result: &Value) -> Vec<&Value> {
    result["items"].as_array().unwrap().iter().map(|item| &item["name"]).collect()
}

#[test]
fn selects_across_pages_and_reads_no_further_than_it_must() {
    for (arguments, expected, next_start, requests) in [
        (json!({}), &["churn", "loan", "fraud", "Loan_v2", "loan_v3"][..], None, 3),
        (json!({ "limit": 1 }), &["churn"], Some(1), 1),
        (json!({ "name": "LOAN", "limit": 1 }), &["loan"], Some(3), 2),
        (json!({ "name": "LOAN", "start": 3, "limit": 2 }), &["Loan_v2", "loan_v3"], None, 1),
        (json!({ "name": "')" }), &[], None, 3),
        (json!({ "start": 9 }), &[], None, 1),
    ] {
        let mock = Mock::new();
        let result = mock.call("list_mas_modules", arguments.clone()).unwrap();
        assert_eq!(names(&result), expected, "{arguments}");
        assert_eq!(result["next_start"].as_u64(), next_start, "{arguments}");
        assert_eq!(mock.state.borrow().requests.len(), requests, "{arguments}");
    }
}

#[test]
fn a_count_also_says_that_there_is_more_but_an_empty_page_ends_it() {
    let page = |items: Value| Ok(reply(200, json!({ "count": 9, "items": items })));
    let mock = Mock::new()
        .replying("caslibs", page(json!([{ "name": "a" }])))
        .replying("caslibs", page(json!([{ "name": "b" }])))
        .replying("caslibs", page(json!([])));
    assert_eq!(names(&mock.call("list_caslibs", json!({})).unwrap()), ["a", "b"]);
}

#[test]
fn lists_caslibs_without_their_credentials() {
    let result = Mock::new().call("list_caslibs", json!({})).unwrap();
    assert_eq!(names(&result), ["Formats", "Public", "Samples"]);
    assert!(!result.to_string().contains("hunter2"));
}

#[test]
fn an_unknown_server_points_to_the_setting() {
    let mock = Mock::with_settings(json!({ "cas": "other" }));
    let error = mock.call("list_caslibs", json!({})).unwrap_err();
    assert_eq!(mock.state.borrow().requests, ["GET casManagement/servers/other/caslibs"]);
    assert!(error.hint().unwrap().contains("`cas`"));
}

#[test]
fn reports_what_viya_says_went_wrong() {
    let remedied = json!({ "message": "Busy.", "remediation": "Wait.", "details": ["path: /x"] });
    for (response, code, message, hint) in [
        (reply(500, remedied), "http_error", "Viya answered 500: Busy.", "Wait."),
        (fault(403, "Forbidden."), "unauthorized", "Forbidden.", "administrator"),
        (reply(401, json!({ "error": "invalid_token" })), "unauthorized", "401", "sign-in"),
        (
            Response::new(302, "").with_header("location", "/SASLogon"),
            "http_error",
            "302",
            "sign-in",
        ),
    ] {
        let mock = Mock::new().replying("modules", Ok(response));
        let error = mock.call("list_mas_modules", json!({})).unwrap_err();
        assert_eq!(error.code(), code);
        assert!(error.message().contains(message), "{error}");
        assert!(error.hint().unwrap().contains(hint), "{error:?}");
    }
}
