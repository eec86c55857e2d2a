//! Redirects, which the host leaves to the plugin so that it sees and checks each hop.

use super::{Request, Response, is_web};
use crate::{Error, Result};

/// Turns `request` into the one that `response` redirects to, and says whether there is one.
pub(super) fn follow(request: &mut Request, response: &Response) -> Result<bool> {
    let (301..=303 | 307 | 308, Some(location)) =
        (response.status, response.headers.get("location"))
    else {
        return Ok(false);
    };
    let Some(target) = request.url.join(location).ok().filter(is_web) else {
        return Err(Error::new(
            "http_error",
            format!("{request} redirects to `{location}`, which cannot be requested."),
        ));
    };
    if target.origin() != request.url.origin() {
        for name in ["authorization", "cookie", "proxy-authorization"] {
            request.headers.remove(name);
        }
    }
    let becomes_get = match response.status {
        301 | 302 => request.method == "POST",
        303 => request.method != "HEAD",
        _ => false,
    };
    if becomes_get {
        request.method = "GET".into();
        request.body = Vec::new();
        request.headers.0.retain(|(name, _)| !name.starts_with("content-"));
    }
    request.url = target;
    Ok(true)
}
