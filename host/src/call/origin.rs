//! Where a request comes from.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::mpsc;

use crate::catalog::Toolsets;
use crate::sandbox::Event;

pub struct Origin {
    pub caller: Arc<Caller>,
    /// `{protocolVersion, capabilities, info}`, as the client reports them.
    pub client: Arc<str>,
    /// Only a client with an MCP session has a hand of its own.
    pub hand: Option<Arc<Hand>>,
    pub traceparent: Option<String>,
    pub answers: Option<Answers>,
    pub events: Option<mpsc::Sender<Event>>,
}

impl Origin {
    /// A call from the command line, which can answer no question.
    pub fn command_line(caller: Caller) -> Self {
        let info = serde_json::json!({ "name": "toolbay", "version": env!("CARGO_PKG_VERSION") });
        let version = rmcp::model::ProtocolVersion::LATEST;
        let client =
            serde_json::json!({ "protocolVersion": version, "capabilities": {}, "info": info })
                .to_string();
        Self {
            caller: caller.into(),
            client: client.into(),
            hand: None,
            traceparent: None,
            answers: None,
            events: None,
        }
    }
}

/// Who is calling, as the host has verified.
#[derive(Debug, PartialEq)]
pub struct Caller {
    pub subject: Arc<str>,
    pub scopes: Vec<String>,
    pub standing: Standing,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Standing {
    /// Started the host: over stdio, or on the command line. Scopes don't apply.
    Operator,
    /// Over HTTP, where nobody signs in as anyone in particular.
    Anonymous,
    /// One of several, and so held to a fair share.
    SignedIn,
}

impl Caller {
    pub fn local(standing: Standing) -> Self {
        Self { subject: "local".into(), scopes: Vec::new(), standing }
    }
}

/// A client's answers to an input request, and the state that came back with them.
pub struct Answers {
    pub responses: Map<String, Value>,
    pub state: Option<String>,
}

/// The toolsets that one MCP session has enabled. It only ever widens.
#[derive(Default)]
pub struct Hand {
    enabled: Mutex<Toolsets>,
    widened: AtomicBool,
}

impl Hand {
    pub(super) fn enabled(&self) -> Toolsets {
        self.enabled.lock().clone()
    }

    pub(super) fn widen(&self, toolsets: Toolsets, adds_tools: bool) {
        self.enabled.lock().extend(toolsets);
        self.widened.fetch_or(adds_tools, Relaxed);
    }

    /// Whether the list has grown since this was last asked.
    pub fn take_widened(&self) -> bool {
        self.widened.swap(false, Relaxed)
    }
}
