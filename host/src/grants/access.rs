//! One call's use of its plugin's grants.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use secrecy::ExposeSecret;

use super::{Grants, Mount, grant_for};
use crate::config::Limits;
use crate::config::edit::{self, Grant};
use crate::failure::Failure;
use crate::manifest::{Need, NeedKind};
use crate::text::clip;

const MOST_DENIALS: usize = 8;

pub struct Access {
    pub grants: Arc<Grants>,
    pub limits: Limits,
    pub subject: Arc<str>,
    pub traceparent: Option<String>,
    pub(super) open_requests: AtomicUsize,
    denials: Mutex<Vec<Denial>>,
}

#[derive(PartialEq)]
struct Denial {
    /// What a grant would name, such as an origin.
    what: String,
    /// The rest, such as a path. It may hold the caller's arguments, so only the caller hears it.
    detail: String,
}

/// A connection as its plugin sees it.
pub struct ConnectionInfo {
    pub name: String,
    pub url: String,
    pub auth_type: String,
    pub token: Option<String>,
}

impl Access {
    pub fn new(
        grants: Arc<Grants>,
        limits: Limits,
        subject: Arc<str>,
        traceparent: Option<String>,
    ) -> Self {
        Self {
            grants,
            limits,
            subject,
            traceparent,
            open_requests: AtomicUsize::new(0),
            denials: Mutex::default(),
        }
    }

    pub fn has_dirs(&self) -> bool {
        !self.grants.config.dirs.is_empty() || !self.grants.config.writable_dirs.is_empty()
    }

    pub fn mounts(&self) -> impl Iterator<Item = Mount> {
        self.grants.mounts().flatten()
    }

    pub fn env(&self) -> impl Iterator<Item = (&str, String)> {
        let variables = self.grants.config.env.iter();
        variables.filter_map(|(name, value)| {
            Some((name.as_str(), value.read().ok()?.expose_secret().to_owned()))
        })
    }

    pub async fn connections(&self) -> Result<Vec<ConnectionInfo>, Failure> {
        let mut infos = Vec::new();
        for connection in self.grants.connections() {
            let token = Box::pin(connection.revealed_token())
                .await
                .map_err(|reason| Failure::new("unavailable", reason))?;
            infos.push(ConnectionInfo {
                name: connection.name.clone(),
                url: connection.url.as_str().trim_end_matches('/').into(),
                auth_type: connection.auth_type().into(),
                token,
            });
        }
        Ok(infos)
    }

    /// Notes for the model what was denied, and logs for the operator the line that allows it.
    pub(super) fn deny(&self, what: &str, detail: &str, grant: Option<Grant>) {
        let denial = Denial { what: clip(what, 200).into(), detail: clip(detail, 300).into() };
        let mut denials = self.denials.lock();
        if denials.len() == MOST_DENIALS || denials.contains(&denial) {
            return;
        }
        let plugin = &self.grants.plugin;
        let fix = grant.map(|grant| {
            format!(" To allow it, add under [plugins.{plugin}]: {}", edit::lines(&[grant]))
        });
        tracing::warn!(
            "{plugin} was denied {}.{}",
            denial.what.escape_debug(),
            clip(&fix.unwrap_or_default(), 400)
        );
        denials.push(denial);
    }

    /// Counts as denied each unmet need that may be behind a failure. A missing directory or
    /// variable looks to the plugin like one that doesn't exist, so it can't say so itself.
    pub fn deny_unmet(&self, needs: &[Need], failure: &str) {
        let suspect = |need: &&Need| {
            need.kind != NeedKind::Host && (!need.optional || failure.contains(&need.target))
        };
        for need in needs.iter().filter(|need| !need.target.is_empty()).filter(suspect) {
            self.require(need);
        }
    }

    /// Whether `need` is met; if not, that is a denial.
    pub fn require(&self, need: &Need) -> bool {
        let met = self.grants.meets(need);
        if !met {
            self.deny(&need.to_string(), "", grant_for(need, None));
        }
        met
    }

    /// What was denied, for the caller.
    pub fn denials(&self) -> Vec<String> {
        self.denials
            .lock()
            .iter()
            .map(|denial| format!("{}{}", denial.what, denial.detail))
            .collect()
    }

    /// What was denied, for the audit log.
    pub fn denied_grants(&self) -> Vec<String> {
        self.denials.lock().iter().map(|denial| denial.what.clone()).collect()
    }
}
