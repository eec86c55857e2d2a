//! The rmcp handler, the transports, inbound sign-in, and all differences between protocol versions.

// MCP 2026-07-28 deprecates logging, sampling and roots, and older clients still use them.
#![allow(deprecated)]

mod changes;
mod conversation;
mod handler;
pub mod http;
mod session;
pub mod stdio;
mod versions;
mod wire;
