//! The structure of a schema: its subschemas, and where its references lead.

use percent_encoding::percent_decode_str;
use serde_json::Value;

const HOLD_ONE: [&str; 11] = [
    "additionalItems",
    "additionalProperties",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
const HOLD_A_LIST: [&str; 5] = ["allOf", "anyOf", "items", "oneOf", "prefixItems"];
const HOLD_A_MAP: [&str; 6] =
    ["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];

/// References can describe a schema exponentially larger than its text.
const MAX_EXPANDED: usize = 20_000;
const MAX_DEPTH: usize = 100;

/// Calls `visit` with each subschema and its JSON Pointer, the root first.
pub fn walk<'a>(schema: &'a Value, visit: &mut impl FnMut(&str, &'a Value)) {
    fn step<'a>(at: &str, schema: &'a Value, visit: &mut impl FnMut(&str, &'a Value)) {
        visit(at, schema);
        for (path, child) in children(schema) {
            step(&format!("{at}/{path}"), child, visit);
        }
    }
    step("", schema, visit);
}

fn children(schema: &Value) -> Vec<(String, &Value)> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let is = |keywords: &[&str]| keywords.contains(&keyword.as_str());
        match value {
            Value::Array(list) if is(&HOLD_A_LIST) => {
                found.extend(
                    list.iter()
                        .enumerate()
                        .map(|(index, child)| (format!("{keyword}/{index}"), child)),
                );
            }
            Value::Object(map) if is(&HOLD_A_MAP) => {
                found.extend(map.iter().map(|(name, child)| (format!("{keyword}/{name}"), child)));
            }
            _ if is(&HOLD_ONE) => found.push((keyword.clone(), value)),
            _ => {}
        }
    }
    found
}

/// The subschema of `root` that a `$ref` names, by pointer or by anchor.
pub fn target<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let fragment = percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
    if fragment.is_empty() || fragment.starts_with('/') {
        return root.pointer(&fragment);
    }
    let mut anchored = Vec::new();
    walk(root, &mut |_, schema| {
        anchored.extend((schema["$anchor"] == *fragment).then_some(schema))
    });
    anchored.pop().filter(|_| anchored.is_empty())
}

/// Refuses references that leave the schema, loop, or multiply without bound.
pub fn check_references(root: &Value) -> Result<(), String> {
    fn expand(root: &Value, schema: &Value, depth: usize, seen: &mut usize) -> Result<(), String> {
        *seen += 1;
        if depth > MAX_DEPTH {
            return Err(
                "a `$ref` is cyclic, or the schema nests too deeply; write it out to a fixed depth"
                    .into(),
            );
        }
        if *seen > MAX_EXPANDED {
            return Err(format!("it expands to more than {MAX_EXPANDED} subschemas; simplify it"));
        }
        // These move the base of a reference, which `target` would then follow to the wrong place.
        let rebases =
            |keyword: &&str| schema[keyword].is_string() && (depth > 0 || keyword.ends_with("Ref"));
        if let Some(keyword) =
            ["$dynamicRef", "$recursiveRef", "$id", "id"].into_iter().find(rebases)
        {
            return Err(format!(
                "`{keyword}` is not supported here; use `$ref` with a `#/$defs/...` pointer"
            ));
        }
        if let Some(reference) = schema["$ref"].as_str() {
            let target = target(root, reference).ok_or_else(|| {
                format!("`$ref` {reference:?} is not a place in this schema, and none is fetched; inline it")
            })?;
            expand(root, target, depth + 1, seen)?;
        }
        children(schema).into_iter().try_for_each(|(_, child)| expand(root, child, depth + 1, seen))
    }
    expand(root, root, 0, &mut 0)
}
