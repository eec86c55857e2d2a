//! A small MCP client over stdio, which shows the wire as it is.

use std::io::{BufRead, BufReader, Write};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};

use super::{PATIENCE, Process, Value, each, json};

pub const CURRENT: &str = "2026-07-28";

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Era {
    Session(&'static str),
    Stateless,
}

impl Era {
    pub const SESSION: Self = Self::Session("2025-11-25");
}

/// A request as a client of `era` writes it.
pub fn request(era: Era, id: u64, method: &str, mut params: Value) -> Value {
    if era == Era::Stateless {
        let meta = &mut params["_meta"];
        meta["io.modelcontextprotocol/protocolVersion"] = CURRENT.into();
        let capabilities = &mut meta["io.modelcontextprotocol/clientCapabilities"];
        *capabilities = Some(capabilities.take())
            .filter(Value::is_object)
            .unwrap_or_else(capabilities_of_a_test);
    }
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

fn capabilities_of_a_test() -> Value {
    json!({ "elicitation": {}, "sampling": {} })
}

pub(super) fn initialize(version: &str) -> Value {
    json!({ "protocolVersion": version, "capabilities": capabilities_of_a_test(), "clientInfo": { "name": "tests", "version": "1" } })
}

/// What a tool said: the JSON in its first text, or that text.
#[track_caller]
pub fn body(response: &Value) -> Value {
    let text = response["result"]["content"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("no text in {response}"));
    serde_json::from_str(text)
        .ok()
        .filter(|it: &Value| it.is_object() || it.is_array())
        .unwrap_or_else(|| text.into())
}

pub struct Client {
    pub process: Process,
    pub era: Era,
    /// The answer to `initialize` or `server/discover`.
    pub hello: Value,
    lines: Receiver<String>,
    /// Messages that have come, and that no test has taken.
    pub inbox: Vec<Value>,
    last_id: u64,
}

impl Client {
    pub fn start(command: Command, era: Era) -> Self {
        let mut process = Process::start(command);
        let (output, (sender, lines)) =
            (BufReader::new(process.child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let mut client =
            Self { process, era, hello: Value::Null, lines, inbox: Vec::new(), last_id: 0 };
        client.hello = match era {
            Era::Session(version) => client.result("initialize", initialize(version)),
            Era::Stateless => client.result("server/discover", json!({})),
        };
        if era != Era::Stateless {
            client.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        }
        client
    }

    pub fn send(&mut self, line: impl std::fmt::Display) {
        self.process
            .child
            .stdin
            .as_ref()
            .unwrap()
            .write_all(format!("{line}\n").as_bytes())
            .unwrap();
    }

    /// Sends a request, and gives its id.
    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(request(self.era, self.last_id, method, params));
        self.last_id
    }

    pub fn begin_call(&mut self, name: &str, arguments: Value) -> u64 {
        self.begin("tools/call", json!({ "name": name, "arguments": arguments }))
    }

    /// Begins a call, and waits until its guest has reported this progress.
    pub fn run_until(&mut self, progress: f64, name: &str, arguments: Value) -> u64 {
        let token = self.last_id + 1;
        let id = self.begin(
            "tools/call",
            json!({ "name": name, "arguments": arguments, "_meta": { "progressToken": token } }),
        );
        self.take(|it| {
            it["params"]["progressToken"] == token && it["params"]["progress"] == progress
        });
        id
    }

    pub fn cancel(&mut self, id: u64) {
        self.send(json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } }));
    }

    /// The first message that is `wanted`. Every line on the way must be JSON-RPC.
    #[track_caller]
    pub fn take(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.inbox.iter().position(&wanted) {
            return self.inbox.remove(index);
        }
        loop {
            let line = self.lines.recv_timeout(PATIENCE).expect("the host went silent");
            let message: Value =
                serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"));
            assert_eq!(message["jsonrpc"], "2.0");
            if wanted(&message) {
                return message;
            }
            self.inbox.push(message);
        }
    }

    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.take(|message| message["id"] == id && message["method"].is_null())
    }

    pub fn has_answered(&self, id: u64) -> bool {
        self.inbox.iter().any(|message| message["id"] == id && message["method"].is_null())
    }

    #[track_caller]
    pub fn notified(&mut self, method: &str) -> Value {
        self.take(|message| message["method"] == method)
    }

    /// The parameters of each notification of this kind so far.
    pub fn heard(&mut self, method: &str) -> Vec<Value> {
        self.inbox
            .extract_if(.., |message| message["method"] == method)
            .map(|message| message["params"].clone())
            .collect()
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.response(id)
    }

    #[track_caller]
    pub fn result(&mut self, method: &str, params: Value) -> Value {
        let response = self.request(method, params);
        assert!(response["error"].is_null(), "{response}");
        response["result"].clone()
    }

    #[track_caller]
    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        let id = self.begin_call(name, arguments);
        self.response(id)
    }

    /// The body of a call that must succeed.
    #[track_caller]
    pub fn ok(&mut self, name: &str, arguments: Value) -> Value {
        let response = self.call(name, arguments);
        assert_eq!(response["result"]["isError"], false, "{response}");
        body(&response)
    }

    /// The body of a call that must fail with `code`.
    #[track_caller]
    pub fn fails(&mut self, name: &str, arguments: Value, code: &str) -> Value {
        let response = self.call(name, arguments);
        assert_eq!(response["result"]["isError"], true, "{response}");
        let body = body(&response);
        assert_eq!((&body["success"], &body["code"]), (&json!(false), &json!(code)), "{body}");
        body
    }

    /// The message for a tool that must look as if it didn't exist.
    #[track_caller]
    pub fn unknown(&mut self, name: &str) -> String {
        let response = self.call(name, json!({}));
        assert_eq!(response["error"]["code"], -32602, "{response}");
        response["error"]["message"].as_str().unwrap().into()
    }

    pub fn names(&mut self) -> Vec<String> {
        each(&self.result("tools/list", json!({}))["tools"], "name")
            .into_iter()
            .map(String::from)
            .collect()
    }

    /// The listed names, less the built-in tools.
    pub fn plugin_tools(&mut self) -> Vec<String> {
        let builtins = ["get_tool_help", "get_server_info", "enable_toolsets", "call_tool"];
        self.names()
            .into_iter()
            .filter(|name| !builtins.iter().any(|builtin| name.ends_with(builtin)))
            .collect()
    }

    #[track_caller]
    pub fn definition(&mut self, name: &str) -> Value {
        let tools = self.result("tools/list", json!({}))["tools"].take();
        tools
            .as_array()
            .unwrap()
            .iter()
            .find(|tool| tool["name"] == name)
            .unwrap_or_else(|| panic!("{name} is not listed"))
            .clone()
    }

    /// Asks to hear of changes, in the way of the client's era.
    pub fn listen(&mut self, uris: &[&str]) {
        if self.era == Era::Stateless {
            let lists = json!({ "toolsListChanged": true, "promptsListChanged": true, "resourceSubscriptions": uris });
            self.begin("subscriptions/listen", json!({ "notifications": lists }));
            self.notified("notifications/subscriptions/acknowledged");
        } else {
            uris.iter()
                .for_each(|uri| drop(self.request("resources/subscribe", json!({ "uri": uri }))));
        }
        self.names();
    }
}
