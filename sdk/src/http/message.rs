//! Requests and replies, as plain data.

use std::borrow::Cow;
use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::json;
use url::{Position, Url};

use crate::{Error, Result, json};

/// How much of a failed reply an error quotes.
const QUOTED_BYTES: usize = 2000;

/// Header names, in lower case, and their values.
#[derive(Clone, Debug, Default)]
pub struct Headers(pub(super) Vec<(String, String)>);

impl Headers {
    /// The first value of a header, whatever the letter case of its name.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// Every name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub(super) fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.0.push((name.to_ascii_lowercase(), value.into()));
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.0.retain(|(key, _)| !key.eq_ignore_ascii_case(name));
    }
}

/// A request as it is sent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The method, in upper case.
    pub method: String,
    /// Where it goes.
    pub url: Url,
    /// Its headers, before the host adds credentials.
    pub headers: Headers,
    /// Its body.
    pub body: Vec<u8>,
}

/// The method and URL, without the query, which may hold a key.
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, &self.url[..Position::AfterPath])
    }
}

/// A whole reply, of any status.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// Its headers.
    pub headers: Headers,
    /// Its body.
    pub body: Vec<u8>,
    /// The URL that answered, after any redirects.
    pub url: String,
}

impl Response {
    /// A reply, as a test's made-up server would give.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Headers::default(), body: body.into(), url: String::new() }
    }

    /// Sets a header.
    #[must_use]
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.set(name, value);
        self
    }

    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Fails unless the status is 2xx, with the status and the start of the body as details.
    ///
    /// The code is `unauthorized` (401, 403), `not_found` (404, 410), `rate_limited` (429),
    /// `unavailable` (502 to 504) or `http_error`.
    pub fn error_for_status(self) -> Result<Self> {
        let code = match self.status {
            200..300 => return Ok(self),
            401 | 403 => "unauthorized",
            404 | 410 => "not_found",
            429 => "rate_limited",
            502..=504 => "unavailable",
            _ => "http_error",
        };
        Err(self.error(code, format_args!("answered with status {}", self.status)))
    }

    /// The body as UTF-8, with U+FFFD for any bytes that are not.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// The body as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        json::parse(&self.body).map_err(|reason| {
            self.error(
                "http_error",
                format_args!("did not answer with the expected JSON: {reason}"),
            )
        })
    }

    fn error(&self, code: &str, what: fmt::Arguments) -> Error {
        let url = self.url.split(['?', '#']).next().unwrap_or_default();
        let body = String::from_utf8_lossy(&self.body[..self.body.len().min(QUOTED_BYTES)]);
        Error::new(code, format!("{url} {what}"))
            .with_details(json!({ "status": self.status, "body": body }))
    }
}
