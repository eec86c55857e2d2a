//! Compiling, in a child process: nothing else bounds its time and memory. The child also runs
//! `describe` and vets the schemas, so the host does no unbounded work on an unknown file.
//!
//! The child reads the component from standard input, and writes a line of JSON and then the code.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytesize::ByteSize;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use tokio::io::AsyncWriteExt;
use wasmtime::component::Component;

use super::describe::{REBUILD, describe};
use super::engine::{Layout, Runtime, Tier};
use super::printed::Printed;
use crate::config::Limits;
use crate::files::widen_pipe;
use crate::text::clip;

/// The hidden subcommand that runs [`child`].
pub const SUBCOMMAND: &str = "compile";

const MAX_TIME: Duration = Duration::from_secs(300);
const MAX_MEMORY: ByteSize = ByteSize::gib(4);
const MAX_MANIFEST: ByteSize = ByteSize::mib(8);

#[derive(Serialize, Deserialize)]
struct Job {
    tier: Tier,
    layout: Layout,
    timeout: Duration,
    memory: u64,
    priority: Priority,
}

#[derive(Serialize, Deserialize)]
struct Report {
    printed: String,
    manifest: Result<Box<RawValue>, String>,
    /// Whether compiling itself succeeded, whatever came after.
    compiled: bool,
}

/// The compiler refused the code, which another compiler may yet accept.
#[derive(Debug)]
pub(super) struct NotCompiled(String);

impl std::fmt::Display for NotCompiled {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

pub(super) struct Compiled {
    pub manifest: Box<RawValue>,
    pub code: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Priority {
    /// Someone is waiting.
    Normal,
    /// Gives way to calls.
    Background,
}

/// Runs the child for `runtime`. `name` is who printed, for the log.
pub(super) async fn compile(
    runtime: &Runtime,
    wasm: &[u8],
    limits: Limits,
    name: &str,
    priority: Priority,
) -> Result<Compiled> {
    let (timeout, memory) = (limits.timeout, limits.memory.as_u64());
    let job = Job { tier: runtime.tier, layout: runtime.layout, timeout, memory, priority };
    // On Linux this stays the running program even after an upgrade has replaced its file.
    let program = if cfg!(target_os = "linux") {
        PathBuf::from("/proc/self/exe")
    } else {
        std::env::current_exe()?
    };
    let mut child = tokio::process::Command::new(program)
        .args([SUBCOMMAND, &serde_json::to_string(&job)?])
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .context("can't start the compiler")?;
    let mut input = child.stdin.take().context("the compiler has no input")?;
    widen_pipe(&input);
    child.stdout.iter().for_each(widen_pipe);
    let feed = async move { drop(input.write_all(wasm).await) };
    let ((), output) =
        tokio::time::timeout(MAX_TIME, futures::future::join(feed, child.wait_with_output()))
            .await
            .map_err(|_| {
                anyhow!(
                    "compiling took more than {} s. Make the plugin smaller",
                    MAX_TIME.as_secs()
                )
            })?;

    let mut output = output?;
    let Some(end) = memchr::memchr(b'\n', &output.stdout).filter(|_| output.status.success())
    else {
        let said = String::from_utf8_lossy(&output.stderr);
        let (status, said) = (output.status, clip(said.trim(), 500));
        bail!(NotCompiled(format!(
            "the compiler stopped ({status}; it may use {MAX_MEMORY}): {said}"
        )));
    };
    let report: Report = serde_json::from_slice(output.stdout.drain(..=end).as_slice())?;
    if priority == Priority::Normal {
        Printed::log(&name, &report.printed);
    }
    match report.manifest {
        Ok(manifest) => Ok(Compiled { manifest, code: output.stdout }),
        Err(reason) if report.compiled => bail!(reason),
        Err(reason) => bail!(NotCompiled(reason)),
    }
}

pub fn child(job: &str) -> Result<()> {
    let job: Job = serde_json::from_str(job)?;
    let cores = super::cores() as u64;
    // The limit on processor time also ends a child whose host was killed.
    for (resource, most) in
        [(Resource::Data, MAX_MEMORY.as_u64()), (Resource::Cpu, MAX_TIME.as_secs() * cores)]
    {
        let now = getrlimit(resource);
        let current = Some(now.current.map_or(most, |current| current.min(most)));
        let _some_systems_refuse = setrlimit(resource, Rlimit { current, ..now });
    }
    if job.priority == Priority::Background {
        let _only_a_courtesy = rustix::process::nice(10);
    }
    let mut wasm = Vec::new();
    std::io::stdin().read_to_end(&mut wasm)?;

    let mut printed = String::new();
    let built = build(&job, &wasm, &mut printed);
    let compiled = !built.as_ref().is_err_and(anyhow::Error::is::<NotCompiled>);
    let (manifest, code) = match built {
        Ok(Compiled { manifest, code }) => (Ok(manifest), code),
        Err(error) => (Err(clip(&format!("{error:#}"), 2000).into()), Vec::new()),
    };
    let mut output = std::io::stdout().lock();
    writeln!(output, "{}", serde_json::to_string(&Report { printed, manifest, compiled })?)?;
    Ok(output.write_all(&code).and_then(|()| output.flush())?)
}

fn build(job: &Job, wasm: &[u8], printed: &mut String) -> Result<Compiled> {
    let runtime = Runtime::new(job.tier, job.layout, 1)?;
    let component = Component::new(&runtime.engine, wasm).map_err(|error| {
        anyhow!(NotCompiled(format!(
            "it can't be compiled: {error:#}. If the file is cut short or damaged, copy it again"
        )))
    })?;
    let code = runtime.link(&component).map_err(|error| anyhow!("{error:#}. {REBUILD}"))?;

    let memory = ByteSize(job.memory);
    let limits = Limits { timeout: job.timeout, memory, total_memory: memory, ..Limits::default() };
    let manifest;
    (manifest, *printed) = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(describe(&code, limits));
    let manifest = to_raw_value(&manifest?)?;
    ensure!(
        manifest.get().len() as u64 <= MAX_MANIFEST.as_u64(),
        "its manifest is above {MAX_MANIFEST}. Split it up"
    );
    Ok(Compiled { manifest, code: component.serialize()? })
}
