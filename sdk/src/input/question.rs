//! The questions that a client can answer, in MCP's shapes.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::json::without_nulls;
use crate::{Error, Result, schema};

/// Something to [`ask`](crate::AppContext::ask) the client.
pub trait Question {
    /// What the client answers.
    type Answer;

    /// MCP's request: `{method, params}`.
    fn request(&self) -> Value;

    /// Reads MCP's result for that request.
    fn read(result: &Value) -> Result<Self::Answer>;
}

/// A form for the user to fill in (MCP's elicitation). Never ask for a secret in one.
pub struct Form<T> {
    message: String,
    schema: Value,
    content: PhantomData<fn() -> T>,
}

impl<T> Form<T> {
    /// A form with the fields of `T`, which may be strings, numbers, booleans, enums and lists of enums.
    pub fn new(message: impl Into<String>) -> Self
    where
        T: JsonSchema,
    {
        Self::with_schema(message, schema::input_schema::<T>())
    }

    /// A form whose `requestedSchema` is sent as written.
    pub fn with_schema(message: impl Into<String>, schema: Value) -> Self {
        Self { message: message.into(), schema, content: PhantomData }
    }
}

/// What the user did with a [`Form`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer<T> {
    /// They filled it in.
    Accepted(T),
    /// They refused.
    Declined,
    /// They closed it without choosing.
    Cancelled,
}

impl<T> Answer<T> {
    /// What they filled in, or an error with the code `declined`.
    pub fn accepted(self) -> Result<T> {
        match self {
            Self::Accepted(content) => Ok(content),
            Self::Declined | Self::Cancelled => {
                Err(Error::new("declined", "The user chose not to answer.")
                    .with_hint("Don't call again unless the user asks you to."))
            }
        }
    }
}

impl<T: DeserializeOwned> Question for Form<T> {
    type Answer = Answer<T>;

    fn request(&self) -> Value {
        json!({ "method": "elicitation/create", "params": { "message": self.message, "requestedSchema": self.schema } })
    }

    fn read(result: &Value) -> Result<Answer<T>> {
        match result["action"].as_str() {
            Some("accept") => {
                let nothing = json!({});
                let content = result.get("content").filter(|content| !content.is_null());
                Ok(Answer::Accepted(serde_path_to_error::deserialize(content.unwrap_or(&nothing))?))
            }
            Some("decline") => Ok(Answer::Declined),
            Some("cancel") => Ok(Answer::Cancelled),
            _ => Err(Error::invalid_params("`action` is not accept, decline or cancel")),
        }
    }
}

/// A request to the client's model (MCP's sampling). It spends the user's money, so the operator
/// must grant it: declare [`Need::sampling`](crate::Need::sampling).
#[derive(Clone, Debug)]
pub struct Sample {
    prompt: String,
    max_tokens: u32,
    system_prompt: Option<String>,
}

impl Sample {
    /// Asks for a reply to one message from the user.
    pub fn new(prompt: impl Into<String>, max_tokens: u32) -> Self {
        Self { prompt: prompt.into(), max_tokens, system_prompt: None }
    }

    /// Sets a system prompt, which the client may ignore.
    #[must_use]
    pub fn with_system_prompt(self, system_prompt: impl Into<String>) -> Self {
        Self { system_prompt: Some(system_prompt.into()), ..self }
    }
}

/// The reply of the client's model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sampled {
    /// All the text of the reply.
    pub text: String,
    /// The model that wrote it.
    pub model: String,
}

impl Question for Sample {
    type Answer = Sampled;

    fn request(&self) -> Value {
        let params = without_nulls(json!({
            "messages": [{ "role": "user", "content": { "type": "text", "text": self.prompt } }],
            "maxTokens": self.max_tokens,
            "systemPrompt": self.system_prompt,
        }));
        json!({ "method": "sampling/createMessage", "params": params })
    }

    fn read(result: &Value) -> Result<Sampled> {
        let blocks = match &result["content"] {
            Value::Array(blocks) => blocks,
            block @ Value::Object(_) => std::slice::from_ref(block),
            _ => return Err(Error::invalid_params("it has no `content`")),
        };
        let text = blocks.iter().filter_map(|block| block["text"].as_str()).collect();
        Ok(Sampled { text, model: result["model"].as_str().unwrap_or_default().into() })
    }
}

/// Asks which directories the user is working in. Knowing one grants no access to it.
#[derive(Clone, Copy, Debug)]
pub struct Roots;

/// A directory that the user is working in.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Root {
    /// A `file://` URI on the client's machine.
    pub uri: String,
    /// A name for people to read.
    pub name: Option<String>,
}

impl Question for Roots {
    type Answer = Vec<Root>;

    fn request(&self) -> Value {
        json!({ "method": "roots/list", "params": {} })
    }

    fn read(result: &Value) -> Result<Vec<Root>> {
        Ok(Vec::deserialize(&result["roots"])?)
    }
}
