//! Resources, prompts and completion: the `content-provider` interface.

mod completion;
mod prompt;
mod resource;
mod template;

pub use completion::Typing;
pub use prompt::{Message, Prompt, finish_prompt};
pub use resource::{Page, Resource, finish_resource};
use serde_json::{Value, json};
pub use template::encode_uri_part;

use crate::tool::Doc;
use crate::{AppContext, Plugin, Result};

type Complete = fn(&Typing, &AppContext) -> Result<Vec<String>>;

/// What a resource and a prompt both declare.
#[doc(hidden)]
pub struct Entry {
    pub name: &'static str,
    pub title: Option<&'static str>,
    pub doc: Doc,
    pub schema: fn() -> Value,
    pub complete: Option<Complete>,
}

impl Entry {
    /// MCP's definition: the common members, and one kind's own.
    fn describe<const N: usize>(&self, own: [(&str, Value); N]) -> Value {
        let common = [
            ("name", json!(self.name)),
            ("title", json!(self.title)),
            ("description", json!(self.doc.text())),
        ];
        common.into_iter().chain(own).filter(|(_, value)| !value.is_null()).collect()
    }
}

impl Plugin {
    /// MCP's definitions: `{resources, resourceTemplates, prompts}`.
    pub fn describe_content(&self) -> Value {
        let resources = |templates| {
            self.resources
                .iter()
                .filter(|it| it.is_template() == templates)
                .map(Resource::describe)
                .collect::<Value>()
        };
        json!({
            "resources": resources(false),
            "resourceTemplates": resources(true),
            "prompts": self.prompts.iter().map(Prompt::describe).collect::<Value>(),
        })
    }
}
