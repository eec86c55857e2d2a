//! Reading arguments as they were meant. Clients quote numbers and arrays, and send `null` for an
//! optional parameter. Only a value that the schema rejects as sent is ever touched.

use std::collections::{BTreeMap, BTreeSet};

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, Validator};
use serde_json::Value;

/// A quoted array may hold quoted numbers, which show only once it is unquoted.
const PASSES: usize = 3;

/// Unquoting makes values that the limit on a message never counted.
const MAX_UNQUOTED_BYTES: usize = 1 << 20;

pub fn reread(validator: &Validator, arguments: &mut Value) {
    let mut allowance = MAX_UNQUOTED_BYTES;
    for _ in 0..PASSES {
        let (mut unquoted, mut nulls) = (Vec::new(), BTreeMap::<String, BTreeSet<String>>::new());
        for error in super::errors(validator, arguments) {
            let pointer = error.instance_path().as_str();
            match (error.instance().as_ref(), pointer.rsplit_once('/')) {
                (Value::Null, Some((parent, name))) => {
                    let name = name.replace("~1", "/").replace("~0", "~");
                    nulls.entry(parent.into()).or_default().insert(name);
                }
                (Value::String(text), _) if text.len() <= allowance => {
                    allowance -= text.len();
                    unquoted.extend(unquote(text, error.kind()).map(|it| (pointer.to_owned(), it)));
                }
                _ => {}
            }
        }
        if unquoted.is_empty() && nulls.is_empty() {
            return;
        }
        for (pointer, meant) in unquoted {
            if let Some(sent) = arguments.pointer_mut(&pointer) {
                *sent = meant;
            }
        }
        for (parent, names) in nulls {
            if let Some(Value::Object(members)) = arguments.pointer_mut(&parent) {
                members.retain(|name, _| !names.contains(name));
            }
        }
    }
}

/// The value that `text` spells, if that is what the schema wanted in its place.
fn unquote(text: &str, wanted: &Kind) -> Option<Value> {
    let meant: Value = serde_json::from_str(text).ok()?;
    let lost_digits = meant.is_f64() && !text.contains(['.', 'e', 'E']);
    let fits = match wanted {
        Kind::Type { kind: TypeKind::Single(wanted) } => is_a(&meant, *wanted),
        Kind::Type { kind: TypeKind::Multiple(wanted) } => wanted.iter().any(|it| is_a(&meant, it)),
        Kind::Enum { options } => options.as_array().is_some_and(|it| it.contains(&meant)),
        Kind::Constant { expected_value } => **expected_value == meant,
        Kind::AnyOf { .. } | Kind::OneOfNotValid { .. } => true,
        _ => false,
    };
    (fits && !lost_digits && !meant.is_string()).then_some(meant)
}

fn is_a(value: &Value, wanted: JsonType) -> bool {
    match wanted {
        JsonType::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        JsonType::Number => value.is_number(),
        other => JsonType::from(value) == other,
    }
}
