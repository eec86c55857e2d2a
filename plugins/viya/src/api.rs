//! Requests to Viya, and its error replies.

use std::time::Duration;

use toolbay_sdk::http::{Client, RequestBuilder, Response};
use toolbay_sdk::prelude::*;

pub const CONNECTION: &str = "viya";

#[derive(Clone, Copy)]
pub struct Viya<'a> {
    pub context: &'a AppContext,
    client: Client<'a>,
    reserve: Option<Duration>,
}

impl<'a> Viya<'a> {
    pub fn connect(context: &'a AppContext) -> Result<Self> {
        Ok(Self { context, client: Client::connection(context, CONNECTION)?, reserve: None })
    }

    /// A client whose requests leave the call's last `reserve` untouched.
    pub fn reserving(self, reserve: Duration) -> Self {
        Self { reserve: Some(reserve), ..self }
    }

    pub fn time_left(&self) -> Duration {
        self.context.time_left().saturating_sub(self.reserve.unwrap_or_default())
    }

    /// Starts a request. Each part of `path` is escaped, so a name can't lead to another resource.
    pub fn request(&self, method: &str, path: &[&str]) -> RequestBuilder<'a> {
        let request =
            path.iter().fold(self.client.request(method, ""), |it, part| it.segment(part));
        // A redirect leads to the sign-in page, whose HTML would only obscure the failure.
        request.header("accept", "application/json").redirects(0)
    }

    /// Sends a request, and fails unless Viya accepts it.
    pub fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = match self.reserve {
            None => request.send()?,
            Some(_) if self.time_left().is_zero() => {
                return Err(Error::new("timeout", "The call ran out of time."));
            }
            // The timeout bounds one attempt: a second, or the wait for it, could use the reserve.
            Some(_) => request.timeout(self.time_left()).retries(0).send()?,
        };
        let (status, fault) = (response.status, response.json::<Fault>().ok());
        response.error_for_status().map_err(|error| {
            let error = match fault {
                Some(fault) => fault.into_error(status, error.code()),
                None => error,
            };
            match status {
                302 | 401 => error.with_hint("The operator must renew the connection's sign-in."),
                403 => error.with_hint("A Viya administrator must give the connection access."),
                _ => error,
            }
        })
    }
}

/// The body of an error, `application/vnd.sas.error`, which every Viya service shares.
#[derive(Deserialize, Serialize)]
#[serde(rename_all(deserialize = "camelCase"))]
struct Fault {
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_code: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remediation: Option<String>,
    /// The errors that led to this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    errors: Option<Vec<Value>>,
}

impl Fault {
    fn into_error(self, status: u16, code: &str) -> Error {
        let error = Error::new(code, format!("Viya answered {status}: {}", self.message))
            .with_details(json!({ "status": status, "viya": self }));
        match self.remediation {
            Some(remediation) => error.with_hint(remediation),
            None => error,
        }
    }
}
