use std::time::Duration;

use toolbay_sdk::http::Response;
use toolbay_sdk::prelude::*;
use toolbay_sdk::testing::Event;

use super::mock::{Mock, fault};

fn run(mock: &Mock) -> Result<Value> {
    let arguments = json!({ "code": "data a;\r\nrun;", "max_lines": 2, "confirm": true });
    mock.call("run_sas_program", arguments)
}

#[track_caller]
fn assert_deleted(mock: &Mock) {
    let state = mock.state.borrow();
    assert_eq!(state.requests.last().unwrap(), "DELETE compute/sessions/s1");
    assert_eq!(state.open_sessions, 0);
}

#[test]
fn polls_until_the_job_ends_and_reports_what_it_wrote() {
    let mock = Mock::new().with_job(&["pending", "running", "warning"]);
    let expected = json!({
        "success": true,
        "state": "warning",
        "problems": ["WARNING: w"],
        "log": { "text": "1 data a;\n2 run;", "truncated": true },
        "listing": { "text": "Obs", "truncated": false },
    });
    assert_eq!(run(&mock).unwrap(), expected);
    assert_deleted(&mock);
    assert!(matches!(mock.context.events()[..], [Event::Progress { .. }, Event::Progress { .. }]));

    let posted = &mock.state.borrow().posted;
    assert_eq!(posted[0]["attributes"]["sessionInactiveTimeout"], 60);
    assert_eq!(posted[1]["code"], json!(["data a;", "run;"]));
}

#[test]
fn a_failed_job_is_an_error_with_its_log() {
    for state in ["error", "canceled"] {
        let mock = Mock::new().with_job(&[state]);
        let error = run(&mock).unwrap_err();
        assert_eq!(error.code(), "sas_error");
        assert_eq!(error.details().unwrap()["problems"], json!(["WARNING: w"]));
        assert_deleted(&mock);
    }
}

#[test]
fn deletes_the_session_whichever_request_fails() {
    for path in ["jobs", "state", "log", "listing"] {
        for (reply, code) in [
            (Ok(fault(500, "Broken.")), "http_error"),
            (Err(Error::new("timeout", "No reply.")), "timeout"),
        ] {
            let mock = Mock::new().with_job(&["completed"]).replying(path, reply);
            let error = run(&mock).unwrap_err();
            assert_eq!(error.code(), code, "{path}");
            assert!(error.hint().unwrap().contains("may have changed data"));
            assert_deleted(&mock);
        }
    }
}

#[test]
fn stops_an_endless_job_with_time_left_to_delete_the_session() {
    let mock = Mock::new().with_job(&["running"]);
    assert_eq!(run(&mock).unwrap_err().code(), "timeout");
    assert_deleted(&mock);
    assert_eq!(mock.context.time_left(), Duration::from_secs(3));
}

#[test]
fn a_busy_service_neither_ends_the_job_nor_uses_up_the_time() {
    let busy = Response::new(503, "").with_header("retry-after", "29");
    let mock = Mock::new().with_job(&["completed"]).replying("state", Ok(busy));
    assert_eq!(run(&mock).unwrap()["state"], "completed");
    assert!(mock.context.time_left() > Duration::from_secs(29));
}

#[test]
fn a_session_that_cannot_be_deleted_is_logged_and_the_result_kept() {
    let mock = Mock::new().with_job(&["completed"]).replying("s1", Ok(fault(500, "Stuck.")));
    assert_eq!(run(&mock).unwrap()["state"], "completed");
    let events = mock.context.events();
    assert!(matches!(&events[..], [Event::Log(Level::Warning, text)] if text.contains("s1")));
}

#[test]
fn finds_the_context_by_its_exact_name_or_lists_them() {
    let mock = Mock::with_settings(json!({ "sas": "Ann's, (new)" })).with_job(&["completed"]);
    run(&mock).unwrap();
    assert_eq!(mock.state.borrow().requests[1], "POST compute/contexts/c1/sessions");

    let error = run(&Mock::with_settings(json!({ "sas": "Ann" }))).unwrap_err();
    assert_eq!(error.details().unwrap()["contexts"][2], "SAS Job Execution compute context");
}

#[test]
fn sends_nothing_until_confirmed() {
    let mock = Mock::new();
    let error = mock.call("run_sas_program", json!({ "code": "run;" })).unwrap_err();
    assert_eq!(error.code(), "confirmation_required");
    assert!(mock.state.borrow().requests.is_empty());
}
