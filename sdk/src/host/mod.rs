//! The host's side of a call: the real one in a component, and a made-up one in a native test.

#[cfg(not(target_family = "wasm"))]
mod fake;
#[cfg(target_family = "wasm")]
mod real;

#[cfg(not(target_family = "wasm"))]
pub(crate) use fake::{Host, Store};
#[cfg(target_family = "wasm")]
pub(crate) use real::{Host, Store};
