//! Keeping web pages out: `Host` against DNS rebinding, `Origin` against other sites, and CORS for
//! the origins that the operator allows.

use std::net::IpAddr;

use http::header::{self, HeaderMap, HeaderValue};
use http::uri::Authority;
use url::Url;

use crate::config::Http;

/// The origin to grant access to, if the request came from an allowed one.
pub fn check(headers: &HeaderMap, config: &Http) -> Result<Option<HeaderValue>, &'static str> {
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(host) = host.filter(|host| is_allowed_host(host, config)) else {
        return Err(
            "This Host is not allowed. The operator can add it to `allowed_hosts` under [http].",
        );
    };
    let Some(origin) = headers.get(header::ORIGIN) else { return Ok(None) };
    match origin.to_str().ok().and_then(|origin| Url::parse(origin).ok()) {
        Some(url)
            if config.allowed_origins.iter().any(|allowed| allowed.origin() == url.origin()) =>
        {
            Ok(Some(origin.clone()))
        }
        Some(url) if host == url.authority() => Ok(None),
        _ => Err(
            "This Origin is not allowed. The operator can add it to `allowed_origins` under [http].",
        ),
    }
}

/// An address in `Host` is always safe: rebinding needs a name.
fn is_allowed_host(host: &Authority, config: &Http) -> bool {
    let name = host.host();
    let is = |allowed: &str| allowed.eq_ignore_ascii_case(name) || host == allowed;
    let public_url = || Url::parse(&config.oauth.as_ref()?.audience).ok();
    is("localhost")
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || config.allowed_hosts.iter().any(|allowed| is(allowed))
        || public_url().is_some_and(|url| url.host_str().is_some_and(is))
}

pub fn allow(
    response: &mut HeaderMap,
    origin: Option<HeaderValue>,
    asked_headers: Option<HeaderValue>,
) {
    let Some(origin) = origin else { return };
    response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    response.insert(
        header::ACCESS_CONTROL_ALLOW_METHODS,
        HeaderValue::from_static("GET, POST, DELETE"),
    );
    response.insert(
        header::ACCESS_CONTROL_EXPOSE_HEADERS,
        HeaderValue::from_static("mcp-session-id, www-authenticate"),
    );
    response.insert(header::VARY, HeaderValue::from_static("origin"));
    response.extend(asked_headers.map(|asked| (header::ACCESS_CONTROL_ALLOW_HEADERS, asked)));
}
