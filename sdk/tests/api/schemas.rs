#![allow(dead_code, reason = "these types exist for their schemas")]

use std::collections::BTreeMap;

use toolbay_sdk::__private::{input_schema, output_schema};
use toolbay_sdk::Uuid;
use toolbay_sdk::prelude::*;
use toolbay_sdk::time::{Date, Timestamp};

#[derive(Serialize, JsonSchema)]
struct Holder<T> {
    field: T,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Size {
    /// Fits a pocket.
    Small,
    Large,
}

#[derive(JsonSchema)]
#[serde(untagged)]
enum Id {
    Number(i64),
    Name(String),
}

#[derive(JsonSchema)]
struct Tree {
    children: Vec<Tree>,
}

fn field<T: JsonSchema>() -> Value {
    input_schema::<Holder<T>>()["properties"]["field"].take()
}

fn output<T: Serialize + JsonSchema + 'static>() -> Value {
    output_schema::<Result<T>>().unwrap()
}

#[test]
fn field_types_become_portable_schemas() {
    let (string, integer) = (json!({ "type": "string" }), json!({ "type": "integer" }));
    let size = json!({ "type": "string", "enum": ["large", "small"], "description": "`small`: Fits a pocket." });
    let pair = json!({
        "type": "array",
        "prefixItems": [string, integer],
        "items": { "anyOf": [string, integer] },
        "minItems": 2,
        "maxItems": 2,
    });
    for (found, expected) in [
        (field::<u32>(), json!({ "type": "integer", "minimum": 0 })),
        (field::<f64>(), json!({ "type": "number" })),
        (field::<Option<String>>(), string.clone()),
        (field::<Size>(), size.clone()),
        (field::<Option<Size>>(), size),
        (field::<Option<Id>>(), json!({ "anyOf": [integer, string] })),
        (field::<Value>(), json!({})),
        (field::<Vec<Value>>(), json!({ "type": "array", "items": {} })),
        (
            field::<Vec<Option<i64>>>(),
            json!({ "type": "array", "items": { "anyOf": [integer, { "type": "null" }] } }),
        ),
        (field::<(String, i64)>(), pair),
        (field::<BTreeMap<String, Value>>(), json!({ "type": "object" })),
        (field::<Uuid>(), json!({ "type": "string", "format": "uuid" })),
        (field::<Option<Date>>(), json!({ "type": "string", "format": "date" })),
        (field::<Timestamp>(), json!({ "type": "string", "format": "date-time" })),
    ] {
        assert_eq!(found, expected);
    }
}

#[test]
fn attributes_and_comments_reach_the_schema() {
    /// For Rust readers only.
    #[derive(Deserialize, JsonSchema)]
    #[serde(deny_unknown_fields)]
    struct Search {
        /// A field may be named like a keyword.
        #[schemars(regex(pattern = "^[a-z]+$"))]
        title: String,
        #[serde(default)]
        #[schemars(range(max = 9))]
        format: i32,
        #[serde(default)]
        #[schemars(length(min = 1))]
        after: Option<String>,
    }
    let expected = json!({
        "type": "object",
        "properties": {
            "title": { "type": "string", "pattern": "^[a-z]+$", "description": "A field may be named like a keyword." },
            "format": { "type": "integer", "maximum": 9, "default": 0 },
            "after": { "type": "string", "minLength": 1 },
        },
        "required": ["title"],
        "additionalProperties": false,
    });
    assert_eq!(input_schema::<Search>(), expected);
}

#[test]
fn a_recursive_type_is_cut_where_it_repeats() {
    for tree in [input_schema::<Tree>(), field::<Tree>()] {
        assert_eq!(tree["properties"]["children"]["items"]["type"], "object");
    }
    assert!(!input_schema::<Holder<Tree>>().to_string().contains('$'));
}

#[test]
fn a_union_at_the_root_becomes_one_object() {
    #[derive(JsonSchema)]
    #[serde(tag = "action")]
    enum Edit {
        Rename { id: i64, name: String },
        Delete { id: i64 },
    }
    let expected = json!({
        "type": "object",
        "properties": {
            "action": { "type": "string", "enum": ["Rename", "Delete"] },
            "id": { "type": "integer" },
            "name": { "type": "string" },
        },
        "required": ["action", "id"],
    });
    assert_eq!(input_schema::<Edit>(), expected);
}

#[test]
fn output_schemas_have_success_and_allow_null() {
    let with = |name: &str, schema: Value| {
        json!({
            "type": "object",
            "properties": { name: schema, "success": { "type": "boolean" } },
            "required": ["success", name],
        })
    };
    let nullable = json!({ "anyOf": [{ "type": "string" }, { "type": "null" }] });
    let open =
        json!({ "type": "object", "properties": { "success": {} }, "required": ["success"] });
    assert_eq!(output::<Holder<Option<String>>>(), with("field", nullable));
    assert_eq!(
        output::<Vec<bool>>(),
        with("result", json!({ "type": "array", "items": { "type": "boolean" } }))
    );
    assert_eq!(output::<Value>(), open);
    assert_eq!(output::<Option<Holder<bool>>>(), open);
}

#[test]
fn success_is_not_held_to_the_type_of_a_maps_values() {
    let schema = output::<BTreeMap<String, i64>>();
    assert_eq!(schema["properties"], json!({ "success": {} }));
    assert_eq!(schema["additionalProperties"], json!({ "type": "integer" }));
}
