//! A host in memory, whose clock moves only when the plugin sleeps.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Duration;

use crate::Level;
use crate::bindings::types::Failure;
use crate::testing::Event;

/// Small, so that tests cross the end of a page.
const KEYS_IN_A_PAGE: usize = 16;

#[derive(Default)]
pub(crate) struct Host {
    slept: Cell<Duration>,
    pub events: RefCell<Vec<Event>>,
    #[cfg(feature = "http")]
    pub server: Option<crate::http::FakeServer>,
}

impl Host {
    pub fn elapsed(&self) -> Duration {
        self.slept.get()
    }

    pub fn sleep(&self, duration: Duration) {
        self.slept.update(|slept| slept.saturating_add(duration));
    }

    pub fn log(&self, level: Level, message: &str) {
        self.events.borrow_mut().push(Event::Log(level, message.into()));
    }

    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        self.events.borrow_mut().push(Event::Progress {
            done,
            total,
            message: message.map(Into::into),
        });
    }

    pub fn resource_updated(&self, uri: &str) {
        self.events.borrow_mut().push(Event::ResourceUpdated(uri.into()));
    }
}

#[derive(Default)]
pub(crate) struct Store(RefCell<BTreeMap<String, String>>);

impl Store {
    pub fn get(&self, key: &str) -> Result<Option<String>, Failure> {
        Ok(self.0.borrow().get(key).cloned())
    }

    pub fn set(&self, key: &str, value: &str) -> Result<(), Failure> {
        self.0.borrow_mut().insert(key.into(), value.into());
        Ok(())
    }

    pub fn delete(&self, key: &str) -> Result<(), Failure> {
        self.0.borrow_mut().remove(key);
        Ok(())
    }

    pub fn keys(&self, prefix: &str, after: Option<&str>) -> Result<Vec<String>, Failure> {
        let wanted = |key: &&String| key.starts_with(prefix) && Some(key.as_str()) > after;
        Ok(self.0.borrow().keys().filter(wanted).take(KEYS_IN_A_PAGE).cloned().collect())
    }

    pub fn swap(
        &self,
        key: &str,
        expected: Option<&str>,
        value: Option<&str>,
    ) -> Result<bool, Failure> {
        if self.get(key)?.as_deref() != expected {
            return Ok(false);
        }
        value.map_or_else(|| self.delete(key), |value| self.set(key, value)).map(|()| true)
    }
}
