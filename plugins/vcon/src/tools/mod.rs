//! One module for each tool. Its logic takes any folder, so that it runs in native tests.

pub mod delete;
pub mod export;
mod formats;
pub mod search;
pub mod statistics;
pub mod trends;
