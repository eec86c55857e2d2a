//! Asking the client for input: a form for the user, a reply from its model, or its roots.
//!
//! [`AppContext::ask`] returns the answer if the client has given it. Otherwise it fails, `?` ends
//! the handler, and the host asks the client and runs the handler **again from the top**. So ask
//! before doing anything that must happen only once, or put that in [`AppContext::once`].
//!
//! Questions asked before the first `?` go out in one round:
//!
//! ```
//! use toolbay_sdk::input::{Form, Roots};
//! use toolbay_sdk::prelude::*;
//!
//! #[derive(Deserialize, JsonSchema)]
//! struct Project {
//!     /// What to call it.
//!     name: String,
//! }
//!
//! /// Plan a new project.
//! #[tool(read_only)]
//! fn plan(context: &AppContext) -> Result<String> {
//!     let project = context.ask("project", Form::<Project>::new("Name the project."));
//!     let roots = context.ask("roots", Roots);
//!     let (project, roots) = (project?.accepted()?, roots?);
//!     Ok(format!("{} could go in {} places.", project.name, roots.len()))
//! }
//! ```

mod question;

use std::cell::RefMut;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

pub use question::{Answer, Form, Question, Root, Roots, Sample, Sampled};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::bindings::host::Resumption;
use crate::bindings::types::InputRequest;
use crate::{AppContext, Error, Level, Result};

/// Asking the client for input. See the [`input`](crate::input) module.
impl AppContext {
    /// The client's answer to `question`. `key` tells it from the call's other questions.
    pub fn ask<Q: Question>(&self, key: &str, question: Q) -> Result<Q::Answer> {
        self.answer_or_ask(key, &question, |_| true)
    }

    /// Asks the user a yes-or-no question, and says whether they agreed.
    ///
    /// It takes only an answer that the host has tied to this caller, tool and arguments, and that
    /// was given to this very message. Where the message has changed since, it asks again.
    pub fn confirm(&self, key: &str, message: &str) -> Result<bool> {
        let schema = json!({
            "type": "object",
            "properties": { "confirm": { "type": "boolean", "title": "Confirm", "description": "Go ahead." } },
            "required": ["confirm"],
        });
        let form = Form::<Value>::with_schema(message, schema);
        let asked = fingerprint(&form.request());
        let answer =
            self.answer_or_ask(key, &form, |response| response.in_reply_to == Some(asked))?;
        Ok(matches!(answer, Answer::Accepted(content) if content["confirm"] == true))
    }

    /// Runs `compute` in the first round that gets here, and gives later rounds the same value.
    ///
    /// The value travels through the client, which can read it but not alter it. A client can start
    /// the call over or repeat a round, so this doesn't guard what must never happen twice.
    pub fn once<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(kept) = self.rounds().kept.get(key) {
            return Ok(T::deserialize(kept)?);
        }
        let value = compute()?;
        self.rounds().kept.insert(key.into(), serde_json::to_value(&value)?);
        Ok(value)
    }

    fn answer_or_ask<Q: Question>(
        &self,
        key: &str,
        question: &Q,
        trust: impl Fn(&Response) -> bool,
    ) -> Result<Q::Answer> {
        let mut rounds = self.rounds();
        if let Some(response) = rounds.responses.get(key).filter(|response| trust(response)) {
            match Q::read(&response.result) {
                Ok(answer) => return Ok(answer),
                // MCP asks a server to repeat a question that got no usable answer.
                Err(error) => self.log(
                    Level::Warning,
                    format!("Asking `{key}` again, as its answer is malformed: {error}"),
                ),
            }
        }
        let request = question.request();
        rounds.responses.remove(key);
        rounds.asked.insert(key.into(), fingerprint(&request));
        rounds.pending.insert(key.into(), request);
        Err(Error::unanswered(key))
    }

    /// Every unanswered question, and the state that the next round starts from.
    pub(crate) fn input_request(&self) -> InputRequest {
        let rounds = self.rounds();
        InputRequest {
            requests: json!(rounds.pending).to_string(),
            state: Some(json!(*rounds).to_string()),
        }
    }

    fn rounds(&self) -> RefMut<'_, Rounds> {
        let resume = || self.resumed.as_ref().map(Rounds::resume).unwrap_or_default();
        RefMut::map(self.rounds.borrow_mut(), |rounds| rounds.get_or_insert_with(resume))
    }
}

/// What a call has asked and learnt so far. The host signs it, and hands it to the next round.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Rounds {
    responses: BTreeMap<String, Response>,
    kept: BTreeMap<String, Value>,
    /// The fingerprint of each question of this round.
    asked: BTreeMap<String, u64>,
    #[serde(skip)]
    pending: BTreeMap<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct Response {
    result: Value,
    /// The question that it is known to answer. A client can also send answers unasked, and
    /// carrying those in signed state must not make them look verified.
    in_reply_to: Option<u64>,
}

impl Rounds {
    fn resume(resumed: &Resumption) -> Self {
        let state = resumed.state.as_deref().filter(|_| resumed.verified);
        let mut rounds: Self =
            state.and_then(|state| serde_json::from_str(state).ok()).unwrap_or_default();
        let asked = std::mem::take(&mut rounds.asked);
        let latest: BTreeMap<String, Value> =
            serde_json::from_str(&resumed.responses).unwrap_or_default();
        for (key, result) in latest {
            let in_reply_to = asked.get(&key).copied();
            // An earlier answer stands, since the handler may have acted on it.
            rounds.responses.entry(key).or_insert(Response { result, in_reply_to });
        }
        rounds
    }
}

/// Notices that a question has changed between rounds. The host's signature guards it.
fn fingerprint(request: &Value) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(request.to_string())
}
