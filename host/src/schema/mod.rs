//! JSON Schema: vetting a plugin's schemas, and holding values to them.

mod defaults;
mod mismatch;
mod repair;
mod shape;
mod size;

use std::sync::OnceLock;

use jsonschema::{PatternOptions, Validator};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

pub use mismatch::{Mismatch, summary};
pub use shape::walk;
pub use size::{MAX_VALUES, has_too_many_values, json_text, weight};

use crate::text::clip;

const MAX_SCHEMA_BYTES: usize = 256 << 10;

/// A schema that is known to be valid. It is compiled at first use, so that a start with many
/// plugins pays only for the tools that are called.
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Schema {
    text: Box<RawValue>,
    #[serde(skip)]
    compiled: OnceLock<Box<(Value, Validator)>>,
}

impl Schema {
    /// Checks that `json` is a schema which can be applied in bounded time, with no network.
    pub fn vet(json: &Value) -> Result<Self, String> {
        let schema = Self::trusted(json);
        if schema.text.get().len() > MAX_SCHEMA_BYTES {
            return Err(format!("it is larger than {} KiB", MAX_SCHEMA_BYTES >> 10));
        }
        shape::check_references(json)?;
        compile(json)?;
        Ok(schema)
    }

    /// A schema that the host wrote itself.
    pub fn trusted(json: &Value) -> Self {
        Self {
            text: to_raw_value(json).expect("a JSON value has a text"),
            compiled: OnceLock::new(),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(self.text.get()).expect("the text came from a JSON value")
    }

    /// Turns what a caller sent into what the schema describes: reads values as they were meant,
    /// checks them, and fills in defaults.
    pub fn accept(&self, value: &mut Value) -> Result<(), Vec<Mismatch>> {
        let (json, validator) = self.compiled();
        if !validator.is_valid(value) {
            repair::reread(validator, value);
            self.verify(value)?;
        }
        defaults::fill(json, value).map_err(|mismatch| vec![mismatch])
    }

    /// Checks `value` as it stands.
    pub fn verify(&self, value: &Value) -> Result<(), Vec<Mismatch>> {
        let (json, validator) = self.compiled();
        if validator.is_valid(value) {
            return Ok(());
        }
        let mut mismatches = mismatch::explain(json, &errors(validator, value));
        if mismatches.is_empty() {
            let got = "one that doesn't, and is too large to say where; send a small one first";
            mismatches.push(Mismatch::whole("a value that fits the schema".into(), got));
        }
        Err(mismatches)
    }

    fn compiled(&self) -> &(Value, Validator) {
        self.compiled.get_or_init(|| {
            let json = self.json();
            let validator = compile(&json).expect("the schema was vetted");
            Box::new((json, validator))
        })
    }
}

fn compile(json: &Value) -> Result<Validator, String> {
    jsonschema::options()
        .offline()
        .should_validate_formats(true)
        // Only lookaround and backreferences backtrack; every other pattern runs in linear time.
        .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(100_000))
        .build(json)
        .map_err(|error| {
            format!("at `#{}`, {}", error.instance_path(), clip(&error.to_string(), 300))
        })
}

/// Every error in `value`; none where collecting them could exhaust memory.
fn errors<'a>(validator: &'a Validator, value: &'a Value) -> Vec<jsonschema::ValidationError<'a>> {
    /// Each value may give an error, which holds a copy of its path.
    fn cost(value: &Value, path: usize) -> usize {
        let within = match value {
            Value::Array(items) => items.iter().map(|item| cost(item, path + 8)).sum(),
            Value::Object(members) => {
                members.iter().map(|(name, it)| cost(it, path + name.len())).sum()
            }
            _ => 0,
        };
        path + within
    }
    const ERROR_BYTES: usize = 500;
    if cost(value, ERROR_BYTES) > 64 << 20 {
        Vec::new()
    } else {
        validator.iter_errors(value).collect()
    }
}

#[cfg(test)]
mod tests;
