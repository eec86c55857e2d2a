//! Accepting connections, and stopping without losing a request.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use http::HeaderValue;
use http::header::CONNECTION;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Http;

const MOST_CONNECTIONS: u64 = 4096;
/// Also how long an idle connection stays open.
const HEADER_TIME: Duration = Duration::from_secs(30);
/// After the signal to stop, how long a connection may still deliver a request that was on its way.
const LAST_CALL: Duration = Duration::from_millis(500);

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(MOST_CONNECTIONS as u32)
}

pub async fn serve(listener: TcpListener, http: Arc<Http>) {
    // The other half of the open files are for plugins.
    let most = getrlimit(Resource::Nofile)
        .current
        .map_or(MOST_CONNECTIONS, |files| MOST_CONNECTIONS.min(files / 2));
    let places = Arc::new(Semaphore::new(most as usize));
    let accept = async || {
        let place = places.clone().acquire_owned().await.map_err(io::Error::other)?;
        let (stream, _) = listener.accept().await?;
        tokio::spawn(converse(stream, http.clone(), place));
        io::Result::Ok(())
    };
    while let Some(accepted) = http.stopping.run_until_cancelled(accept()).await {
        if let Err(error) = accepted {
            tracing::warn!("can't accept a connection: {error}");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    // The system has accepted these already, and would reset them.
    tokio::task::yield_now().await;
    while let Some(Ok(())) = tokio::task::unconstrained(accept()).now_or_never() {}
    drop(listener);
    let _all_closed = places.acquire_many(most as u32).await;
}

async fn converse(stream: TcpStream, http: Arc<Http>, _place: OwnedSemaphorePermit) {
    let _only_slower = stream.set_nodelay(true);
    let respond = service_fn(|request| async {
        let mut response = http.respond(request).await;
        if http.stopping.is_cancelled() {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        Ok::<_, Infallible>(response)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), respond));
    let last_call =
        http.stopping.child_token().cancelled_owned().then(|()| tokio::time::sleep(LAST_CALL));
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = last_call => connection.as_mut().graceful_shutdown(),
    }
    let _or_the_client_has_gone = connection.await;
}
