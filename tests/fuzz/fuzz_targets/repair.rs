//! What is accepted is valid, accepting it again changes nothing, and a valid string is never touched.

#![no_main]

use std::sync::LazyLock;

use serde_json::{Value, json};
use toolbay_fuzz::schema::Schema;

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let inner = json!({"type": "object", "properties": {"n": {"type": "integer", "default": 1}, "~/": {"type": "boolean"}}});
    let properties = json!({
        "s": {"type": "string"},
        "n": {"type": "number", "maximum": 9},
        "e": {"enum": [1, "2", null]},
        "u": {"anyOf": [{"type": "string", "minLength": 3}, inner]},
        "a": {"type": "array", "items": inner},
    });
    Schema::vet(&json!({"type": "object", "properties": properties})).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let Ok(sent @ Value::Object(_)) = serde_json::from_slice(text) else { return };
    let mut read = sent.clone();
    match SCHEMA.accept(&mut read) {
        Ok(()) => {
            let mut again = read.clone();
            assert!(SCHEMA.verify(&read).is_ok() && SCHEMA.accept(&mut again).is_ok());
            assert!(again == read && (!sent["s"].is_string() || read["s"] == sent["s"]));
        }
        Err(mismatches) => assert!(!mismatches.is_empty() && SCHEMA.verify(&sent).is_err()),
    }
});
