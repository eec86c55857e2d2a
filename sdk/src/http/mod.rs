//! A small blocking HTTP client, on standard `wasi:http`.
//!
//! The host checks each request against the operator's grants, and adds a connection's credentials
//! to requests under its URL.
//!
//! ```
//! use toolbay_sdk::http::Client;
//! use toolbay_sdk::prelude::*;
//!
//! fn order(id: &str, context: &AppContext) -> Result<Value> {
//!     let shop = Client::connection(context, "shop")?;
//!     shop.get("/orders").segment(id).query("expand", "items").send()?.error_for_status()?.json()
//! }
//! ```
//!
//! | Error code | Cause |
//! |---|---|
//! | `denied` | No grant covers the request. The host adds what was denied. |
//! | `timeout` | No whole reply came in time. |
//! | `unavailable` | The service could not be reached, or the connection broke. |
//! | `too_large` | The request or the reply is over a limit. |
//! | `invalid_params` | The URL or a header is malformed. |
//! | `http_error` | TLS failed, redirects went on too long, or the reply is not what was asked for. |

#[cfg(not(target_family = "wasm"))]
mod fake;
mod message;
mod redirect;
mod request;
mod retry;
#[cfg(target_family = "wasm")]
mod wasi;

#[cfg(not(target_family = "wasm"))]
pub(crate) use fake::FakeServer;
#[cfg(not(target_family = "wasm"))]
use fake::exchange;
pub use message::{Headers, Request, Response};
pub use request::RequestBuilder;
pub use url::Url;
#[cfg(target_family = "wasm")]
use wasi::exchange;

use crate::{AppContext, Error, Result};

/// Starts requests, to any URL or under a connection's.
#[derive(Clone, Copy)]
pub struct Client<'a> {
    context: &'a AppContext,
    base: Option<&'a str>,
}

impl<'a> Client<'a> {
    /// A client for absolute URLs.
    pub fn new(context: &'a AppContext) -> Self {
        Self { context, base: None }
    }

    /// A client that also takes paths, and appends them to the URL of the named connection.
    pub fn connection(context: &'a AppContext, name: &str) -> Result<Self> {
        Ok(Self { context, base: Some(&context.connection(name)?.url) })
    }

    /// Starts a request with any method.
    pub fn request(&self, method: &str, url: &str) -> RequestBuilder<'a> {
        RequestBuilder::new(self.context, method, resolve(self.base, url))
    }

    /// Starts a `GET`.
    pub fn get(&self, url: &str) -> RequestBuilder<'a> {
        self.request("GET", url)
    }

    /// Starts a `POST`.
    pub fn post(&self, url: &str) -> RequestBuilder<'a> {
        self.request("POST", url)
    }

    /// Starts a `PUT`.
    pub fn put(&self, url: &str) -> RequestBuilder<'a> {
        self.request("PUT", url)
    }

    /// Starts a `DELETE`.
    pub fn delete(&self, url: &str) -> RequestBuilder<'a> {
        self.request("DELETE", url)
    }
}

fn resolve(base: Option<&str>, url: &str) -> Result<Url> {
    let parsed = match (Url::parse(url), base) {
        // Appended, where `Url::join` would drop the connection's own path.
        (Err(url::ParseError::RelativeUrlWithoutBase), Some(base)) if !url.is_empty() => {
            Url::parse(&format!("{}/{}", base.trim_end_matches('/'), url.trim_start_matches('/')))
        }
        (Err(url::ParseError::RelativeUrlWithoutBase), Some(base)) => Url::parse(base),
        (parsed, _) => parsed,
    };
    let refuse = |reason: &dyn std::fmt::Display| {
        Error::invalid_params(format!("`{url}` cannot be requested: {reason}"))
            .with_hint("Give a URL such as https://example.com/page.")
    };
    match parsed {
        Err(error) => Err(refuse(&error)),
        Ok(url) if !is_web(&url) => {
            Err(refuse(&"it must be http or https, with no user name or password"))
        }
        Ok(url) => Ok(url),
    }
}

fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().is_none()
}

fn too_large(request: &Request, limit: usize) -> Error {
    Error::new("too_large", format!("{request} gave a reply of more than {limit} bytes."))
        .with_hint("Ask for less at a time.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolves_urls() {
        let api = Some("https://a.test/api");
        for (base, url, expected) in [
            (api, "/items?x=1", Some("https://a.test/api/items?x=1")),
            (Some("https://a.test/api/"), "items", Some("https://a.test/api/items")),
            (api, "", api),
            (api, "//b.test/x", Some("https://a.test/api/b.test/x")),
            (api, "https://b.test/a b", Some("https://b.test/a%20b")),
            (None, "/items", None),
            (None, "ftp://a.test/", None),
            (None, "https://me:secret@a.test/", None),
        ] {
            assert_eq!(resolve(base, url).ok().as_ref().map(Url::as_str), expected, "{url}");
        }
    }
}
