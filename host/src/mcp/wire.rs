//! Reading one JSON-RPC message. rmcp's own parser tries every kind of message in turn, copying
//! the whole each time, and drops what it can't read without a reply.

use std::sync::LazyLock;

use regex::bytes::Regex;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, ErrorCode, MetaObject, RequestId,
    RequestMetaObject,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::schema::{MAX_VALUES, has_too_many_values};
use crate::text::clip;

/// A message that is answered with an error and goes no further.
#[derive(Debug, PartialEq)]
pub struct Rejection {
    pub id: Option<RequestId>,
    pub code: ErrorCode,
    pub message: String,
}

impl Rejection {
    pub fn invalid(id: Option<RequestId>, message: impl Into<String>) -> Self {
        Self { id, code: ErrorCode::INVALID_REQUEST, message: message.into() }
    }

    /// `start` and `end` are the first and last bytes of the message, where clients put its id.
    pub fn too_large(limit: usize, start: &[u8], end: &[u8]) -> Self {
        static ENDS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            let (id, others) =
                (r#""id"\s*:\s*(-?\d+|"[^"\\]*")"#, r#"\s*"(?:jsonrpc|method)"\s*:\s*"[^"]*"\s*"#);
            [
                format!(r"^\s*\{{(?:{others},)*\s*{id}\s*,"),
                format!(r",\s*{id}\s*(?:,{others})*\}}\s*$"),
            ]
            .map(|pattern| Regex::new(&pattern).expect("a valid pattern"))
        });
        let id = ENDS
            .iter()
            .zip([start, end])
            .find_map(|(pattern, text)| serde_json::from_slice(&pattern.captures(text)?[1]).ok());
        let limit = bytesize::ByteSize(limit as u64);
        Self::invalid(
            id,
            format!(
                "The message is larger than {limit}. Send less, or ask the operator to raise `limits.request_size`."
            ),
        )
    }

    pub fn to_json(&self) -> Value {
        json!({ "jsonrpc": "2.0", "id": self.id, "error": { "code": self.code, "message": self.message } })
    }
}

/// Refuses a message that would take too much memory once it is read.
pub fn check_values(text: &[u8]) -> Result<(), Rejection> {
    match has_too_many_values(text) {
        true => Err(Rejection::invalid(
            id_of(text),
            format!("The message holds more than {MAX_VALUES} JSON values. Send fewer."),
        )),
        false => Ok(()),
    }
}

/// A request's id, found with no depth and no memory spent on the rest.
fn id_of(text: &[u8]) -> Option<RequestId> {
    #[derive(Deserialize)]
    struct Addressed {
        id: RequestId,
        #[serde(rename = "method")]
        _method: String,
    }
    serde_json::from_slice::<Addressed>(text).ok().map(|it| it.id)
}

pub fn parse(text: &[u8]) -> Result<ClientJsonRpcMessage, Rejection> {
    check_values(text)?;
    let mut message = read(text)?;
    let id = message.get("id").and_then(|id| RequestId::deserialize(id).ok());
    if let Some(id) = id.clone()
        && let Some(call) = take_tool_call(&mut message)
    {
        return Ok(ClientJsonRpcMessage::request(call.into(), id));
    }
    let is_request = message.contains_key("method");
    if is_request && id.is_none() && message.contains_key("id") {
        return Err(Rejection::invalid(None, "A request's id must be a string or an integer."));
    }
    serde_json::from_value(message.into()).map_err(|_| {
        Rejection::invalid(
            id.filter(|_| is_request),
            r#"This is not a JSON-RPC message. It needs "jsonrpc": "2.0" and a "method"."#,
        )
    })
}

/// The message as an object. `"arguments": null` is left out, since clients mean "none" by it.
pub fn read(text: &[u8]) -> Result<Map<String, Value>, Rejection> {
    match serde_json::from_slice(text) {
        Ok(Value::Object(mut message)) => {
            if let Some(Value::Object(params)) = message.get_mut("params")
                && params.get("arguments").is_some_and(Value::is_null)
            {
                params.remove("arguments");
            }
            Ok(message)
        }
        Ok(Value::Array(_)) => {
            Err(Rejection::invalid(None, "Batches are not supported. Send each request by itself."))
        }
        Ok(_) => Err(Rejection::invalid(None, "A message must be a JSON object.")),
        Err(error) => {
            let id = id_of(text);
            let reason = error
                .to_string()
                .replace("recursion limit exceeded", "it nests more than 127 levels deep");
            Err(Rejection {
                id,
                code: ErrorCode::PARSE_ERROR,
                message: format!("The message can't be read as JSON: {}.", clip(&reason, 200)),
            })
        }
    }
}

/// A well-formed `tools/call` on its first round, moved out of `message` with no copy.
fn take_tool_call(message: &mut Map<String, Value>) -> Option<CallToolRequest> {
    let is_call = message.get("method")? == "tools/call" && message.get("jsonrpc")? == "2.0";
    let params = message.get_mut("params").filter(|_| is_call)?.as_object_mut()?;
    let is_plain = |(key, value): (&String, &Value)| {
        key == "name" || (key == "arguments" || key == "_meta") && value.is_object()
    };
    let name = params.get("name")?.as_str().filter(|_| params.iter().all(is_plain))?.to_owned();
    let mut take = |key: &str| params.get_mut(key)?.as_object_mut().map(std::mem::take);

    let mut call = CallToolRequest::new(CallToolRequestParams::new(name));
    call.params.arguments = take("arguments");
    if let Some(meta) = take("_meta") {
        call.extensions.insert(RequestMetaObject(MetaObject(meta)));
    }
    Some(call)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_call_as_rmcp_does() {
        for params in [
            json!({"name": "a"}),
            json!({"name": "a", "arguments": {"x": [1]}, "_meta": {"progressToken": 3}}),
            json!({"name": "a", "requestState": "s"}),
            json!({"name": 7}),
        ] {
            let text =
                json!({"jsonrpc": "2.0", "id": "r", "method": "tools/call", "params": params})
                    .to_string();
            let theirs: ClientJsonRpcMessage = serde_json::from_str(&text).unwrap();
            assert_eq!(json!(parse(text.as_bytes()).unwrap()), json!(theirs));
        }
    }

    #[test]
    fn a_rejection_carries_the_id_where_there_is_one() {
        let deep = format!(
            r#"{{"id": 4, "method": "m", "params": {}{}}}"#,
            "[".repeat(500),
            "]".repeat(500)
        );
        for (text, id, code) in [
            ("garbage", Value::Null, -32700),
            (deep.as_str(), json!(4), -32700),
            (r#"{"id": 5, "method": "ping"}"#, json!(5), -32600),
            (r#"{"jsonrpc": "2.0", "id": 1.5, "method": "ping"}"#, Value::Null, -32600),
            ("[]", Value::Null, -32600),
        ] {
            let reply = parse(text.as_bytes()).unwrap_err().to_json();
            assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)), "{text}");
        }
    }

    #[test]
    fn an_oversized_message_is_known_by_its_ends() {
        for (start, end, id) in [
            (r#"{"jsonrpc":"2.0","id":7,"method":"#, r#""}}}"#, json!(7)),
            (
                r#"{"method":"tools/call","params":{"id":1,"#,
                r#""}},"jsonrpc":"2.0","id":"x"}"#,
                json!("x"),
            ),
            (r#"{"method":"tools/call","params":{"id":1,"#, r#"","id":2}}}"#, Value::Null),
        ] {
            assert_eq!(
                Rejection::too_large(1, start.as_bytes(), end.as_bytes()).to_json()["id"],
                id
            );
        }
    }
}
