//! Bindings generated from `wit/plugin.wit`.

// The canonical ABI passes raw pointers.
#![allow(unsafe_code, missing_docs)]

pub mod tools_world {
    wit_bindgen::generate!({
        path: "wit",
        world: "plugin",
        pub_export_macro: true,
        export_macro_name: "export_tools",
    });
}

/// A world of its own, so that a plugin exports `content-provider` only if it has content.
pub mod content_world {
    wit_bindgen::generate!({
        path: "wit",
        inline: "package toolbay:sdk; world content { export toolbay:plugin/content-provider@0.1.0; }",
        world: "toolbay:sdk/content",
        pub_export_macro: true,
        export_macro_name: "export_content",
        with: {
            "toolbay:plugin/types@0.1.0": crate::bindings::types,
            "toolbay:plugin/host@0.1.0": crate::bindings::host,
        },
    });
}

pub use tools_world::exports::toolbay::plugin::tools;
pub use tools_world::toolbay::plugin::{host, types};
