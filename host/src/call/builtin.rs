//! Answering the built-in tools, and telling a model how to reach a tool that is not on its hand.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Stop;
use super::tool::Call;
use crate::catalog::{Builtin, Entry};
use crate::failure::Failure;
use crate::text::{clip, did_you_mean, quoted_list};

pub fn answer(call: &Call, builtin: Builtin, arguments: &Value) -> Result<Value, Stop> {
    let answer = match builtin {
        Builtin::GetToolHelp => call.view.help(
            arguments["tool_name"].as_str().unwrap_or_default(),
            arguments["include_examples"] == true,
        ),
        Builtin::GetServerInfo => {
            let mut info = call.view.server_info();
            info["caller"] = json!({ "subject": call.origin.caller.subject, "scopes": call.origin.caller.scopes });
            Ok(info)
        }
        Builtin::EnableToolsets => enable(call, &arguments["toolset_ids"]),
        Builtin::CallTool => {
            Err(Failure::new("invalid_params", "Name the tool to run, not this one again."))
        }
    };
    let members =
        answer.map_err(Stop::Host)?.as_object_mut().map(std::mem::take).unwrap_or_default();
    Ok([("success".into(), true.into())].into_iter().chain(members).collect())
}

fn enable(call: &Call, ids: &Value) -> Result<Value, Failure> {
    let ids: Vec<_> = ids.as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let (toolsets, added) = call.view.widened_by(&ids).map_err(|unknown| {
        let known = call.view.toolsets();
        let nearest = did_you_mean(unknown, known.keys().copied());
        Failure::new(
            "not_found",
            format!(
                "There is no toolset `{}`, so nothing was loaded.{nearest}",
                clip(unknown, 100)
            ),
        )
        .hint(format!("The toolsets are {}.", quoted_list(known.keys())))
    })?;
    let call_tool = call.view.name_of(Builtin::CallTool);
    let hint = match (&call.origin.hand, call_tool) {
        _ if added.is_empty() => "All of these tools were loaded already.".into(),
        (Some(_), Some(call_tool)) => {
            format!("Call them directly. If they don't appear in your list, use `{call_tool}`.")
        }
        (Some(_), None) => "Call them directly.".into(),
        (None, Some(call_tool)) => format!(
            "Your list can't change under this version of MCP, so call them with `{call_tool}`."
        ),
        (None, None) => ASK_THE_OPERATOR.into(),
    };
    let definitions: Vec<_> = added.iter().map(|entry| entry.definition()).collect();
    let answer = json!({
        "toolsets": toolsets,
        "tools": definitions,
        "listed": call.origin.hand.is_some(),
        "_hint": hint,
    });
    if let Some(hand) = &call.origin.hand {
        hand.widen(toolsets, !added.is_empty());
    }
    Ok(answer)
}

const ASK_THE_OPERATOR: &str =
    "Ask the operator to add the toolset to `toolsets` or TOOLBAY_TOOLSETS.";

/// How this caller can get `entry` onto its hand.
fn how_to_load(call: &Call, entry: &Entry) -> String {
    match call.view.name_of(Builtin::EnableToolsets).filter(|_| call.origin.hand.is_some()) {
        Some(enable) => format!(
            r#"Call `{enable}` with {{"toolset_ids": ["{}"]}}, then call it directly."#,
            entry.category()
        ),
        None => ASK_THE_OPERATOR.into(),
    }
}

pub fn outside_hand(call: &Call, entry: &Entry) -> Stop {
    let (name, toolset) = (&entry.served, entry.category());
    let call_tool = call
        .view
        .name_of(Builtin::CallTool)
        .filter(|_| call.origin.hand.is_none() && call.view.call_tool_reaches(entry));
    let hint = match call_tool {
        Some(call_tool) => {
            format!(r#"Call `{call_tool}` with {{"name": "{name}", "arguments": {{…}}}}."#)
        }
        None => how_to_load(call, entry),
    };
    let message = format!("`{name}` is in the toolset `{toolset}`, which is not enabled.");
    Stop::Host(
        Failure::new("toolset_not_enabled", message)
            .details(json!({ "toolset": toolset }))
            .hint(hint),
    )
}

/// `entry`, if `call_tool` may run it.
pub fn reach<'a>(call: &Call, entry: &'a Entry) -> Result<&'a Entry, Stop> {
    if call.view.call_tool_reaches(entry) {
        return Ok(entry);
    }
    let (name, toolset) = (&entry.served, entry.category());
    let on_hand = matches!(call.view.find(name), crate::catalog::Found::OnHand(_));
    let hint = if on_hand { "Call it directly.".into() } else { how_to_load(call, entry) };
    let message = format!(
        "`{name}`, of the toolset `{toolset}`, is destructive, so it runs only when called by its own name."
    );
    Err(Stop::Host(
        Failure::new("destructive_tool", message).details(json!({ "toolset": toolset })).hint(hint),
    ))
}

pub fn ambiguous(rivals: &[&Arc<str>]) -> Stop {
    let message = format!(
        "More than one plugin declares this name. It is served as {}.",
        quoted_list(rivals)
    );
    Stop::Host(
        Failure::new("ambiguous_tool", message)
            .details(json!({ "tools": rivals }))
            .hint("Call the one that you mean.".to_owned()),
    )
}
