//! One request and its reply, over `wasi:http`.

use std::time::Duration;

use url::Position;
use wasip2::clocks::monotonic_clock;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, IncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme,
    http_error_code,
};
use wasip2::io::poll::{Pollable, poll};
use wasip2::io::streams::{OutputStream, StreamError};

use super::{Headers, Request, Response, too_large};
use crate::{AppContext, Error, Result};

const READ_BYTES: u64 = 1 << 20;

pub(super) fn exchange(
    _: &AppContext,
    request: &Request,
    timeout: Duration,
    limit: usize,
) -> Result<Response> {
    let outgoing = head(request)?;
    let body = outgoing.body().expect("the body is taken once");
    let stream = body.write().expect("the stream is taken once");
    // The host starts sending first, since it buffers only a little of the body.
    let reply = outgoing_handler::handle(outgoing, None).map_err(|code| failure(request, &code))?;

    let mut exchange = Exchange {
        request,
        deadline: monotonic_clock::subscribe_duration(
            timeout.as_nanos().try_into().unwrap_or(u64::MAX),
        ),
        upload: Some(Upload {
            writable: stream.subscribe(),
            stream,
            body,
            rest: &request.body,
            flushed: false,
        }),
    };
    exchange.wait_for(&reply.subscribe())?;
    let reply = reply.get().and_then(Result::ok).expect("the reply is ready, and taken once");
    let reply = reply.map_err(|code| failure(request, &code))?;

    let headers = reply.headers().entries().into_iter();
    let headers = headers
        .map(|(name, value)| (name.to_ascii_lowercase(), String::from_utf8_lossy(&value).into()));
    let body = exchange.download(&reply, limit)?;
    Ok(Response { headers: Headers(headers.collect()), ..Response::new(reply.status(), body) })
}

fn head(request: &Request) -> Result<OutgoingRequest> {
    let headers = Fields::new();
    for (name, value) in request.headers.iter() {
        (headers.append(name, value.as_bytes())).map_err(|error| {
            Error::invalid_params(format!("The header `{name}` cannot be sent: {error:?}"))
        })?;
    }
    let method = match request.method.as_str() {
        "GET" => Method::Get,
        "HEAD" => Method::Head,
        "POST" => Method::Post,
        "PUT" => Method::Put,
        "PATCH" => Method::Patch,
        "DELETE" => Method::Delete,
        other => Method::Other(other.into()),
    };
    let url = &request.url;
    let scheme = if url.scheme() == "https" { Scheme::Https } else { Scheme::Http };
    let outgoing = OutgoingRequest::new(headers);
    (outgoing.set_method(&method))
        .and(outgoing.set_scheme(Some(&scheme)))
        .and(outgoing.set_authority(Some(&url[Position::BeforeHost..Position::AfterPort])))
        .and(outgoing.set_path_with_query(Some(&url[Position::BeforePath..Position::AfterQuery])))
        .map_err(|()| {
            Error::invalid_params(format!(
                "{request} has a method or URL that HTTP does not allow."
            ))
        })?;
    Ok(outgoing)
}

struct Exchange<'a> {
    request: &'a Request,
    deadline: Pollable,
    upload: Option<Upload<'a>>,
}

impl Exchange<'_> {
    /// Waits for `event`, sending the body meanwhile: a server may answer before it has read it all.
    fn wait_for(&mut self, event: &Pollable) -> Result<()> {
        while !event.ready() {
            self.step(Some(event))?;
        }
        self.check_deadline()
    }

    fn finish_upload(&mut self) -> Result<()> {
        while self.upload.is_some() {
            self.step(None)?;
        }
        Ok(())
    }

    /// Sends what it can of the body, then blocks until there is room for more, or `event` happens.
    fn step(&mut self, event: Option<&Pollable>) -> Result<()> {
        self.upload = self.upload.take().and_then(Upload::advance);
        let mut awaited: Vec<_> =
            self.upload.iter().map(|upload| &upload.writable).chain(event).collect();
        if !awaited.is_empty() {
            awaited.push(&self.deadline);
            poll(&awaited);
        }
        self.check_deadline()
    }

    fn check_deadline(&self) -> Result<()> {
        if self.deadline.ready() {
            Err(failure(self.request, &ErrorCode::HttpResponseTimeout))
        } else {
            Ok(())
        }
    }

    fn download(&mut self, reply: &IncomingResponse, limit: usize) -> Result<Vec<u8>> {
        let body = reply.consume().expect("the body is taken once");
        let stream = body.stream().expect("the stream is taken once");
        let readable = stream.subscribe();
        let mut bytes = Vec::new();
        loop {
            self.wait_for(&readable)?;
            match stream.read(READ_BYTES) {
                Ok(chunk) if bytes.len() + chunk.len() > limit => {
                    return Err(too_large(self.request, limit));
                }
                Ok(chunk) => bytes.extend_from_slice(&chunk),
                // A server that has said yes may still be reading. One that has said no may never.
                Err(StreamError::Closed) if reply.status() < 300 => {
                    return self.finish_upload().map(|()| bytes);
                }
                Err(StreamError::Closed) => return Ok(bytes),
                Err(StreamError::LastOperationFailed(error)) => {
                    let code = http_error_code(&error).unwrap_or(ErrorCode::HttpResponseIncomplete);
                    return Err(failure(self.request, &code));
                }
            }
        }
    }
}

/// The part of a request's body that is still to send. WASI requires a resource to be dropped before
/// the one that it came from, which is the order of these fields.
struct Upload<'a> {
    writable: Pollable,
    stream: OutputStream,
    body: OutgoingBody,
    rest: &'a [u8],
    flushed: bool,
}

impl Upload<'_> {
    /// Writes what fits now, and returns itself if there is more. A failure only ends the upload:
    /// the reply says why, whether that is a denial or a server that has heard enough.
    fn advance(mut self) -> Option<Self> {
        loop {
            let room = usize::try_from(self.stream.check_write().ok()?).unwrap_or(usize::MAX);
            if room == 0 {
                return Some(self);
            } else if !self.rest.is_empty() {
                let chunk;
                (chunk, self.rest) = self.rest.split_at(room.min(self.rest.len()));
                self.stream.write(chunk).ok()?;
            } else if !self.flushed {
                self.stream.flush().ok()?;
                self.flushed = true;
            } else {
                drop(self.writable);
                drop(self.stream);
                OutgoingBody::finish(self.body, None).ok()?;
                return None;
            }
        }
    }
}

fn failure(request: &Request, cause: &ErrorCode) -> Error {
    use ErrorCode::*;
    let (code, what) = match cause {
        HttpRequestDenied | DestinationIpProhibited => ("denied", "is not allowed for this plugin"),
        DnsTimeout
        | ConnectionTimeout
        | ConnectionReadTimeout
        | ConnectionWriteTimeout
        | HttpResponseTimeout => ("timeout", "got no whole reply in time"),
        DnsError(_) | DestinationNotFound => {
            ("unavailable", "failed: the host's name was not found")
        }
        ConnectionRefused
        | ConnectionLimitReached
        | DestinationUnavailable
        | DestinationIpUnroutable => ("unavailable", "failed: the service could not be reached"),
        // wasmtime reports a reply that was cut short as a protocol error.
        ConnectionTerminated | HttpResponseIncomplete | HttpProtocolError => {
            ("unavailable", "failed: the connection broke")
        }
        HttpRequestBodySize(_) | HttpResponseBodySize(_) => {
            ("too_large", "is over the host's limit on a body's size")
        }
        TlsCertificateError => ("http_error", "failed: the service's certificate is not trusted"),
        InternalError(Some(reason)) => {
            return Error::new("http_error", format!("{request} failed: {reason}"));
        }
        other => return Error::new("http_error", format!("{request} failed: {other:?}")),
    };
    Error::new(code, format!("{request} {what}."))
}
