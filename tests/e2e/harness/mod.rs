//! What the tests share: a plugin directory, clients, and mock services on loopback.

mod bay;
mod client;
mod fixtures;
mod mock;
mod web;

use std::fmt::Display;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use bay::{Bay, Kept, Process};
pub use client::{CURRENT, Client, Era, body, request};
pub use fixtures::{bare, built, patch, project};
pub use mock::{Mock, reply, valkey};
pub use serde_json::{Value, json};
pub use web::Web;

/// How long anything may take. It only ends a test that has failed, so it is generous.
pub const PATIENCE: Duration = Duration::from_secs(90);

static RUNTIME: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < PATIENCE, "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn assert_has(text: impl Display, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: impl Display, parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}

/// One member of each object in an array.
pub fn each<'a>(array: &'a Value, key: &str) -> Vec<&'a str> {
    array
        .as_array()
        .unwrap_or_else(|| panic!("no array: {array}"))
        .iter()
        .map(|it| it[key].as_str().unwrap())
        .collect()
}
