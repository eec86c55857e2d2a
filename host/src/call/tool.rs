//! The path of a tool call, in order.

use std::sync::Arc;

use rmcp::model::CallToolResult;
use serde_json::{Map, Value, json};
use tokio::time::{Instant, timeout_at};

use super::input::Rounds;
use super::record::Record;
use super::{Host, Origin, Refusal, Reply, Snapshot, Stop, builtin, result};
use crate::catalog::{Builtin, Entry, Found, View};
use crate::config::PluginId;
use crate::failure::Failure;
use crate::grants::Access;
use crate::manifest::{APP_CONTEXT, Tool};
use crate::sandbox::{Answer, Fault, Handler, Invocation, Listeners};
use crate::schema::{json_text, summary, weight};
use crate::text::{clip, did_you_mean};

/// One request on its way, with the snapshot that it started on and will finish on.
pub(super) struct Call<'a> {
    pub host: &'a Host,
    pub snapshot: &'a Snapshot,
    pub view: View<'a>,
    pub origin: Origin,
    pub record: Record<'a>,
}

impl Host {
    pub async fn call_tool(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        origin: Origin,
    ) -> Result<Reply<CallToolResult>, Refusal> {
        let snapshot = self.ready().await;
        let mut call = Call::new(self, &snapshot, origin, "tools/call");
        let outcome = call.tool(name, arguments.into()).await;
        call.record.finish(&outcome);
        match outcome {
            Ok(reply) => Ok(reply),
            Err(Stop::Refused(refusal)) => Err(refusal),
            Err(Stop::Tool(failure) | Stop::Host(failure)) => {
                Ok(Reply::Done(result::failed(failure, &call.record)))
            }
        }
    }
}

impl<'a> Call<'a> {
    pub fn new(
        host: &'a Host,
        snapshot: &'a Snapshot,
        origin: Origin,
        method: &'static str,
    ) -> Self {
        let record = host.recorder.start(method, &origin);
        Self {
            host,
            snapshot,
            view: snapshot.view(&origin.caller, origin.hand.as_deref()),
            origin,
            record,
        }
    }

    async fn tool(
        &mut self,
        name: &str,
        mut arguments: Value,
    ) -> Result<Reply<CallToolResult>, Stop> {
        let _share =
            self.host.shares.admit(&self.origin.caller, self.snapshot).await.map_err(Stop::Host)?;

        // 1. Find the tool, under the caller's ceiling and on its hand. `call_tool` lifts only the hand.
        let mut found = self.find(name)?;
        let indirect = matches!(found, Found::Builtin(Builtin::CallTool, _));
        if let Found::Builtin(Builtin::CallTool, served) = found {
            self.check(Builtin::CallTool.tool(), served, &mut arguments)?;
            found = self.find(arguments["name"].as_str().unwrap_or_default())?;
            arguments = arguments["arguments"].take();
        }
        let entry = match found {
            Found::OnHand(entry) | Found::OutsideHand(entry) if indirect => {
                builtin::reach(self, entry)?
            }
            Found::OnHand(entry) => entry,
            Found::OutsideHand(entry) => return Err(builtin::outside_hand(self, entry)),
            Found::Builtin(builtin, served) => {
                self.check(builtin.tool(), served, &mut arguments)?;
                return builtin::answer(self, builtin, &arguments)
                    .map(|answer| Reply::Done(CallToolResult::structured(answer)));
            }
            Found::Ambiguous(rivals) => return Err(builtin::ambiguous(&rivals)),
            Found::Unknown => unreachable!("`find` refuses an unknown name"),
        };

        // 2. Check the arguments.
        self.check(entry.tool(), &entry.served, &mut arguments)?;

        // 3 and 4. Wait for a slot, and run in a fresh sandbox.
        let (weight, text) = (weight(&arguments), json_text(&arguments));
        drop(arguments);
        let handler = Handler::Tool { name: entry.tool().name.clone(), arguments: text.into() };
        let output = match self.run(entry.plugin(), handler, weight).await? {
            Reply::Done(Answer::Output(output)) => output,
            Reply::Done(_) => unreachable!("a tool returns an output"),
            Reply::NeedsInput { requests, state } => {
                return Ok(Reply::NeedsInput { requests, state });
            }
        };

        // 5. Check the result, and add what the host has to say.
        let limit = self.snapshot.contents.plugins[entry.plugin()].limits.result_size;
        Ok(Reply::Done(result::done(output, entry.tool().output.as_ref(), limit, &self.record)?))
    }

    fn find(&mut self, name: &str) -> Result<Found<'a>, Refusal> {
        let found = self.view.find(name);
        match &found {
            Found::OnHand(entry) | Found::OutsideHand(entry) => self.note(entry),
            Found::Builtin(_, served) => self.record.name = Some(Arc::clone(served)),
            Found::Ambiguous(_) => {}
            Found::Unknown => {
                let nearest = did_you_mean(name, self.view.names());
                return Err(Refusal::BadRequest(format!(
                    "Unknown tool: `{}`.{nearest}",
                    clip(name, 100)
                )));
            }
        }
        Ok(found)
    }

    fn note(&mut self, entry: &'a Entry) {
        self.record.name = Some(entry.served.clone());
        self.record.plugin = self.snapshot.contents.plugins.get(entry.plugin());
        self.record.deprecation = entry.deprecation();
        if let Some(it) = entry.deprecation() {
            tracing::warn!(
                "`{}` was called, which is retired: use `{}` before version {:?}",
                entry.served,
                it.replacement,
                it.removed_in
            );
        }
    }

    /// Drops any `_appContext`, validates, and applies defaults.
    fn check(&self, tool: &Tool, served: &str, arguments: &mut Value) -> Result<(), Stop> {
        if let Some(arguments) = arguments.as_object_mut() {
            arguments.shift_remove(APP_CONTEXT);
        }
        tool.input.accept(arguments).map_err(|mismatches| {
            let help = self.view.catalog.name_of(Builtin::GetToolHelp);
            let ask = format!(r#"{{"tool_name": "{served}"}}"#);
            let hint = help
                .map(|help| format!("Correct the arguments. `{help}` with {ask} explains them."));
            let message = format!("Invalid arguments. {}.", summary(&mismatches));
            Stop::Host(
                Failure::new("invalid_params", message)
                    .details(json!({ "errors": mismatches }))
                    .hint(hint),
            )
        })
    }

    /// Waits for a slot, builds the `_appContext` and runs the handler, all under one deadline.
    /// `weight` is about how much memory the request holds while it waits.
    pub async fn run(
        &mut self,
        plugin: &PluginId,
        handler: Handler,
        weight: usize,
    ) -> Result<Reply<Answer>, Stop> {
        let Self { host, snapshot, origin, record, .. } = self;
        let installed = &snapshot.contents.plugins[plugin];
        let limits = installed.limits;
        let deadline = Instant::now() + limits.timeout;
        if handler.size() as u64 > limits.request_size.as_u64() {
            let message =
                format!("The arguments are larger than the limit of {}.", limits.request_size);
            let hint = "Send less at a time, or ask the operator to raise `limits.request_size`."
                .to_owned();
            return Err(Stop::Host(Failure::new("request_too_large", message).hint(hint)));
        }
        let mut held = host.budget().charge(0);
        held.grow(weight, limits.total_memory)?;

        let subject = origin.caller.subject.clone();
        let access = Arc::new(Access::new(
            installed.grants.clone(),
            limits,
            subject,
            origin.traceparent.clone(),
        ));
        (record.plugin, record.access) = (Some(installed), Some(access.clone()));
        let mut rounds = Rounds::new(host, snapshot, &access, handler.clone());
        let resumed = rounds.resume(origin.answers.take())?;

        let run = async {
            let slot = host.slots.take(plugin, &limits).await?;
            let connections = access.connections().await.map_err(Stop::Host)?;
            let invocation = Invocation {
                handler,
                access: access.clone(),
                request_id: record.id(),
                scopes: origin.caller.scopes.clone(),
                client: origin.client.clone(),
                time_left: deadline.saturating_duration_since(Instant::now()),
                settings: installed.settings.clone(),
                connections,
                resumed,
                listeners: Listeners {
                    events: origin.events.clone(),
                    resource_updates: Some(host.resource_updates.clone()),
                },
            };
            Ok::<_, Stop>(host.sandbox.run(&installed.plugin, invocation, slot).await?)
        };
        let answer = timeout_at(deadline, std::pin::pin!(run))
            .await
            .map_err(|_| Fault::Timeout(limits.timeout))?;

        let needs = &installed.plugin.manifest.needs;
        match answer {
            Ok(Answer::NeedsInput(request)) => rounds.ask(request),
            Ok(Answer::Failed { code, message, details, hint }) => {
                access.deny_unmet(needs, &message);
                Err(Stop::Tool(result::reported(code, message, details, hint, limits.result_size)?))
            }
            Ok(answer) => Ok(Reply::Done(answer)),
            Err(Stop::Host(crash)) if crash.code == "plugin_crashed" => {
                access.deny_unmet(needs, &crash.message);
                Err(Stop::Host(crash))
            }
            Err(stop) => Err(stop),
        }
    }
}
