//! A service that the host signs in to: its credential and its TLS identity.

use std::sync::Arc;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue};
use parking_lot::Mutex;
use reqwest::{Certificate, Client, Identity};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::mask::Mask;
use super::network::{Network, client_builder};
use super::oauth::{SasProfile, TokenSource};
use super::policy::ConnectionScope;
use super::store::Store;
use crate::config::{self, Auth, ConfigPath, HostRule};
use crate::files;

pub struct Connection {
    pub name: String,
    pub url: Url,
    pub scope: ConnectionScope,
    config: config::Connection,
    tokens: Option<Arc<TokenSource>>,
    store: Arc<Store>,
    network: Arc<Network>,
    /// The client for a private CA or a certificate, with the files that it was built from.
    tls: Mutex<Option<([Vec<u8>; 3], Client)>>,
}

pub struct Credential {
    pub header: HeaderName,
    pub value: HeaderValue,
    pub secret: SecretString,
}

impl Credential {
    /// What must not come back. In `Basic abc` and the like that is the second word, which a
    /// service may echo alone.
    pub fn mask(&self) -> Mask {
        let whole = self.secret.expose_secret().trim();
        let is_scheme = |(scheme, _): &(&str, &str)| {
            self.header == AUTHORIZATION && scheme.chars().all(char::is_alphabetic)
        };
        Mask::new(whole.split_once(' ').filter(is_scheme).map_or(whole, |(_, rest)| rest.trim()))
    }
}

impl PartialEq for Credential {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Connection {
    pub fn new(
        name: &str,
        config: &config::Connection,
        store: &Arc<Store>,
        network: &Arc<Network>,
    ) -> Result<Self> {
        let profile = SasProfile::of(&config.auth);
        let url = match (&config.url, &profile) {
            (Some(url), _) => url.clone(),
            (None, profile) => profile.as_ref().context("it has no `url`")?.endpoint()?,
        };
        let tokens = TokenSource::new(&config.auth, &url, store)?.map(Arc::new);
        let token_url = tokens.as_ref().map(|tokens| tokens.url.clone());
        Ok(Self {
            name: name.into(),
            scope: ConnectionScope { rule: HostRule::under(&url)?, token_url },
            url,
            config: config.clone(),
            tokens,
            store: store.clone(),
            network: network.clone(),
            tls: Mutex::default(),
        })
    }

    /// Whether `other` would sign in the same way, so that this one's token and pool can stay.
    pub fn is_same(&self, other: &Self) -> bool {
        self.config == other.config
            && self.scope == other.scope
            && Arc::ptr_eq(&self.store, &other.store)
    }

    pub fn auth_type(&self) -> &'static str {
        self.config.auth.name()
    }

    pub fn reveals(&self) -> bool {
        self.config.reveal
    }

    pub async fn revealed_token(&self) -> Result<Option<String>, String> {
        let credential = if self.reveals() { self.credential(None).await? } else { None };
        Ok(credential.map(|credential| credential.secret.expose_secret().into()))
    }

    /// The credential to send now; a new one, if that can be had, where the service `rejected` one.
    pub async fn credential(
        &self,
        rejected: Option<&Credential>,
    ) -> Result<Option<Credential>, String> {
        let credential = async {
            let (header, prefix, secret) = match (&self.config.auth, &self.tokens) {
                (_, Some(tokens)) => (
                    AUTHORIZATION,
                    "Bearer ",
                    tokens.token(self.tls_client()?, rejected.map(|it| &it.secret)).await?,
                ),
                (Auth::Token { token }, _) => (AUTHORIZATION, "Bearer ", token.read()?),
                (Auth::Header { name, value }, _) => (name.parse()?, "", value.read()?),
                _ => return Ok(None),
            };
            let mut value = HeaderValue::try_from(format!("{prefix}{}", secret.expose_secret()))
                .context(
                    "the credential holds a line break or another character that no header can",
                )?;
            value.set_sensitive(true);
            Ok(Some(Credential { header, value, secret }))
        };
        credential.await.map_err(|error| self.report(error))
    }

    pub fn client(&self) -> Result<Client, String> {
        self.tls_client().map_err(|error| self.report(error))
    }

    /// The files are read each time, so that a renewed certificate takes effect.
    fn tls_client(&self) -> Result<Client> {
        let config::Tls { ca, cert, key } = &self.config.tls;
        if ca.is_none() && cert.is_none() {
            return self.network.named();
        }
        let read = |path: &Option<ConfigPath>| match path {
            Some(path) => files::read(path, ByteSize::mib(4))
                .with_context(|| format!("can't read {}", path.display())),
            None => Ok(Vec::new()),
        };
        let pems = [read(ca)?, read(cert)?, read(key)?];
        let mut tls = self.tls.lock();
        if let Some((_, client)) = tls.as_ref().filter(|(built_from, _)| *built_from == pems) {
            return Ok(client.clone());
        }
        let mut builder = client_builder();
        if ca.is_some() {
            let roots =
                Certificate::from_pem_bundle(&pems[0]).ok().filter(|roots| !roots.is_empty());
            builder = builder
                .tls_certs_merge(roots.context("`tls.ca` holds no certificate in PEM form")?);
        }
        if cert.is_some() {
            let identity = Identity::from_pem(&pems[1..].join(&b'\n'));
            builder = builder
                .identity(identity.context("`tls.cert` and `tls.key` must be unencrypted PEM")?);
        }
        Ok(tls.insert((pems, builder.build()?)).1.clone())
    }

    /// The log gets the cause, which may name the host's files; the plugin gets only the fact.
    fn report(&self, error: anyhow::Error) -> String {
        tracing::error!(
            "can't sign in to the connection `{0}`: {error:#}. Check [connections.{0}]",
            self.name
        );
        format!(
            "the host could not sign in to the connection `{}`; its log has the cause",
            self.name
        )
    }
}
