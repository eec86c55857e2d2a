//! What each caller's open requests hold, so that none can take it all from the rest.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use http::StatusCode;
use http::header::CONTENT_LENGTH;
use http_body::Body;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::body::SMALL;
use super::{Response, text};
use crate::call::{Caller, Standing};
use crate::sandbox::{Budget, Charge};

/// Requests and streams that one signed-in caller may have open.
const MOST_OPEN: usize = 1024;
/// What one caller's large bodies may take together while they arrive.
const UPLOAD_BYTES: usize = 64 << 20;

/// Each caller with an open request. Those requests are the other holders of its semaphore.
#[derive(Default, Clone)]
pub struct Callers(Arc<Mutex<HashMap<Arc<str>, Arc<Semaphore>>>>);

/// One open request.
pub struct Open {
    callers: Callers,
    subject: Arc<str>,
    uploads: Option<Arc<Semaphore>>,
}

impl Callers {
    pub fn open(&self, caller: &Caller) -> Result<Open, Box<Response>> {
        let mut callers = self.0.lock();
        let uploads = callers
            .entry(caller.subject.clone())
            .or_insert_with(|| Semaphore::new(UPLOAD_BYTES).into());
        if caller.standing == Standing::SignedIn && Arc::strong_count(uploads) > MOST_OPEN {
            let message = format!("You have {MOST_OPEN} requests open, which is your limit.");
            return Err(text(StatusCode::TOO_MANY_REQUESTS, message).into());
        }
        Ok(Open {
            callers: self.clone(),
            subject: caller.subject.clone(),
            uploads: Some(uploads.clone()),
        })
    }
}

impl Open {
    /// Waits until this caller's other uploads leave room for one of `bytes`.
    pub async fn upload(&self, bytes: usize) -> Option<SemaphorePermit<'_>> {
        self.uploads.as_ref()?.acquire_many(bytes.min(UPLOAD_BYTES) as u32).await.ok()
    }

    /// Stays open, and keeps `beside`, until the reply has been sent. A large part of the reply
    /// counts against the host's memory until the client has read it.
    pub fn hold_for(
        self,
        response: Response,
        budget: &Budget,
        beside: impl Send + Sync + 'static,
    ) -> Response {
        let (budget, length) = (budget.clone(), response.body().size_hint().exact());
        let charge = move |data: Bytes| match data.len() > SMALL {
            true => Bytes::from_owner(Charged { _charge: budget.charge(data.len()), data }),
            false => data,
        };
        let mut response = response.map(|body| {
            body.map_frame(move |frame| {
                let _held = (&self, &beside);
                frame.map_data(&charge)
            })
            .boxed()
        });
        response.headers_mut().extend(length.map(|length| (CONTENT_LENGTH, length.into())));
        response
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        let mut callers = self.callers.0.lock();
        if self.uploads.take().is_some_and(|uploads| Arc::strong_count(&uploads) == 2) {
            callers.remove(&self.subject);
        }
    }
}

struct Charged {
    data: Bytes,
    _charge: Charge,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}
