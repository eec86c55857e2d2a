//! `[connections.NAME]`: a service that the host signs in to for its plugins.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use url::Url;

use super::{ConfigPath, HostRule, Secret};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Connection {
    /// Optional only for `sascli`, whose profile names the service.
    pub url: Option<Url>,
    #[serde(default)]
    pub auth: Auth,
    #[serde(default)]
    pub tls: Tls,
    /// Gives the token to the plugin.
    #[serde(default)]
    pub reveal: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Auth {
    #[default]
    None,
    Token {
        token: Secret,
    },
    Header {
        name: String,
        value: Secret,
    },
    Password(OAuthClient),
    ClientCredentials(OAuthClient),
    RefreshToken(OAuthClient),
    Sascli {
        profile: Option<String>,
        dir: Option<ConfigPath>,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuthClient {
    /// Absolute, or relative to the connection's URL.
    pub token_url: String,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    /// Sends the client's id and secret in the form, for a server that refuses HTTP Basic.
    #[serde(default)]
    pub client_secret_post: bool,
    pub scope: Option<String>,
    pub audience: Option<String>,
    pub resource: Option<String>,
    pub username: Option<String>,
    pub password: Option<Secret>,
    pub refresh_token: Option<Secret>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub ca: Option<ConfigPath>,
    pub cert: Option<ConfigPath>,
    pub key: Option<ConfigPath>,
}

impl Auth {
    pub fn name(&self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Token { .. } => "token",
            Self::Header { .. } => "header",
            Self::Password(_) => "password",
            Self::ClientCredentials(_) => "client_credentials",
            Self::RefreshToken(_) => "refresh_token",
            Self::Sascli { .. } => "sascli",
        }
    }

    /// Where the SAS Viya CLI keeps its profiles, for `sascli`.
    pub fn sas_dir(&self) -> Option<PathBuf> {
        let Self::Sascli { dir, .. } = self else { return None };
        Some(
            dir.as_deref().map_or_else(
                || etcetera::home_dir().unwrap_or_default().join(".sas"),
                Path::to_owned,
            ),
        )
    }
}

impl Connection {
    pub(super) fn check(&self) -> Result<()> {
        match &self.url {
            Some(url) => drop(HostRule::under(url).context("`url` can't be used")?),
            None => ensure!(matches!(self.auth, Auth::Sascli { .. }), "add the service's `url`"),
        }
        ensure!(
            self.tls.cert.is_some() == self.tls.key.is_some(),
            "`tls` needs both `cert` and `key`, or neither"
        );
        match &self.auth {
            Auth::Header { name, .. } => {
                ensure!(name.parse::<http::HeaderName>().is_ok(), "`name` is no header name")
            }
            Auth::Password(it) => ensure!(
                it.username.is_some() && it.password.is_some(),
                "add `username` and `password` to `auth`"
            ),
            Auth::ClientCredentials(it) => {
                ensure!(it.client_secret.is_some(), "add `client_secret` to `auth`")
            }
            Auth::RefreshToken(it) => {
                ensure!(it.refresh_token.is_some(), "add `refresh_token` to `auth`")
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn secret_files(&self) -> Vec<PathBuf> {
        let secrets = match &self.auth {
            Auth::None | Auth::Sascli { .. } => vec![],
            Auth::Token { token: secret } | Auth::Header { value: secret, .. } => vec![secret],
            Auth::Password(it) | Auth::ClientCredentials(it) | Auth::RefreshToken(it) => {
                [&it.client_secret, &it.password, &it.refresh_token].into_iter().flatten().collect()
            }
        };
        let tls =
            [&self.tls.ca, &self.tls.cert, &self.tls.key].into_iter().filter_map(Option::as_deref);
        secrets
            .into_iter()
            .filter_map(Secret::file)
            .chain(tls)
            .map(Path::to_owned)
            .chain(self.auth.sas_dir())
            .collect()
    }
}
