//! Where a guest runs. Most calls end in microseconds, and run on the task that received them.
//! One that computes for longer moves to a thread of its own. Such threads take turns, no more at
//! once than there are cores, so that short calls never wait behind a crowd of them.

use std::future::poll_fn;
use std::sync::LazyLock;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, SemaphorePermit, oneshot};

use super::Fault;
use super::ticker::TICK;

static CORES: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(super::cores()));

/// Those who hold the turns may be stuck on a disk, so nobody waits longer than this for one.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

type Call<T> = BoxFuture<'static, Result<T, Fault>>;

/// Runs `call` to its end; dropping the future stops it. A call that `blocks` gets a thread at once.
pub async fn run<T: Send + 'static>(mut call: Call<T>, blocks: bool) -> Result<T, Fault> {
    if !blocks && let Some(outcome) = until_it_hogs(&mut call, None).await {
        return outcome;
    }
    let in_turns = async move {
        let mut has_hogged = !blocks;
        loop {
            let turn = match has_hogged {
                true => tokio::time::timeout(LONGEST_WAIT, CORES.acquire())
                    .await
                    .ok()
                    .and_then(Result::ok),
                false => None,
            };
            if let Some(outcome) = until_it_hogs(&mut call, turn).await {
                return outcome;
            }
            has_hogged = true;
            // Lets a cancellation be seen.
            tokio::task::yield_now().await;
        }
    };

    let (mut sender, outcome) = oneshot::channel();
    let runtime = Handle::current();
    let finish = move || {
        let outcome = runtime.block_on(async {
            tokio::select! {
                outcome = in_turns => Some(outcome),
                () = sender.closed() => None,
            }
        });
        outcome.map(|outcome| sender.send(outcome).is_ok())
    };
    std::thread::Builder::new().name("guest".into()).spawn(finish).map_err(Fault::host)?;
    outcome.await.map_err(Fault::host)?
}

/// `None` once the guest has computed for a whole tick. Its `turn` ends when it first yields.
async fn until_it_hogs<T>(
    call: &mut Call<T>,
    mut turn: Option<SemaphorePermit<'_>>,
) -> Option<Result<T, Fault>> {
    poll_fn(|context| {
        let (started, _turn) = (Instant::now(), turn.take());
        match call.as_mut().poll(context) {
            Poll::Ready(outcome) => Poll::Ready(Some(outcome)),
            Poll::Pending if started.elapsed() >= TICK => Poll::Ready(None),
            Poll::Pending => Poll::Pending,
        }
    })
    .await
}
