//! Messages on their way out, written in batches, and the requests that still await one.

use std::collections::HashSet;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::RequestId;
use serde::Serialize;
use tokio::io::AsyncWriteExt;
use tokio::sync::Notify;

use super::streams::Output;
use crate::mcp::wire::Rejection;
use crate::sandbox::{Budget, Charge};

/// Past either of these, input waits. So a script can pipe in any number of calls, and none is refused.
const MOST_UNANSWERED: usize = 1024;
const MOST_UNWRITTEN: usize = 16 << 20;
/// A message above this size counts against the host's memory until it is written.
const LARGE: usize = 16 << 10;

pub struct Outbox {
    state: Mutex<State>,
    budget: Budget,
    /// The output, where a write to it never blocks.
    direct: Option<OwnedFd>,
    filled: Notify,
    eased: Notify,
}

#[derive(Default)]
pub struct State {
    buffer: Vec<u8>,
    charges: Vec<Charge>,
    being_written: usize,
    unanswered: HashSet<RequestId>,
    closed: bool,
}

impl Outbox {
    pub fn new(budget: Budget, direct: Option<OwnedFd>) -> Self {
        Self {
            state: Mutex::default(),
            budget,
            direct,
            filled: Notify::new(),
            eased: Notify::new(),
        }
    }

    pub fn push(&self, message: &impl Serialize, answers: Option<&RequestId>) {
        let mut state = self.state.lock();
        let start = state.buffer.len();
        serde_json::to_writer(&mut state.buffer, message).expect("a message is JSON");
        state.buffer.push(b'\n');
        let size = state.buffer.len() - start;
        state.charges.extend((size > LARGE).then(|| self.budget.charge(size)));
        answers.map(|id| state.unanswered.remove(id));
        // With nothing else to wait for there is no batch to gather, and waking the writer only delays.
        if let Some(direct) = &self.direct
            && state.unanswered.is_empty()
            && state.being_written == 0
            && state.buffer.len() <= LARGE
        {
            let written = rustix::io::write(direct, &state.buffer).unwrap_or(0);
            state.buffer.drain(..written);
            if state.buffer.is_empty() {
                return;
            }
        }
        drop(state);
        self.filled.notify_one();
    }

    pub fn expect_reply(&self, id: RequestId) -> Result<(), Rejection> {
        let mut state = self.state.lock();
        if !Self::has_room(&state) {
            let message =
                format!("{MOST_UNANSWERED} requests are open. Answer or cancel some first.");
            return Err(Rejection::invalid(Some(id), message));
        }
        match state.unanswered.insert(id) {
            true => Ok(()),
            false => Err(Rejection::invalid(None, "A request with this id is still running.")),
        }
    }

    /// A cancelled request gets no reply.
    pub fn forget(&self, id: &RequestId) {
        self.state.lock().unanswered.remove(id);
    }

    pub fn close(&self) {
        self.state.lock().closed = true;
        self.filled.notify_one();
    }

    pub fn has_room(state: &State) -> bool {
        state.unanswered.len() < MOST_UNANSWERED
    }

    pub fn is_drained_enough(state: &State) -> bool {
        state.buffer.len() + state.being_written < MOST_UNWRITTEN
    }

    pub fn owes_nothing(state: &State) -> bool {
        state.unanswered.is_empty()
    }

    pub async fn until(&self, condition: fn(&State) -> bool) {
        loop {
            let eased = self.eased.notified();
            if condition(&self.state.lock()) {
                return;
            }
            eased.await;
        }
    }

    /// Writes until the outbox is closed and empty, or the output breaks.
    pub async fn write_to(self: Arc<Self>, mut output: Output) {
        let mut batch = Vec::new();
        loop {
            let (_charges, closed) = {
                let mut state = self.state.lock();
                std::mem::swap(&mut state.buffer, &mut batch);
                state.being_written = batch.len();
                (std::mem::take(&mut state.charges), state.closed)
            };
            self.eased.notify_waiters();
            match (batch.is_empty(), closed) {
                (true, true) => return,
                (true, false) => self.filled.notified().await,
                (false, _) if output.write_all(&batch).await.and(output.flush().await).is_err() => {
                    return;
                }
                (false, _) => {
                    batch.clear();
                    batch.shrink_to(2 << 20);
                }
            }
        }
    }
}
