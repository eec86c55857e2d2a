use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::{Dir, Place, list};
use crate::call::{Host, Recorder};
use crate::config::Location;
use crate::directory::{Directory, Source};
use crate::grants::{Scratch, Site};
use crate::{mcp, terminal};

/// How long running calls get after a signal to stop: the default deadline, and time to reply.
const STOP_TIME: Duration = Duration::from_secs(32);

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    dir: Dir,
    #[command(flatten)]
    options: Options,
}

#[derive(Args)]
pub struct Options {
    /// Serve Streamable HTTP at ADDR/mcp instead of stdio; a port alone means 127.0.0.1
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// Let anyone call over HTTP; on loopback only
    #[arg(long, requires = "http")]
    no_auth: bool,
    /// Append a line of JSON for each call
    #[arg(long, value_name = "FILE")]
    audit: Option<PathBuf>,
}

impl Serve {
    pub async fn run(self, place: Place) -> Result<bool> {
        let location = place.with(self.dir).location()?;
        let arguments = vec!["serve".into(), location.dir.clone()];
        self.options.serve(location, Source::Directory, arguments).await
    }
}

impl Options {
    /// `arguments` are those with which a client would start this server.
    pub async fn serve(
        self,
        location: Location,
        source: Source,
        arguments: Vec<PathBuf>,
    ) -> Result<bool> {
        let recorder = Recorder::new(self.audit.as_deref(), self.http.is_some())?;
        let private_files = self.audit.iter().map(std::path::absolute).collect::<Result<_, _>>()?;
        let directory =
            Directory::open(Site { private_files, ..Site::new(location.clone()) }, source)?;
        let host = Arc::new(Host::follow(directory, recorder)?);
        tokio::task::spawn_blocking(Scratch::sweep);
        let stopping = CancellationToken::new();
        let gives_up = obey_signals(host.clone(), stopping.clone(), self.audit.is_some())?;

        let serve = async {
            let Some(address) = &self.http else {
                if std::io::stdin().is_terminal() {
                    let config =
                        location.config.iter().flat_map(|file| ["--config".into(), file.clone()]);
                    let arguments: Vec<_> = arguments.into_iter().chain(config).collect();
                    welcome(
                        &host,
                        json!({ "command": std::env::current_exe()?, "args": arguments }),
                    );
                }
                return tokio::spawn(mcp::stdio::serve(host, stopping)).await?;
            };
            let bound =
                mcp::http::bind(host.clone(), &location, address, self.no_auth, stopping).await?;
            let url = format!("http://{}/mcp", bound.address);
            tracing::info!("listening at {url}; {}", bound.sign_in_note());
            if std::io::stderr().is_terminal() {
                let mut server = json!({ "type": "http", "url": url });
                if !self.no_auth {
                    server["headers"] = json!({ "Authorization": "Bearer TOKEN" });
                }
                welcome(&host, server);
            }
            Ok(tokio::spawn(bound.serve()).await?)
        };
        tokio::select! {
            outcome = serve => outcome.map(|()| true),
            () = gives_up => anyhow::bail!("stopped before every call had ended"),
        }
    }
}

/// Fires `stopping` at the first signal to stop. The future ends when it is time to give up waiting.
fn obey_signals(
    host: Arc<Host>,
    stopping: CancellationToken,
    has_audit: bool,
) -> Result<impl Future<Output = ()>> {
    if has_audit {
        let mut hangups = signal(SignalKind::hangup())?;
        tokio::spawn(async move {
            while hangups.recv().await.is_some() {
                host.recorder.reopen_audit().unwrap_or_else(|error| tracing::error!("{error:#}"));
            }
        });
    }
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        tracing::info!("stopping once running calls have ended");
        stopping.cancel();
        let _or_time_is_up = tokio::time::timeout(STOP_TIME, interrupt.recv()).await;
    })
}

/// For a person who started the server by hand: what it serves, and how to connect a client.
fn welcome(host: &Arc<Host>, server: Value) {
    let host = host.clone();
    tokio::spawn(async move {
        let tools = list::table(&*host.ready().await);
        let snippet = json!({ "mcpServers": { "toolbay": server } });
        terminal::say(format!(
            "\n{tools}\nAdd this to your MCP client's configuration:\n\n{snippet:#}\n\nPress Ctrl-C to stop."
        ));
    });
}
