//! What the host gives a handler for one call.

use std::cell::RefCell;
use std::fmt::Display;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bindings::host::Resumption;
use crate::host::Host;
use crate::input::Rounds;
use crate::{Caller, Connection, Error, Ext, Level, Result, json};

/// The `_appContext` of one call. The host builds it, and no argument can alter it.
///
/// Its JSON members are parsed when you ask for them, so a tool pays only for what it uses. A
/// native test makes one with `AppContext::for_test()`.
pub struct AppContext {
    /// Identifies this call in the host's log.
    pub request_id: String,
    /// Who is calling, as the host verified it.
    pub caller: Caller,
    /// The services that the operator has connected this plugin to.
    pub connections: Vec<Connection>,
    /// Values kept between calls, for this plugin and this caller alone.
    pub ext: Ext,
    pub(crate) client: String,
    pub(crate) settings: String,
    pub(crate) extra: String,
    pub(crate) time_allowed: Duration,
    pub(crate) resumed: Option<Resumption>,
    pub(crate) rounds: RefCell<Option<Rounds>>,
    pub(crate) host: Host,
}

impl AppContext {
    /// The operator's settings, with defaults applied. Name the same type in
    /// `plugin!(settings = ...)`, so that the host checks them when it loads the plugin.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        json::parse(self.settings.as_bytes()).map_err(|reason| {
            Error::new("invalid_settings", format!("This plugin's settings are wrong: {reason}"))
                .with_hint("The operator must correct the plugin's `settings` in toolbay.toml.")
        })
    }

    /// The connection of this name, or an error that says how to grant it.
    pub fn connection(&self, name: &str) -> Result<&Connection> {
        self.connections.iter().find(|connection| connection.name == name).ok_or_else(|| {
            Error::new("denied", format!("This plugin has no connection `{name}`.")).with_hint(format!(
                "The operator must define [connections.{name}] in toolbay.toml, and add \"{name}\" to the plugin's \
                 `connections`."
            ))
        })
    }

    /// The MCP client, as it describes itself.
    pub fn client(&self) -> ClientInfo {
        serde_json::from_str(&self.client).unwrap_or_default()
    }

    /// The W3C trace context of this call, where the client sent one.
    pub fn traceparent(&self) -> Option<String> {
        let extra: Value = serde_json::from_str(&self.extra).ok()?;
        extra["traceparent"].as_str().map(Into::into)
    }

    /// How long until the host ends this call.
    pub fn time_left(&self) -> Duration {
        self.time_allowed.saturating_sub(self.host.elapsed())
    }

    /// Waits. In a native test it only takes the time off [`time_left`](Self::time_left).
    pub fn sleep(&self, duration: Duration) {
        self.host.sleep(duration);
    }

    /// Writes to the host's log, and to the client if it asked for messages of this level.
    pub fn log(&self, level: Level, message: impl Display) {
        self.host.log(level, &message.to_string());
    }

    /// Reports how far the call has come. `done` must rise from one report to the next.
    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        self.host.progress(done, total, message);
    }

    /// Tells subscribers that one of this plugin's resources has changed.
    pub fn resource_updated(&self, uri: &str) {
        self.host.resource_updated(uri);
    }
}

/// What an MCP client says about itself. Nothing verifies it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct ClientInfo {
    /// The version of MCP that it speaks, such as `2026-07-28`.
    pub protocol_version: Option<String>,
    /// MCP's `ClientCapabilities`.
    pub capabilities: Value,
    /// Its `name` and `version`.
    pub info: Value,
}

impl ClientInfo {
    /// Whether it can show the user a [`Form`](crate::input::Form) or a confirmation.
    pub fn can_elicit(&self) -> bool {
        // A client that names no mode has forms, the only mode that MCP began with.
        let modes = self.capabilities["elicitation"].as_object();
        modes.is_some_and(|modes| modes.contains_key("form") || !modes.contains_key("url"))
    }

    /// Whether it can answer a [`Sample`](crate::input::Sample).
    pub fn can_sample(&self) -> bool {
        self.capabilities["sampling"].is_object()
    }

    /// Whether it can answer [`Roots`](crate::input::Roots).
    pub fn can_list_roots(&self) -> bool {
        self.capabilities["roots"].is_object()
    }
}
