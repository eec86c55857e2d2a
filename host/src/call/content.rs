//! Resources, prompts and completion. They take the path of a tool call from its third step.

use rmcp::model::{CompleteResult, GetPromptResult, ListResourcesResult, ReadResourceResult};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::tool::Call;
use super::{Host, Origin, Refusal, Reply, Stop, result};
use crate::config::PluginId;
use crate::sandbox::{Answer, Fault, Handler};
use crate::text::{clip, did_you_mean};

const RESOURCES_IN_A_PAGE: usize = 1000;
/// MCP's own limit.
const MOST_COMPLETIONS: usize = 100;

impl Host {
    pub async fn read_resource(
        &self,
        uri: String,
        origin: Origin,
    ) -> Result<Reply<ReadResourceResult>, Refusal> {
        let snapshot = self.ready().await;
        let call = Call::new(self, &snapshot, origin, "resources/read");
        let unknown = || Refusal::UnknownResource(clip(&uri, 2000).into());
        let plugin = call.view.resource_owner(&uri).ok_or_else(unknown);
        match call
            .content::<ReadResourceResult>(
                plugin.map(|it| (it, Handler::ReadResource { uri: uri.clone() })),
            )
            .await
        {
            Err(Refusal::Failed(failure)) if failure.code == "not_found" => Err(unknown()),
            Ok(Reply::Done(result)) if result.contents.is_empty() => Err(unknown()),
            outcome => outcome,
        }
    }

    pub async fn get_prompt(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        origin: Origin,
    ) -> Result<Reply<GetPromptResult>, Refusal> {
        let snapshot = self.ready().await;
        let mut call = Call::new(self, &snapshot, origin, "prompts/get");
        let job = call.prompt(name).and_then(|(plugin, prompt)| {
            let mut required =
                prompt.arguments.iter().flatten().filter(|it| it.required == Some(true));
            if let Some(missing) = required.find(|it| !arguments.contains_key(&it.name)) {
                return Err(Refusal::BadRequest(format!(
                    "The prompt `{name}` needs the argument `{}`.",
                    missing.name
                )));
            }
            let arguments = arguments
                .into_iter()
                .filter(|(name, _)| name != crate::manifest::APP_CONTEXT)
                .collect::<Value>();
            Ok((
                plugin,
                Handler::GetPrompt {
                    name: prompt.name.clone(),
                    arguments: arguments.to_string().into(),
                },
            ))
        });
        call.content(job).await
    }

    /// `params` are those of `completion/complete`.
    pub async fn complete(
        &self,
        mut params: Value,
        origin: Origin,
    ) -> Result<CompleteResult, Refusal> {
        let snapshot = self.ready().await;
        let mut call = Call::new(self, &snapshot, origin, "completion/complete");
        let reference = &mut params["ref"];
        let plugin = match reference["uri"].as_str() {
            Some(uri) => call
                .view
                .resource_owner(uri)
                .ok_or_else(|| Refusal::UnknownResource(clip(uri, 2000).into())),
            None => call.prompt(reference["name"].as_str().unwrap_or_default()).map(
                |(plugin, prompt)| {
                    reference["name"] = prompt.name.as_str().into();
                    plugin
                },
            ),
        };
        let job = plugin.map(|plugin| (plugin, Handler::Complete { params: params.to_string() }));
        let Reply::Done(mut result) = call.content::<CompleteResult>(job).await? else {
            unreachable!("completion asks nothing")
        };
        if result.completion.values.len() > MOST_COMPLETIONS {
            result.completion.values.truncate(MOST_COMPLETIONS);
            result.completion.has_more = Some(true);
        }
        Ok(result)
    }

    /// The declared resources, then those that each plugin finds now. A cursor is a plugin's name
    /// and, after a colon, that plugin's own cursor.
    pub async fn list_resources(
        &self,
        cursor: Option<&str>,
        origin: impl Fn() -> Origin,
    ) -> Result<ListResourcesResult, Refusal> {
        let snapshot = self.ready().await;
        let view = snapshot.view(&origin().caller, None);
        let mut page = ListResourcesResult::with_all_items(if cursor.is_none() {
            view.fixed_resources()
        } else {
            Vec::new()
        });
        let start = cursor.map_or(Some(("", "")), |cursor| cursor.split_once(':'));
        let (first, inner) = start.ok_or_else(|| {
            Refusal::BadRequest("The cursor is not one that this server gave.".into())
        })?;

        let finders = view
            .resource_providers()
            .filter(|(plugin, it)| plugin.as_str() >= first && !it.resource_templates.is_empty());
        for plugin in finders.map(|(plugin, _)| plugin).collect::<Vec<_>>() {
            if page.resources.len() >= RESOURCES_IN_A_PAGE {
                page.next_cursor = Some(format!("{plugin}:"));
                break;
            }
            let cursor = (plugin.as_str() == first && !inner.is_empty()).then(|| inner.to_owned());
            let call = Call::new(self, &snapshot, origin(), "resources/list");
            match call
                .content::<ListResourcesResult>(Ok((plugin, Handler::ListResources { cursor })))
                .await
            {
                Ok(Reply::Done(found)) => {
                    page.resources.extend(
                        found
                            .resources
                            .into_iter()
                            .filter(|it| view.resource_owner(&it.uri) == Some(plugin)),
                    );
                    page.next_cursor = found
                        .next_cursor
                        .filter(|it| !it.is_empty())
                        .map(|it| format!("{plugin}:{it}"));
                }
                // One plugin's trouble must not hide the others' resources.
                Err(Refusal::Failed(failure))
                    if failure.code != "rate_limited" && plugin.as_str() != first =>
                {
                    tracing::warn!(
                        "{plugin} could not list its resources: {:?}",
                        clip(&failure.message, 500)
                    );
                }
                Err(refusal) => return Err(refusal),
                Ok(Reply::NeedsInput { .. }) => unreachable!("listing asks nothing"),
            }
            if page.next_cursor.is_some() {
                break;
            }
        }
        Ok(page)
    }
}

impl<'a> Call<'a> {
    fn prompt(&mut self, name: &str) -> Result<(&'a PluginId, &'a rmcp::model::Prompt), Refusal> {
        let (plugin, prompt) = self.view.prompt(name).ok_or_else(|| {
            let prompts = self.view.prompts();
            let nearest = did_you_mean(name, prompts.iter().map(|prompt| prompt.name.as_str()));
            Refusal::BadRequest(format!("Unknown prompt: `{}`.{nearest}", clip(name, 100)))
        })?;
        self.record.name = Some(name.into());
        Ok((plugin, prompt))
    }

    async fn content<T: DeserializeOwned>(
        mut self,
        job: Result<(&PluginId, Handler), Refusal>,
    ) -> Result<Reply<T>, Refusal> {
        let outcome = async {
            let _share = self
                .host
                .shares
                .admit(&self.origin.caller, self.snapshot)
                .await
                .map_err(Stop::Host)?;
            let (plugin, handler) = job?;
            let size = handler.size();
            match self.run(plugin, handler, size).await? {
                Reply::Done(Answer::Json(json)) => {
                    result::check_size(
                        [json.len()],
                        self.snapshot.contents.plugins[plugin].limits.result_size,
                    )?;
                    let mut members: Map<String, Value> = result::parse(&json, "its answer")?;
                    members.shift_remove("resultType");
                    Ok(Reply::Done(
                        serde_json::from_value(members.into())
                            .map_err(|error| Fault::Malformed(error.to_string()))?,
                    ))
                }
                Reply::Done(_) => unreachable!("a content provider returns JSON"),
                Reply::NeedsInput { requests, state } => Ok(Reply::NeedsInput { requests, state }),
            }
        }
        .await;
        self.record.finish(&outcome);
        outcome.map_err(|stop| match stop {
            Stop::Refused(refusal) => refusal,
            Stop::Tool(failure) | Stop::Host(failure) => {
                let body = result::body(failure.clone(), &self.record);
                Refusal::Failed(failure.details(body))
            }
        })
    }
}
