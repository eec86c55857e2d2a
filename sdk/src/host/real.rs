//! The host that runs the component.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use crate::bindings::host;
pub(crate) use crate::bindings::host::Store;
use crate::{AppContext, Ext, Level};

pub(crate) struct Host {
    started: Instant,
}

impl Host {
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }

    pub fn log(&self, level: Level, message: &str) {
        host::log(level, message);
    }

    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        host::progress(done, total, message);
    }

    pub fn resource_updated(&self, uri: &str) {
        host::resource_updated(uri);
    }
}

impl AppContext {
    pub(crate) fn from_host(context: host::AppContext) -> Self {
        Self {
            request_id: context.request_id,
            caller: context.caller,
            connections: context.connections,
            ext: Ext(context.ext),
            client: context.client,
            settings: context.settings,
            extra: context.extra,
            time_allowed: Duration::from_millis(context.time_left_ms),
            resumed: context.resumed,
            rounds: RefCell::default(),
            host: Host { started: Instant::now() },
        }
    }
}
