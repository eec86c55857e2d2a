//! One outbound request: checked, signed, sent, and its reply bounded and masked.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use bytesize::ByteSize;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH};
use http::{HeaderValue, Method, Request, Response, StatusCode};

use url::Url;

use super::Access;
use super::connection::{Connection, Credential};
use super::mask::Mask;
use super::network::PrivateAddress;
use super::policy::{self, Denied, Route};
use crate::config::edit::Grant;

/// A body up to this size is held, so that it can be sent again after a 401. A larger one streams.
const HELD_BODY: usize = 1 << 20;
const MOST_OPEN_REQUESTS: usize = 32;

pub type Body = BoxStream<'static, Result<Bytes, SendError>>;

#[derive(Debug, Clone)]
pub enum SendError {
    Denied,
    TooManyRequests,
    RequestTooLarge(ByteSize),
    ReplyTooLarge(ByteSize),
    Timeout,
    Refused,
    Failed(String),
}

impl std::fmt::Display for SendError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{self:?}")
    }
}

impl std::error::Error for SendError {}

impl From<anyhow::Error> for SendError {
    fn from(error: anyhow::Error) -> Self {
        let refused =
            |cause: &std::io::Error| cause.kind() == std::io::ErrorKind::ConnectionRefused;
        if let Some(own) = error.chain().find_map(|cause| cause.downcast_ref::<Self>()) {
            own.clone()
        } else if error.chain().any(|cause| cause.is::<PrivateAddress>()) {
            Self::Denied
        } else if error.chain().filter_map(|cause| cause.downcast_ref()).any(refused) {
            Self::Refused
        } else {
            Self::Failed(format!("{error:#}"))
        }
    }
}

impl From<reqwest::Error> for SendError {
    fn from(error: reqwest::Error) -> Self {
        anyhow::Error::new(error.without_url()).into()
    }
}

/// The plugin's own bounds. The call's deadline applies besides.
#[derive(Default, Clone, Copy)]
pub struct Timeouts {
    pub first_byte: Option<Duration>,
    pub between_bytes: Option<Duration>,
}

impl Access {
    pub async fn send(
        self: Arc<Self>,
        request: Request<Body>,
        timeouts: Timeouts,
    ) -> Result<Response<Body>, SendError> {
        let (head, body) = request.into_parts();
        let url = Url::parse(&head.uri.to_string())
            .map_err(|error| SendError::Failed(format!("bad URL: {error}")))?;
        let connections: Vec<_> = self.grants.connections().collect();
        let scopes: Vec<_> = connections.iter().map(|connection| &connection.scope).collect();
        let limit = self.limits.http_size;
        let mut body = bounded(body, limit, SendError::RequestTooLarge(limit));
        let admitted = policy::route(&self.grants.config.hosts, &scopes, &head.method, &url)
            .map_err(|reason| self.deny_request(&head.method, &url, reason))
            .and_then(|route| Ok((route, OpenRequest::new(self.clone())?)));
        if admitted.is_err() {
            // Some guests abort if a body that they are still writing is closed, and never see why.
            while let Some(Ok(_)) = body.next().await {}
        }
        let (route, open) = admitted?;

        let mut request = reqwest::Request::new(head.method.clone(), url.clone());
        *request.headers_mut() = head.headers;
        if let Some(traceparent) =
            self.traceparent.as_ref().and_then(|text| HeaderValue::from_str(text).ok())
        {
            request.headers_mut().entry("traceparent").or_insert(traceparent);
        }
        attach(&mut request, body).await?;

        let network = &self.grants.services.network;
        let exchange = async {
            Ok::<_, SendError>(match (network.canned_reply(&head.method, &url), route) {
                (Some(canned), _) => (canned?, None),
                (None, Route::Named) => (network.named()?.execute(request).await?, None),
                (None, Route::PublicOnly) => {
                    (network.public_only(&url).await?.execute(request).await?, None)
                }
                (None, Route::Connection(index)) => {
                    send_signed(connections[index], request).await?
                }
            })
        };
        let (reply, mask) =
            within(timeouts.first_byte, exchange).await?.map_err(|error| match error {
                SendError::Denied => self.deny_request(&head.method, &url, Denied::PrivateAddress),
                other => other,
            })?;
        Ok(relay(reply, mask, timeouts.between_bytes, open))
    }

    fn deny_request(&self, method: &Method, url: &Url, reason: Denied) -> SendError {
        let origin = url.origin().ascii_serialization();
        let (why, grantable) = match reason {
            Denied::NotGranted => ("", true),
            Denied::PrivateAddress => (" (a wildcard never reaches a private address)", true),
            Denied::TokenEndpoint => (" (a connection's token endpoint)", false),
            Denied::Method => (" (this method is never allowed)", false),
        };
        let what = format!("{method} {origin}");
        self.deny(&what, &format!("{}{why}", url.path()), grantable.then_some(Grant::Host(origin)));
        SendError::Denied
    }
}

/// Sends `request` with the connection's credential, and once more if a 401 leads to a new one.
async fn send_signed(
    connection: &Arc<Connection>,
    request: reqwest::Request,
) -> Result<(reqwest::Response, Option<Mask>), SendError> {
    let client = connection.client().map_err(SendError::Failed)?;
    let send = async |mut request: reqwest::Request, credential: &Option<Credential>| {
        if let Some(credential) = credential {
            let headers = request.headers_mut();
            headers.insert(credential.header.clone(), credential.value.clone());
            // A compressed reply could not be masked.
            headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        client.execute(request).await
    };
    let mut credential = connection.credential(None).await.map_err(SendError::Failed)?;
    let again = request.try_clone();
    let mut reply = send(request, &credential).await?;
    if reply.status() == StatusCode::UNAUTHORIZED {
        let renewed =
            connection.credential(credential.as_ref()).await.map_err(SendError::Failed)?;
        if let Some(again) = again.filter(|_| renewed != credential) {
            credential = renewed;
            reply = send(again, &credential).await?;
        }
    }
    let hidden = credential.filter(|_| !connection.reveals());
    Ok((reply, hidden.as_ref().map(Credential::mask)))
}

async fn attach(request: &mut reqwest::Request, mut body: Body) -> Result<(), SendError> {
    let mut held = Vec::new();
    while let Some(chunk) = body.try_next().await? {
        held.extend_from_slice(&chunk);
        if held.len() > HELD_BODY {
            *request.body_mut() =
                Some(reqwest::Body::wrap_stream(stream::iter([Ok(held.into())]).chain(body)));
            return Ok(());
        }
    }
    if !held.is_empty() || [Method::POST, Method::PUT, Method::PATCH].contains(request.method()) {
        request.headers_mut().insert(CONTENT_LENGTH, held.len().into());
        *request.body_mut() = Some(held.into());
    }
    Ok(())
}

fn relay(
    reply: reqwest::Response,
    mask: Option<Mask>,
    patience: Option<Duration>,
    open: OpenRequest,
) -> Response<Body> {
    let mut response = Response::new(());
    (*response.status_mut(), *response.headers_mut()) = (reply.status(), reply.headers().clone());
    if let Some(mask) = &mask {
        for value in response.headers_mut().values_mut() {
            let mut bytes = value.as_bytes().to_vec();
            mask.hide(&mut bytes);
            *value = HeaderValue::from_bytes(&bytes).expect("stars are valid in a header");
        }
    }
    let limit = open.0.limits.http_size;
    let chunks =
        stream::try_unfold((reply, mask, open), move |(mut reply, mut mask, open)| async move {
            let chunk = match (within(patience, reply.chunk()).await??, &mut mask) {
                (Some(chunk), Some(mask)) => Some(mask.feed(&chunk)),
                (Some(chunk), None) => Some(chunk),
                (None, _) => mask.take().map(Mask::finish),
            };
            Ok(chunk.map(|chunk| (chunk, (reply, mask, open))))
        });
    let chunks = chunks.try_filter(|chunk| std::future::ready(!chunk.is_empty()));
    response.map(|()| bounded(chunks.boxed(), limit, SendError::ReplyTooLarge(limit)))
}

fn bounded(body: Body, limit: ByteSize, error: SendError) -> Body {
    let mut seen = 0;
    let count = move |chunk: Result<Bytes, SendError>| {
        seen += chunk.as_ref().map_or(0, Bytes::len) as u64;
        if seen > limit.as_u64() { Err(error.clone()) } else { chunk }
    };
    body.map(count).boxed()
}

async fn within<T>(time: Option<Duration>, work: impl Future<Output = T>) -> Result<T, SendError> {
    match time {
        Some(time) => tokio::time::timeout(time, work).await.map_err(|_| SendError::Timeout),
        None => Ok(work.await),
    }
}

/// Counts a request, and the socket that it holds, until its reply is dropped.
struct OpenRequest(Arc<Access>);

impl OpenRequest {
    fn new(access: Arc<Access>) -> Result<Self, SendError> {
        let before = access.open_requests.fetch_add(1, Relaxed);
        Some(Self(access)).filter(|_| before < MOST_OPEN_REQUESTS).ok_or(SendError::TooManyRequests)
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        self.0.open_requests.fetch_sub(1, Relaxed);
    }
}
