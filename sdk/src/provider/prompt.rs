//! Prompts: describing them and filling them in.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Entry;
use crate::json::{Strings, without_nulls};
use crate::schema::array;
use crate::{AppContext, Content, Error, Plugin, Result};

/// One message of a prompt.
#[derive(Clone, Debug)]
pub struct Message {
    role: &'static str,
    content: Content,
}

impl Message {
    /// A message from the user.
    pub fn user(content: impl Into<Content>) -> Self {
        Self { role: "user", content: content.into() }
    }

    /// A message from the model.
    pub fn assistant(content: impl Into<Content>) -> Self {
        Self { role: "assistant", content: content.into() }
    }
}

/// A prompt, as `#[prompt]` declares it.
#[doc(hidden)]
pub struct Prompt {
    pub entry: Entry,
    pub run: fn(&Strings, &AppContext) -> Result<Vec<Message>>,
}

#[diagnostic::on_unimplemented(
    message = "a prompt cannot return `{Self}`",
    note = "return `Result<String>` or `Result<Vec<Message>>`"
)]
pub trait PromptResult {
    fn into_messages(self) -> Result<Vec<Message>>;
}

impl<E: Into<Error>> PromptResult for Result<Vec<Message>, E> {
    fn into_messages(self) -> Result<Vec<Message>> {
        self.map_err(Into::into)
    }
}

impl<E: Into<Error>> PromptResult for Result<String, E> {
    fn into_messages(self) -> Result<Vec<Message>> {
        self.map(|text| vec![Message::user(text)]).into_messages()
    }
}

#[doc(hidden)]
pub fn finish_prompt<R: PromptResult>(result: R) -> Result<Vec<Message>> {
    result.into_messages()
}

impl Prompt {
    pub(super) fn describe(&self) -> Value {
        let schema = (self.entry.schema)();
        let arguments = schema["properties"].as_object().into_iter().flatten().map(|(name, property)| {
            let required = array(&schema["required"]).iter().any(|it| it == name);
            without_nulls(json!({ "name": name, "description": property["description"], "required": required }))
        });
        self.entry.describe([("arguments", arguments.collect())])
    }
}

impl Plugin {
    /// MCP's result for a prompt, given an object of strings: `{description, messages}`.
    pub fn get_prompt(&self, name: &str, arguments: Value, context: &AppContext) -> Result<Value> {
        let prompt = self.prompt(name)?;
        let arguments =
            Option::<BTreeMap<String, String>>::deserialize(arguments).map_err(|error| {
                Error::invalid_params(format!("A prompt's arguments must be strings: {error}"))
            })?;
        // Clients send a field that the user left blank as an empty string.
        let given: Vec<_> =
            arguments.into_iter().flatten().filter(|(_, value)| !value.is_empty()).collect();
        let messages = (prompt.run)(&given, context)?.into_iter();
        let messages = messages
            .map(|message| json!({ "role": message.role, "content": message.content.into_json() }));
        Ok(
            json!({ "description": prompt.entry.doc.text(), "messages": messages.collect::<Value>() }),
        )
    }

    pub(super) fn prompt(&self, name: &str) -> Result<&Prompt> {
        (self.prompts.iter().find(|prompt| prompt.entry.name == name))
            .ok_or_else(|| Error::not_found(format!("There is no prompt `{name}`.")))
    }
}
