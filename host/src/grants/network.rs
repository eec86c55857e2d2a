//! The HTTP clients that all plugins share, and so their connection pools.

use std::fmt;
use std::net::SocketAddr;
use std::sync::OnceLock;

use anyhow::{Result, anyhow, ensure};
use bytes::Bytes;
use bytesize::ByteSize;
use http::{HeaderMap, Method, StatusCode};
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, ClientBuilder};
use url::Url;

use super::policy::public_only;

/// Each client is built at first use, since that reads the system's roots.
#[derive(Default)]
pub struct Network {
    named: OnceLock<Result<Client, String>>,
    public_only: OnceLock<Result<Client, String>>,
    proxies: OnceLock<Matcher>,
    /// Under `toolbay test`, these stand in for the whole network.
    canned: Option<Vec<CannedReply>>,
}

#[derive(Clone)]
pub struct CannedReply {
    pub method: Method,
    /// Without a query, it answers any query.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// A name that a wildcard allowed leads to no public address.
#[derive(Debug)]
pub struct PrivateAddress;

impl fmt::Display for PrivateAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the name leads to a private address")
    }
}

impl std::error::Error for PrivateAddress {}

/// The settings of every client. It follows no redirect, since each hop must pass the policy.
pub fn client_builder() -> ClientBuilder {
    Client::builder()
        .user_agent(concat!("toolbay/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .pool_max_idle_per_host(32)
}

/// The whole body of a reply to the host itself. `seen` hears of each part.
pub async fn read_within(
    mut reply: reqwest::Response,
    limit: ByteSize,
    seen: impl Fn(u64),
) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await.map_err(reqwest::Error::without_url)? {
        ensure!(
            (body.len() + chunk.len()) as u64 <= limit.as_u64(),
            "the reply is larger than {limit}"
        );
        seen(chunk.len() as u64);
        body.extend(chunk);
    }
    Ok(body)
}

impl Network {
    pub fn canned(replies: Vec<CannedReply>) -> Self {
        Self { canned: Some(replies), ..Self::default() }
    }

    /// `None` on a real network.
    pub(super) fn canned_reply(
        &self,
        method: &Method,
        url: &Url,
    ) -> Option<Result<reqwest::Response>> {
        let answers = |reply: &&CannedReply| {
            let same_place =
                reply.url[..url::Position::AfterPath] == url[..url::Position::AfterPath];
            reply.method == method
                && same_place
                && reply.url.query().is_none_or(|query| url.query() == Some(query))
        };
        let Some(canned) = self.canned.as_ref()?.iter().find(answers) else {
            return Some(Err(anyhow!("the case has no canned reply for {method} {url}")));
        };
        let mut reply = http::Response::new(canned.body.clone());
        (*reply.status_mut(), *reply.headers_mut()) = (canned.status, canned.headers.clone());
        Some(Ok(reply.into()))
    }

    /// The client for a host that the operator named.
    pub(super) fn named(&self) -> Result<Client> {
        built(&self.named, client_builder)
    }

    /// A client that takes `url` to a public address or nowhere.
    pub(super) async fn public_only(&self, url: &Url) -> Result<Client> {
        if self
            .proxies
            .get_or_init(Matcher::from_system)
            .intercept(&url.as_str().parse()?)
            .is_none()
        {
            return built(&self.public_only, || {
                client_builder().no_proxy().dns_resolver(PublicResolver)
            });
        }
        // The proxy dials, and may pick any of the name's addresses, so all must be public.
        if let Some(name) = url.domain() {
            let addresses: Vec<_> = tokio::net::lookup_host((name, 0)).await?.collect();
            let public = public_only(addresses.iter(), |address| address.ip());
            ensure!(public.is_ok_and(|public| public.len() == addresses.len()), PrivateAddress);
        }
        self.named()
    }
}

fn built(
    client: &OnceLock<Result<Client, String>>,
    builder: impl FnOnce() -> ClientBuilder,
) -> Result<Client> {
    let client =
        client.get_or_init(|| builder().build().map_err(|error| format!("{:#}", anyhow!(error))));
    client.clone().map_err(|reason| anyhow!("the host can't set up TLS: {reason}"))
}

/// Checks the very addresses that are dialled, so a name can't change in between.
struct PublicResolver;

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let public = public_only(addresses, SocketAddr::ip).map_err(|_| PrivateAddress)?;
            Ok(Box::new(public.into_iter()) as Addrs)
        })
    }
}
