//! A host that serves HTTP, and requests to it.

use std::process::Command;

use http::HeaderMap;

use super::client::initialize;
use super::{CURRENT, Era, PATIENCE, Process, RUNTIME, Value, eventually, json, request};

pub struct Web {
    pub process: Process,
    /// Such as `127.0.0.1:8080`.
    pub address: String,
    client: reqwest::Client,
}

#[derive(Debug)]
pub struct WebReply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl WebReply {
    /// The JSON of the body, or of the last event in it.
    pub fn json(&self) -> Value {
        let text = self
            .text
            .lines()
            .filter_map(|line| line.strip_prefix("data:"))
            .next_back()
            .unwrap_or(&self.text);
        serde_json::from_str(text).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

impl Web {
    pub fn start(command: Command) -> Self {
        let process = Process::start(command);
        let log = process.logged("/mcp;");
        let address =
            log.split_once("listening at http://").unwrap().1.split_once('/').unwrap().0.into();
        let web = Self {
            process,
            address,
            client: reqwest::Client::builder().no_proxy().timeout(PATIENCE).build().unwrap(),
        };
        eventually("the host was ready", || web.send("GET", "/readyz", &[], "").status == 200);
        web
    }

    pub fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl ToString,
    ) -> WebReply {
        let mut request =
            self.client.request(method.parse().unwrap(), format!("http://{}{path}", self.address));
        request = request
            .header("accept", "application/json, text/event-stream")
            .header("content-type", "application/json");
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        RUNTIME.block_on(async {
            let reply = request.body(body.to_string()).send().await.unwrap();
            WebReply {
                status: reply.status().as_u16(),
                headers: reply.headers().clone(),
                text: reply.text().await.unwrap(),
            }
        })
    }

    /// A request under 2026-07-28, with the headers that it needs.
    pub fn post(&self, headers: &[(&str, &str)], method: &str, params: Value) -> WebReply {
        let mut all = vec![("mcp-protocol-version", CURRENT), ("mcp-method", method)];
        all.extend(
            params["name"].as_str().or(params["uri"].as_str()).map(|name| ("mcp-name", name)),
        );
        self.send(
            "POST",
            "/mcp",
            &[&all, headers].concat(),
            request(Era::Stateless, 1, method, params.clone()),
        )
    }

    pub fn request(&self, token: &str, method: &str, params: Value) -> Value {
        self.post(&[("authorization", &format!("Bearer {token}"))], method, params).json()
    }

    pub fn call(&self, token: &str, name: &str, arguments: Value) -> Value {
        self.request(token, "tools/call", json!({ "name": name, "arguments": arguments }))
    }

    /// Begins an MCP session, and gives its id.
    pub fn session(&self, token: &str) -> String {
        let hello = request(Era::SESSION, 1, "initialize", initialize("2025-11-25"));
        let reply =
            self.send("POST", "/mcp", &[("authorization", &format!("Bearer {token}"))], hello);
        assert_eq!(reply.status, 200, "{reply:?}");
        reply.header("mcp-session-id").into()
    }

    pub fn in_session(&self, token: &str, session: &str, method: &str, params: Value) -> WebReply {
        let headers = [("authorization", &*format!("Bearer {token}")), ("mcp-session-id", session)];
        self.send(
            "POST",
            "/mcp",
            &headers,
            request(Era::SESSION, rand::random::<u32>().into(), method, params),
        )
    }
}
