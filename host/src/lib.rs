//! Serves a directory of WebAssembly components as MCP tools, each call in a fresh sandbox.
//!
//! Each layer uses only those listed after it; `docs/architecture.md` describes them.

pub mod cli;

mod author;
mod distribution;
mod mcp;

mod call;

mod catalog;

mod directory;

mod sandbox;

mod grants;

mod config;

mod failure;
mod files;
mod manifest;
mod schema;
mod terminal;
mod text;

/// Property tests are quick, and the same on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        cases: 256,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}
