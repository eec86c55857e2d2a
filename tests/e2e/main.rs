//! End-to-end tests: real components, run through the real binary.

mod harness;

mod authoring;
mod calls;
mod catalog;
mod connections;
mod content;
mod ext;
mod files;
mod help;
mod http;
mod input;
mod install;
mod limits;
mod lint;
mod loading;
mod machines;
mod manual;
mod outbound;
mod reload;
mod soak;
mod stdio;
mod team;
