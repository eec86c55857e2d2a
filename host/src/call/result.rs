//! Turning what a plugin returned, or why it didn't, into MCP's result.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytesize::ByteSize;
use rmcp::model::{CallToolResult, ContentBlock};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::record::Record;
use crate::failure::Failure;
use crate::sandbox::{Content, Fault, Output};
use crate::schema::{MAX_VALUES, Schema, has_too_many_values, json_text, summary};
use crate::text::clip;

/// Each block costs the host far more than its bytes.
const MAX_BLOCKS: usize = 10_000;

pub fn done(
    output: Output,
    schema: Option<&Schema>,
    limit: ByteSize,
    record: &Record,
) -> Result<CallToolResult, Fault> {
    let Output { content, structured, hint, extra } = output;
    let size = |block: &Content| match block {
        Content::Text(text) | Content::Other(text) => text.len(),
        Content::Image(media) | Content::Audio(media) => media.data.len() + media.mime_type.len(),
    };
    check_size(
        content
            .iter()
            .map(size)
            .chain([&structured, &hint, &extra].into_iter().flatten().map(String::len)),
        limit,
    )?;
    if content.len() > MAX_BLOCKS {
        return Err(Fault::Malformed(format!("it has more than {MAX_BLOCKS} blocks of content")));
    }

    let mut result =
        CallToolResult::success(content.into_iter().map(block).collect::<Result<_, _>>()?);
    result.structured_content =
        structured.map(|text| parse(&text, "its structured result")).transpose()?;
    let meta = extra
        .map(|text| parse::<Map<String, Value>>(&text, "its `extra`"))
        .transpose()?
        .and_then(|mut it| it.remove("_meta"));
    result.meta = meta.and_then(|meta| serde_json::from_value(meta).ok());
    if let Some(schema) = schema {
        let structured = result.structured_content.as_ref();
        let structured = structured.ok_or_else(|| {
            Fault::Malformed("it has an output schema, but gave no structured result".into())
        })?;
        schema.verify(structured).map_err(|it| {
            Fault::Malformed(format!("it breaks its output schema. {}.", summary(&it)))
        })?;
    }
    stamp(&mut result, notes(hint, record), schema);
    Ok(result)
}

/// Puts the host's notes inside an object result, since some clients show a model nothing else,
/// and always in the text.
fn stamp(result: &mut CallToolResult, mut notes: Map<String, Value>, schema: Option<&Schema>) {
    let mut shown = None;
    if let Some(Value::Object(object)) = &result.structured_content
        && !notes.is_empty()
    {
        let stamped = Value::from_iter(object.clone().into_iter().chain(notes.clone()));
        if result.content.is_empty() {
            shown = Some(json_text(&stamped));
            notes.clear();
        }
        if schema.is_none_or(|schema| schema.verify(&stamped).is_ok()) {
            result.structured_content = Some(stamped);
        }
    }
    if result.content.is_empty() {
        result.content.extend(
            shown
                .or_else(|| result.structured_content.as_ref().map(json_text))
                .map(ContentBlock::text),
        );
    }
    if !notes.is_empty() {
        result.content.push(ContentBlock::text(Value::from(notes).to_string()));
    }
}

/// A failure as a result. It is text alone: clients hold any structured content to the output schema.
pub fn failed(failure: Failure, record: &Record) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(body(failure, record).to_string())])
}

pub fn body(Failure { code, message, details, hint }: Failure, record: &Record) -> Value {
    let mut body = json!({ "success": false, "code": code, "error": message });
    let members = body.as_object_mut().expect("it is an object");
    members.extend(details.map(|details| ("details".into(), *details)));
    members.extend(notes(hint, record));
    body
}

/// `_hint`, with what was denied, and `_deprecated`.
fn notes(hint: Option<String>, record: &Record) -> Map<String, Value> {
    let denials = record.denials();
    let denied = (!denials.is_empty()).then(|| {
        format!("The host denied: {}. Only the operator can change that.", denials.join("; "))
    });
    let hint =
        [denied, hint].into_iter().flatten().reduce(|first, second| format!("{first} {second}"));
    let deprecated =
        record.deprecation.map(|deprecation| ("_deprecated".into(), json!(deprecation)));
    hint.map(|hint| ("_hint".into(), hint.into())).into_iter().chain(deprecated).collect()
}

/// The failure that a plugin reported.
pub fn reported(
    code: String,
    message: String,
    details: Option<String>,
    hint: Option<String>,
    limit: ByteSize,
) -> Result<Failure, Fault> {
    check_size([&details, &hint].into_iter().flatten().chain([&message]).map(String::len), limit)?;
    // A code goes to the audit log, so it must be a code and not data.
    let is_code = (1..=64).contains(&code.len())
        && code.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let details = details.map(|text| parse(&text, "the details of its error")).transpose()?;
    Ok(Failure {
        code: if is_code { code } else { "internal_error".into() },
        message,
        details,
        hint,
    })
}

pub fn check_size(sizes: impl IntoIterator<Item = usize>, limit: ByteSize) -> Result<(), Fault> {
    if sizes.into_iter().sum::<usize>() as u64 > limit.as_u64() {
        Err(Fault::ResultSize(limit))
    } else {
        Ok(())
    }
}

pub fn parse<T: DeserializeOwned>(text: &str, what: &str) -> Result<T, Fault> {
    if has_too_many_values(text.as_bytes()) {
        return Err(Fault::Malformed(format!("{what} holds more than {MAX_VALUES} values")));
    }
    serde_json::from_str(text).map_err(|error| {
        Fault::Malformed(format!("{what} has the wrong form: {}", clip(&error.to_string(), 300)))
    })
}

fn block(content: Content) -> Result<ContentBlock, Fault> {
    Ok(match content {
        Content::Text(text) => ContentBlock::text(text),
        Content::Image(media) => ContentBlock::image(STANDARD.encode(media.data), media.mime_type),
        Content::Audio(media) => ContentBlock::audio(STANDARD.encode(media.data), media.mime_type),
        Content::Other(json) => parse(&json, "a block of its content")?,
    })
}
