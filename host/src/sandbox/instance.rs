//! One fresh instance, from its making to its end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use wasmtime::Store;
use wasmtime::component::{Resource, ResourceTable};
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::bindings::{self, AppContext, InputRequest, Outcome, Output, Reply, Resumption, host};
use super::budget::{Budget, Limiter};
use super::engine::Code;
use super::filesystem::Allowance;
use super::host_api::{Listeners, Messages};
use super::http::Outbound;
use super::printed::Printed;
use super::{Fault, Plugin, Sandbox, schedule};
use crate::config::{Limits, PluginId};
use crate::grants::{Access, ConnectionInfo, Scratch};

pub const MAX_HANDLES: usize = 512;
/// Resetting a large instance takes a third of its call. After a call this long, another thread
/// does that while the caller gets the result.
const WORTH_HANDING_OFF: Duration = Duration::from_micros(250);

/// The exported function to run, with its own arguments.
#[derive(Clone, serde::Serialize)]
pub enum Handler {
    Tool { name: String, arguments: Arc<String> },
    ListResources { cursor: Option<String> },
    ReadResource { uri: String },
    GetPrompt { name: String, arguments: Arc<String> },
    Complete { params: String },
}

impl Handler {
    /// The bytes that the caller supplied.
    pub fn size(&self) -> usize {
        match self {
            Self::Tool { arguments, .. } | Self::GetPrompt { arguments, .. } => arguments.len(),
            Self::ListResources { cursor } => cursor.as_ref().map_or(0, String::len),
            Self::ReadResource { uri: text } | Self::Complete { params: text } => text.len(),
        }
    }
}

/// Everything that goes into one call and its `_appContext`.
pub struct Invocation {
    pub handler: Handler,
    pub access: Arc<Access>,
    pub request_id: String,
    pub scopes: Vec<String>,
    pub client: Arc<str>,
    pub time_left: Duration,
    pub settings: Arc<str>,
    pub connections: Vec<ConnectionInfo>,
    pub resumed: Option<Resumption>,
    pub listeners: Listeners,
}

/// What the guest returned, not yet checked.
pub enum Answer {
    Output(Output),
    Json(String),
    NeedsInput(InputRequest),
    Failed { code: String, message: String, details: Option<String>, hint: Option<String> },
}

pub struct State {
    pub plugin: PluginId,
    pub limits: Limits,
    pub table: ResourceTable,
    pub printed: Printed,
    pub messages: Messages,
    pub outbound: Outbound,
    pub allowance: Allowance,
    wasi: WasiCtx,
    http: WasiHttpCtx,
    limiter: Limiter,
}

impl Sandbox {
    /// Runs one handler in a fresh instance. Dropping the future stops the guest. `slot` is held
    /// until the instance has gone back to the pool.
    pub async fn run(
        self: &Arc<Self>,
        plugin: &Arc<Plugin>,
        invocation: Invocation,
        slot: impl Send + 'static,
    ) -> Result<Answer, Fault> {
        let code = self.code(plugin, invocation.access.limits).await?;
        let (budget, needs_tmp) = (self.budget.clone(), plugin.manifest.needs_tmp());
        // File calls run on the guest's own thread, which is many times faster than handing each
        // to a pool. So a guest with files must have a thread to itself.
        let blocks = needs_tmp || invocation.access.has_dirs();
        let call = async move {
            let started = Instant::now();
            let tmp = needs_tmp
                .then(Scratch::new)
                .transpose()
                .map_err(|error| Fault::host(format!("no /tmp: {error}")))?;
            let (handler, context, mut store) = prepare(&code, &budget, invocation, tmp.as_ref())?;
            let _ticking = code.ticker.start();
            let answer = dispatch(&code, &mut store, handler, context).await;
            let answer = answer.map_err(|error| Fault::of_guest(&error, store.data()));

            store.data_mut().messages.close();
            let remains = (store, tmp, slot);
            if started.elapsed() > WORTH_HANDING_OFF && !blocks {
                tokio::task::spawn_blocking(move || drop(remains));
            }
            answer
        };
        schedule::run(Box::pin(call), blocks).await
    }
}

fn prepare(
    code: &Code,
    budget: &Budget,
    invocation: Invocation,
    tmp: Option<&Scratch>,
) -> Result<(Handler, AppContext, Store<State>), Fault> {
    let Invocation { handler, access, listeners, .. } = invocation;
    let connection = |it: ConnectionInfo| host::Connection {
        name: it.name,
        url: it.url,
        auth_type: it.auth_type,
        token: it.token,
    };
    let context = AppContext {
        request_id: invocation.request_id,
        caller: host::Caller { subject: access.subject.to_string(), scopes: invocation.scopes },
        client: invocation.client.to_string(),
        time_left_ms: invocation.time_left.as_millis() as u64,
        settings: invocation.settings.to_string(),
        connections: invocation.connections.into_iter().map(connection).collect(),
        resumed: invocation.resumed,
        ext: Resource::new_own(0),
        extra: access
            .traceparent
            .as_ref()
            .map_or("{}".into(), |parent| json!({ "traceparent": parent }).to_string()),
    };

    let wasi = granted(&access, tmp).map_err(Fault::host)?;
    let mut store =
        new_store(code, access.grants.plugin.clone(), access.limits, budget, wasi, listeners);
    store.data_mut().outbound = Outbound(Some(access));
    Ok((handler, context, store))
}

async fn dispatch(
    code: &Code,
    store: &mut Store<State>,
    handler: Handler,
    context: AppContext,
) -> wasmtime::Result<Answer> {
    let instance = code.pre.instantiate_async(&mut *store).await?;
    let outcome = |outcome| match outcome {
        Outcome::Done(output) => Answer::Output(output),
        Outcome::NeedsInput(request) => Answer::NeedsInput(request),
    };
    let reply = |reply| match reply {
        Reply::Done(json) => Answer::Json(json),
        Reply::NeedsInput(request) => Answer::NeedsInput(request),
    };
    let answer = match handler {
        Handler::Tool { name, arguments } => {
            bindings::CALL.call(store, instance, (name, arguments, context)).await?.map(outcome)
        }
        Handler::ListResources { cursor } => bindings::LIST_RESOURCES
            .call(store, instance, (cursor, context))
            .await?
            .map(Answer::Json),
        Handler::ReadResource { uri } => {
            bindings::READ_RESOURCE.call(store, instance, (uri, context)).await?.map(reply)
        }
        Handler::GetPrompt { name, arguments } => {
            bindings::GET_PROMPT.call(store, instance, (name, arguments, context)).await?.map(reply)
        }
        Handler::Complete { params } => {
            bindings::COMPLETE.call(store, instance, (params, context)).await?.map(Answer::Json)
        }
    };
    Ok(answer.unwrap_or_else(|bindings::Failure { code, message, details, hint, .. }| {
        Answer::Failed { code, message, details, hint }
    }))
}

/// WASI with nothing but the call's grants.
fn granted(access: &Access, tmp: Option<&Scratch>) -> wasmtime::Result<WasiCtxBuilder> {
    let mut wasi = WasiCtxBuilder::new();
    wasi.allow_blocking_current_thread(true);
    for (name, value) in access.env() {
        wasi.env(name, value);
    }
    for mount in access.mounts() {
        wasi.preopened_dir(
            mount.host,
            mount.guest,
            if mount.writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly },
        )?;
    }
    if let Some(tmp) = tmp {
        wasi.preopened_dir(tmp.path(), "/tmp", FsPerms::ReadWrite)?;
    }
    Ok(wasi)
}

/// A store under every limit, and with no way out but through `wasi`.
pub fn new_store(
    code: &Code,
    plugin: PluginId,
    limits: Limits,
    budget: &Budget,
    mut wasi: WasiCtxBuilder,
    listeners: Listeners,
) -> Store<State> {
    let printed = Printed::default();
    wasi.stdout(printed.clone()).stderr(printed.clone()).max_random_size(1 << 20);
    wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
    let mut state = State {
        plugin,
        limits,
        table: ResourceTable::new(),
        printed,
        messages: Messages::new(listeners),
        outbound: Outbound(None),
        allowance: Allowance::new(limits.write_size),
        wasi: wasi.build(),
        http: WasiHttpCtx::new(),
        limiter: Limiter::new(budget, &limits),
    };
    state.table.set_max_capacity(MAX_HANDLES);
    state.http.set_field_size_limit(64 << 10);

    let mut store = Store::new(code.pre.engine(), state);
    store.limiter(|state| &mut state.limiter);
    // Bounds what the host copies out of the guest at once.
    store.set_hostcall_fuel(
        limits.result_size.max(limits.ext_size).as_u64().saturating_add(16 << 20) as usize,
    );
    // Two ticks, so that a guest has run for at least one whole tick when it yields.
    store.set_epoch_deadline(2);
    store.epoch_deadline_async_yield_and_update(2);
    store
}

/// Here, so that a call that is stopped is logged too.
impl Drop for State {
    fn drop(&mut self) {
        Printed::log(&self.plugin, &self.printed.text());
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.table, hooks: &mut self.outbound }
    }
}
