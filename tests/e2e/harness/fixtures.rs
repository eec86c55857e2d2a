//! Real components, built once for all tests.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use super::{Bay, Value};

/// The source of a sample plugin or a fixture.
pub fn project(name: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    ["plugins", "tests/fixtures"]
        .map(|dir| root.join(dir).join(name))
        .into_iter()
        .find(|dir| dir.exists())
        .unwrap()
}

/// Builds a plugin as an author would, which adds the wasm target if it is missing.
pub fn built(name: &str) -> Vec<u8> {
    static BUILT: LazyLock<Mutex<HashMap<String, Vec<u8>>>> = LazyLock::new(Mutex::default);
    let build = || {
        let bay = Bay::new();
        let path = bay.ok(&["build", project(name).to_str().unwrap()]);
        // Compiled once here, and not by every test at once.
        bay.run(&["check", path.trim()]);
        std::fs::read(path.trim()).unwrap()
    };
    BUILT.lock().unwrap().entry(name.into()).or_insert_with(build).clone()
}

/// The `bare` fixture, with `spec` as its manifest and behaviour.
pub fn bare(spec: Value) -> Vec<u8> {
    const ROOM: usize = 16 << 10;
    patch(built("bare"), &"@".repeat(ROOM), &format!("{:ROOM$}", spec.to_string()))
}

/// Replaces every `old` in a component with `new`, which must be as long.
pub fn patch(mut wasm: Vec<u8>, old: &str, new: &str) -> Vec<u8> {
    let places: Vec<_> = memchr::memmem::find_iter(&wasm, old).collect();
    assert!(!places.is_empty());
    places.into_iter().for_each(|at| wasm[at..at + old.len()].copy_from_slice(new.as_bytes()));
    wasm
}
