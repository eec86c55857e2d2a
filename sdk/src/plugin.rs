//! A whole plugin, as `plugin!` declares it.

use serde_json::Value;

use crate::bindings::tools as wit;
use crate::provider::{Prompt, Resource};
use crate::tool::Tool;
use crate::{AppContext, Error, Need, Result};

/// Everything that a plugin serves. [`plugin!`](crate::plugin) defines one as `PLUGIN`, whose
/// methods let a native test go in by name and JSON, as the host does.
pub struct Plugin {
    #[doc(hidden)]
    pub version: &'static str,
    #[doc(hidden)]
    pub description: &'static str,
    #[doc(hidden)]
    pub tools: &'static [Tool],
    #[doc(hidden)]
    pub resources: &'static [Resource],
    #[doc(hidden)]
    pub prompts: &'static [Prompt],
    #[doc(hidden)]
    pub needs: fn() -> Vec<Need>,
    #[doc(hidden)]
    pub settings_schema: Option<fn() -> Value>,
}

/// Implemented by the type that an attribute puts beside its function.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not declared as a `{Kind}`",
    note = "`plugin!` takes `#[tool]` functions by name, `#[resource]` functions in `resources = [..]`, and \
            `#[prompt]` functions in `prompts = [..]`"
)]
#[doc(hidden)]
pub trait Declares<Kind> {
    const DECLARATION: Kind;
}

impl Plugin {
    pub(crate) fn manifest(&self) -> wit::Manifest {
        wit::Manifest {
            version: self.version.into(),
            description: self.description.into(),
            tools: self.tools.iter().flat_map(Tool::describe).collect(),
            needs: (self.needs)().into_iter().map(|need| need.0).collect(),
            settings_schema: self.settings_schema.map(|schema| schema().to_string()),
            extra: None,
        }
    }

    pub(crate) fn run_tool(
        &self,
        name: &str,
        arguments: &str,
        context: &AppContext,
    ) -> Result<wit::Output> {
        match self.tools.iter().find(|tool| tool.answers_to(name)) {
            Some(tool) => (tool.run)(arguments, context),
            None => Err(Error::not_found(format!("This plugin has no tool `{name}`."))),
        }
    }
}
