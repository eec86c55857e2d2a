//! From files to vCons.

mod coverage;
mod folder;
mod selection;
mod sentiment;
mod skip;
mod vcon;

pub use coverage::Coverage;
pub use folder::{Folder, ROOT, Source};
pub use selection::{Selected, Selection};
pub use skip::Skipped;
pub use vcon::{COMPONENTS, List, Vcon, is_binary};
