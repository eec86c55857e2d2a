//! An expected failure, worded for the model that made the call.

use serde_json::Value;

#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    /// Stable and snake_case.
    pub code: String,
    pub message: String,
    pub details: Option<Box<Value>>,
    /// What to try next.
    pub hint: Option<String>,
}

impl Failure {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), details: None, hint: None }
    }

    pub fn details(self, details: Value) -> Self {
        Self { details: Some(details.into()), ..self }
    }

    pub fn hint(self, hint: impl Into<Option<String>>) -> Self {
        Self { hint: hint.into(), ..self }
    }
}
