//! Access tokens from an OAuth token endpoint (RFC 6749).

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use bytesize::ByteSize;
use reqwest::Client;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;
use url::form_urlencoded::byte_serialize;

use super::network::read_within;
use super::store::{Scope, Store};
use crate::config::{Auth, OAuthClient};
use crate::files;
use crate::text::{clip, sha256};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// A failure is repeated to all who ask within this time, so that a wrong password is tried once.
const FAILURE_LASTS: Duration = Duration::from_secs(2);

pub struct TokenSource {
    pub url: Url,
    client: OAuthClient,
    flow: Flow,
    store: Arc<Store>,
    latest: Arc<Mutex<Option<Fetched>>>,
    /// A refresh token that the store failed to take, with its key. The one before it is spent.
    unsaved: parking_lot::Mutex<Option<(String, String)>>,
}

enum Flow {
    Password,
    ClientCredentials,
    RefreshToken,
    Sas(SasProfile),
}

struct Fetched {
    token: Result<SecretString, String>,
    until: Instant,
}

impl TokenSource {
    /// `None` where `auth` uses no token endpoint.
    pub fn new(auth: &Auth, service: &Url, store: &Arc<Store>) -> Result<Option<Self>> {
        let (flow, client) = match (auth, SasProfile::of(auth)) {
            (_, Some(profile)) => {
                let token_url = "/SASLogon/oauth/token".into();
                (
                    Flow::Sas(profile),
                    OAuthClient {
                        token_url,
                        client_id: "sas.cli".into(),
                        ..OAuthClient::default()
                    },
                )
            }
            (Auth::Password(client), _) => (Flow::Password, client.clone()),
            (Auth::ClientCredentials(client), _) => (Flow::ClientCredentials, client.clone()),
            (Auth::RefreshToken(client), _) => (Flow::RefreshToken, client.clone()),
            _ => return Ok(None),
        };
        let url = service.join(&client.token_url).context("`token_url` is not a URL")?;
        Ok(Some(Self {
            url,
            client,
            flow,
            store: store.clone(),
            latest: Arc::default(),
            unsaved: Default::default(),
        }))
    }

    /// The cached token, unless it is about to expire or is the one that was `rejected`.
    pub async fn token(
        self: &Arc<Self>,
        http: Client,
        rejected: Option<&SecretString>,
    ) -> Result<SecretString> {
        let mut latest = self.latest.clone().lock_owned().await;
        let is_rejected = |token: &SecretString| {
            rejected.is_some_and(|it| it.expose_secret() == token.expose_secret())
        };
        let usable =
            |it: &&Fetched| Instant::now() < it.until && !it.token.as_ref().is_ok_and(is_rejected);
        let token = match latest.as_ref().filter(usable) {
            Some(fetched) => fetched.token.clone(),
            None => {
                // A task of its own: if the call were cancelled midway, a rotated token would be lost.
                let source = self.clone();
                let renew = async move {
                    let (token, lasts) = match source.fetch(&http).await {
                        Ok((token, lasts)) => (Ok(token), lasts),
                        Err(error) => (Err(format!("{error:#}")), FAILURE_LASTS),
                    };
                    latest.insert(Fetched { token, until: Instant::now() + lasts }).token.clone()
                };
                tokio::spawn(renew).await?
            }
        };
        token.map_err(|reason| anyhow!(reason))
    }

    /// A new token, and how long to use it.
    async fn fetch(&self, http: &Client) -> Result<(SecretString, Duration)> {
        let required = |secret: &Option<crate::config::Secret>| {
            secret.as_ref().context("a secret is missing")?.read()
        };
        let reply = match &self.flow {
            Flow::ClientCredentials => {
                self.request(http, &[("grant_type", "client_credentials")]).await?
            }
            Flow::Password => {
                let (user, password) =
                    (self.client.username.as_deref(), required(&self.client.password)?);
                let (user, password) = (user.unwrap_or_default(), password.expose_secret());
                self.request(
                    http,
                    &[("grant_type", "password"), ("username", user), ("password", password)],
                )
                .await?
            }
            Flow::RefreshToken => self.refresh(http, required(&self.client.refresh_token)?).await?,
            Flow::Sas(profile) => self.refresh(http, profile.refresh_token()?).await?,
        };
        let token = reply["access_token"].as_str().filter(|token| !token.is_empty());
        let seconds =
            reply["expires_in"].as_u64().or_else(|| reply["expires_in"].as_str()?.parse().ok());
        let lifetime = Duration::from_secs(seconds.unwrap_or(3600).min(24 * 3600));
        let margin = (lifetime / 10).min(Duration::from_secs(60));
        Ok((token.context("the token endpoint gave no `access_token`")?.into(), lifetime - margin))
    }

    /// Uses the newest successor of the `first` refresh token. Servers revoke the whole chain when
    /// a spent token comes again, so hosts that share the store take turns.
    async fn refresh(&self, http: &Client, first: SecretString) -> Result<Value> {
        let scope = Scope::of_host("refresh-tokens");
        let key = sha256(format!("{} {}", self.url, first.expose_secret()));
        let exchange = async {
            let stored = self.store.get(&scope, &key).await?;
            let unsaved =
                self.unsaved.lock().clone().filter(|(of, _)| *of == key).map(|(_, token)| token);
            let newest = unsaved.or(stored.clone()).unwrap_or_else(|| first.expose_secret().into());
            let reply = self
                .request(http, &[("grant_type", "refresh_token"), ("refresh_token", &newest)])
                .await?;
            let next = reply["refresh_token"].as_str().unwrap_or(&newest);
            let mut unsaved = None;
            if next != stored.as_deref().unwrap_or(first.expose_secret())
                && let Err(error) = self.store.put(&scope, &key, next).await
            {
                tracing::error!(
                    "a rotated refresh token is only in memory until the next renewal: {error:#}"
                );
                unsaved = Some((key.clone(), next.to_owned()));
            }
            *self.unsaved.lock() = unsaved;
            Ok(reply)
        };
        self.store.exclusively(&key, 2 * REQUEST_TIMEOUT, exchange).await?
    }

    async fn request(&self, http: &Client, grant: &[(&str, &str)]) -> Result<Value> {
        let client = &self.client;
        let secret = client.client_secret.as_ref().map(|secret| secret.read()).transpose()?;
        let secret = secret.as_ref().map(ExposeSecret::expose_secret);
        let optional = [
            ("scope", &client.scope),
            ("audience", &client.audience),
            ("resource", &client.resource),
        ];
        let mut form = grant.to_vec();
        form.extend(
            optional.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?))),
        );

        let mut request = http
            .post(self.url.clone())
            .timeout(REQUEST_TIMEOUT)
            .header("accept", "application/json");
        // The SAS CLI's client has an empty secret, and still signs in with HTTP Basic.
        match secret.or(matches!(self.flow, Flow::Sas(_)).then_some("")) {
            Some(secret) if !client.client_secret_post => {
                let encode = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
                request = request.basic_auth(encode(&client.client_id), Some(encode(secret)));
            }
            secret => {
                form.push(("client_id", &client.client_id));
                form.extend(secret.map(|secret| ("client_secret", secret)));
            }
        }

        let reply = request.form(&form).send().await?;
        let status = reply.status();
        let body: Value =
            serde_json::from_slice(&read_within(reply, ByteSize::mib(1), drop).await?)
                .unwrap_or_default();
        if !status.is_success() {
            // Only the code: a description may quote the credentials.
            let code = body["error"]
                .as_str()
                .filter(|code| code.chars().all(|c| c.is_ascii_lowercase() || c == '_'));
            bail!("{} answered {status} {}", self.url, clip(code.unwrap_or_default(), 40));
        }
        Ok(body)
    }
}

/// A profile of the SAS Viya command line.
pub struct SasProfile {
    dir: PathBuf,
    name: String,
}

impl SasProfile {
    pub fn of(auth: &Auth) -> Option<Self> {
        let Auth::Sascli { profile, .. } = auth else { return None };
        Some(Self { dir: auth.sas_dir()?, name: profile.as_deref().unwrap_or("Default").into() })
    }

    pub fn endpoint(&self) -> Result<Url> {
        Ok(self.read("config.json", "sas-endpoint", "sas-viya profile init")?.parse()?)
    }

    fn refresh_token(&self) -> Result<SecretString> {
        Ok(self.read("credentials.json", "refresh-token", "sas-viya auth login")?.into())
    }

    fn read(&self, file: &str, key: &str, command: &str) -> Result<String> {
        let path = self.dir.join(file);
        let read = || {
            let profiles: Value = serde_json::from_str(&files::read_text(&path)?)?;
            profiles[&self.name][key].as_str().map(String::from).context("it is not there")
        };
        read().with_context(|| {
            format!(
                "no `{key}` for the profile `{}` in {}; run `{command}`",
                self.name,
                path.display()
            )
        })
    }
}
