//! Saying, for each bad value, where it is, what was expected and what came.

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::paths::LocationSegment;
use serde::Serialize;
use serde_json::Value;

use crate::text::{clip, nearest};

const MOST_REPORTED: usize = 20;

#[derive(Debug, PartialEq, Serialize)]
pub struct Mismatch {
    /// A path such as `filters.tags[2]`; empty for the value as a whole.
    pub parameter: String,
    pub expected: String,
    pub got: String,
}

impl Mismatch {
    pub(super) fn whole(expected: String, got: &str) -> Self {
        Self { parameter: String::new(), expected, got: got.into() }
    }

    /// "`limit`: expected an integer", with nothing of the value itself.
    pub fn expectation(&self) -> String {
        match self.parameter.as_str() {
            "" => format!("expected {}", self.expected),
            parameter => format!("`{parameter}`: expected {}", self.expected),
        }
    }
}

/// All of `mismatches` in one line.
pub fn summary(mismatches: &[Mismatch]) -> String {
    let parts: Vec<_> =
        mismatches.iter().map(|it| format!("{}, got {}", it.expectation(), it.got)).collect();
    parts.join("; ")
}

pub fn explain(root: &Value, errors: &[ValidationError]) -> Vec<Mismatch> {
    errors.iter().flat_map(|error| explain_one(root, error)).take(MOST_REPORTED).collect()
}

fn explain_one(root: &Value, error: &ValidationError) -> Vec<Mismatch> {
    let at = error.instance_path().segments().fold(String::new(), |path, segment| match segment {
        LocationSegment::Index(index) => format!("{path}[{index}]"),
        LocationSegment::Property(name) => member(&path, &name),
    });
    let keyword_path = error.schema_path().as_str();
    let schema = keyword_path
        .rsplit_once('/')
        .and_then(|(path, _)| root.pointer(path))
        .unwrap_or(&Value::Null);
    match error.kind() {
        Kind::Required { property } => {
            let name = property.as_str().unwrap_or_default();
            let expected = format!("{} (it is required)", describe(&schema["properties"][name]));
            vec![Mismatch { parameter: member(&at, name), expected, got: "nothing".into() }]
        }
        // The list of values says it better.
        Kind::Type { .. } if schema["enum"].is_array() => Vec::new(),
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            let known = || {
                schema["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, _)| name.as_str())
            };
            let unknown = |name: &String| Mismatch {
                parameter: member(&at, name),
                expected: match nearest(name, known()) {
                    Some(meant) => format!("no such parameter (did you mean `{meant}`?)"),
                    None => "no such parameter".into(),
                },
                got: show(&error.instance()[name]),
            };
            unexpected.iter().take(MOST_REPORTED).map(unknown).collect()
        }
        _ => vec![Mismatch {
            parameter: at,
            expected: expectation(error, schema),
            got: show(error.instance()),
        }],
    }
}

fn expectation(error: &ValidationError, schema: &Value) -> String {
    match error.kind() {
        Kind::Type { kind: TypeKind::Single(wanted) } => with_article(&wanted.to_string()),
        Kind::Type { .. } | Kind::AnyOf { .. } | Kind::OneOfNotValid { .. } | Kind::Enum { .. } => {
            describe(schema)
        }
        Kind::Constant { expected_value } => show(expected_value),
        Kind::Format { format } => match format.as_str() {
            "date-time" => "a date-time such as 2026-01-31T09:30:00Z".into(),
            "date" => "a date such as 2026-01-31".into(),
            other => format!("a string in the format {other}"),
        },
        Kind::Pattern { pattern } => format!("a string that matches {}", clip(pattern, 200)),
        Kind::BacktrackLimitExceeded { .. } => {
            "a string that its pattern can match without endless backtracking".into()
        }
        Kind::Minimum { limit } => format!("at least {limit}"),
        Kind::Maximum { limit } => format!("at most {limit}"),
        Kind::ExclusiveMinimum { limit } => format!("more than {limit}"),
        Kind::ExclusiveMaximum { limit } => format!("less than {limit}"),
        Kind::MinLength { limit } => format!("a length of at least {limit}"),
        Kind::MaxLength { limit } => format!("a length of at most {limit}"),
        Kind::MinItems { limit } => format!("at least {limit} items"),
        Kind::MaxItems { limit } => format!("at most {limit} items"),
        Kind::UniqueItems => "items that all differ".into(),
        Kind::FalseSchema => "no value here".into(),
        other => {
            format!("a value that meets `{}`: {}", other.keyword(), show(&schema[other.keyword()]))
        }
    }
}

/// What a schema asks for, in a few words.
fn describe(schema: &Value) -> String {
    let either = |parts: Vec<String>| clip(&parts.join(" or "), 600).into_owned();
    if let Some(options) = schema["enum"].as_array() {
        either(options.iter().map(show).collect())
    } else if let Some(constant) = schema.get("const") {
        show(constant)
    } else if let Some(branches) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        either(branches.iter().map(describe).collect())
    } else if let Some(types) = schema["type"].as_array() {
        either(types.iter().filter_map(Value::as_str).map(with_article).collect())
    } else {
        with_article(schema["type"].as_str().unwrap_or("value"))
    }
}

fn with_article(noun: &str) -> String {
    match noun {
        "null" => noun.into(),
        "array" | "integer" | "object" => format!("an {noun}"),
        _ => format!("a {noun}"),
    }
}

fn member(path: &str, name: &str) -> String {
    let name = clip(name, 100);
    if path.is_empty() { name.into() } else { format!("{path}.{name}") }
}

fn show(value: &Value) -> String {
    match value {
        Value::Array(items) if items.len() > 10 => format!("an array of {} items", items.len()),
        _ => clip(&value.to_string(), 100).into(),
    }
}
