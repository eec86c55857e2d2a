//! Turns a union of objects at the root, which clients reject, into one object.
//!
//! The result accepts more than the union did: it has every branch's properties, and requires only
//! what all branches require. Serde still holds a value to one branch.

use serde_json::{Value, json};

use super::portable::{any_of, merge_constants};
use super::{Object, array};

pub(super) fn flatten(mut schema: Object) -> Object {
    for keyword in ["allOf", "oneOf", "anyOf"] {
        let Some(Value::Array(branches)) = schema.get(keyword) else { continue };
        let branches: Vec<Value> = branches
            .iter()
            .filter_map(Value::as_object)
            .map(|branch| flatten(branch.clone()).into())
            .collect();
        if branches.iter().all(|branch| branch["type"] == "object") {
            schema.shift_remove(keyword);
            merge(&mut schema, &branches, keyword == "allOf");
        } else if !schema.contains_key("type") || schema["type"] == "object" {
            // No one object says it, so it is left to serde.
            schema.shift_remove(keyword);
        }
    }
    schema
}

fn merge(schema: &mut Object, branches: &[Value], all_apply: bool) {
    let mut properties = schema.get("properties").cloned().unwrap_or_else(|| json!({}));
    let mut required = schema.get("required").map_or(&[][..], array).to_vec();
    for name in
        branches.iter().filter_map(|branch| branch["properties"].as_object()).flat_map(Object::keys)
    {
        if properties.get(name).is_some() {
            continue;
        }
        let shapes: Vec<_> =
            branches.iter().filter_map(|branch| branch["properties"].get(name).cloned()).collect();
        let mut property = any_of(&shapes);
        merge_constants(&mut property);
        properties[name] = property.into();

        let requiring = branches
            .iter()
            .filter(|branch| array(&branch["required"]).iter().any(|it| it == name))
            .count();
        if requiring == branches.len() || (all_apply && requiring > 0) {
            required.push(name.as_str().into());
        }
    }
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties);
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
}
