//! MCP over standard input and output. Unlike rmcp's own transport, this one answers what it can't
//! read, finishes its calls at the end of input, and stops reading while its client does.

mod lines;
mod outbox;
mod streams;

use std::collections::HashSet;
use std::convert::Infallible;
use std::sync::Arc;

use anyhow::Result;
use futures::StreamExt;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
    ServerNotification,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio_util::codec::FramedRead;
use tokio_util::sync::CancellationToken;

use self::lines::Lines;
use self::outbox::Outbox;
use super::handler::Server;
use super::wire;
use crate::call::{Caller, Host, Standing};

/// Serves until the input ends or `stopping` fires, and every request taken has its reply.
pub async fn serve(host: Arc<Host>, stopping: CancellationToken) -> Result<()> {
    let streams::Streams { input, output, direct, restore: _restore } = streams::open()?;
    let outbox = Arc::new(Outbox::new(host.budget().clone(), direct));
    let closing = stopping.child_token();
    let sizes = host.clone();
    let transport = Stdio {
        lines: FramedRead::with_capacity(
            input,
            Lines::new(move || sizes.current().contents.config.largest_request()),
            64 << 10,
        ),
        outbox: outbox.clone(),
        closing: closing.clone(),
        held: None,
        questions: HashSet::new(),
    };
    let server = Server::new(host, Caller::local(Standing::Operator).into(), closing);

    let session = async {
        let outcome = match server.serve(transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(anyhow::Error::from),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        };
        outbox.close();
        outcome
    };
    let mut writer = tokio::spawn(outbox.clone().write_to(output));
    tokio::select! {
        outcome = session => writer.await.map_err(anyhow::Error::from).and(outcome),
        // Nobody reads any more, so running calls have no one to answer.
        _ = &mut writer => Ok(()),
    }
}

struct Stdio {
    lines: FramedRead<streams::Input, Lines>,
    outbox: Arc<Outbox>,
    closing: CancellationToken,
    /// A request that waits for room. It is kept here because `receive` may be dropped at any time.
    held: Option<ClientJsonRpcMessage>,
    /// The server's own requests that await an answer.
    questions: HashSet<RequestId>,
}

impl Transport<RoleServer> for Stdio {
    type Error = Infallible;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        match &message {
            JsonRpcMessage::Request(question) => drop(self.questions.insert(question.id.clone())),
            JsonRpcMessage::Notification(it)
                if let ServerNotification::CancelledNotification(it) = &it.notification =>
            {
                self.questions.retain(|id| Some(id) != it.params.request_id.as_ref());
            }
            _ => {}
        }
        let answers = answered_by(&message);
        self.outbox.push(&message, answers);
        // A notification waits while the client is behind, which holds up the guest that sent it.
        let outbox = answers.is_none().then(|| self.outbox.clone());
        async move {
            if let Some(outbox) = outbox {
                outbox.until(Outbox::is_drained_enough).await;
            }
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(JsonRpcMessage::Request(request)) = &self.held {
                // Calls that wait for answers would never make room, if the answers lay unread.
                if self.questions.is_empty() {
                    self.outbox.until(Outbox::has_room).await;
                }
                let Err(rejection) = self.outbox.expect_reply(request.id.clone()) else {
                    return self.held.take();
                };
                self.held = None;
                self.outbox.push(&rejection.to_json(), None);
            }
            self.outbox.until(Outbox::is_drained_enough).await;
            let Some(Some(Ok(line))) = self.closing.run_until_cancelled(self.lines.next()).await
            else {
                self.closing.cancel();
                self.outbox.until(Outbox::owes_nothing).await;
                return None;
            };
            match line.and_then(|line| wire::parse(&line)) {
                Ok(request @ JsonRpcMessage::Request(_)) => self.held = Some(request),
                Ok(JsonRpcMessage::Notification(notification)) => {
                    if let ClientNotification::CancelledNotification(cancelled) =
                        &notification.notification
                    {
                        cancelled.params.request_id.as_ref().inspect(|id| self.outbox.forget(id));
                    }
                    return Some(JsonRpcMessage::Notification(notification));
                }
                // Before the handshake, rmcp would end the session over a stray response.
                Ok(response)
                    if answered_by(&response).is_some_and(|id| self.questions.remove(id)) =>
                {
                    return Some(response);
                }
                Ok(_) => {}
                Err(rejection) => self.outbox.push(&rejection.to_json(), None),
            }
        }
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}

fn answered_by<Request, Response, Notification>(
    message: &JsonRpcMessage<Request, Response, Notification>,
) -> Option<&RequestId> {
    match message {
        JsonRpcMessage::Response(response) => Some(&response.id),
        JsonRpcMessage::Error(error) => error.id.as_ref(),
        _ => None,
    }
}
