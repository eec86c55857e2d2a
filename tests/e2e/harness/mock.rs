//! Services on loopback. A mock answers as a test says, and remembers what it was sent.

use std::convert::Infallible;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;
use tokio_util::task::AbortOnDropHandle;

use super::{Process, RUNTIME, eventually};

type Reply = Response<BoxBody<Bytes, Infallible>>;

#[derive(Clone, Debug)]
pub struct Seen {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Seen {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// A field of a form body.
    pub fn field(&self, name: &str) -> String {
        url::form_urlencoded::parse(&self.body)
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.into())
            .unwrap_or_default()
    }
}

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl ToString) -> Reply {
    let response =
        headers.iter().fold(Response::builder().status(status), |response, (name, value)| {
            response.header(*name, *value)
        });
    response.body(Full::new(body.to_string().into()).boxed()).unwrap()
}

pub struct Mock {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    connections: Arc<AtomicUsize>,
    _task: AbortOnDropHandle<()>,
}

impl Mock {
    pub fn ok() -> Self {
        Self::new(|_| reply(200, &[], "ok"))
    }

    pub fn new(answer: impl FnMut(&Seen) -> Reply + Send + 'static) -> Self {
        Self::start(None, answer)
    }

    pub fn start(
        tls: Option<TlsAcceptor>,
        answer: impl FnMut(&Seen) -> Reply + Send + 'static,
    ) -> Self {
        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!(
            "{}://{}",
            if tls.is_some() { "https" } else { "http" },
            listener.local_addr().unwrap()
        );
        let (seen, connections) =
            (Arc::<Mutex<Vec<Seen>>>::default(), Arc::<AtomicUsize>::default());
        let (all, count, answer) =
            (seen.clone(), connections.clone(), Arc::new(Mutex::new(answer)));
        let service = hyper::service::service_fn(move |request: Request<Incoming>| {
            let (all, answer) = (all.clone(), answer.clone());
            async move {
                let (head, body) = request.into_parts();
                let seen = Seen {
                    path: head.uri.to_string(),
                    headers: head.headers,
                    body: body.collect().await?.to_bytes(),
                };
                all.lock().unwrap().push(seen.clone());
                Ok::<_, hyper::Error>(answer.lock().unwrap()(&seen))
            }
        });
        let task = RUNTIME.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                count.fetch_add(1, Relaxed);
                let (tls, service) = (tls.clone(), service.clone());
                tokio::spawn(async move {
                    let stream = match tls {
                        Some(tls) => Either::Left(tls.accept(stream).await.ok()?),
                        None => Either::Right(stream),
                    };
                    http1::Builder::new().serve_connection(TokioIo::new(stream), service).await.ok()
                });
            }
        });
        Self { url, seen, connections, _task: AbortOnDropHandle::new(task) }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn seen_at(&self, path: &str) -> Vec<Seen> {
        self.seen().into_iter().filter(|seen| seen.path == path).collect()
    }

    pub fn connections(&self) -> usize {
        self.connections.load(Relaxed)
    }
}

/// A Valkey server of the test's own, and the configuration that names it.
pub fn valkey() -> (Process, String) {
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut command = std::process::Command::new("valkey-server");
    command.args(["--bind", "127.0.0.1", "--port", &address.port().to_string(), "--save", ""]);
    let server = Process::start(command);
    eventually("valkey listened", || std::net::TcpStream::connect(address).is_ok());
    (server, format!("[state]\nurl = \"redis://{address}\"\n"))
}
