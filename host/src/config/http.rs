//! `[http]`: who may call over HTTP, and with what scopes.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use url::{Host, Url};

use super::{Rule, Secret};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    pub tokens: Vec<NamedToken>,
    pub oauth: Option<OAuth>,
    pub scopes: BTreeMap<String, Vec<Rule>>,
    pub allowed_hosts: Vec<String>,
    pub allowed_origins: Vec<Url>,
    pub signing_key: Option<Secret>,
    /// How long an idle MCP session lasts.
    #[serde(with = "humantime_serde")]
    pub session_timeout: Option<Duration>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedToken {
    pub subject: String,
    pub token: Secret,
    #[serde(default)]
    pub scopes: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuth {
    /// Compared with a token's `iss` byte for byte, so it stays a string.
    pub issuer: String,
    /// This server's own URL.
    pub audience: String,
    /// Where the issuer's keys are, if it publishes no metadata.
    pub jwks_url: Option<Url>,
}

impl Http {
    pub fn has_sign_in(&self) -> bool {
        !self.tokens.is_empty() || self.oauth.is_some()
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            self.tokens.iter().all(|token| !token.subject.is_empty()),
            "a token's `subject` is empty"
        );
        let Some(oauth) = &self.oauth else { return Ok(()) };
        let issuer = Url::parse(&oauth.issuer).context("`oauth.issuer` must be a URL")?;
        let secure = is_secure(&issuer) && oauth.jwks_url.as_ref().is_none_or(is_secure);
        ensure!(secure, "`oauth.issuer` and `oauth.jwks_url` must use https, except on loopback");
        ensure!(
            !oauth.audience.is_empty(),
            "`oauth.audience` is empty; give this server's public URL"
        );
        Ok(())
    }
}

/// Whether what is fetched from `url` can't be swapped on the way.
pub fn is_secure(url: &Url) -> bool {
    url.scheme() == "https"
        || match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
}
