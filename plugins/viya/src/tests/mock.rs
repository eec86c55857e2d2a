//! A Viya in memory, with the paths, collections and errors of SAS's published REST examples.

use std::cell::RefCell;
use std::rc::Rc;

use toolbay_sdk::http::{Request, Response};
use toolbay_sdk::prelude::*;
use toolbay_sdk::serde_json;

/// A server may give fewer items than were asked for. This one always does.
const PAGE_SIZE: usize = 2;

#[derive(Default)]
pub struct State {
    /// Each request so far, as its method and path.
    pub requests: Vec<String>,
    /// The body of each `POST` so far.
    pub posted: Vec<Value>,
    pub open_sessions: usize,
    /// What successive polls of the job answer. The last is repeated.
    pub job_states: Vec<&'static str>,
    /// Each replaces the reply to one request whose path ends this way.
    pub replacements: Vec<(&'static str, Result<Response>)>,
}

pub struct Mock {
    pub state: Rc<RefCell<State>>,
    pub context: AppContext,
}

impl Mock {
    pub fn new() -> Self {
        Self::with_settings(json!({}))
    }

    pub fn with_settings(settings: Value) -> Self {
        let state = Rc::new(RefCell::new(State::default()));
        let server = state.clone();
        let context = AppContext::for_test()
            .with_settings(settings)
            .with_connection("viya", "https://gateway.test/sas")
            .with_http(move |request| server.borrow_mut().answer(request));
        Self { state, context }
    }

    pub fn replying(self, path_end: &'static str, reply: Result<Response>) -> Self {
        self.state.borrow_mut().replacements.push((path_end, reply));
        self
    }

    pub fn with_job(self, states: &[&'static str]) -> Self {
        self.state.borrow_mut().job_states = states.into();
        self
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let mut output = crate::PLUGIN.call(tool, arguments, &self.context)?;
        Ok(output["structured"].take())
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Result<Response> {
        let path = request.url.path().strip_prefix("/sas/").expect("a path under the connection");
        self.requests.push(format!("{} {path}", request.method));
        if let Some(index) = self.replacements.iter().position(|(end, _)| path.ends_with(end)) {
            return self.replacements.remove(index).1;
        }
        if request.method == "POST" {
            self.posted.push(serde_json::from_slice(&request.body)?);
        }
        let parts: Vec<_> = path.split('/').collect();
        Ok(match (&*request.method, &parts[..]) {
            (method, ["microanalyticScore", "modules", rest @ ..]) => {
                modules(method, rest, request)
            }
            ("GET", ["casManagement", "servers", "cas-shared-default", "caslibs"]) => {
                let caslib =
                    |name| json!({ "name": name, "attributes": { "password": "hunter2" } });
                collection(request, &["Formats", "Public", "Samples"].map(caslib))
            }
            ("GET", ["compute", "contexts"]) => {
                let names = ["Studio", "Ann's, (new)", "SAS Job Execution compute context"];
                let context =
                    |index: usize| json!({ "id": format!("c{index}"), "name": names[index] });
                collection(request, &[0, 1, 2].map(context))
            }
            ("POST", ["compute", "contexts", _, "sessions"]) => {
                self.open_sessions += 1;
                reply(201, json!({ "id": "s1" }))
            }
            (method, ["compute", "sessions", "s1", rest @ ..]) if self.open_sessions > 0 => {
                self.session(method, rest, request)
            }
            _ => fault(404, "There is no such resource."),
        })
    }

    fn session(&mut self, method: &str, path: &[&str], request: &Request) -> Response {
        let line = |(kind, line)| json!({ "type": kind, "line": line });
        match (method, path) {
            ("DELETE", []) => {
                self.open_sessions -= 1;
                Response::new(204, "")
            }
            ("POST", ["jobs"]) => reply(201, json!({ "id": "j1", "state": "running" })),
            ("GET", ["jobs", "j1", "state"]) => match self.job_states[..] {
                [last] => Response::new(200, last),
                _ => Response::new(200, self.job_states.remove(0)),
            },
            ("GET", ["jobs", "j1", "log"]) => {
                let log =
                    [("source", "1 data a;"), ("source", "2 run;"), ("warning", "WARNING: w")];
                collection(request, &log.map(line))
            }
            ("GET", ["jobs", "j1", "listing"]) => collection(request, &[line(("normal", "Obs  "))]),
            _ => fault(404, "The session has no such resource."),
        }
    }
}

fn modules(method: &str, path: &[&str], request: &Request) -> Response {
    let inputs =
        json!([{ "name": "Amount ", "type": "decimal" }, { "name": "scan", "type": "binary" }]);
    let step = |id| json!({ "id": id, "description": null, "inputs": inputs, "outputs": null });
    match (method, path) {
        ("GET", []) => {
            let names = ["churn", "loan", "fraud", "Loan_v2", "loan_v3"];
            collection(request, &names.map(|name| json!({ "id": name, "name": name })))
        }
        ("GET", ["loan", "steps"]) => collection(request, &["init", "explain", "score"].map(step)),
        ("GET", ["churn", "steps"]) => collection(request, &["predict"].map(step)),
        ("GET", ["fraud", "steps"]) => collection(request, &["a", "b"].map(step)),
        ("POST", [_, "steps", _]) => {
            let outputs = json!([{ "name": "risk", "value": 0.25 }, { "name": "reason" }]);
            reply(201, json!({ "executionState": "completed", "outputs": outputs }))
        }
        _ => fault(404, "The module was not found."),
    }
}

fn collection(request: &Request, items: &[Value]) -> Response {
    let start = request.url.query_pairs().find(|(name, _)| name == "start");
    let start: usize = start.map_or(0, |(_, value)| value.parse().unwrap());
    let mut links = vec![json!({ "rel": "self", "href": "/internal" })];
    if start + PAGE_SIZE < items.len() {
        links.push(json!({ "rel": "next", "href": "/internal" }));
    }
    let items: Vec<_> = items.iter().skip(start).take(PAGE_SIZE).collect();
    reply(200, json!({ "start": start, "limit": PAGE_SIZE, "items": items, "links": links }))
}

pub fn reply(status: u16, body: Value) -> Response {
    Response::new(status, body.to_string())
}

pub fn fault(status: u16, message: &str) -> Response {
    reply(status, json!({ "httpStatusCode": status, "errorCode": 0, "message": message }))
}
