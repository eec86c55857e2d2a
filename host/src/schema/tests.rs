use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Schema, summary};

fn schema() -> Schema {
    Schema::vet(&json!({
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "count": {"type": "integer", "maximum": 100},
            "code": {"type": "string"},
            "flag": {"type": "boolean"},
            "tags": {"type": "array", "items": {"type": "string"}},
            "sizes": {"type": "array", "items": {"type": "integer"}},
            "either": {"anyOf": [{"type": "string"}, {"type": "integer"}]},
            "id": {"type": "string", "format": "uuid"},
            "page": {"$ref": "#/$defs/page"},
        },
        "$defs": {"page": {"type": "object", "required": ["at"], "properties": {
            "at": {"type": "integer"}, "size": {"type": "integer", "default": 10},
        }}},
    }))
    .unwrap()
}

fn accept(mut value: Value) -> Result<Value, String> {
    schema().accept(&mut value).map(|()| value).map_err(|mismatches| summary(&mismatches))
}

#[test]
fn reads_values_as_meant() {
    for (sent, meant) in [
        (json!({"count": "5"}), json!({"count": 5})),
        (json!({"count": 5.0}), json!({"count": 5})),
        (json!({"count": null, "flag": "true"}), json!({"flag": true})),
        (json!({"tags": "[\"a\"]"}), json!({"tags": ["a"]})),
        (json!({"sizes": "[\"1\", 2]"}), json!({"sizes": [1, 2]})),
        (json!({"code": "007", "count": "1"}), json!({"code": "007", "count": 1})),
        (json!({"either": "5", "count": "1"}), json!({"either": "5", "count": 1})),
        (json!({"page": {"at": "2", "size": null}}), json!({"page": {"at": 2, "size": 10}})),
    ] {
        assert_eq!(accept(sent), Ok(meant));
    }
}

#[test]
fn names_each_bad_parameter() {
    for (sent, message) in [
        (json!({"count": "five"}), r#"`count`: expected an integer, got "five""#),
        (json!({"count": "007"}), r#"`count`: expected an integer, got "007""#),
        (json!({"count": "500"}), "`count`: expected at most 100, got 500"),
        (
            json!({"sizes": ["99999999999999999999"]}),
            r#"`sizes[0]`: expected an integer, got "99999999999999999999""#,
        ),
        (json!({"code": 7}), "`code`: expected a string, got 7"),
        (json!({"either": []}), "`either`: expected a string or an integer, got []"),
        (json!({"id": "x"}), r#"`id`: expected a string in the format uuid, got "x""#),
        (json!({"page": {}}), "`page.at`: expected an integer (it is required), got nothing"),
        (json!({"cuont": 1}), "`cuont`: expected no such parameter (did you mean `count`?), got 1"),
        (
            json!({"code": 1, "flag": 2}),
            "`code`: expected a string, got 1; `flag`: expected a boolean, got 2",
        ),
    ] {
        assert_eq!(accept(sent), Err(message.into()));
    }
}

#[test]
fn refuses_schemas_that_could_hang_or_reach_out() {
    let doubling: serde_json::Map<_, _> = (0..30)
        .map(|n| {
            (
                format!("d{n}"),
                json!({"allOf": vec![json!({"$ref": format!("#/$defs/d{}", n + 1)}); 2]}),
            )
        })
        .chain([("d30".into(), json!({}))])
        .collect();
    for (schema, reason) in [
        (json!({"$ref": "#"}), "cyclic"),
        (json!({"properties": {"next": {"$ref": "#"}}}), "cyclic"),
        (json!({"$ref": "https://example.com/schema.json"}), "none is fetched"),
        (json!({"$defs": doubling}), "expands"),
        (json!({"type": "text"}), "#/type"),
        (json!({"pattern": "("}), "#/pattern"),
    ] {
        let error = Schema::vet(&schema).unwrap_err();
        assert!(error.contains(reason), "{error}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn what_is_accepted_is_valid_and_strings_stay(count in "-?[0-9a.]{0,3}", code in "\\PC{0,6}|[0-9]+|null") {
        if let Ok(value) = accept(json!({"count": count, "code": code})) {
            prop_assert!(schema().verify(&value).is_ok());
            prop_assert_eq!(&value["code"], &json!(code));
            prop_assert_eq!(value["count"].as_f64(), count.parse().ok());
        }
    }
}
