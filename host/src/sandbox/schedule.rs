//! Where a guest runs. Most calls end in microseconds, and run on the task that received them.
//! One that computes for longer moves to a thread of its own, so that it delays no other.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Instant;

use futures::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::Fault;
use super::ticker::TICK;

/// Runs `call` to its end; dropping the future stops it. A call that `blocks` gets a thread at once.
pub async fn run<T: Send + 'static>(
    mut call: BoxFuture<'static, Result<T, Fault>>,
    blocks: bool,
) -> Result<T, Fault> {
    let until_it_hogs = poll_fn(|context| {
        let started = Instant::now();
        match call.as_mut().poll(context) {
            Poll::Ready(outcome) => Poll::Ready(Some(outcome)),
            Poll::Pending if started.elapsed() >= TICK => Poll::Ready(None),
            Poll::Pending => Poll::Pending,
        }
    });
    if !blocks && let Some(outcome) = until_it_hogs.await {
        return outcome;
    }

    let (mut sender, outcome) = oneshot::channel();
    let runtime = Handle::current();
    let finish = move || {
        let outcome = runtime.block_on(async {
            tokio::select! {
                outcome = call => Some(outcome),
                () = sender.closed() => None,
            }
        });
        outcome.map(|outcome| sender.send(outcome).is_ok())
    };
    std::thread::Builder::new().name("guest".into()).spawn(finish).map_err(Fault::host)?;
    outcome.await.map_err(Fault::host)?
}
