//! The same tool on rmcp alone, with no sandbox and no checks, on rmcp's fastest transports.

use std::os::fd::AsFd;
use std::sync::Arc;

use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::net::unix::pipe;

struct Echo;

impl ServerHandler for Echo {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        match request.arguments.and_then(|mut arguments| arguments.remove("text")) {
            Some(serde_json::Value::String(text)) => {
                Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into())
            }
            _ => Err(ErrorData::invalid_params("`text` must be a string", None)),
        }
    }
}

#[tokio::main]
pub async fn serve(transport: &str) {
    if transport == "stdio" {
        // What `stdio_pipes()` does, but for sockets too.
        let unblocked = |stream: &dyn AsFd| {
            rustix::fs::fcntl_setfl(stream, rustix::fs::OFlags::NONBLOCK).unwrap();
            stream.as_fd().try_clone_to_owned().unwrap()
        };
        let input = pipe::Receiver::from_owned_fd_unchecked(unblocked(&std::io::stdin())).unwrap();
        let output = pipe::Sender::from_owned_fd_unchecked(unblocked(&std::io::stdout())).unwrap();
        return drop(Echo.serve((input, output)).await.unwrap().waiting().await);
    }
    let settings = StreamableHttpServerConfig::default().with_json_response(true);
    let service =
        StreamableHttpService::new(|| Ok(Echo), Arc::new(LocalSessionManager::default()), settings);
    let listener = tokio::net::TcpListener::bind(transport).await.unwrap();
    while let Ok((stream, _)) = listener.accept().await {
        stream.set_nodelay(true).unwrap();
        tokio::spawn(
            hyper::server::conn::http1::Builder::new()
                .serve_connection(TokioIo::new(stream), TowerToHyperService::new(service.clone())),
        );
    }
}
