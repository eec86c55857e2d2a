//! What a plugin says about itself, after the host has checked its form.

use std::collections::BTreeMap;

use rmcp::model::{Icon, MetaObject, Prompt, Resource, ResourceTemplate};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::schema::Schema;

/// The argument that only the host may supply.
pub const APP_CONTEXT: &str = "_appContext";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub version: String,
    pub description: String,
    pub tools: Vec<Tool>,
    /// Declared tools that can't be served, each with the reason.
    pub rejected: Vec<(String, String)>,
    pub needs: Vec<Need>,
    pub settings: Option<Schema>,
    /// Present when the plugin exports `content-provider`.
    pub content: Option<Content>,
    /// The names of the interfaces that the component imports and exports.
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

impl Manifest {
    pub fn needs_tmp(&self) -> bool {
        self.needs.iter().any(|need| need.kind == NeedKind::Tmp)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub title: Option<String>,
    pub description: String,
    pub input: Schema,
    /// As served: an object's schema allows `_hint` and `_deprecated`.
    pub output: Option<Schema>,
    pub effect: Effect,
    pub idempotent: bool,
    pub category: Option<String>,
    /// A [`Help`], left as text because it is large and seldom read.
    pub help: Option<Box<RawValue>>,
    pub deprecated: Option<Deprecation>,
    pub extra: ToolExtra,
}

impl Tool {
    /// A tool with nothing optional.
    pub fn new(name: &str, description: &str, effect: Effect, input: Value) -> Self {
        Self {
            name: name.into(),
            title: None,
            description: description.into(),
            input: Schema::trusted(&input),
            output: None,
            effect,
            idempotent: false,
            category: None,
            help: None,
            deprecated: None,
            extra: ToolExtra::default(),
        }
    }

    pub fn help(&self) -> Option<Help> {
        serde_json::from_str(self.help.as_ref()?.get()).ok()
    }
}

/// Ordered from harmless to dangerous.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    ReadOnly,
    Write,
    Destructive,
}

impl Effect {
    pub fn label(self) -> &'static str {
        match self {
            Self::ReadOnly => "read-only",
            Self::Write => "write",
            Self::Destructive => "destructive",
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Deprecation {
    pub replacement: String,
    pub removed_in: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// The members of MCP's tool definition that a plugin may add.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ToolExtra {
    pub icons: Option<Vec<Icon>>,
    #[serde(rename = "_meta")]
    pub meta: Option<MetaObject>,
}

/// The `extended_info` of `get_tool_help`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Help {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<Example>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub common_patterns: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub troubleshooting: Vec<Remedy>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub parameter_details: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when_to_use: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when_not_to_use: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Example {
    pub description: String,
    pub arguments: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_result: Option<Value>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Remedy {
    pub problem: String,
    pub solution: String,
}

/// Something that a plugin asks for. Only the operator's grants take effect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Need {
    pub kind: NeedKind,
    pub target: String,
    pub reason: String,
    pub optional: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NeedKind {
    Dir,
    WritableDir,
    Tmp,
    Host,
    Connection,
    Env,
    Sampling,
    /// A kind from a later version of the interface.
    #[serde(untagged)]
    Other(String),
}

impl std::fmt::Display for Need {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let target = &self.target;
        match &self.kind {
            NeedKind::Dir => write!(f, "the directory {target}"),
            NeedKind::WritableDir => write!(f, "write access to the directory {target}"),
            NeedKind::Tmp => write!(f, "a private /tmp"),
            NeedKind::Host => write!(f, "HTTP to {target}"),
            NeedKind::Connection => write!(f, "the connection {target}"),
            NeedKind::Env => write!(f, "the variable {target}"),
            NeedKind::Sampling => write!(f, "sampling by the client's model"),
            NeedKind::Other(kind) => write!(f, "{kind} {target}"),
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Content {
    pub resources: Vec<Resource>,
    pub resource_templates: Vec<ResourceTemplate>,
    pub prompts: Vec<Prompt>,
}
