//! Failures, as the model reads them.

use std::fmt::{self, Display};

use serde_json::Value;

use crate::bindings::types::Failure;

/// The result of a tool, or of anything that a tool calls.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure that the model can read and recover from.
///
/// `?` turns any standard error, an `anyhow::Error` or a string into one, with the code
/// `internal_error` and the whole chain of causes as its message. Make your own where the model
/// can do something about it:
///
/// ```
/// # use toolbay_sdk::prelude::*;
/// let error = Error::not_found("There is no order 17.")
///     .with_details(json!({ "order": 17 }))
///     .with_hint("Call list_orders to see which exist.");
/// assert_eq!(error.code(), "not_found");
/// ```
// Not a `std::error::Error` itself, since that would rule out the conversion from every other one.
#[derive(Debug)]
pub struct Error(Box<Parts>);

#[derive(Debug)]
struct Parts {
    code: String,
    message: String,
    details: Option<Value>,
    hint: Option<String>,
    needs_input: bool,
}

impl Error {
    /// A failure with a code of your own, which should be stable and in snake_case.
    pub fn new(code: impl Into<String>, message: impl Display) -> Self {
        let (code, message) = (code.into(), message.to_string());
        Self(Box::new(Parts { code, message, details: None, hint: None, needs_input: false }))
    }

    /// The arguments fit the schema, but make no sense.
    pub fn invalid_params(message: impl Display) -> Self {
        Self::new("invalid_params", message)
    }

    /// What the arguments name does not exist.
    pub fn not_found(message: impl Display) -> Self {
        Self::new("not_found", message)
    }

    /// Something failed that other arguments would not fix.
    pub fn internal(message: impl Display) -> Self {
        Self::new("internal_error", message)
    }

    pub(crate) fn unanswered(key: &str) -> Self {
        let message = format!(
            "`{key}` needs the client's answer; only tools, prompts and resource reads can ask"
        );
        let mut error = Self::new("input_required", message);
        error.0.needs_input = true;
        error
    }

    pub(crate) fn from_host(failure: Failure) -> Self {
        let mut error = Self::new(failure.code, failure.message);
        error.0.details = failure.details.and_then(|details| serde_json::from_str(&details).ok());
        error.0.hint = failure.hint;
        error
    }

    /// Adds facts that a program could act on.
    #[must_use]
    pub fn with_details(mut self, details: Value) -> Self {
        self.0.details = Some(details);
        self
    }

    /// Adds what to try next. It reaches the model as `_hint`.
    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// The kind of failure, such as `not_found`.
    pub fn code(&self) -> &str {
        &self.0.code
    }

    /// What went wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// See [`with_details`](Self::with_details).
    pub fn details(&self) -> Option<&Value> {
        self.0.details.as_ref()
    }

    /// See [`with_hint`](Self::with_hint).
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// Whether this only stops the handler until the client has answered a question. Code that
    /// catches errors should pass such a one on.
    pub fn needs_input(&self) -> bool {
        self.0.needs_input
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl<E: Into<Box<dyn std::error::Error>>> From<E> for Error {
    fn from(error: E) -> Self {
        let error = error.into();
        let causes = std::iter::successors(Some(&*error), |error| error.source());
        Self::internal(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let Parts { code, message, details, hint, .. } = *error.0;
        Self {
            code,
            message,
            details: details.map(|details| details.to_string()),
            hint,
            extra: None,
        }
    }
}
