//! One request while its plugin runs: progress, logs, cancellation, and questions to the client.
//!
//! Under 2026-07-28 a question is a result, and the client calls again. Before it, the server asks
//! by a request of its own, and this module calls again. The host sees no difference.

use std::sync::Arc;

use rmcp::model::*;
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{ErrorData, RoleServer};
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::session::Session;
use super::versions::{VERSION_KEY, has_session, refuse};
use crate::call::{ANSWER_TIME, Answers, Caller, Origin, Refusal, Reply};
use crate::sandbox::{Event, Level};

pub struct Conversation<'a> {
    context: &'a RequestContext<RoleServer>,
    caller: Arc<Caller>,
    session: Option<&'a Session>,
    closing: &'a CancellationToken,
}

pub fn answers(responses: Option<InputResponses>, state: Option<String>) -> Option<Answers> {
    (responses.is_some() || state.is_some())
        .then(|| Answers { responses: responses.into_iter().flatten().collect(), state })
}

impl<'a> Conversation<'a> {
    pub fn new(
        context: &'a RequestContext<RoleServer>,
        caller: Arc<Caller>,
        session: &'a Session,
        closing: &'a CancellationToken,
    ) -> Self {
        Self { context, caller, session: has_session(context).then_some(session), closing }
    }

    pub fn origin(&self) -> Origin {
        let context = self.context;
        let header = || {
            context
                .extensions
                .get::<http::request::Parts>()?
                .headers
                .get("traceparent")?
                .to_str()
                .ok()
        };
        Origin {
            caller: self.caller.clone(),
            client: match self.session {
                Some(session) => session.client.get_or_init(|| self.client()).clone(),
                None => self.client(),
            },
            hand: self.session.map(|session| session.hand.clone()),
            traceparent: context
                .meta
                .get_traceparent()
                .or_else(header)
                .filter(|it| is_traceparent(it))
                .map(String::from),
            answers: None,
            events: None,
        }
    }

    fn client(&self) -> Arc<str> {
        let member = |name: &str| self.context.meta.get(name).unwrap_or(&Value::Null);
        match self.context.peer.peer_info().filter(|_| self.session.is_some()) {
            Some(it) => json!({
                "protocolVersion": it.protocol_version,
                "capabilities": it.capabilities,
                "info": it.client_info,
            })
            .to_string(),
            None => format!(
                r#"{{"protocolVersion":{},"capabilities":{},"info":{}}}"#,
                member(VERSION_KEY),
                member("io.modelcontextprotocol/clientCapabilities"),
                member("io.modelcontextprotocol/clientInfo"),
            ),
        }
        .into()
    }

    /// Calls until there is a result, or a question that the client will answer by calling again.
    pub async fn run<Input, Done, Response, Call>(
        &self,
        mut input: Input,
        mut answers: Option<Answers>,
        call: impl Fn(Input, Origin) -> Call,
    ) -> Result<Response, ErrorData>
    where
        Input: Clone + Default,
        Response: From<Done> + From<InputRequiredResult>,
        Call: Future<Output = Result<Reply<Done>, Refusal>>,
    {
        let can_answer = |it: &ClientCapabilities| {
            it.elicitation.is_some() || it.sampling.is_some() || it.roots.is_some()
        };
        let may_repeat = self.session.is_some()
            && self.context.peer.peer_info().is_some_and(|it| can_answer(&it.capabilities));
        loop {
            let this_round = if may_repeat { input.clone() } else { std::mem::take(&mut input) };
            // Boxed, because each future that wraps another is moved whole, and this one is large.
            let round = self.relay(|events| {
                Box::pin(call(this_round, Origin { answers, events, ..self.origin() }))
            });
            let (requests, state) = match self.unless_cancelled(round).await?.map_err(refuse)? {
                Reply::Done(result) => return Ok(result.into()),
                Reply::NeedsInput { requests, state } => (requests, state),
            };
            self.check_capabilities(&requests)?;
            if self.session.is_none() {
                let requests = serde_json::from_value::<InputRequests>(requests.into())
                    .ok()
                    .filter(|it| !it.is_empty());
                return Ok(InputRequiredResult::new(requests, Some(state)).into());
            }
            if !may_repeat {
                return Err(ErrorData::internal_error(
                    "The plugin asked this client an empty question.",
                    None,
                ));
            }
            answers = Some(Answers {
                responses: Box::pin(self.ask(requests)).await?,
                state: Some(state),
            });
        }
    }

    /// Dropping `work` is what stops a guest.
    pub async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, ErrorData> {
        tokio::select! {
            // First, so that a call which is cancelled in the queue never starts.
            biased;
            () = self.context.ct.cancelled() => Err(ErrorData::internal_error("The request was cancelled.", None)),
            outcome = work => Ok(outcome),
        }
    }

    /// Runs a call, and sends its progress and logs, all before its result.
    async fn relay<Call: Future + Unpin>(
        &self,
        call: impl FnOnce(Option<mpsc::Sender<Event>>) -> Call,
    ) -> Call::Output {
        let token = self.context.meta.get_progress_token();
        // Without a session, logs go only to a request that sets a level.
        let level =
            self.context.meta.log_level().or(self.session.map(|session| *session.log_level.lock()));
        if token.is_none() && level.is_none() {
            return call(None).await;
        }
        let (sender, mut events) = mpsc::channel(16);
        let mut call = call(Some(sender));
        // The call is polled beside the sending, so that its deadline holds if the client stops reading.
        let mut forward = std::pin::pin!(async {
            while let Some(event) = events.recv().await {
                Box::pin(self.send(event, token.as_ref(), level)).await;
            }
        });
        tokio::select! {
            biased;
            outcome = &mut call => {
                // A guest that is still stopping keeps the channel open.
                let _ = tokio::time::timeout(std::time::Duration::from_secs(1), forward).await;
                outcome
            }
            () = &mut forward => call.await,
        }
    }

    async fn send(
        &self,
        event: Event,
        token: Option<&ProgressToken>,
        wanted: Option<LoggingLevel>,
    ) {
        let peer = &self.context.peer;
        let _or_the_client_has_gone = match (event, token, wanted) {
            (Event::Progress { done, total, message }, Some(token), _) => {
                let mut progress = ProgressNotificationParam::new(token.clone(), done);
                (progress.total, progress.message) = (total, message);
                peer.notify_progress(progress).await
            }
            (Event::Log { plugin, level, message }, _, Some(wanted))
                if mcp_level(level) as u8 >= wanted as u8 =>
            {
                let log = LoggingMessageNotificationParam::new(mcp_level(level), message.into());
                peer.notify_logging_message(log.with_logger(plugin.as_str())).await
            }
            _ => Ok(()),
        };
    }

    fn check_capabilities(&self, requests: &Map<String, Value>) -> Result<(), ErrorData> {
        let has = json!(self.context.client_capabilities());
        let mut lacks = json!({});
        for request in requests.values() {
            let params = &request["params"];
            let (capability, feature) = match request["method"].as_str() {
                Some("elicitation/create") if params["mode"] == "url" => {
                    ("elicitation", Some("url"))
                }
                // A client that names no mode takes forms.
                Some("elicitation/create") => {
                    ("elicitation", has["elicitation"].get("url").map(|_| "form"))
                }
                Some("sampling/createMessage") => {
                    ("sampling", params.get("tools").map(|_| "tools"))
                }
                _ => ("roots", None),
            };
            if feature.map_or(&has[capability], |feature| &has[capability][feature]).is_null() {
                lacks[capability] = feature.map_or(json!({}), |feature| json!({ feature: {} }));
            }
        }
        if lacks == json!({}) {
            return Ok(());
        }
        let mut error = ErrorData::missing_required_client_capability(
            serde_json::from_value(lacks.clone()).unwrap_or_default(),
        );
        error.message = format!("This needs a client with the capabilities {lacks}.").into();
        Err(error)
    }

    /// Puts each question to a client with a session.
    async fn ask(&self, requests: Map<String, Value>) -> Result<Map<String, Value>, ErrorData> {
        let mut responses = Map::new();
        for (key, request) in requests {
            let unanswered = |error| {
                ErrorData::internal_error(format!("The client gave no answer: {error}"), None)
            };
            responses.insert(key, self.ask_one(request).await.map_err(unanswered)?);
        }
        Ok(responses)
    }

    async fn ask_one(&self, request: Value) -> anyhow::Result<Value> {
        let (peer, options) = (&self.context.peer, PeerRequestOptions::with_timeout(ANSWER_TIME));
        let question =
            peer.send_cancellable_request(serde_json::from_value(request)?, options).await?;
        let id = question.id.clone();
        let reason = tokio::select! {
            answer = question.await_response() => return Ok(serde_json::to_value(answer?)?),
            () = self.context.ct.cancelled() => "the call was cancelled",
            () = self.closing.cancelled() => "the server is stopping",
        };
        // Or the user would go on seeing a question that nobody waits for.
        peer.notify_cancelled(CancelledNotificationParam::new(Some(id), Some(reason.into())))
            .await?;
        anyhow::bail!(reason)
    }
}

fn mcp_level(level: Level) -> LoggingLevel {
    match level {
        Level::Debug => LoggingLevel::Debug,
        Level::Info => LoggingLevel::Info,
        Level::Warning => LoggingLevel::Warning,
        Level::Error => LoggingLevel::Error,
    }
}

/// W3C Trace Context: a version, a trace id, a parent id and flags, in lower-case hexadecimal.
fn is_traceparent(text: &str) -> bool {
    let [version, trace, parent, flags] = text.split('-').collect::<Vec<_>>()[..] else {
        return false;
    };
    let is_hex = |part: &str, length| {
        part.len() == length && part.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
    };
    let is_id = |part: &str, length| is_hex(part, length) && part.bytes().any(|it| it != b'0');
    is_hex(version, 2)
        && version != "ff"
        && is_id(trace, 32)
        && is_id(parent, 16)
        && is_hex(flags, 2)
}
