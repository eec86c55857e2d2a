//! Who is calling. A caller's token goes no further than this module.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;

use super::jwt::{Unverified, Verifier};
use super::{Response, json_reply, text};
use crate::call::{Caller, Standing};
use crate::config::{Http, Location, Secret};
use crate::files;

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

pub struct SignIn {
    no_auth: bool,
    /// The token that the host makes where no sign-in is configured.
    token_file: PathBuf,
    token: OnceLock<SecretString>,
    jwts: Verifier,
}

impl SignIn {
    /// Fails now on what would refuse every caller later.
    pub fn new(location: &Location, no_auth: bool, config: &Http) -> Result<Self> {
        let token_file = location.state_dir().join("token");
        let sign_in =
            Self { no_auth, token_file, token: OnceLock::new(), jwts: Verifier::default() };
        for named in config.tokens.iter().filter(|_| !no_auth) {
            named
                .token
                .read()
                .with_context(|| format!("the token of `{}` under [http]", named.subject))?;
        }
        if (no_auth || !config.has_sign_in()) && !config.scopes.is_empty() {
            tracing::warn!(
                "`scopes` are mapped and no caller can have one, so no plugin tool is served. \
                 Sign callers in, or remove `scopes`"
            );
        }
        if !no_auth && !config.has_sign_in() {
            sign_in.own_token()?;
        }
        Ok(sign_in)
    }

    pub fn note(&self, config: &Http) -> String {
        match (self.no_auth, config.has_sign_in()) {
            (true, _) => "anyone on this machine may call".into(),
            (false, true) => "callers sign in as [http] configures".into(),
            (false, false) => format!(
                "send `Authorization: Bearer TOKEN`, with the token in {}",
                self.token_file.display()
            ),
        }
    }

    pub async fn caller(
        &self,
        headers: &HeaderMap,
        config: &Http,
    ) -> Result<Caller, Box<Response>> {
        if self.no_auth {
            return Ok(Caller::local(Standing::Anonymous));
        }
        let credentials =
            headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let Some((_, token)) =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Err(challenge(config, None));
        };
        // Digests are compared, so the time taken tells nothing of a token.
        let digest = Sha256::digest(token.trim());
        let matches = |secret: &SecretString| Sha256::digest(secret.expose_secret()) == digest;
        if !config.has_sign_in() && self.own_token().is_ok_and(matches) {
            return Ok(Caller::local(Standing::Anonymous));
        }
        // Each source has its own prefix, so no subject can pass for another's.
        let signed_in = |subject: String, scopes| Caller {
            subject: subject.into(),
            scopes,
            standing: Standing::SignedIn,
        };
        if let Some(named) =
            config.tokens.iter().find(|named| named.token.read().is_ok_and(|it| matches(&it)))
        {
            return Ok(signed_in(format!("token:{}", named.subject), named.scopes.clone()));
        }
        let Some(oauth) = &config.oauth else {
            return Err(challenge(config, Some("the token is not known")));
        };
        match self.jwts.verify(token.trim(), oauth).await {
            Ok((subject, scopes)) => {
                Ok(signed_in(format!("oauth:{}#{subject}", oauth.issuer), scopes))
            }
            Err(Unverified::Invalid(reason)) => Err(challenge(config, Some(reason))),
            Err(Unverified::NoKeys) => Err(text(
                StatusCode::SERVICE_UNAVAILABLE,
                "The host can't fetch the issuer's keys.",
            )
            .into()),
        }
    }

    /// Kept across restarts, and shared by the hosts of one directory.
    fn own_token(&self) -> Result<&SecretString> {
        if let Some(token) = self.token.get() {
            return Ok(token);
        }
        let path = &self.token_file;
        let make = || {
            files::create_private_dir(files::parent(path))?;
            let token = format!("{:032x}{:032x}\n", rand::random::<u128>(), rand::random::<u128>());
            let file = files::stage(path, &[token.as_bytes()], files::PRIVATE)?;
            file.as_file().sync_all()?;
            file.persist_noclobber(path).map_err(|error| error.error)
        };
        if !path.exists()
            && let Err(error) = make()
            && !path.exists()
        {
            return Err(error).with_context(|| {
                format!(
                    "can't make {}. Make that writable, or set `tokens` under [http]",
                    path.display()
                )
            });
        }
        let token = Secret::File { file: path.clone().into() }.read()?;
        Ok(self.token.get_or_init(|| token))
    }
}

/// RFC 9728: where a client learns which server issues this one's tokens.
pub fn resource_metadata(path: &str, config: &Http) -> Option<Value> {
    let oauth = config.oauth.as_ref().filter(|_| path.starts_with(METADATA_PATH))?;
    let mut metadata = json!({
        "resource": oauth.audience,
        "authorization_servers": [oauth.issuer],
        "bearer_methods_supported": ["header"],
    });
    if !config.scopes.is_empty() {
        metadata["scopes_supported"] = config.scopes.keys().cloned().collect();
    }
    Some(metadata)
}

/// RFC 6750: a request with no token gets no error code.
fn challenge(config: &Http, invalid: Option<&str>) -> Box<Response> {
    let public = config
        .oauth
        .as_ref()
        .and_then(|oauth| Url::parse(&oauth.audience).ok())
        .filter(|url| url.origin().is_tuple());
    let metadata = public.map(|url| {
        format!(
            "{}{METADATA_PATH}{}",
            url.origin().ascii_serialization(),
            url.path().trim_end_matches('/')
        )
    });
    let parameters = [
        ("realm", Some("toolbay")),
        ("error", invalid.map(|_| "invalid_token")),
        ("error_description", invalid),
        ("resource_metadata", metadata.as_deref()),
    ];
    let parameters: Vec<_> = parameters
        .iter()
        .filter_map(|(name, value)| Some(format!(r#"{name}="{}""#, (*value)?)))
        .collect();

    let description = invalid.unwrap_or("send `Authorization: Bearer TOKEN`");
    let body = json!({ "error": invalid.map_or("unauthorized", |_| "invalid_token"), "error_description": description });
    let mut response = json_reply(StatusCode::UNAUTHORIZED, &body);
    response.headers_mut().extend(
        format!("Bearer {}", parameters.join(", "))
            .parse()
            .ok()
            .map(|value| (WWW_AUTHENTICATE, value)),
    );
    response.into()
}
