//! MCP's methods, each passed down to the host.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use rmcp::model::*;
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::changes;
use super::changes::Since;
use super::conversation::{Conversation, answers};
use super::session::Session;
use super::versions::{self, has_session, refuse};
use crate::call::{Caller, Host, Refusal};
use crate::catalog::{Found, View};

/// Some clients never ask for a second page, so the first holds any likely catalog.
const PAGE: usize = 2000;
/// How long a client may keep a list. It is also told when one changes.
const LIST_TTL_MS: u64 = 5000;
const MOST_SUBSCRIPTIONS: usize = 1000;

type Context = RequestContext<RoleServer>;

/// The server for one connection or, over HTTP, for one session or stateless request.
pub struct Server {
    host: Arc<Host>,
    session: Arc<Session>,
    /// Fires when no more will be heard from the client, and ends whatever waits for it.
    closing: CancellationToken,
    announcer: OnceLock<AbortOnDropHandle<()>>,
    /// One for each listener that is accepted and yet to start. rmcp acknowledges it in between.
    listeners: parking_lot::Mutex<Vec<Since>>,
}

impl Server {
    pub fn new(host: Arc<Host>, caller: Arc<Caller>, closing: CancellationToken) -> Self {
        Self {
            host,
            session: Session::new(caller).into(),
            closing,
            announcer: OnceLock::new(),
            listeners: Default::default(),
        }
    }

    fn caller(&self, context: &Context) -> Arc<Caller> {
        let mut latest = self.session.caller.lock();
        if let Some(caller) =
            context.extensions.get::<http::request::Parts>().and_then(|it| it.extensions.get())
        {
            *latest = Arc::clone(caller);
        }
        latest.clone()
    }

    fn conversation<'a>(&'a self, context: &'a Context) -> Conversation<'a> {
        Conversation::new(context, self.caller(context), &self.session, &self.closing)
    }

    /// One page of a list that is in the order of `key`, which serves as the cursor.
    async fn page<T>(
        &self,
        request: Option<PaginatedRequestParams>,
        context: &Context,
        list: impl FnOnce(&View) -> Vec<T>,
        key: fn(&T) -> &str,
    ) -> Result<(Vec<T>, Option<String>, Option<CacheScope>), ErrorData> {
        let snapshot = self.host.ready().await;
        let view = snapshot
            .view(&self.caller(context), has_session(context).then_some(&*self.session.hand));
        let mut items = list(&view);
        items.sort_by(|a, b| key(a).cmp(key(b)));
        if let Some(cursor) = request.and_then(|request| request.cursor) {
            let foreign =
                || ErrorData::invalid_params("The cursor is not one that this server gave.", None);
            let last = cursor.strip_prefix("after:").ok_or_else(foreign)?;
            items.retain(|item| key(item) > last);
        }
        let next = (items.len() > PAGE).then(|| format!("after:{}", key(&items[PAGE - 1])));
        items.truncate(PAGE);
        Ok((
            items,
            next,
            Some(if view.is_private() { CacheScope::Private } else { CacheScope::Public }),
        ))
    }
}

// rmcp's task for any request has room for the largest of these futures, and is copied several times.
// So whatever is large is boxed.
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        // All of them, always: a plugin that needs one may arrive at any time.
        let capabilities = ServerCapabilities::builder()
            .enable_logging()
            .enable_completions()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_resources_subscribe()
            .enable_tools()
            .enable_tool_list_changed();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("toolbay", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.host.current().catalog.instructions.clone())
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let announce = || {
            changes::tell_session(Since::now(self.host.clone()), self.session.clone(), context.peer)
        };
        self.announcer.get_or_init(|| AbortOnDropHandle::new(tokio::spawn(announce())));
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        let list = |view: &View| view.list().into_iter().map(Cow::into_owned).collect();
        let (tools, next_cursor, cache_scope) =
            self.page(request, &context, list, |tool: &Tool| &tool.name).await?;
        Ok(ListToolsResult {
            tools,
            next_cursor,
            cache_scope,
            ttl_ms: Some(LIST_TTL_MS),
            ..Default::default()
        })
    }

    /// rmcp checks the `Mcp-Param-*` headers against this.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        match self.host.current().view(&self.session.caller.lock(), None).find(name) {
            Found::OnHand(entry) | Found::OutsideHand(entry) => Some(entry.definition().clone()),
            _ => None,
        }
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, arguments) = (&request.name, request.arguments.unwrap_or_default());
        let answers = answers(request.input_responses, request.request_state);
        let call = |arguments, origin| self.host.call_tool(name, arguments, origin);
        let mut response =
            Box::pin(self.conversation(&context).run(arguments, answers, call)).await?;
        if let CallToolResponse::Complete(result) = &mut response {
            versions::fit_content(result.content.iter_mut(), &context);
        }
        if self.session.hand.take_widened() {
            let _or_the_client_has_gone = context.peer.notify_tool_list_changed().await;
        }
        Ok(response)
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        let (cursor, conversation) =
            (request.and_then(|request| request.cursor), self.conversation(&context));
        let page = self.host.list_resources(cursor.as_deref(), || conversation.origin());
        conversation.unless_cancelled(Box::pin(page)).await?.map_err(refuse)
    }

    async fn list_resource_templates(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let (resource_templates, next_cursor, cache_scope) =
            self.page(request, &context, |view| view.templates(), |it| &it.uri_template).await?;
        Ok(ListResourceTemplatesResult {
            resource_templates,
            next_cursor,
            cache_scope,
            ttl_ms: Some(LIST_TTL_MS),
            ..Default::default()
        })
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let answers = answers(request.input_responses, request.request_state);
        let read = |uri, origin| self.host.read_resource(uri, origin);
        let mut response =
            Box::pin(self.conversation(&context).run(request.uri, answers, read)).await?;
        if let ReadResourceResponse::Complete(result) = &mut response {
            // Whatever the plugin says, the answer came from one caller's context.
            result.cache_scope = Some(CacheScope::Private);
        }
        Ok(response)
    }

    async fn list_prompts(
        &self,
        request: Option<PaginatedRequestParams>,
        context: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        let (prompts, next_cursor, cache_scope) =
            self.page(request, &context, |view| view.prompts(), |it| &it.name).await?;
        Ok(ListPromptsResult {
            prompts,
            next_cursor,
            cache_scope,
            ttl_ms: Some(LIST_TTL_MS),
            ..Default::default()
        })
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        let (name, arguments) = (&request.name, request.arguments.unwrap_or_default());
        let answers = answers(request.input_responses, request.request_state);
        let get = |arguments, origin| self.host.get_prompt(name, arguments, origin);
        let mut response =
            Box::pin(self.conversation(&context).run(arguments, answers, get)).await?;
        if let GetPromptResponse::Complete(result) = &mut response {
            versions::fit_content(
                result.messages.iter_mut().map(|message| &mut message.content),
                &context,
            );
        }
        Ok(response)
    }

    async fn complete(
        &self,
        request: CompleteRequestParams,
        context: Context,
    ) -> Result<CompleteResult, ErrorData> {
        let conversation = self.conversation(&context);
        conversation
            .unless_cancelled(Box::pin(self.host.complete(json!(request), conversation.origin())))
            .await?
            .map_err(refuse)
    }

    async fn set_level(&self, request: SetLevelRequestParams, _: Context) -> Result<(), ErrorData> {
        *self.session.log_level.lock() = request.level;
        Ok(())
    }

    async fn subscribe(
        &self,
        request: SubscribeRequestParams,
        context: Context,
    ) -> Result<(), ErrorData> {
        let snapshot = self.host.ready().await;
        if snapshot.view(&self.caller(&context), None).resource_owner(&request.uri).is_none() {
            return Err(refuse(Refusal::UnknownResource(request.uri)));
        }
        let mut subscriptions = self.session.subscriptions.lock();
        if subscriptions.len() >= MOST_SUBSCRIPTIONS || request.uri.len() > 4096 {
            let message = format!(
                "A session may subscribe to {MOST_SUBSCRIPTIONS} URIs of up to 4096 bytes."
            );
            return Err(ErrorData::invalid_params(message, None));
        }
        subscriptions.insert(request.uri);
        Ok(())
    }

    async fn unsubscribe(
        &self,
        request: UnsubscribeRequestParams,
        _: Context,
    ) -> Result<(), ErrorData> {
        self.session.subscriptions.lock().remove(&request.uri);
        Ok(())
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        let (snapshot, mut accepted) = (self.host.current(), requested.clone());
        let view = snapshot.view(&self.session.caller.lock(), None);
        if let Some(uris) = &mut accepted.resource_subscriptions {
            uris.truncate(MOST_SUBSCRIPTIONS);
            // This can't wait for plugins to load. Each update is checked again anyway.
            uris.retain(|uri| !snapshot.is_ready || view.resource_owner(uri).is_some());
        }
        self.listeners.lock().insert(0, Since::now(self.host.clone()));
        Some(accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        self.caller(context.request_context());
        let since = self.listeners.lock().pop().unwrap_or_else(|| Since::now(self.host.clone()));
        tokio::select! {
            () = Box::pin(changes::tell_listener(since, &self.session, context.sink())) => {}
            () = context.cancelled() => {}
            () = self.closing.cancelled() => {}
        }
        Ok(())
    }
}
