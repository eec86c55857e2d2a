//! Input requests. The state that travels through the client between rounds is signed, expires,
//! and is bound to the caller, the plugin, the handler and its arguments.

use std::time::Duration;

use rmcp::model::{self, InputRequests, RequestStateCodec, SealOptions};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Answers, Host, Refusal, Reply, Snapshot, Stop};
use crate::failure::Failure;
use crate::grants::Access;
use crate::manifest::{Need, NeedKind};
use crate::sandbox::{Fault, Handler, InputRequest, Resumption};
use crate::text::sha256;

/// How long a person has to answer.
pub const ANSWER_TIME: Duration = Duration::from_secs(15 * 60);
const MAX_ROUNDS: u8 = 8;
const MAX_REQUESTS: usize = 16;
const MAX_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Sealed {
    round: u8,
    /// Only answers to these count.
    asked: Vec<String>,
    state: Option<String>,
}

pub struct Rounds<'a> {
    host: &'a Host,
    snapshot: &'a Snapshot,
    access: &'a Access,
    handler: Handler,
    round: u8,
}

impl<'a> Rounds<'a> {
    pub fn new(
        host: &'a Host,
        snapshot: &'a Snapshot,
        access: &'a Access,
        handler: Handler,
    ) -> Self {
        Self { host, snapshot, access, handler, round: 0 }
    }

    /// What the handler is told of `answers`. Without the host's state they are unverified.
    pub fn resume(&mut self, answers: Option<Answers>) -> Result<Option<Resumption>, Stop> {
        let Some(Answers { mut responses, state }) = answers else { return Ok(None) };
        let mut resumption =
            Resumption { responses: String::new(), state: None, verified: state.is_some() };
        if let Some(state) = state {
            let sealed: Sealed = self
                .codec()?
                .open_json_with(&state, self.binding().as_bytes())
                .map_err(|error| {
                    Refusal::BadRequest(format!(
                        "The {error}, or belongs to another request. Start again without it."
                    ))
                })?;
            responses.retain(|key, _| sealed.asked.contains(key));
            (self.round, resumption.state) = (sealed.round, sealed.state);
        }
        if !responses.values().all(Value::is_object) {
            return Err(
                Refusal::BadRequest("Each of `inputResponses` must be an object.".into()).into()
            );
        }
        resumption.responses = Value::from(responses).to_string();
        Ok(Some(resumption))
    }

    /// Checks the handler's request, and seals its state.
    pub fn ask<T>(&self, request: InputRequest) -> Result<Reply<T>, Stop> {
        let malformed = |reason: String| Fault::Malformed(format!("its input request {reason}"));
        if self.round >= MAX_ROUNDS {
            let message =
                format!("The plugin asked for input more than {MAX_ROUNDS} times in one call.");
            return Err(Stop::Host(Failure::new("too_many_rounds", message)));
        }
        if request.requests.len() + request.state.as_ref().map_or(0, String::len) > MAX_BYTES {
            return Err(malformed(format!("is above {} MiB", MAX_BYTES >> 20)).into());
        }
        let parse = || {
            Ok((
                serde_json::from_str::<InputRequests>(&request.requests)?,
                serde_json::from_str(&request.requests)?,
            ))
        };
        let (typed, requests): (_, Map<String, Value>) =
            parse().map_err(|error: serde_json::Error| {
                malformed(format!("is not MCP's `inputRequests`: {error}"))
            })?;
        // Serde would also read an array as a request, and what follows looks only at members.
        let is_plain =
            |it: &Value| it["method"].is_string() && it.get("params").is_none_or(Value::is_object);
        if !requests.values().all(is_plain) {
            return Err(malformed("must be made of objects".into()).into());
        }
        if requests.len() > MAX_REQUESTS {
            return Err(malformed(format!("holds more than {MAX_REQUESTS} questions")).into());
        }
        let sampling = Need {
            kind: NeedKind::Sampling,
            target: String::new(),
            reason: String::new(),
            optional: true,
        };
        if typed.values().any(|it| matches!(it, model::InputRequest::CreateMessage(_)))
            && !self.access.require(&sampling)
        {
            return Err(Stop::Host(Failure::new(
                "denied",
                "The plugin may not ask the client's model.",
            )));
        }

        let sealed = Sealed {
            round: self.round + 1,
            asked: requests.keys().cloned().collect(),
            state: request.state,
        };
        let binding = self.binding();
        let options = SealOptions::new().associated_data(binding.as_bytes()).ttl(ANSWER_TIME);
        Ok(Reply::NeedsInput {
            requests,
            state: self.codec()?.seal_json_with(&sealed, &options).map_err(Fault::host)?,
        })
    }

    fn binding(&self) -> String {
        let mut handler = self.handler.clone();
        if let Handler::Tool { arguments, .. } | Handler::GetPrompt { arguments, .. } = &mut handler
        {
            // A client may send the same arguments in another order.
            let mut sorted: Value = serde_json::from_str(arguments).unwrap_or_default();
            sorted.sort_all_objects();
            *arguments = sha256(sorted.to_string()).into();
        }
        json!([self.access.subject, self.access.grants.plugin, handler]).to_string()
    }

    fn codec(&self) -> Result<RequestStateCodec, Fault> {
        self.host.signer(self.snapshot).map_err(Fault::host)
    }
}

impl Host {
    /// Signs request state, with the key that replicas share or with this process's own.
    pub fn signer(&self, snapshot: &Snapshot) -> anyhow::Result<RequestStateCodec> {
        let key = match &snapshot.contents.config.http.signing_key {
            Some(key) => key.read()?.expose_secret().into(),
            None => self.own_key.to_vec(),
        };
        RequestStateCodec::try_new(key)
            .map_err(|_| anyhow::anyhow!("`signing_key` needs at least 32 characters"))
    }
}
