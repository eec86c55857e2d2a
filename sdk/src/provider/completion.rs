//! Suggestions for an argument of a prompt or a variable of a template.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Entry;
use crate::json::Arguments;
use crate::schema::array;
use crate::{AppContext, Error, Plugin, Result};

/// MCP's bound on one reply.
const MOST_VALUES: usize = 100;

/// The argument that the user is typing.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Typing {
    /// The argument's name.
    pub name: String,
    /// What they have typed so far.
    pub value: String,
    /// The arguments that they have already filled in.
    #[serde(skip)]
    pub others: BTreeMap<String, String>,
}

impl Typing {
    /// The candidates that start with what has been typed, in either letter case.
    pub fn matching(&self, candidates: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
        let typed = self.value.to_lowercase();
        candidates
            .into_iter()
            .map(Into::into)
            .filter(|it| it.to_lowercase().starts_with(&typed))
            .collect()
    }
}

#[derive(Deserialize)]
struct Params {
    #[serde(rename = "ref")]
    target: Target,
    argument: Typing,
    context: Option<Filled>,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Target {
    #[serde(rename = "ref/prompt")]
    Prompt { name: String },
    #[serde(rename = "ref/resource")]
    Resource { uri: String },
}

#[derive(Deserialize)]
struct Filled {
    arguments: Option<BTreeMap<String, String>>,
}

impl Entry {
    /// An enum completes itself; anything else is up to the author's function.
    fn suggest(&self, typing: &Typing, context: &AppContext) -> Result<Vec<String>> {
        let schema = (self.schema)();
        match (array(&schema["properties"][&typing.name]["enum"]), self.complete) {
            ([], Some(complete)) => complete(typing, context),
            (variants, _) => Ok(typing.matching(variants.iter().filter_map(Value::as_str))),
        }
    }
}

impl Plugin {
    /// MCP's result for the params `{ref, argument, context?}`: `{completion}`.
    pub fn complete(&self, params: Value, context: &AppContext) -> Result<Value> {
        let params = Params::read(params)?;
        let entry = match params.target {
            Target::Prompt { name } => &self.prompt(&name)?.entry,
            Target::Resource { uri } => {
                let resource = self.resources.iter().find(|resource| resource.uri == uri);
                &resource
                    .ok_or_else(|| {
                        Error::not_found(format!("There is no resource template `{uri}`."))
                    })?
                    .entry
            }
        };
        let others = params.context.and_then(|filled| filled.arguments).unwrap_or_default();
        let mut values = entry.suggest(&Typing { others, ..params.argument }, context)?;
        let total = values.len();
        values.truncate(MOST_VALUES);
        Ok(
            json!({ "completion": { "values": values, "total": total, "hasMore": total > MOST_VALUES } }),
        )
    }
}
