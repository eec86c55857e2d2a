//! Comparing a result with what a case expects.

use anyhow::{Result, bail, ensure};
use rmcp::model::CallToolResult;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::config::json_of;
use crate::text::{clip, diff};

/// A TOML value or, since TOML has no null, a string of JSON.
#[derive(Clone)]
pub struct Json(pub Value);

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(from)? {
            toml::Value::String(text) => serde_json::from_str(&text).map(Self).map_err(|error| {
                serde::de::Error::custom(format!("expected a table or a string of JSON: {error}"))
            }),
            value => Ok(Self(json_of(value))),
        }
    }
}

pub struct Expectation<'a> {
    /// Members that the structured result, or the body of the error, must have.
    pub result: &'a Option<Json>,
    pub text: &'a Option<String>,
    pub contains: &'a Option<String>,
    /// The code of the error. Without it, the call must succeed.
    pub error: &'a Option<String>,
}

impl Expectation<'_> {
    pub fn check(&self, outcome: &CallToolResult) -> Result<()> {
        let text = outcome
            .content
            .iter()
            .filter_map(|block| Some(&*block.as_text()?.text))
            .collect::<Vec<_>>()
            .join("\n");
        let body = outcome
            .structured_content
            .clone()
            .or_else(|| serde_json::from_str(&text).ok())
            .unwrap_or_default();
        let shown = clip(&text, 2000);
        match (self.error, outcome.is_error == Some(true)) {
            (None, true) => bail!("expected success, got {shown}"),
            (Some(code), false) => bail!("expected the error `{code}`, got success: {shown}"),
            (Some(code), true) => {
                ensure!(body["code"] == **code, "expected the error `{code}`, got {shown}")
            }
            (None, false) => {}
        }
        if let Some(Json(expected)) = self.result {
            let found = project(&body, expected);
            ensure!(
                found == *expected,
                "the result differs (- expected, + got):\n{}",
                diff(&format!("{expected:#}\n"), &format!("{found:#}\n"))
            );
        }
        if let Some(expected) = self.text {
            ensure!(
                text == *expected,
                "the text differs (- expected, + got):\n{}",
                diff(expected, &text)
            );
        }
        match self.contains {
            Some(part) if !text.contains(part) => {
                bail!("expected text that contains {part:?}, got {shown}")
            }
            _ => Ok(()),
        }
    }
}

/// The part of `actual` that `expected` speaks of, in its order, so that a diff shows nothing else.
fn project(actual: &Value, expected: &Value) -> Value {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => expected
            .iter()
            .filter_map(|(key, it)| Some((key.clone(), project(actual.get(key)?, it))))
            .collect(),
        (Value::Array(actual), Value::Array(expected)) => actual
            .iter()
            .enumerate()
            .map(|(index, it)| expected.get(index).map_or(it.clone(), |like| project(it, like)))
            .collect(),
        // JSON has one kind of number, so 2 and 2.0 agree.
        (Value::Number(a), Value::Number(b))
            if a.is_f64() != b.is_f64() && a.as_f64() == b.as_f64() =>
        {
            expected.clone()
        }
        _ => actual.clone(),
    }
}
