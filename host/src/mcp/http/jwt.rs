//! Checking OAuth access tokens against the issuer's published keys.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use futures::FutureExt;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Header, Validation};
use parking_lot::RwLock;
use serde::Deserialize;
use serde_json::Value;
use sha2::digest::Output;
use sha2::{Digest, Sha256};
use url::Url;

use crate::config::{OAuth, is_secure};
use crate::grants::{client_builder, read_within};

/// How long a key that the issuer has withdrawn can still be accepted, while the issuer is reachable.
const KEYS_LAST: Duration = Duration::from_secs(5 * 60);
/// An unknown key makes the host fetch again, but no more often than this.
const FETCH_GAP: Duration = Duration::from_secs(2);
const CLOCK_SKEW_SECONDS: u64 = 5;
const MOST_REMEMBERED: usize = 10_000;

pub enum Unverified {
    Invalid(&'static str),
    NoKeys,
}

#[derive(Default)]
pub struct Verifier {
    keys: Arc<RwLock<Option<Arc<Keys>>>>,
    fetching: Arc<tokio::sync::Mutex<()>>,
}

struct Keys {
    issuer: OAuth,
    /// Each with its id.
    keys: Vec<(Option<String>, DecodingKey)>,
    fetched: Option<Instant>,
    tried: Instant,
    /// The claims of tokens that these keys have verified, by each token's digest. Checking a
    /// signature costs as much as the rest of a call.
    verified: RwLock<HashMap<Output<Sha256>, Arc<Value>>>,
}

impl Verifier {
    /// The token's subject and scopes.
    pub async fn verify(
        &self,
        token: &str,
        oauth: &OAuth,
    ) -> Result<(String, Vec<String>), Unverified> {
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| Unverified::Invalid("the token is not a signed JWT"))?;
        if let Some(keys) = self.cached(oauth) {
            let is_fresh = keys.fetched.is_some_and(|at| at.elapsed() < KEYS_LAST);
            let issuer_is_down = keys.fetched.is_some_and(|at| at < keys.tried);
            // Callers don't wait for an issuer that failed last time. The fetch goes on without them.
            if !is_fresh && issuer_is_down {
                self.refresh(oauth).now_or_never();
            }
            if (is_fresh || issuer_is_down)
                && let Some(verdict) = keys.verify(token, &header)
            {
                return verdict;
            }
        }
        let keys = self.refresh(oauth).await.filter(|keys| keys.fetched.is_some());
        let keys = keys.ok_or(Unverified::NoKeys)?;
        keys.verify(token, &header)
            .unwrap_or(Err(Unverified::Invalid("no key of the issuer signed the token")))
    }

    fn cached(&self, oauth: &OAuth) -> Option<Arc<Keys>> {
        self.keys.read().clone().filter(|keys| keys.issuer == *oauth)
    }

    /// While the issuer can't be reached, the keys from before stay in use.
    async fn refresh(&self, oauth: &OAuth) -> Option<Arc<Keys>> {
        let turn = self.fetching.clone().lock_owned().await;
        let old = self.cached(oauth);
        if old.as_ref().is_some_and(|keys| keys.tried.elapsed() < FETCH_GAP) {
            return old;
        }
        let (slot, issuer) = (self.keys.clone(), oauth.clone());
        // A task of its own, so that clients who hang up can't make the host fetch without pause.
        let refresh = async move {
            let (outcome, tried) = (fetch(&issuer).await, Instant::now());
            let (keys, fetched) = match outcome {
                Ok(keys) => (keys, Some(tried)),
                Err(error) => {
                    let issuer = &issuer.issuer;
                    tracing::error!(
                        "can't fetch the keys of {issuer}: {error:#}. Check `oauth` under [http]"
                    );
                    old.map(|old| (old.keys.clone(), old.fetched)).unwrap_or_default()
                }
            };
            let keys = Arc::new(Keys { issuer, keys, fetched, tried, verified: RwLock::default() });
            *slot.write() = Some(keys.clone());
            drop(turn);
            keys
        };
        tokio::spawn(refresh).await.ok()
    }
}

impl Keys {
    /// `None` if none of these keys signed the token.
    fn verify(
        &self,
        token: &str,
        header: &Header,
    ) -> Option<Result<(String, Vec<String>), Unverified>> {
        let digest = Sha256::digest(token);
        let is_live = |claims: &Arc<Value>| {
            claims["exp"].as_u64() > Some(jsonwebtoken::get_current_timestamp())
        };
        if let Some(claims) = self.verified.read().get(&digest).cloned().filter(is_live) {
            return Some(identity(&claims));
        }
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.issuer.issuer]);
        validation.set_audience(&[&self.issuer.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        (validation.validate_nbf, validation.leeway) = (true, CLOCK_SKEW_SECONDS);

        let mut candidates =
            self.keys.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid);
        candidates.find_map(|(_, key)| {
            let reason = match jsonwebtoken::decode::<Value>(token, key, &validation) {
                Ok(token) => {
                    let (mut verified, claims) = (self.verified.write(), Arc::new(token.claims));
                    if verified.len() < MOST_REMEMBERED {
                        verified.insert(digest, claims.clone());
                    }
                    return Some(identity(&claims));
                }
                Err(error) => match error.kind() {
                    ErrorKind::ExpiredSignature => "the token has expired",
                    ErrorKind::ImmatureSignature => "the token is not valid yet",
                    ErrorKind::InvalidAudience => "the token is for another audience",
                    ErrorKind::InvalidIssuer => "the token is from another issuer",
                    ErrorKind::MissingRequiredClaim(_) => {
                        "the token needs the claims exp, iss, aud and sub"
                    }
                    _ => return None,
                },
            };
            Some(Err(Unverified::Invalid(reason)))
        })
    }
}

fn identity(claims: &Value) -> Result<(String, Vec<String>), Unverified> {
    let subject = claims["sub"]
        .as_str()
        .filter(|subject| !subject.is_empty())
        .ok_or(Unverified::Invalid("the token has no subject"))?;
    // RFC 9068 says `scope`; Entra and Okta say `scp`.
    let scopes = match claims.get("scope").unwrap_or(&claims["scp"]) {
        Value::String(scopes) => scopes.split_whitespace().map(String::from).collect(),
        scopes => Vec::deserialize(scopes).unwrap_or_default(),
    };
    Ok((subject.into(), scopes))
}

async fn fetch(oauth: &OAuth) -> Result<Vec<(Option<String>, DecodingKey)>> {
    let client = client_builder().timeout(Duration::from_secs(5)).build()?;
    let get = |url: Url| {
        let client = &client;
        async move {
            ensure!(is_secure(&url), "{url} is not https");
            let reply = client.get(url).send().await?.error_for_status()?;
            Ok(serde_json::from_slice::<Value>(&read_within(reply, ByteSize::mib(1), drop).await?)?)
        }
    };
    let url = match &oauth.jwks_url {
        Some(url) => url.clone(),
        None => {
            // RFC 8414 puts its path before the issuer's own; OpenID Connect puts it after.
            let issuer = Url::parse(&oauth.issuer)?;
            let path = issuer.path().trim_end_matches('/');
            let metadata =
                match get(issuer.join(&format!("/.well-known/oauth-authorization-server{path}"))?)
                    .await
                {
                    Ok(metadata) if metadata["jwks_uri"].is_string() => metadata,
                    _ => {
                        get(issuer.join(&format!("{path}/.well-known/openid-configuration"))?)
                            .await?
                    }
                };
            ensure!(
                metadata["issuer"] == *oauth.issuer,
                "its metadata names the issuer {}",
                metadata["issuer"]
            );
            metadata["jwks_uri"].as_str().context("its metadata has no `jwks_uri`")?.parse()?
        }
    };
    // A key of an unknown kind is passed over. So is a shared one, with which anyone could sign.
    let usable = |jwk: &Value| {
        let jwk = Jwk::deserialize(jwk).ok().filter(|_| jwk["use"] != "enc")?;
        let key =
            DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        Some((jwk.common.key_id, key))
    };
    Ok(get(url).await?["keys"]
        .as_array()
        .context("its key set has no `keys`")?
        .iter()
        .filter_map(usable)
        .collect())
}
