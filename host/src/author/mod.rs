//! What plugin authors use: starting a project, building it, and running its cases.

pub mod cases;
mod expectation;
mod project;
pub mod scaffold;

pub use project::{Language, Project};
