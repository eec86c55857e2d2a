//! From a file to a loaded plugin. Listing needs only the manifest, so code is read from the cache
//! at the first call.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use parking_lot::RwLock;
use tokio::task::spawn_blocking;
use wasmtime::component::Component;

use super::compiler::{Compiled, NotCompiled, Priority, compile};
use super::engine::{Code, Runtime, Tier};
use super::{Fault, Sandbox, Stamp};
use crate::config::Limits;
use crate::manifest::Manifest;
use crate::text::sha256;
use crate::{files, terminal};

pub const MAX_FILE_SIZE: ByteSize = ByteSize::mib(256);

/// Part of a cached manifest's name. Raise the number when `Manifest` or its vetting changes.
const MANIFEST_FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), "-1");

pub struct Plugin {
    /// The SHA-256 of the file.
    pub digest: String,
    pub manifest: Arc<Manifest>,
    path: PathBuf,
    code: RwLock<Option<Arc<Code>>>,
    /// Held while the code is being read or rebuilt.
    loading: Arc<tokio::sync::Mutex<()>>,
    optimised: AtomicBool,
}

impl Plugin {
    fn new(path: &Path, digest: String, manifest: &[u8], tier: Tier) -> Result<Self> {
        Ok(Self {
            digest,
            manifest: serde_json::from_slice(manifest)?,
            path: path.into(),
            code: RwLock::default(),
            loading: Arc::default(),
            optimised: (tier == Tier::Optimised).into(),
        })
    }

    pub fn is_optimised(&self) -> bool {
        self.optimised.load(Relaxed)
    }
}

impl Sandbox {
    /// The plugin, if the cache knows this very state of the file. The file itself is not read.
    pub fn recall(&self, path: &Path, stamp: Stamp, least: Tier) -> Option<Plugin> {
        self.cached(path, &String::from_utf8(self.cache.get(&stamp_entry(stamp))?).ok()?, least)
    }

    /// Reads the file, and compiles it unless the cache has its content at the `least` tier or better.
    pub async fn load(
        self: &Arc<Self>,
        path: &Path,
        limits: Limits,
        least: Tier,
    ) -> Result<Plugin> {
        let _turn = self.compilers.acquire().await?;
        let (sandbox, owned_path) = (self.clone(), path.to_owned());
        let (wasm, digest, cached) = spawn_blocking(move || {
            let stamp = Stamp::of(&owned_path).ok().filter(Stamp::is_settled);
            let (wasm, digest) = read(&owned_path)?;
            if let Some(stamp) =
                stamp.filter(|stamp| Stamp::of(&owned_path).is_ok_and(|now| now == *stamp))
            {
                sandbox.cache.put(&stamp_entry(stamp), digest.as_bytes());
            }
            let cached = sandbox.cached(&owned_path, &digest, least);
            anyhow::Ok((wasm, digest, cached))
        })
        .await??;
        if let Some(plugin) = cached {
            return Ok(plugin);
        }

        let name = files::name(path);
        let _progress = terminal::spinner(format!("Compiling {name}"));
        let mut runtime = self.runtime(least).unwrap_or(&self.optimised);
        let mut compiled = compile(runtime, &wasm, limits, &name, Priority::Normal).await;
        // Winch lacks some of WebAssembly's newer features.
        if runtime.tier == Tier::Quick
            && compiled.as_ref().is_err_and(anyhow::Error::is::<NotCompiled>)
        {
            runtime = &self.optimised;
            compiled = compile(runtime, &wasm, limits, &name, Priority::Normal).await;
        }
        let compiled = compiled?;
        let plugin = Plugin::new(path, digest, compiled.manifest.get().as_bytes(), runtime.tier)?;
        // Reading large code back from the cache would slow the first call.
        let wanted = least == Tier::Quick && compiled.code.len() > 16 << 20;
        *plugin.code.write() = self.keep(&plugin.digest, runtime.tier, compiled, wanted).await?;
        Ok(plugin)
    }

    /// Replaces a plugin's quick code with optimised code. Running calls finish on the old.
    pub async fn optimise(self: &Arc<Self>, plugin: &Plugin, limits: Limits) -> Result<()> {
        let _turn = self.optimisers.acquire().await?;
        let compiled = self.recompile(plugin, limits, Priority::Background).await?;
        let _not_loading = plugin.loading.lock().await;
        let in_use = plugin.code.read().is_some();
        *plugin.code.write() = self.keep(&plugin.digest, Tier::Optimised, compiled, in_use).await?;
        plugin.optimised.store(true, Relaxed);
        tracing::debug!("{} is optimised", plugin.path.display());
        Ok(())
    }

    pub(super) async fn code(
        self: &Arc<Self>,
        plugin: &Arc<Plugin>,
        limits: Limits,
    ) -> Result<Arc<Code>, Fault> {
        if let Some(code) = plugin.code.read().clone() {
            return Ok(code);
        }
        let loading = plugin.loading.clone().lock_owned().await;
        let (sandbox, plugin) = (self.clone(), plugin.clone());
        // A task of its own, so that a rebuild which outlasts this call still serves the next.
        let load = async move {
            let _loading = loading;
            if let Some(code) = plugin.code.read().clone() {
                return Ok(code);
            }
            let code = sandbox
                .read_code(&plugin, limits)
                .await
                .with_context(|| plugin.path.display().to_string())?;
            anyhow::Ok(plugin.code.write().insert(code).clone())
        };
        tokio::spawn(load).await.map_err(Fault::host)?.map_err(Fault::host)
    }

    async fn read_code(self: &Arc<Self>, plugin: &Plugin, limits: Limits) -> Result<Arc<Code>> {
        let (sandbox, digest) = (self.clone(), plugin.digest.clone());
        let cached = move || {
            let mut runtimes = sandbox.runtimes(Tier::Quick);
            runtimes.find_map(|runtime| {
                link(runtime, &sandbox.cache.get(&code_entry(&digest, runtime))?).ok()
            })
        };
        if let Some(code) = spawn_blocking(cached).await? {
            return Ok(code);
        }
        let compiled = self.recompile(plugin, limits, Priority::Normal).await?;
        self.keep(&plugin.digest, Tier::Optimised, compiled, true)
            .await?
            .context("no code was linked")
    }

    async fn recompile(
        &self,
        plugin: &Plugin,
        limits: Limits,
        priority: Priority,
    ) -> Result<Compiled> {
        let path = plugin.path.clone();
        let (wasm, digest) = spawn_blocking(move || read(&path)).await??;
        ensure!(
            digest == plugin.digest,
            "the file has changed, and the old version's code is not in the cache"
        );
        compile(&self.optimised, &wasm, limits, &files::name(&plugin.path), priority).await
    }

    /// Caches what was compiled. Links it too, if that is `wanted` or the cache won't have it.
    async fn keep(
        self: &Arc<Self>,
        digest: &str,
        tier: Tier,
        compiled: Compiled,
        wanted: bool,
    ) -> Result<Option<Arc<Code>>> {
        let (sandbox, digest) = (self.clone(), digest.to_owned());
        let keep = move || {
            let runtime = sandbox.runtime(tier).context("no such engine")?;
            let cached = sandbox.cache.put(&code_entry(&digest, runtime), &compiled.code)
                && sandbox.cache.put(&manifest_entry(&digest), compiled.manifest.get().as_bytes());
            (wanted || !cached).then(|| link(runtime, &compiled.code)).transpose()
        };
        spawn_blocking(keep).await?
    }

    fn cached(&self, path: &Path, digest: &str, least: Tier) -> Option<Plugin> {
        let manifest = self.cache.get(&manifest_entry(digest))?;
        let runtime = self
            .runtimes(least)
            .find(|runtime| self.cache.contains(&code_entry(digest, runtime)))?;
        Plugin::new(path, digest.into(), &manifest, runtime.tier).ok()
    }

    /// The runtimes of the `least` tier or better, best first.
    fn runtimes(&self, least: Tier) -> impl Iterator<Item = &Runtime> {
        [Tier::Optimised, least].into_iter().filter_map(|tier| self.runtime(tier))
    }
}

fn stamp_entry(stamp: Stamp) -> String {
    format!("{}.seen", sha256(format!("{stamp:?}")))
}

fn manifest_entry(digest: &str) -> String {
    format!("{digest}-{MANIFEST_FORMAT}.json")
}

fn code_entry(digest: &str, runtime: &Runtime) -> String {
    format!("{digest}-{}.code", runtime.code_key)
}

/// A file's content and digest, if it looks like a component.
fn read(path: &Path) -> Result<(Vec<u8>, String)> {
    const BUILD: &str = "Build the plugin with `cargo build --release --target wasm32-wasip2`";
    let wasm = files::read(path, MAX_FILE_SIZE).context("it can't be read")?;
    match wasm[..] {
        [] => bail!("it is empty. Copy it again, or remove it"),
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            bail!("it is a core module, not a component. {BUILD}")
        }
        [0, b'a', b's', b'm', ..] => {}
        _ => bail!("it is not WebAssembly. {BUILD}, or download it again"),
    }
    let digest = sha256(&wasm);
    Ok((wasm, digest))
}

#[expect(unsafe_code)]
fn link(runtime: &Runtime, code: &[u8]) -> Result<Arc<Code>> {
    // SAFETY: `code` is what `Component::serialize` wrote in this host's own compiler process. It
    // came through that process's pipe or through the cache, which returns only entries that this
    // user alone could write and whose checksum holds. It is copied, so no file can change under it.
    let component = unsafe { Component::deserialize(&runtime.engine, code) }?;
    Ok(runtime.link(&component)?.into())
}
