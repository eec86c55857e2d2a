//! Streamable HTTP at `/mcp`, and the routes that an operator needs beside it.

mod body;
mod browser;
mod callers;
mod jwt;
mod listener;
mod sessions;
mod sign_in;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::callers::Callers;
use self::sessions::Sessions;
use self::sign_in::SignIn;
use super::handler::Server;
use crate::call::{Caller, Host, Standing};
use crate::config::{Config, Location};
use crate::sandbox::Fault;

type Request = http::Request<Incoming>;
type Response = http::Response<BoxBody<Bytes, Infallible>>;

pub struct Http {
    host: Arc<Host>,
    sign_in: SignIn,
    sessions: Sessions,
    callers: Callers,
    stopping: CancellationToken,
}

/// A server that holds its address, and doesn't answer yet.
pub struct Bound {
    pub address: SocketAddr,
    listener: TcpListener,
    http: Arc<Http>,
}

pub async fn bind(
    host: Arc<Host>,
    location: &Location,
    address: &str,
    no_auth: bool,
    stopping: CancellationToken,
) -> Result<Bound> {
    let address = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => address.into(),
    };
    let resolved = tokio::net::lookup_host(&address).await.ok().and_then(|mut found| found.next());
    let address = resolved
        .with_context(|| format!("`{address}` is no address. Write it like 127.0.0.1:8080"))?;
    ensure!(
        !no_auth || address.ip().is_loopback(),
        "--no-auth works on loopback only. Use 127.0.0.1, or leave it out"
    );

    let snapshot = host.current();
    host.signer(&snapshot)?;
    let sign_in = SignIn::new(location, no_auth, &snapshot.contents.config.http)?;
    let listener = listener::bind(address)
        .with_context(|| format!("can't listen on {address}. Choose another address"))?;
    let http = Http {
        host,
        sign_in,
        sessions: Sessions::default(),
        callers: Callers::default(),
        stopping,
    };
    Ok(Bound { address: listener.local_addr()?, listener, http: http.into() })
}

impl Bound {
    /// How clients sign in, for the operator.
    pub fn sign_in_note(&self) -> String {
        self.http.sign_in.note(&self.http.host.current().contents.config.http)
    }

    /// Serves until `stopping` fires and the requests under way have their replies.
    pub async fn serve(self) {
        listener::serve(self.listener, self.http).await;
    }
}

impl Http {
    async fn respond(self: &Arc<Self>, request: Request) -> Response {
        // Load balancers call these by any name, and they tell nothing.
        match request.uri().path() {
            "/healthz" => return text(StatusCode::OK, "ok"),
            "/readyz" if self.stopping.is_cancelled() => {
                return text(StatusCode::SERVICE_UNAVAILABLE, "stopping");
            }
            "/readyz" if !self.host.current().is_ready => {
                return text(StatusCode::SERVICE_UNAVAILABLE, "loading plugins");
            }
            "/readyz" => return text(StatusCode::OK, "ready"),
            _ => {}
        }
        let config = self.host.current().contents.config.clone();
        let origin = match browser::check(request.headers(), &config.http) {
            Ok(origin) => origin,
            Err(reason) => return text(StatusCode::FORBIDDEN, reason),
        };
        let asked = request.headers().get("access-control-request-headers").cloned();
        let (Ok(mut response) | Err(mut response)) =
            self.route(request, &config).await.map_err(|refusal| *refusal);
        browser::allow(response.headers_mut(), origin, asked);
        response
    }

    async fn route(
        self: &Arc<Self>,
        request: Request,
        config: &Config,
    ) -> Result<Response, Box<Response>> {
        let path = request.uri().path().trim_end_matches('/');
        if request.method() == Method::OPTIONS {
            return Ok(reply(StatusCode::NO_CONTENT, "text/plain", String::new()));
        }
        if let Some(metadata) = sign_in::resource_metadata(path, &config.http) {
            return Ok(json_reply(StatusCode::OK, &metadata));
        }
        if !["/mcp", "/metrics"].contains(&path) {
            return Ok(text(StatusCode::NOT_FOUND, "Not found. MCP is at /mcp."));
        }
        let caller = Arc::new(self.sign_in.caller(request.headers(), &config.http).await?);
        if path == "/mcp" {
            return self.mcp(request, caller, config).await;
        }
        // Metrics name tools, and scopes may hide those.
        if !config.http.scopes.is_empty() && !caller.scopes.iter().any(|scope| scope == "metrics") {
            return Ok(text(
                StatusCode::FORBIDDEN,
                "Metrics need a token with the scope `metrics`.",
            ));
        }
        Ok(reply(
            StatusCode::OK,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
            self.host.metrics(),
        ))
    }

    async fn mcp(
        self: &Arc<Self>,
        request: Request,
        caller: Arc<Caller>,
        config: &Config,
    ) -> Result<Response, Box<Response>> {
        let open = self.callers.open(&caller)?;
        let has_session = self.sessions.check(request.headers(), &caller)?;
        let (mut head, body) = request.into_parts();
        let body = body::read(body, config.largest_request(), &open).await?;
        let mut held = self.host.budget().charge(0);
        let full = |fault: Fault| text(StatusCode::SERVICE_UNAVAILABLE, fault.to_string());
        held.grow(
            if body.len() > body::SMALL { body.len() } else { 0 },
            config.limits.total_memory,
        )
        .map_err(full)?;
        let is = |method: &str| head.headers.get("mcp-method").is_some_and(|it| it == method);
        if is("tools/call") {
            // The tool's schema says which headers the request must have.
            self.host.ready().await;
        }

        // The service is only settings and a few pointers, so each request gets those now in force.
        let mut settings = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_json_response(true)
            .with_sse_retry(None)
            .with_max_request_body_bytes(usize::MAX);
        let is_stream = head.method == Method::GET || is("subscriptions/listen");
        let closing = if is_stream { self.stopping.child_token() } else { self.stopping.clone() };
        let watchdog = is_stream.then(|| {
            let watch = self.clone().close_on_sign_out(
                head.headers.clone(),
                caller.clone(),
                closing.clone(),
            );
            AbortOnDropHandle::new(tokio::spawn(watch))
        });
        if head.method == Method::GET {
            settings = settings.with_cancellation_token(closing.clone());
        }
        head.extensions.insert(caller.clone());
        let (host, subject) = (self.host.clone(), caller.subject.clone());
        let server = move || Ok(Server::new(host.clone(), caller.clone(), closing.clone()));
        let service =
            StreamableHttpService::new(server, self.sessions.manager(&config.http), settings);
        let response = service.handle(http::Request::from_parts(head, Full::new(body))).await;
        drop(held);
        if !has_session {
            self.sessions.adopt(response.headers(), subject, &config.http).await?;
        }
        Ok(open.hold_for(response, self.host.budget(), watchdog))
    }

    /// A stream of notices outlasts its request, and must not outlast the token that opened it.
    async fn close_on_sign_out(
        self: Arc<Self>,
        headers: HeaderMap,
        caller: Arc<Caller>,
        closing: CancellationToken,
    ) {
        let mut reloads = self.host.snapshots();
        loop {
            let config = reloads.borrow_and_update().contents.config.clone();
            if !self.sign_in.caller(&headers, &config.http).await.is_ok_and(|now| now == *caller) {
                return closing.cancel();
            }
            let may_lapse = caller.standing == Standing::SignedIn;
            tokio::select! {
                Ok(()) = reloads.changed() => {}
                () = tokio::time::sleep(Duration::from_secs(30)), if may_lapse => {}
                else => return,
            }
        }
    }
}

fn reply(status: StatusCode, content_type: &'static str, body: String) -> Response {
    let mut response = Response::new(Full::new(body.into()).boxed());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    if [StatusCode::TOO_MANY_REQUESTS, StatusCode::SERVICE_UNAVAILABLE].contains(&status) {
        response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
    }
    response
}

fn text(status: StatusCode, message: impl AsRef<str>) -> Response {
    reply(status, "text/plain; charset=utf-8", format!("{}\n", message.as_ref()))
}

fn json_reply(status: StatusCode, body: &Value) -> Response {
    reply(status, "application/json", body.to_string())
}
