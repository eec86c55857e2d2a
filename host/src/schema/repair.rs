//! Reading arguments as they were meant. Clients quote numbers and arrays, and send `null` for an
//! optional parameter. Only a value that the schema rejects as sent is ever touched.

use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, ValidationError, Validator};
use serde_json::Value;

/// A quoted array may hold quoted numbers, which show only once it is unquoted.
const PASSES: usize = 3;

enum Reading {
    Absent,
    Unquoted(Value),
}

pub fn reread(validator: &Validator, arguments: &mut Value) {
    for _ in 0..PASSES {
        let readings: Vec<_> = super::errors(validator, arguments)
            .iter()
            .filter_map(|error| Some((error.instance_path().to_string(), reading(error)?)))
            .collect();
        if readings.is_empty() {
            return;
        }
        for (pointer, reading) in readings {
            apply(arguments, &pointer, reading);
        }
    }
}

fn reading(error: &ValidationError) -> Option<Reading> {
    let text = match error.instance().as_ref() {
        Value::Null => return Some(Reading::Absent),
        Value::String(text) => text,
        _ => return None,
    };
    let meant: Value = serde_json::from_str(text).ok()?;
    let lost_digits = meant.is_f64() && !text.contains(['.', 'e', 'E']);
    let fits = match error.kind() {
        Kind::Type { kind: TypeKind::Single(wanted) } => is_a(&meant, *wanted),
        Kind::Type { kind: TypeKind::Multiple(wanted) } => {
            wanted.iter().any(|wanted| is_a(&meant, wanted))
        }
        Kind::Enum { options } => {
            options.as_array().is_some_and(|options| options.contains(&meant))
        }
        Kind::Constant { expected_value } => **expected_value == meant,
        Kind::AnyOf { .. } | Kind::OneOfNotValid { .. } => true,
        _ => false,
    };
    (fits && !lost_digits && !meant.is_string()).then_some(Reading::Unquoted(meant))
}

fn is_a(value: &Value, wanted: JsonType) -> bool {
    match wanted {
        JsonType::Integer => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        JsonType::Number => value.is_number(),
        other => JsonType::from(value) == other,
    }
}

fn apply(arguments: &mut Value, pointer: &str, reading: Reading) -> Option<()> {
    match reading {
        Reading::Unquoted(meant) => *arguments.pointer_mut(pointer)? = meant,
        Reading::Absent => {
            let (parent, name) = pointer.rsplit_once('/')?;
            let name = name.replace("~1", "/").replace("~0", "~");
            arguments.pointer_mut(parent)?.as_object_mut()?.shift_remove(&name);
        }
    }
    Some(())
}
