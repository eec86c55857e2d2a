//! `wasi:http`, carried out by the call's grants.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use http::{Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use crate::grants::{Access, SendError, Timeouts};

type Background = Box<dyn Future<Output = Result<(), Error>> + Send>;

/// `None` while a plugin describes itself.
pub struct Outbound(pub Option<Arc<Access>>);

impl WasiHttpHooks for Outbound {
    /// The client sets it, from the URL that the policy saw.
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Background,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Background), Error>> + Send> {
        let access = self.0.clone();
        let timeouts = options.map_or_else(Timeouts::default, |options| Timeouts {
            first_byte: options.first_byte_timeout,
            between_bytes: options.between_bytes_timeout,
        });
        let broken =
            |error: Error| SendError::Failed(format!("the request's body is incomplete: {error}"));
        let request = request.map(|body| body.into_data_stream().map_err(broken).boxed());
        Box::new(async move {
            let response = access
                .ok_or(Error::HttpRequestDenied)?
                .send(request, timeouts)
                .await
                .map_err(to_wasi)?;
            let response = response.map(|body| {
                BodyExt::boxed_unsync(StreamBody::new(body.map_ok(Frame::data).map_err(to_wasi)))
            });
            Ok((response, Box::new(std::future::ready(Ok(()))) as Background))
        })
    }
}

fn to_wasi(error: SendError) -> Error {
    match error {
        SendError::Denied => Error::HttpRequestDenied,
        SendError::TooManyRequests => Error::ConnectionLimitReached,
        SendError::RequestTooLarge(limit) => Error::HttpRequestBodySize(Some(limit.as_u64())),
        SendError::ReplyTooLarge(limit) => Error::HttpResponseBodySize(Some(limit.as_u64())),
        SendError::Timeout => Error::ConnectionReadTimeout,
        SendError::Refused => Error::ConnectionRefused,
        SendError::Failed(reason) => Error::InternalError(Some(reason)),
    }
}
