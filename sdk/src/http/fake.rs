//! In a native test, requests go to a function and never to the network.

use std::cell::RefCell;
use std::time::Duration;

use super::{Request, Response, too_large};
use crate::{AppContext, Error, Result};

pub(crate) type FakeServer = Box<RefCell<dyn FnMut(&Request) -> Result<Response>>>;

/// For native tests.
impl AppContext {
    /// Has `server` answer every HTTP request. Without one, each is denied.
    #[must_use]
    pub fn with_http(mut self, server: impl FnMut(&Request) -> Result<Response> + 'static) -> Self {
        self.host.server = Some(Box::new(RefCell::new(server)));
        self
    }
}

pub(super) fn exchange(
    context: &AppContext,
    request: &Request,
    _timeout: Duration,
    limit: usize,
) -> Result<Response> {
    let Some(server) = &context.host.server else {
        return Err(Error::new(
            "denied",
            format!("{request} has no server in this test; give it one with `with_http`."),
        ));
    };
    let response = server.borrow_mut()(request)?;
    if response.body.len() > limit { Err(too_large(request, limit)) } else { Ok(response) }
}
