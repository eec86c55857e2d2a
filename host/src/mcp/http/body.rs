//! Bounds on what requests hold: their bodies on the way in, and their replies on the way out.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http_body::Body;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Response, json_reply, text};
use crate::call::{Caller, Standing};
use crate::mcp::wire::{self, Rejection};
use crate::sandbox::Budget;

const UPLOAD_TIME: Duration = Duration::from_secs(30);
/// Large bodies that are being read or parsed may take this much together.
const UPLOAD_BYTES: usize = 256 << 20;
const SMALL: usize = 64 << 10;
/// Requests and streams that one signed-in caller may have open.
const MOST_OPEN: usize = 1024;

pub struct Uploads(Semaphore);

impl Default for Uploads {
    fn default() -> Self {
        Self(Semaphore::new(UPLOAD_BYTES))
    }
}

impl Uploads {
    pub async fn read(
        &self,
        mut body: Incoming,
        limit: usize,
    ) -> Result<(Bytes, Option<SemaphorePermit<'_>>), Box<Response>> {
        let too_large = || {
            json_reply(
                StatusCode::PAYLOAD_TOO_LARGE,
                &Rejection::too_large(limit, &[], &[]).to_json(),
            )
        };
        let stated = body.size_hint().exact().map(|size| size as usize);
        let read = async {
            if stated.is_some_and(|size| size > limit) {
                // A client that is still sending would miss the refusal, so a little more is read.
                let drain = async { while let Some(Ok(_)) = body.frame().await {} };
                let _or_it_is_cut_off = tokio::time::timeout(Duration::from_secs(1), drain).await;
                return Err(too_large());
            }
            // A body of unknown length is most often small, and takes its share once it has come.
            let mut share = self.share(stated.unwrap_or(limit / 16)).await;
            let bytes = match Limited::new(body, limit).collect().await {
                Ok(collected) => collected.to_bytes(),
                Err(error) if error.is::<LengthLimitError>() => return Err(too_large()),
                Err(_) => return Err(text(StatusCode::BAD_REQUEST, "The body was cut short.")),
            };
            if stated.is_none() {
                drop(share);
                share = self.share(bytes.len()).await;
            }
            Ok((tidy(bytes), share))
        };
        let late = |_| {
            text(
                StatusCode::REQUEST_TIMEOUT,
                format!("The body did not arrive within {UPLOAD_TIME:?}."),
            )
        };
        Ok(tokio::time::timeout(UPLOAD_TIME, read).await.map_err(late)??)
    }

    async fn share(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        if bytes > SMALL {
            self.0.acquire_many(bytes.min(UPLOAD_BYTES) as u32).await.ok()
        } else {
            None
        }
    }
}

/// rmcp parses the body, and refuses `"arguments": null`, which the stdio transport accepts.
fn tidy(body: Bytes) -> Bytes {
    let after_key = memchr::memmem::find_iter(&body, br#""arguments""#)
        .map(|at| body[at + 11..].trim_ascii_start());
    let has_null = after_key
        .filter_map(|rest| rest.strip_prefix(b":"))
        .any(|it| it.trim_ascii_start().starts_with(b"null"));
    has_null
        .then(|| wire::read(&body).ok())
        .flatten()
        .map_or(body.clone(), |message| Value::from(message).to_string().into())
}

/// How many requests each signed-in caller has open, so that none can take every connection.
#[derive(Default, Clone)]
pub struct Open(Arc<Mutex<HashMap<Arc<str>, usize>>>);

pub struct Counted(Option<(Open, Arc<str>)>);

impl Open {
    pub fn count(&self, caller: &Caller) -> Result<Counted, Box<Response>> {
        if caller.standing != Standing::SignedIn {
            return Ok(Counted(None));
        }
        let mut counts = self.0.lock();
        let count = counts.entry(caller.subject.clone()).or_default();
        if *count == MOST_OPEN {
            return Err(text(
                StatusCode::TOO_MANY_REQUESTS,
                format!("You have {MOST_OPEN} requests open, which is your limit."),
            )
            .into());
        }
        *count += 1;
        Ok(Counted(Some((self.clone(), caller.subject.clone()))))
    }
}

impl Counted {
    /// Keeps the count until the reply has been sent. A large part of it counts against the host's
    /// memory until the client has read it.
    pub fn hold_for(self, response: Response, budget: &Budget) -> Response {
        struct Charged(
            Bytes,
            #[expect(dead_code, reason = "it is held to be dropped")] crate::sandbox::Charge,
        );
        impl AsRef<[u8]> for Charged {
            fn as_ref(&self) -> &[u8] {
                &self.0
            }
        }
        let (budget, length) = (budget.clone(), response.body().size_hint().exact());
        let charge = move |data: Bytes| {
            let charge = (data.len() > SMALL).then(|| budget.charge(data.len()));
            charge.map_or(data.clone(), |charge| Bytes::from_owner(Charged(data, charge)))
        };
        let mut response = response.map(|body| {
            body.map_frame(move |frame| {
                let _held = &self;
                frame.map_data(&charge)
            })
            .boxed()
        });
        response
            .headers_mut()
            .extend(length.map(|length| (http::header::CONTENT_LENGTH, length.into())));
        response
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let Some((open, subject)) = &self.0 else { return };
        let mut counts = open.0.lock();
        match counts.get_mut(subject) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(counts.remove(subject)),
        }
    }
}
