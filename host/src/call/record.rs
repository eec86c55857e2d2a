//! What is kept of each call: a line in the audit log, and metrics. Neither holds an argument.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use serde_json::json;

use super::{Origin, Reply, Snapshot, Stop};
use crate::directory::Installed;
use crate::files;
use crate::grants::Access;
use crate::manifest::Deprecation;

#[derive(Default)]
pub struct Recorder {
    audit: Option<(PathBuf, Mutex<File>)>,
    metrics: Option<Metrics>,
}

struct Metrics {
    calls: Family<CallLabels, Counter>,
    durations: Family<ToolLabel, Histogram, fn() -> Histogram>,
}

type ToolLabel = [(&'static str, Arc<str>); 1];

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct CallLabels {
    method: &'static str,
    tool: Arc<str>,
    outcome: String,
}

/// One call, recorded when dropped, so that a cancelled call is too.
pub struct Record<'a> {
    recorder: &'a Recorder,
    method: &'static str,
    id: u128,
    started: Instant,
    subject: Arc<str>,
    traceparent: Option<String>,
    /// `ok`, `input_required`, `tool_error`, `refused`, `cancelled`, or the code of the host's error.
    outcome: String,
    /// The code of the plugin's own error.
    code: Option<String>,
    /// As served; set only once it is known to exist.
    pub name: Option<Arc<str>>,
    pub plugin: Option<&'a Installed>,
    pub deprecation: Option<&'a Deprecation>,
    pub access: Option<Arc<Access>>,
}

impl Recorder {
    pub fn new(audit: Option<&Path>, metrics: bool) -> Result<Self> {
        let open = |path: &Path| anyhow::Ok((path.to_owned(), open_audit(path)?.into()));
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.0001, 4.0, 10));
        let metrics = metrics.then(|| Metrics {
            calls: Family::default(),
            durations: Family::new_with_constructor(histogram),
        });
        Ok(Self { audit: audit.map(open).transpose()?, metrics })
    }

    pub(super) fn start(&self, method: &'static str, origin: &Origin) -> Record<'_> {
        Record {
            recorder: self,
            method,
            id: rand::random(),
            started: Instant::now(),
            subject: origin.caller.subject.clone(),
            traceparent: origin.traceparent.clone(),
            outcome: String::new(),
            code: None,
            name: None,
            plugin: None,
            deprecation: None,
            access: None,
        }
    }

    /// Opens the audit log anew, after it has been rotated.
    pub fn reopen_audit(&self) -> Result<()> {
        self.audit
            .iter()
            .try_for_each(|(path, file)| open_audit(path).map(|fresh| *file.lock() = fresh))
    }

    pub(super) fn metrics(&self, snapshot: &Snapshot, running: usize, memory: u64) -> String {
        let mut registry = Registry::with_prefix("toolbay");
        if let Some(metrics) = &self.metrics {
            registry.register("calls", "Calls that have ended", metrics.calls.clone());
            registry.register(
                "call_duration_seconds",
                "Time from a request to its result",
                metrics.durations.clone(),
            );
        }
        for (name, help, value) in [
            ("calls_running", "Calls that hold an instance", running),
            ("memory_bytes", "The part of total_memory in use", memory as usize),
            ("plugins", "Plugins being served", snapshot.contents.plugins.len()),
            ("problems", "Problems that `toolbay status` would show", snapshot.problems().len()),
        ] {
            registry.register(name, help, ConstGauge::new(value as i64));
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry)
            .expect("a string takes any text");
        text
    }
}

fn open_audit(path: &Path) -> Result<File> {
    let file = OpenOptions::new().append(true).create(true).mode(files::PRIVATE).open(path);
    file.with_context(|| format!("can't open the audit log {}", path.display()))
}

impl Record<'_> {
    pub fn id(&self) -> String {
        format!("{:032x}", self.id)
    }

    pub fn denials(&self) -> Vec<String> {
        self.access.as_ref().map(|access| access.denials()).unwrap_or_default()
    }

    pub(super) fn finish<T>(&mut self, outcome: &Result<Reply<T>, Stop>) {
        self.outcome = match outcome {
            Ok(Reply::Done(_)) => "ok",
            Ok(Reply::NeedsInput { .. }) => "input_required",
            Err(Stop::Refused(_)) => "refused",
            Err(Stop::Host(failure)) => &failure.code,
            Err(Stop::Tool(failure)) => {
                self.code = Some(failure.code.clone());
                "tool_error"
            }
        }
        .into();
    }
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        let outcome = Some(std::mem::take(&mut self.outcome))
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| "cancelled".into());
        if let Some((path, file)) = &self.recorder.audit {
            let line = json!({
                "time": humantime::format_rfc3339_millis(SystemTime::now()).to_string(),
                "request_id": self.id(),
                "subject": self.subject,
                "method": self.method,
                "tool": self.name,
                "plugin": self.plugin.map(|it| &it.grants.plugin),
                "digest": self.plugin.map(|it| format!("sha256:{}", it.plugin.digest)),
                "outcome": outcome,
                "code": self.code,
                "duration_ms": self.started.elapsed().as_micros() as f64 / 1000.0,
                "denials": self.access.as_ref().map(|access| access.denied_grants()).unwrap_or_default(),
                "traceparent": self.traceparent,
            });
            // One write, so that lines from several hosts don't mix.
            if let Err(error) = file.lock().write_all(format!("{line}\n").as_bytes()) {
                tracing::error!(
                    "can't write to the audit log {}: {error}. The line was {line}",
                    path.display()
                );
            }
        }
        if let Some(metrics) = &self.recorder.metrics {
            // Only a tool's name is sure to be a plain label.
            let tool = self.name.take().filter(|_| self.method == "tools/call").unwrap_or_default();
            metrics
                .durations
                .get_or_create(&[("tool", tool.clone())])
                .observe(self.started.elapsed().as_secs_f64());
            metrics.calls.get_or_create(&CallLabels { method: self.method, tool, outcome }).inc();
        }
    }
}
