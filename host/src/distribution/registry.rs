//! OCI registries, in the CNCF's layout for Wasm artifacts.

use std::collections::BTreeMap;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures::TryStreamExt;
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use serde_json::json;
use url::Url;

use super::STALL_TIME;
use crate::config::is_secure;
use crate::manifest::Manifest;
use crate::sandbox::MAX_FILE_SIZE;
use crate::terminal;
use crate::text::sha256;

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";

/// The registry must be named. Docker's default would send a mistyped path to a stranger's repository.
pub fn reference(text: &str) -> Result<Reference> {
    let text = text.trim_start_matches("oci://");
    let has_registry = text
        .split_once('/')
        .is_some_and(|(host, _)| host == "localhost" || host.contains(['.', ':']));
    let reference = text.parse().ok().filter(|_| has_registry);
    let example = "registry.example.com/team/plugin:1.0";
    reference
        .with_context(|| format!("`{text}` is no file, https URL or reference such as {example}"))
}

/// Publishes `wasm`, and gives the digest of its OCI manifest.
pub async fn push(
    reference: &Reference,
    name: &str,
    wasm: Vec<u8>,
    manifest: &Manifest,
) -> Result<String> {
    let (client, auth) = connect(reference)?;
    let title = BTreeMap::from([("org.opencontainers.image.title".into(), name.into())]);
    let layers = [ImageLayer::new(wasm, LAYER_TYPE.into(), Some(title))];
    let config = json!({
        "created": humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [layers[0].sha256_digest()],
        "component": { "exports": manifest.exports, "imports": manifest.imports },
    });
    let config = Config::new(config.to_string(), CONFIG_TYPE.into(), None);
    let notes = [("version", &manifest.version), ("description", &manifest.description)];
    let notes =
        notes.map(|(key, value)| (format!("org.opencontainers.image.{key}"), value.clone()));
    let mut artifact = OciImageManifest::build(&layers, &config, Some(notes.into()));
    artifact.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());

    let _progress = terminal::spinner(format!("Pushing {reference}"));
    client
        .push(reference, &layers, config, &auth, Some(artifact))
        .await
        .map_err(|error| explain(error, reference))?;
    client.fetch_manifest_digest(reference, &auth).await.map_err(|error| explain(error, reference))
}

pub async fn pull(reference: &Reference) -> Result<Vec<u8>> {
    let (client, auth) = connect(reference)?;
    let (artifact, _) = client
        .pull_image_manifest(reference, &auth)
        .await
        .map_err(|error| explain(error, reference))?;
    let layer = match &artifact.layers[..] {
        [layer] if layer.media_type == LAYER_TYPE => layer,
        _ => bail!("it is not a Wasm artifact, which has one layer of {LAYER_TYPE}"),
    };
    let size = u64::try_from(layer.size).ok().filter(|size| *size <= MAX_FILE_SIZE.as_u64());
    let size = size.with_context(|| format!("it is larger than the limit of {MAX_FILE_SIZE}"))?;

    // By its digest alone: a layer's own `urls` could send this host anywhere.
    let mut chunks = client
        .pull_blob_stream(reference, layer.digest.as_str())
        .await
        .map_err(|error| explain(error, reference))?
        .stream;
    let (bar, mut wasm) =
        (terminal::byte_bar(format!("Pulling {reference}"), Some(size)), Vec::new());
    while let Some(chunk) = chunks.try_next().await? {
        wasm.extend_from_slice(&chunk);
        ensure!(wasm.len() as u64 <= size, "the registry sent more than its manifest says");
        bar.inc(chunk.len() as u64);
    }
    ensure!(
        layer.digest == format!("sha256:{}", sha256(&wasm)),
        "what the registry sent doesn't have the digest in its manifest"
    );
    Ok(wasm)
}

/// Like Docker, this speaks plain http to loopback alone, and uses what `docker login` stored.
fn connect(reference: &Reference) -> Result<(Client, RegistryAuth)> {
    let registry = reference.resolve_registry();
    let is_loopback = Url::parse(&format!("http://{registry}")).is_ok_and(|url| is_secure(&url));
    let client = Client::try_from(ClientConfig {
        protocol: if is_loopback {
            ClientProtocol::HttpsExcept(vec![registry.into()])
        } else {
            ClientProtocol::Https
        },
        connect_timeout: Some(STALL_TIME),
        read_timeout: Some(10 * STALL_TIME),
        ..ClientConfig::default()
    })?;
    let server =
        if registry == "index.docker.io" { "https://index.docker.io/v1/" } else { registry };
    let auth = match docker_credential::get_credential(server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            RegistryAuth::Basic(user, password)
        }
        Ok(DockerCredential::IdentityToken(_)) => bail!(
            "Docker holds an identity token for {registry}. Log in with a password or access token"
        ),
        // Its own message would quote the helper's output.
        Err(
            CredentialRetrievalError::HelperCommunicationError
            | CredentialRetrievalError::MalformedHelperResponse,
        ) => {
            tracing::warn!(
                "Docker's credential helper failed, so {registry} is used without signing in"
            );
            RegistryAuth::Anonymous
        }
        Err(_) => RegistryAuth::Anonymous,
    };
    Ok((client, auth))
}

fn explain(error: OciDistributionError, reference: &Reference) -> anyhow::Error {
    use OciDistributionError::{AuthenticationFailure, ServerError, UnauthorizedError};
    match error {
        UnauthorizedError { .. }
        | AuthenticationFailure(_)
        | ServerError { code: 401 | 403, .. } => {
            anyhow::anyhow!("{0} refused access. Run `docker login {0}`", reference.registry())
        }
        other => other.into(),
    }
}
