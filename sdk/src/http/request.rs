//! Building a request, and seeing it through retries and redirects.

use std::time::Duration;

use serde::Serialize;
use url::Url;

use super::{Headers, Request, Response, exchange, redirect, retry};
use crate::{AppContext, Error, Result};

/// Kept back from the call's time, so that the tool can report a timeout itself.
const TIME_TO_REPORT: Duration = Duration::from_millis(100);

/// A request being put together. A mistake in any step is reported by [`send`](Self::send).
#[must_use = "nothing is sent until `send` is called"]
pub struct RequestBuilder<'a> {
    request: Result<Request>,
    sender: Sender<'a>,
}

struct Sender<'a> {
    context: &'a AppContext,
    timeout: Duration,
    max_response_bytes: usize,
    retries: u32,
    redirects: u32,
    idempotent: bool,
}

impl<'a> RequestBuilder<'a> {
    pub(super) fn new(context: &'a AppContext, method: &str, url: Result<Url>) -> Self {
        let method = method.to_ascii_uppercase();
        Self {
            request: url.map(|url| Request {
                method,
                url,
                headers: Headers::default(),
                body: Vec::new(),
            }),
            sender: Sender {
                context,
                timeout: Duration::MAX,
                max_response_bytes: 16 << 20,
                retries: 2,
                redirects: 5,
                idempotent: false,
            },
        }
    }

    /// Appends one segment to the path, percent-encoded, so that an argument can't reach another path.
    pub fn segment(self, segment: &str) -> Self {
        self.edit(|request| match request.url.path_segments_mut() {
            Ok(mut path) if !matches!(segment, "" | "." | "..") => {
                path.pop_if_empty().push(segment);
                Ok(())
            }
            _ => {
                Err(Error::invalid_params(format!("`{segment}` cannot be a name in a URL's path.")))
            }
        })
    }

    /// Appends a parameter to the query.
    pub fn query(self, name: &str, value: impl ToString) -> Self {
        self.edit(|request| {
            request.url.query_pairs_mut().append_pair(name, &value.to_string());
            Ok(())
        })
    }

    /// Sets a header, in place of any earlier value.
    pub fn header(self, name: &str, value: &str) -> Self {
        self.edit(|request| {
            request.headers.set(name, value);
            Ok(())
        })
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self {
            request: self.request.map(|request| Request { body: body.into(), ..request }),
            ..self
        }
    }

    /// Sets the body to JSON, and `Content-Type` to `application/json` unless it is set already.
    pub fn json(self, body: &(impl Serialize + ?Sized)) -> Self {
        self.edit(|request| {
            request.body = serde_json::to_vec(body)?;
            if request.headers.get("content-type").is_none() {
                request.headers.set("content-type", "application/json");
            }
            Ok(())
        })
    }

    /// Bounds each attempt, from connecting to the reply's last byte. The call's time left always does.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.sender.timeout = timeout;
        self
    }

    /// Bounds the reply's body. The default is 16 MiB.
    pub fn max_response_bytes(mut self, bytes: usize) -> Self {
        self.sender.max_response_bytes = bytes;
        self
    }

    /// How often to repeat an idempotent request after a timeout, a broken connection, or the status
    /// 408, 429, 502, 503 or 504. The default is 2.
    ///
    /// It waits as long as `Retry-After` says, or else backs off from about 200 ms. Where the wait
    /// would outlast the call, it returns what it has.
    pub fn retries(mut self, retries: u32) -> Self {
        self.sender.retries = retries;
        self
    }

    /// Says that the request is safe to repeat, though its method is `POST` or `PATCH`.
    pub fn idempotent(mut self) -> Self {
        self.sender.idempotent = true;
        self
    }

    /// How many redirects to follow. The default is 5; with 0, a redirect is returned as the reply.
    ///
    /// The host checks each hop. `Authorization` and `Cookie` are not sent on to another origin.
    pub fn redirects(mut self, redirects: u32) -> Self {
        self.sender.redirects = redirects;
        self
    }

    /// Sends the request and reads the whole reply. A status such as 404 is not an error until
    /// [`Response::error_for_status`] makes it one.
    pub fn send(self) -> Result<Response> {
        let (mut request, sender) = (self.request?, self.sender);
        for _ in 0..=sender.redirects {
            let response = sender.send_with_retries(&mut request)?;
            if sender.redirects == 0 || !redirect::follow(&mut request, &response)? {
                return Ok(Response { url: request.url.into(), ..response });
            }
        }
        Err(Error::new(
            "http_error",
            format!("Gave up after {} redirects, before {request}.", sender.redirects),
        ))
    }

    fn edit(mut self, change: impl FnOnce(&mut Request) -> Result<()>) -> Self {
        self.request = self.request.and_then(|mut request| change(&mut request).map(|()| request));
        self
    }
}

impl Sender<'_> {
    fn send_with_retries(&self, request: &mut Request) -> Result<Response> {
        // Some servers refuse a chunked body, and others a POST with no length.
        if !request.body.is_empty() || matches!(request.method.as_str(), "POST" | "PUT" | "PATCH") {
            request.headers.set("content-length", &request.body.len().to_string());
        }
        let retries =
            if self.idempotent || retry::is_idempotent(&request.method) { self.retries } else { 0 };
        let mut retried = 0;
        loop {
            let outcome = exchange(
                self.context,
                request,
                self.timeout.min(self.time_left()),
                self.max_response_bytes,
            );
            match retry::delay(&outcome, retried) {
                Some(delay) if retried < retries && delay < self.time_left() => {
                    self.context.sleep(delay)
                }
                _ => return outcome,
            }
            retried += 1;
        }
    }

    fn time_left(&self) -> Duration {
        self.context.time_left().saturating_sub(TIME_TO_REPORT)
    }
}
