//! Rewrites what schemars generates into forms that no client rejects.

use serde_json::{Value, json};

use super::{Object, array};

/// The formats of JSON Schema 2020-12. Strict validators refuse any other, such as `uint32`.
const FORMATS: &[&str] = &[
    "date",
    "date-time",
    "duration",
    "email",
    "hostname",
    "idn-email",
    "idn-hostname",
    "ipv4",
    "ipv6",
    "iri",
    "iri-reference",
    "json-pointer",
    "regex",
    "relative-json-pointer",
    "time",
    "uri",
    "uri-reference",
    "uri-template",
    "uuid",
];

/// Keywords that describe a property as a whole, and so stay outside its union.
const ANNOTATIONS: &[&str] =
    &["title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"];

pub(super) fn rewrite(root: &Value, is_input: bool) -> Object {
    let mut schema = root.clone();
    if let Value::Object(schema) = &mut schema {
        // The type's name and doc comment are for Rust readers; the tool has its own.
        schema.retain(|keyword, _| !["$defs", "title", "description"].contains(&keyword.as_str()));
    }
    Rewriter { root, is_input }.rewrite(schema)
}

struct Rewriter<'a> {
    root: &'a Value,
    is_input: bool,
}

impl Rewriter<'_> {
    fn rewrite(&self, schema: Value) -> Object {
        let mut schema = match schema {
            Value::Object(schema) => schema,
            Value::Bool(false) => return Object::from_iter([("not".into(), json!({}))]),
            _ => return Object::new(),
        };
        self.cut_recursion(&mut schema);
        schema.retain(|keyword, value| match keyword.as_str() {
            "format" => FORMATS.iter().any(|format| value == format),
            "additionalProperties" => value != true,
            _ => true,
        });
        split_types(&mut schema);
        self.rewrite_children(&mut schema);
        merge_constants(&mut schema);
        give_items(&mut schema);
        if self.is_input {
            optional_is_not_nullable(&mut schema);
        }
        schema
    }

    fn rewrite_children(&self, schema: &mut Object) {
        let rewrite = |child: &mut Value| *child = self.rewrite(child.take()).into();
        for (keyword, value) in schema {
            match (keyword.as_str(), value) {
                ("properties" | "patternProperties", Value::Object(children)) => {
                    children.values_mut().for_each(rewrite)
                }
                ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(children)) => {
                    children.iter_mut().for_each(rewrite);
                }
                ("items" | "contains" | "not" | "propertyNames", child)
                | ("additionalProperties" | "unevaluatedProperties", child @ Value::Object(_)) => {
                    rewrite(child)
                }
                _ => {}
            }
        }
    }

    /// Everything is inlined but a type inside itself. There the schema keeps only the JSON type,
    /// and serde checks the rest.
    fn cut_recursion(&self, schema: &mut Object) {
        let Some(Value::String(reference)) = schema.shift_remove("$ref") else { return };
        let target = self.root.pointer(reference.trim_start_matches('#'));
        if let Some(json_type) = target.and_then(|target| target.get("type")) {
            schema.insert("type".into(), json_type.clone());
        }
        append_description(schema, "Recursive: it has the same shape as the value that holds it.");
    }
}

/// Turns `type: [a, b]` into `anyOf`.
fn split_types(schema: &mut Object) {
    let Some(Value::Array(types)) = schema.get("type").cloned() else { return };
    let (annotations, mut constraints): (Object, Object) =
        std::mem::take(schema).into_iter().partition(|(keyword, _)| {
            ANNOTATIONS.contains(&keyword.as_str()) || keyword.starts_with("x-")
        });
    if let Some(Value::Array(values)) = constraints.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    let branches = types.into_iter().map(|json_type| {
        let mut branch = if json_type == "null" { Object::new() } else { constraints.clone() };
        branch.insert("type".into(), json_type);
        branch
    });
    *schema = annotations;
    schema.insert("anyOf".into(), branches.collect());
}

/// Turns a union of string constants, which is what an enum with doc comments generates, into a
/// plain `enum`. The comments move to the description.
pub(super) fn merge_constants(schema: &mut Object) {
    let is_constant = |branch: &Value| {
        branch["type"] == "string" && (branch["const"].is_string() || branch["enum"].is_array())
    };
    for union in ["oneOf", "anyOf"] {
        let Some(Value::Array(branches)) = schema.get(union).cloned() else { continue };
        if !branches.iter().all(is_constant) {
            continue;
        }
        let mut values = Vec::new();
        for branch in &branches {
            values.extend(branch.get("const").into_iter().chain(array(&branch["enum"])).cloned());
            if let (Some(value), Some(meaning)) =
                (branch["const"].as_str(), branch["description"].as_str())
            {
                append_description(schema, &format!("`{value}`: {meaning}"));
            }
        }
        schema.shift_remove(union);
        schema.insert("type".into(), "string".into());
        schema.insert("enum".into(), values.into());
    }
}

/// Gives `items` to an array that has none. A tuple's is the union of its members, which is also
/// right for a validator that doesn't know `prefixItems`.
fn give_items(schema: &mut Object) {
    if schema.get("type").is_some_and(|json_type| json_type == "array")
        && !schema.contains_key("items")
    {
        let items = any_of(schema.get("prefixItems").map_or(&[], array));
        schema.insert("items".into(), items.into());
    }
}

/// A model leaves out an argument that it doesn't need, so `null` would only be noise.
fn optional_is_not_nullable(schema: &mut Object) {
    let required = schema.get("required").cloned().unwrap_or_default();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else { return };
    for (name, property) in properties {
        if let (Value::Object(property), false) =
            (property, array(&required).iter().any(|it| it == name))
        {
            remove_null(property);
        }
    }
}

fn remove_null(property: &mut Object) {
    property.retain(|keyword, value| !(keyword == "default" && value.is_null()));
    let Some(Value::Array(branches)) = property.get_mut("anyOf") else { return };
    branches.retain(|branch| branch["type"] != "null");
    let [Value::Object(only)] = &mut branches[..] else { return };
    let only = std::mem::take(only);
    property.shift_remove("anyOf");
    for (keyword, value) in only {
        match (keyword.as_str(), value) {
            ("description", Value::String(text)) => append_description(property, &text),
            (_, value) => drop(property.entry(keyword).or_insert(value)),
        }
    }
}

/// The schema that accepts what any of these accepts.
pub(super) fn any_of(schemas: &[Value]) -> Object {
    let mut distinct: Vec<Value> = Vec::new();
    for schema in schemas {
        if !distinct.contains(schema) {
            distinct.push(schema.clone());
        }
    }
    match &distinct[..] {
        [] => Object::new(),
        [Value::Object(only)] => only.clone(),
        _ => Object::from_iter([("anyOf".into(), distinct.into())]),
    }
}

fn append_description(schema: &mut Object, line: &str) {
    match schema.get_mut("description") {
        Some(Value::String(description)) => description.extend(["\n", line]),
        _ => drop(schema.insert("description".into(), line.into())),
    }
}
