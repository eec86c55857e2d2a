//! Extended help for a tool.

use serde::Serialize;
use serde_json::{Map, Value, json};

/// What `get_tool_help` tells a model beyond a tool's description. It is sent only on request, so
/// it costs the tool list nothing.
///
/// Give it to a tool as `#[tool(help = my_help())]`.
#[derive(Clone, Debug, Default, Serialize)]
#[must_use]
pub struct Help {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    examples: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    common_patterns: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    troubleshooting: Vec<Value>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    parameter_details: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    when_to_use: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    when_not_to_use: Option<String>,
}

impl Help {
    /// Help with nothing in it yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says what the tool is good for.
    pub fn when_to_use(self, advice: &str) -> Self {
        Self { when_to_use: Some(advice.into()), ..self }
    }

    /// Says where something else would do better.
    pub fn when_not_to_use(self, advice: &str) -> Self {
        Self { when_not_to_use: Some(advice.into()), ..self }
    }

    /// Adds a sample call. `toolbay check` holds its arguments to the schema, and `toolbay test`
    /// runs it if the tool is read-only.
    pub fn example(mut self, description: &str, arguments: Value, expected_result: &str) -> Self {
        self.examples.push(json!({ "description": description, "arguments": arguments, "expected_result": expected_result }));
        self
    }

    /// Adds a common way to use the tool, alone or with others.
    pub fn pattern(mut self, pattern: &str) -> Self {
        self.common_patterns.push(pattern.into());
        self
    }

    /// Adds something that goes wrong, and its fix.
    pub fn troubleshoot(mut self, problem: &str, solution: &str) -> Self {
        self.troubleshooting.push(json!({ "problem": problem, "solution": solution }));
        self
    }

    /// Says more about a parameter than its description has room for.
    pub fn parameter(mut self, name: &str, details: &str) -> Self {
        self.parameter_details.insert(name.into(), details.into());
        self
    }
}
