//! The host's own source files, without the rest of it: instrumenting wasmtime would take far
//! longer, and the host need make nothing public for this.

#[path = "../../../host/src/config/host_rule.rs"]
pub mod host_rule;
#[path = "../../../host/src/mcp/stdio/lines.rs"]
pub mod lines;
#[path = "../../../host/src/schema/mod.rs"]
pub mod schema;
#[path = "../../../host/src/text.rs"]
pub mod text;
#[path = "../../../host/src/mcp/wire.rs"]
pub mod wire;

mod mcp {
    pub use crate::wire;
}
