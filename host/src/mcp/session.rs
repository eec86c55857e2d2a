//! What the host remembers of a client that began with `initialize`. Under 2026-07-28 there is
//! no session, and none of this is used.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rmcp::model::LoggingLevel;

use crate::call::{Caller, Hand};

pub struct Session {
    /// As of the latest request. The subject never changes, but a new token may have other scopes.
    pub caller: Mutex<Arc<Caller>>,
    pub hand: Arc<Hand>,
    pub log_level: Mutex<LoggingLevel>,
    pub subscriptions: Mutex<BTreeSet<String>>,
    /// `_appContext.client`.
    pub client: OnceLock<Arc<str>>,
}

impl Session {
    pub fn new(caller: Arc<Caller>) -> Self {
        Self {
            caller: caller.into(),
            hand: Arc::default(),
            log_level: LoggingLevel::Info.into(),
            subscriptions: Mutex::default(),
            client: OnceLock::new(),
        }
    }
}
