//! Reading a request's body, within bounds of size and time.

use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http_body::Body;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::Value;

use super::callers::Open;
use super::{Response, json_reply, text};
use crate::mcp::wire::{self, Rejection};

const UPLOAD_TIME: Duration = Duration::from_secs(30);
/// A body or a reply up to this size is not worth counting.
pub const SMALL: usize = 64 << 10;

pub async fn read(mut body: Incoming, limit: usize, open: &Open) -> Result<Bytes, Box<Response>> {
    let too_large =
        |rejection: Rejection| json_reply(StatusCode::PAYLOAD_TOO_LARGE, &rejection.to_json());
    let stated = body.size_hint().exact().map(|size| size as usize);
    let read = async {
        let (mut bytes, mut share) = (Vec::new(), None);
        while let Some(frame) = body.frame().await {
            let frame =
                frame.map_err(|_| text(StatusCode::BAD_REQUEST, "The body was cut short."))?;
            bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
            if stated.unwrap_or(bytes.len()) > limit {
                // A client that is still sending would miss the refusal, so a little more is read.
                let drain = async { while let Some(Ok(_)) = body.frame().await {} };
                let _or_it_is_cut_off = tokio::time::timeout(Duration::from_secs(1), drain).await;
                return Err(too_large(Rejection::too_large(limit, &bytes, &[])));
            }
            if bytes.len() > SMALL && share.is_none() {
                share = Some(open.upload(stated.unwrap_or(limit)).await);
            }
        }
        wire::check_values(&bytes).map_err(too_large)?;
        Ok(tidy(bytes))
    };
    let late = |_| {
        text(
            StatusCode::REQUEST_TIMEOUT,
            format!("The body did not arrive within {UPLOAD_TIME:?}."),
        )
    };
    Ok(tokio::time::timeout(UPLOAD_TIME, read).await.map_err(late)??)
}

/// rmcp parses the body, and refuses `"arguments": null`, which the stdio transport accepts.
fn tidy(body: Vec<u8>) -> Bytes {
    const KEY: &[u8] = br#""arguments""#;
    let has_null = memchr::memmem::find_iter(&body, KEY)
        .filter_map(|at| body[at + KEY.len()..].trim_ascii_start().strip_prefix(b":"))
        .any(|value| value.trim_ascii_start().starts_with(b"null"));
    match has_null.then(|| wire::read(&body)) {
        Some(Ok(message)) => Value::from(message).to_string().into(),
        _ => body.into(),
    }
}
