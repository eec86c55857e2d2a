//! The tools that the host serves itself, and what it tells a model about them.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use rmcp::model;
use serde_json::{Value, json};

use super::View;
use super::entry::define;
use crate::config::Tools;
use crate::manifest::{Effect, Tool};

/// Past this many names, an enum would cost a model more than it helps.
const LONGEST_ENUM: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Builtin {
    GetToolHelp,
    GetServerInfo,
    EnableToolsets,
    CallTool,
}

static TOOLS: LazyLock<[Tool; 4]> = LazyLock::new(|| {
    fn object(properties: Value, required: &[&str]) -> Value {
        json!({ "type": "object", "properties": properties, "required": required })
    }
    let help = json!({
        "tool_name": { "type": "string", "description": "The tool to explain." },
        "include_examples": {
            "type": "boolean",
            "default": true,
            "description": "Whether to include examples.",
        },
    });
    let enable = json!({
        "toolset_ids": {
            "type": "array",
            "items": { "type": "string" },
            "minItems": 1,
            "description": "The toolsets to load.",
        },
    });
    let call = json!({
        "name": { "type": "string", "description": "The tool to call." },
        "arguments": {
            "type": "object",
            "additionalProperties": true,
            "default": {},
            "description": "That tool's arguments.",
        },
    });
    [
        Tool::new(
            "get_tool_help",
            "Explain one of this server's tools: examples, parameter details and troubleshooting. \
             Use it after a failed call, or before a complex one.",
            Effect::ReadOnly,
            object(help, &["tool_name"]),
        ),
        Tool::new(
            "get_server_info",
            "Describe this server: who you are to it, its plugins, and its toolsets, loaded and available.",
            Effect::ReadOnly,
            json!({ "type": "object", "properties": {} }),
        ),
        Tool::new(
            "enable_toolsets",
            "Load more of this server's tools, and get their definitions.",
            Effect::ReadOnly,
            object(enable, &["toolset_ids"]),
        ),
        Tool::new(
            "call_tool",
            "Call a tool of this server that is not in your list, once you have its definition.",
            Effect::Destructive,
            object(call, &["name"]),
        ),
    ]
});

impl Builtin {
    pub(super) const ALL: [Self; 4] =
        [Self::GetToolHelp, Self::GetServerInfo, Self::EnableToolsets, Self::CallTool];

    pub fn tool(self) -> &'static Tool {
        &TOOLS[self as usize]
    }

    pub(super) fn name(self) -> &'static str {
        &self.tool().name
    }
}

/// The handshake doesn't wait for plugins, so this names none.
pub(super) fn instructions(builtins: &[(Builtin, Arc<str>)]) -> String {
    let sentences = builtins.iter().map(|(builtin, name)| match builtin {
        Builtin::GetToolHelp => {
            format!("After a failed call, or before a complex one, ask `{name}` for examples.\n")
        }
        Builtin::GetServerInfo => {
            format!("`{name}` lists the toolsets, some of which may not be loaded.\n")
        }
        Builtin::EnableToolsets => {
            format!("If `{name}` is listed, it loads more and returns their definitions.\n")
        }
        Builtin::CallTool => {
            format!("If a loaded tool does not appear in your list, run it with `{name}`.\n")
        }
    });
    sentences.collect::<String>() + "A result's `_hint` suggests the next step."
}

impl View<'_> {
    pub(super) fn define(&self, builtin: Builtin, served: &str) -> model::Tool {
        let reached = || {
            self.ceiling().filter(|entry| self.call_tool_reaches(entry)).map(|entry| entry.effect)
        };
        let effect = if builtin == Builtin::CallTool {
            reached().max().unwrap_or(Effect::ReadOnly)
        } else {
            builtin.tool().effect
        };
        let mut definition = define(served, builtin.tool(), effect);
        let properties = &mut Arc::make_mut(&mut definition.input_schema)["properties"];
        let (options, parameter) = match builtin {
            Builtin::GetToolHelp => (self.names(), &mut properties["tool_name"]),
            Builtin::EnableToolsets => {
                (self.toolsets().into_keys().collect(), &mut properties["toolset_ids"]["items"])
            }
            _ => return definition,
        };
        if options.len() <= LONGEST_ENUM {
            parameter["enum"] = options.into();
        }
        definition
    }

    /// The answer of `get_server_info`, less who is asking.
    pub fn server_info(&self) -> Value {
        let mut tool_counts = BTreeMap::<_, usize>::new();
        self.ceiling().for_each(|entry| {
            *tool_counts.entry(entry.plugin()).or_default() += usize::from(entry.alias_of.is_none())
        });
        let plugins = tool_counts.into_iter().map(|(plugin, tools)| {
            let manifest = &self.catalog.sources[plugin].manifest;
            json!({ "name": plugin, "version": manifest.version, "description": manifest.description, "tools": tools })
        });
        let toolsets = self.toolsets();
        let loaded =
            toolsets.keys().filter(|id| **id == Tools::SERVER_INFO || self.hand.contains(**id));
        let list = self.list();
        json!({
            "name": "toolbay",
            "version": env!("CARGO_PKG_VERSION"),
            "plugins": plugins.collect::<Vec<_>>(),
            "toolsets": {
                "loaded": loaded.collect::<Vec<_>>(),
                "available": toolsets.iter().map(|(id, tools)| json!({ "id": id, "tools": tools })).collect::<Vec<_>>(),
            },
            "listing": { "tools": list.len(), "bytes": serde_json::to_vec(&list).map_or(0, |text| text.len()) },
        })
    }
}
