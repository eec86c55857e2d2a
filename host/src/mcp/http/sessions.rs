//! MCP sessions for clients older than 2026-07-28: bounded, expiring, and each one caller's own.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;

use super::{Response, text};
use crate::call::Caller;
use crate::config::Http;

const IDLE_TIME: Duration = Duration::from_secs(60 * 60);
const MOST_SESSIONS: usize = 4096;
/// Clients seldom end their sessions, so past this a caller loses the one that it used longest ago.
const MOST_FOR_A_CALLER: usize = 256;

#[derive(Default)]
pub struct Sessions {
    manager: OnceLock<Arc<LocalSessionManager>>,
    owners: Mutex<HashMap<Arc<str>, Owner>>,
}

struct Owner {
    subject: Arc<str>,
    last_used: Instant,
}

impl Sessions {
    pub fn manager(&self, config: &Http) -> Arc<LocalSessionManager> {
        let start = || {
            let mut manager = LocalSessionManager::default();
            manager.session_config.keep_alive = Some(config.session_timeout.unwrap_or(IDLE_TIME));
            manager.session_config.sse_retry = None;
            manager.into()
        };
        self.manager.get_or_init(start).clone()
    }

    /// Whether the request names a session. Another caller's looks like one that has ended.
    pub fn check(&self, headers: &HeaderMap, caller: &Caller) -> Result<bool, Box<Response>> {
        let Some(id) = session_id(headers) else { return Ok(false) };
        match self.owners.lock().get_mut(id).filter(|owner| owner.subject == caller.subject) {
            Some(owner) => owner.last_used = Instant::now(),
            None => {
                return Err(text(
                    StatusCode::NOT_FOUND,
                    "The session has ended. Send `initialize` again.",
                )
                .into());
            }
        }
        Ok(true)
    }

    /// Gives the session that a reply begins, if any, to `subject`.
    pub async fn adopt(
        &self,
        reply: &HeaderMap,
        subject: Arc<str>,
        config: &Http,
    ) -> Result<(), Box<Response>> {
        let Some(id) = session_id(reply).map(Arc::<str>::from) else { return Ok(()) };
        let manager = self.manager(config);
        let surplus = {
            let live = manager.sessions.read().await;
            let mut owners = self.owners.lock();
            owners.retain(|id, _| live.contains_key(id));
            let own = || owners.iter().filter(|(_, owner)| owner.subject == subject);
            let is_full = own().count() >= MOST_FOR_A_CALLER || owners.len() >= MOST_SESSIONS;
            let oldest = own()
                .min_by_key(|(_, owner)| owner.last_used)
                .map_or(id.clone(), |(id, _)| id.clone());
            owners.insert(id.clone(), Owner { subject, last_used: Instant::now() });
            is_full.then(|| owners.remove_entry(&oldest)).flatten().map(|(id, _)| id)
        };
        if let Some(surplus) = surplus {
            let _or_it_has_ended = manager.close_session(&surplus).await;
            if surplus == id {
                return Err(text(
                    StatusCode::SERVICE_UNAVAILABLE,
                    format!("The host has {MOST_SESSIONS} sessions, which is its limit."),
                )
                .into());
            }
        }
        Ok(())
    }
}

fn session_id(headers: &HeaderMap) -> Option<&str> {
    headers.get("mcp-session-id").map(|id| id.to_str().unwrap_or_default())
}
