use toolbay_sdk::prelude::*;

use super::mock::{Mock, fault, reply};

fn score(mock: &Mock, module: &str, step: Option<&str>) -> Result<Value> {
    let inputs = json!({ "scan": "AAE=", "amount": null });
    mock.call("score_mas_module", json!({ "module": module, "step": step, "inputs": inputs }))
}

#[test]
fn sends_inputs_as_the_signature_has_them() {
    let mock = Mock::new();
    let result = score(&mock, "loan", None).unwrap();
    assert_eq!(result["outputs"], json!({ "risk": 0.25, "reason": null }));
    let inputs = json!([
        { "name": "Amount ", "value": null },
        { "name": "scan", "value": "AAE=", "encoding": "b64" },
    ]);
    assert_eq!(mock.state.borrow().posted, [json!({ "inputs": inputs })]);
}

#[test]
fn chooses_a_step_or_lists_them() {
    for (module, step, expected) in [
        ("loan", None, Ok("score")),
        ("loan", Some("EXPLAIN"), Ok("explain")),
        ("churn", None, Ok("predict")),
        ("churn", Some("score"), Err(json!(["predict"]))),
        ("fraud", None, Err(json!(["a", "b"]))),
    ] {
        let found = score(&Mock::new(), module, step)
            .map(|result| result["step"].clone())
            .map_err(|error| error.details().unwrap()["steps"].clone());
        assert_eq!(found, expected.map(Value::from), "{module} {step:?}");
    }
}

#[test]
fn a_misspelt_input_is_never_scored() {
    let mock = Mock::new();
    let arguments = json!({ "module": "loan", "inputs": { "amuont": 1, "scan": null } });
    let error = mock.call("score_mas_module", arguments).unwrap_err();
    assert_eq!(error.details(), Some(&json!({ "missing": ["Amount "], "unknown": ["amuont"] })));
    assert!(mock.state.borrow().posted.is_empty());
}

#[test]
fn reads_each_way_that_an_execution_ends() {
    for (response, expected) in [
        (reply(201, json!({ "output": [{ "name": "a", "value": [1] }] })), Ok(json!({ "a": [1] }))),
        (reply(201, json!({ "executionState": "timedOut", "outputs": [] })), Err("sas_error")),
        (fault(400, "The value is not a decimal."), Err("http_error")),
    ] {
        let result = score(&Mock::new().replying("score", Ok(response)), "loan", None);
        assert_eq!(result.as_ref().map(|it| it["outputs"].clone()).map_err(Error::code), expected);
    }
}

#[test]
fn a_module_id_stays_one_part_of_the_path() {
    let mock = Mock::new();
    let error = mock.call("describe_mas_module", json!({ "module": "../a?b" })).unwrap_err();
    assert_eq!(mock.state.borrow().requests, ["GET microanalyticScore/modules/..%2Fa%3Fb/steps"]);
    assert!(error.hint().unwrap().contains("list_mas_modules"));
}
