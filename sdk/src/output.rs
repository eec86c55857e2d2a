//! What a tool returns, and how it becomes MCP's result.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::bindings::tools as wit;
use crate::{Content, Error, Result, schema};

const SUCCESS: &str = r#"{"success":true"#;

/// A tool's value together with a hint or more content. A tool that needs neither returns the
/// value alone.
///
/// ```
/// # use toolbay_sdk::prelude::*;
/// # let png = Vec::new();
/// let chart = Output::new("Sales by month")
///     .with(Content::image("image/png", png))
///     .with_hint("Call export_sales for the numbers.");
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Output<T = ()> {
    /// The result proper.
    pub value: T,
    /// Blocks that follow the value.
    pub content: Vec<Content>,
    /// A suggested next step. It reaches the model as `_hint`.
    pub hint: Option<String>,
    /// Further members of MCP's result, such as `_meta`.
    pub extra: Option<Value>,
}

impl Output {
    /// A result made of content blocks alone.
    pub fn blocks(content: impl IntoIterator<Item = Content>) -> Self {
        Self { content: content.into_iter().collect(), ..Self::default() }
    }
}

impl<T> Output<T> {
    /// Wraps anything that a tool could return by itself.
    pub fn new(value: T) -> Self {
        Self { value, content: Vec::new(), hint: None, extra: None }
    }

    /// Adds a content block.
    #[must_use]
    pub fn with(mut self, content: impl Into<Content>) -> Self {
        self.content.push(content.into());
        self
    }

    /// Sets [`hint`](Self::hint).
    #[must_use]
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Sets [`extra`](Self::extra).
    #[must_use]
    pub fn with_extra(self, extra: Value) -> Self {
        Self { extra: Some(extra), ..self }
    }
}

#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    note = "return `Result<T>`, where `T` is `String`, `()`, `Content`, `Output`, or a type with \
            `#[derive(Serialize, JsonSchema)]`"
)]
pub trait ToolResult {
    type Value: Serialize + JsonSchema + 'static;

    fn into_output(self) -> Result<Output<Self::Value>>;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema + 'static, E: Into<Error>> ToolResult for Result<T, E> {
    type Value = T;

    fn into_output(self) -> Result<Output<T>> {
        self.map(Output::new).map_err(Into::into)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema + 'static, E: Into<Error>> ToolResult for Result<Output<T>, E> {
    type Value = T;

    fn into_output(self) -> Result<Output<T>> {
        self.map_err(Into::into)
    }
}

#[diagnostic::do_not_recommend]
impl<E: Into<Error>> ToolResult for Result<Content, E> {
    type Value = ();

    fn into_output(self) -> Result<Output> {
        self.map(|content| Output::blocks([content])).map_err(Into::into)
    }
}

#[doc(hidden)]
pub fn output_schema<R: ToolResult>() -> Option<Value> {
    let unstructured = is::<R::Value, String>() || is::<R::Value, &str>() || is::<R::Value, ()>();
    (!unstructured).then(schema::output::<R::Value>)
}

#[doc(hidden)]
pub fn finish_tool<R: ToolResult>(result: R) -> Result<wit::Output> {
    let Output { mut value, mut content, hint, extra } = result.into_output()?;
    // Strings are `Serialize` too, so no trait can tell them apart. The optimiser settles this.
    let any: &mut dyn Any = &mut value;
    let structured = if let Some(text) = any.downcast_mut::<String>() {
        content.insert(0, Content::text(std::mem::take(text)));
        None
    } else if let Some(text) = any.downcast_ref::<&str>() {
        content.insert(0, Content::text(*text));
        None
    } else if any.is::<()>() {
        content.is_empty().then(|| format!("{SUCCESS}}}"))
    } else {
        let json = with_success(&value)?;
        // The host repeats the value as text only where there is no other content.
        if !content.is_empty() {
            content.insert(0, Content::text(&json));
        }
        Some(json)
    };
    let content = content.into_iter().map(|content| content.0).collect();
    Ok(wit::Output { content, structured, hint, extra: extra.map(|extra| extra.to_string()) })
}

fn is<A: 'static, B: 'static>() -> bool {
    TypeId::of::<A>() == TypeId::of::<B>()
}

/// Writes an object with `success` as its first member, and anything else under `result`.
fn with_success(value: &impl Serialize) -> Result<String> {
    // The value is written straight after the prefix, so that a large one is never copied.
    let mut json = Vec::with_capacity(256);
    json.extend_from_slice(SUCCESS.as_bytes());
    serde_json::to_writer(&mut json, value)?;
    let mut json = String::from_utf8(json)?;

    let start = SUCCESS.len();
    match &json[start..] {
        "{}" => json.replace_range(start.., "}"),
        object if has_own_success(object) => json.replace_range(..start, ""),
        object if object.starts_with('{') => json.replace_range(start..=start, ","),
        _ => {
            json.insert_str(start, r#","result":"#);
            json.push('}');
        }
    }
    Ok(json)
}

fn has_own_success(json: &str) -> bool {
    json.contains(r#""success":"#)
        && serde_json::from_str::<BTreeMap<String, IgnoredAny>>(json)
            .is_ok_and(|keys| keys.contains_key("success"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_value_becomes_an_object_with_one_success() {
        for (value, expected) in [
            (json!({}), r#"{"success":true}"#),
            (json!({ "a": 1 }), r#"{"success":true,"a":1}"#),
            (json!({ "a": { "success": false } }), r#"{"success":true,"a":{"success":false}}"#),
            (json!({ "a": 1, "success": false }), r#"{"a":1,"success":false}"#),
            (json!([{ "success": 1 }]), r#"{"success":true,"result":[{"success":1}]}"#),
            (json!("é"), r#"{"success":true,"result":"é"}"#),
            (json!(null), r#"{"success":true,"result":null}"#),
        ] {
            assert_eq!(with_success(&value).unwrap(), expected);
        }
    }

    #[test]
    fn text_is_moved_and_not_copied() {
        let text = "x".repeat(1000);
        let address = text.as_ptr();
        let output = finish_tool(Ok::<_, Error>(text)).unwrap();
        assert!(
            matches!(&output.content[..], [wit::Content::Text(text)] if text.as_ptr() == address)
        );
    }
}
