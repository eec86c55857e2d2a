//! Native unit tests, with a made-up host. This module does not exist in a component.
//!
//! A `#[tool]` function is still a function: call it with [`AppContext::for_test`]. To include the
//! JSON on either side, go through [`Plugin::call`].

use std::cell::RefCell;
use std::time::Duration;

use serde_json::{Value, json};

use crate::bindings::host::Resumption;
use crate::bindings::tools::{self as wit, Effect};
use crate::host::{Host, Store};
use crate::json::without_nulls;
use crate::{AppContext, Caller, Connection, Content, Ext, Level, Plugin, Result};

/// Something that a handler told the host.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "each is the arguments of the `AppContext` method of that name")]
pub enum Event {
    Log(Level, String),
    Progress { done: f64, total: Option<f64>, message: Option<String> },
    ResourceUpdated(String),
}

/// For native tests.
impl AppContext {
    /// A context for the caller `local`, with 30 seconds, an empty `ext` in memory, and no settings.
    pub fn for_test() -> Self {
        Self {
            request_id: "test".into(),
            caller: Caller { subject: "local".into(), scopes: Vec::new() },
            connections: Vec::new(),
            ext: Ext(Store::default()),
            client: "{}".into(),
            settings: "{}".into(),
            extra: "{}".into(),
            time_allowed: Duration::from_secs(30),
            resumed: None,
            rounds: RefCell::default(),
            host: Host::default(),
        }
    }

    /// Sets the caller's subject.
    #[must_use]
    pub fn with_caller(mut self, subject: &str) -> Self {
        self.caller.subject = subject.into();
        self
    }

    /// Sets the operator's settings.
    #[must_use]
    pub fn with_settings(self, settings: Value) -> Self {
        Self { settings: settings.to_string(), ..self }
    }

    /// Sets the client's capabilities, such as `{"elicitation": {}}`.
    #[must_use]
    pub fn with_capabilities(self, capabilities: Value) -> Self {
        Self { client: json!({ "capabilities": capabilities }).to_string(), ..self }
    }

    /// Sets the trace context.
    #[must_use]
    pub fn with_traceparent(self, traceparent: &str) -> Self {
        Self { extra: json!({ "traceparent": traceparent }).to_string(), ..self }
    }

    /// Sets the time left.
    #[must_use]
    pub fn with_time_left(self, time_left: Duration) -> Self {
        Self { time_allowed: time_left + self.host.elapsed(), ..self }
    }

    /// Adds a connection.
    #[must_use]
    pub fn with_connection(mut self, name: &str, url: &str) -> Self {
        self.connections.push(Connection {
            name: name.into(),
            url: url.into(),
            auth_type: "token".into(),
            token: None,
        });
        self
    }

    /// The logs, progress and resource updates so far, in order.
    pub fn events(&self) -> Vec<Event> {
        self.host.events.borrow().clone()
    }

    /// The questions that are waiting for an answer, as MCP's `inputRequests` map.
    pub fn questions(&self) -> Value {
        embed(&self.input_request().requests)
    }

    /// The context of the next round, given MCP's `inputResponses` map.
    #[must_use]
    pub fn answer(self, responses: Value) -> Self {
        let state = self.input_request().state;
        self.resume(Resumption { responses: responses.to_string(), state, verified: true })
    }

    /// The same, for answers that the host could not tie to its questions.
    #[must_use]
    pub fn answer_unverified(self, responses: Value) -> Self {
        self.resume(Resumption { responses: responses.to_string(), state: None, verified: false })
    }

    fn resume(self, resumed: Resumption) -> Self {
        Self { resumed: Some(resumed), rounds: RefCell::default(), ..self }
    }
}

/// For native tests.
impl Plugin {
    /// Calls a tool, and gives `{content, structured?, hint?, extra?}`.
    ///
    /// The arguments are read by serde alone: checking them against the schema is the host's work,
    /// which `toolbay test` includes.
    pub fn call(&self, name: &str, arguments: Value, context: &AppContext) -> Result<Value> {
        let output = self.run_tool(name, &arguments.to_string(), context)?;
        Ok(without_nulls(json!({
            "content": output.content.into_iter().map(|block| Content(block).into_json()).collect::<Value>(),
            "structured": output.structured.as_deref().map(embed),
            "hint": output.hint,
            "extra": output.extra.as_deref().map(embed),
        })))
    }

    /// What the plugin tells the host: `{version, description, tools, needs, settings_schema?}`,
    /// where `tools` is an object keyed by name.
    pub fn describe(&self) -> Value {
        let manifest = self.manifest();
        let need = |need: wit::Need| json!({ "kind": need.kind, "target": need.target, "reason": need.reason, "optional": need.optional });
        without_nulls(json!({
            "version": manifest.version,
            "description": manifest.description,
            "tools": manifest.tools.into_iter().map(|tool| (tool.name.clone(), tool_json(tool))).collect::<Value>(),
            "needs": manifest.needs.into_iter().map(need).collect::<Value>(),
            "settings_schema": manifest.settings_schema.as_deref().map(embed),
        }))
    }
}

fn tool_json(tool: wit::Tool) -> Value {
    without_nulls(json!({
        "title": tool.title,
        "description": tool.description,
        "input_schema": embed(&tool.input_schema),
        "output_schema": tool.output_schema.as_deref().map(embed),
        "effect": match tool.effect {
            Effect::ReadOnly => "read_only",
            Effect::Write => "write",
            Effect::Destructive => "destructive",
        },
        "idempotent": tool.idempotent,
        "category": tool.category,
        "help": tool.help.as_deref().map(embed),
        "deprecated": tool.deprecated.map(|it| {
            without_nulls(json!({ "replacement": it.replacement, "removed_in": it.removed_in, "note": it.note }))
        }),
        "extra": tool.extra.as_deref().map(embed),
    }))
}

fn embed(json: &str) -> Value {
    serde_json::from_str(json).expect("the SDK writes valid JSON")
}
