//! JSON Schemas from Rust types, in the subset that every MCP client accepts.

mod portable;
mod root;

use schemars::JsonSchema;
use schemars::generate::{Contract, SchemaSettings};
use serde_json::{Map, Value, json};

type Object = Map<String, Value>;

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no JSON Schema",
    note = "add `#[derive(Deserialize, JsonSchema)]` to `{Self}`"
)]
pub trait Described {
    fn schema() -> Value;
}

#[diagnostic::do_not_recommend]
impl<T: JsonSchema> Described for T {
    fn schema() -> Value {
        let mut schema = generate::<T>(Contract::Deserialize);
        schema.entry("type").or_insert("object".into());
        schema.entry("properties").or_insert(json!({}));
        schema.into()
    }
}

/// The schema of arguments, settings or a form.
pub fn input_schema<T: Described>() -> Value {
    T::schema()
}

/// The schema of no arguments.
pub fn empty_schema() -> Value {
    json!({ "type": "object", "properties": {} })
}

/// The schema of a result once `success` has been added to it.
pub(crate) fn output<T: JsonSchema>() -> Value {
    let value = generate::<T>(Contract::Serialize);
    let mut schema = match value.get("type").and_then(Value::as_str) {
        Some("object") => Value::Object(value),
        Some(_) => {
            json!({ "type": "object", "properties": { "result": value }, "required": ["result"] })
        }
        // Only the value shows whether it is an object or goes under `result`.
        None => json!({ "type": "object" }),
    };
    if schema["properties"].get("success").is_none() {
        // A map may have a key `success` of its own, with any value.
        let has_fields = schema["properties"].is_object();
        schema["properties"]["success"] =
            if has_fields { json!({ "type": "boolean" }) } else { json!({}) };
        let others = array(&schema["required"]).iter().cloned();
        schema["required"] = std::iter::once("success".into()).chain(others).collect();
    }
    schema
}

fn generate<T: JsonSchema>(contract: Contract) -> Object {
    let is_input = contract.is_deserialize();
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
        settings.contract = contract;
    });
    let generated = settings.into_generator().into_root_schema_for::<T>().to_value();
    root::flatten(portable::rewrite(&generated, is_input))
}

/// The items of an array, or none where the value is something else.
pub(crate) fn array(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
