//! Where plugins come from: files, HTTPS and OCI registries, and the record of each one's source.

mod provenance;
pub mod registry;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use oci_client::Reference;
use url::{Position, Url};

pub use provenance::Provenance;

use crate::config::is_secure;
use crate::grants::{client_builder, read_within};
use crate::sandbox::MAX_FILE_SIZE;
use crate::{files, terminal};

const STALL_TIME: Duration = Duration::from_secs(60);

pub enum Remote {
    File(PathBuf),
    Web(Url),
    Registry(Reference),
}

impl Remote {
    pub fn parse(text: &str) -> Result<Self> {
        if text.starts_with("https://") || text.starts_with("http://") {
            let url = Url::parse(text)?;
            ensure!(
                is_secure(&url),
                "anyone on the way could swap a plugin that comes over http. Use https"
            );
            Ok(Self::Web(url))
        } else if Path::new(text).exists() || text.ends_with(".wasm") {
            // A link keeps its own name, which stays the same from one version to the next.
            let path = Path::new(text);
            Ok(Self::File(files::resolve(files::parent(path)).join(&*files::name(path))))
        } else {
            registry::reference(text).map(Self::Registry)
        }
    }

    /// What stays the same from one version to the next, with nothing secret in it.
    pub fn source(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Web(url) => format!(
                "{}{}",
                url.origin().ascii_serialization(),
                &url[Position::BeforePath..Position::AfterPath]
            ),
            Self::Registry(reference) => {
                format!("oci://{}/{}", reference.registry(), reference.repository())
            }
        }
    }

    /// The plugin's name, unless the operator gives another.
    pub fn name(&self) -> String {
        Path::new(&self.source()).file_stem().unwrap_or_default().to_string_lossy().into()
    }

    pub async fn fetch(&self) -> Result<Vec<u8>> {
        let fetched = match self {
            Self::File(path) => files::read(path, MAX_FILE_SIZE).map_err(anyhow::Error::from),
            Self::Web(url) => download(url.clone()).await,
            Self::Registry(reference) => registry::pull(reference).await,
        };
        fetched.with_context(|| format!("can't fetch {}", self.source()))
    }
}

async fn download(mut url: Url) -> Result<Vec<u8>> {
    let client = client_builder().connect_timeout(STALL_TIME).read_timeout(STALL_TIME).build()?;
    for _ in 0..10 {
        let reply = client.get(url.clone()).send().await.and_then(|reply| reply.error_for_status());
        let reply = reply.map_err(reqwest::Error::without_url)?;
        let Some(next) =
            reply.headers().get("location").filter(|_| reply.status().is_redirection())
        else {
            let bar = terminal::byte_bar("Downloading".into(), reply.content_length());
            return read_within(reply, MAX_FILE_SIZE, |bytes| bar.inc(bytes)).await;
        };
        let next = url.join(next.to_str()?)?;
        ensure!(
            next.scheme() == "https" || next.scheme() == url.scheme() && is_secure(&next),
            "it redirects to plain http"
        );
        url = next;
    }
    bail!("it redirects without end")
}
