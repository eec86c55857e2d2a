//! Filling in a schema's defaults.

use serde_json::Value;

use super::{Mismatch, shape, weight};

/// A long array of empty objects would otherwise multiply the size of a default without bound.
const MAX_FILLED_BYTES: usize = 64 << 20;

/// Adds each missing default to a valid `value`, and writes `5.0` as `5` where an integer is due.
pub fn fill(schema: &Value, value: &mut Value) -> Result<(), Mismatch> {
    let mut filler = Filler { root: schema, filled_bytes: 0 };
    filler.fill(schema, value);
    if filler.filled_bytes > MAX_FILLED_BYTES {
        return Err(Mismatch::whole(
            format!("defaults of at most {} MiB in all", MAX_FILLED_BYTES >> 20),
            "more",
        ));
    }
    Ok(())
}

struct Filler<'a> {
    root: &'a Value,
    filled_bytes: usize,
}

impl Filler<'_> {
    fn fill(&mut self, schema: &Value, value: &mut Value) {
        if self.filled_bytes > MAX_FILLED_BYTES {
            return;
        }
        let kind = match value {
            Value::Object(_) => "object",
            Value::Array(_) => "array",
            Value::Number(number) if number.is_f64() => "integer",
            _ => return,
        };
        for (keyword, rule) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), rule, &mut *value) {
                ("properties", Value::Object(properties), Value::Object(members)) => {
                    for (name, property) in properties {
                        if let Some(member) = members.get_mut(name) {
                            self.fill(property, member);
                        } else if let Some(default) = property.get("default") {
                            self.filled_bytes += name.len() + weight(default);
                            members.insert(name.clone(), default.clone());
                        }
                    }
                }
                ("items", Value::Object(_), Value::Array(items)) => {
                    items.iter_mut().for_each(|item| self.fill(rule, item));
                }
                ("$ref", Value::String(reference), _) => {
                    shape::target(self.root, reference)
                        .into_iter()
                        .for_each(|target| self.fill(target, value));
                }
                ("allOf", Value::Array(parts), _) => {
                    parts.iter().for_each(|part| self.fill(part, value))
                }
                // A union's defaults apply only where the value's type settles the branch.
                ("anyOf" | "oneOf", Value::Array(branches), _) => {
                    let mut fitting = branches
                        .iter()
                        .filter(|it| it["type"].as_str().is_none_or(|it| it == kind));
                    if let (Some(only), None) = (fitting.next(), fitting.next()) {
                        self.fill(only, value);
                    }
                }
                ("type", _, Value::Number(number)) if rule == "integer" => {
                    let exact =
                        number.as_f64().filter(|it| it.fract() == 0.0 && it.abs() <= 2f64.powi(53));
                    exact.into_iter().for_each(|whole| *number = (whole as i64).into());
                }
                _ => {}
            }
        }
    }
}
