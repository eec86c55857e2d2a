//! What a guest prints. It never reaches the host's standard output, and never fails the guest.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use crate::text::clip;

/// Kept from the start of the output, and again from its end, where a panic's message is.
const KEPT: usize = 4 << 10;
const MOST_LINES: usize = 100;

#[derive(Clone, Default)]
pub struct Printed(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    bytes: Vec<u8>,
    dropped: usize,
}

impl Printed {
    fn push(&self, bytes: &[u8]) {
        let mut kept = self.0.lock();
        kept.bytes.extend_from_slice(bytes);
        if let Some(excess) = kept.bytes.len().checked_sub(2 * KEPT) {
            kept.bytes.drain(KEPT..KEPT + excess);
            kept.dropped += excess;
        }
    }

    pub fn text(&self) -> String {
        let kept = self.0.lock();
        let (start, end) = kept.bytes.split_at(kept.bytes.len().min(KEPT));
        let gap = if kept.dropped > 0 {
            format!("\n[{} bytes left out]\n", kept.dropped)
        } else {
            String::new()
        };
        String::from_utf8_lossy(&[start, gap.as_bytes(), end].concat()).into()
    }

    /// What a guest that aborted said about it: Rust's panic message, or else its last lines.
    pub fn last_words(&self) -> Option<String> {
        let text = self.text();
        let from = text
            .rfind("panicked at ")
            .unwrap_or(text.ceil_char_boundary(text.len().saturating_sub(1000)));
        let lines =
            text[from..].lines().filter(|line| !line.starts_with("note: run with `RUST_BACKTRACE"));
        Some(clip(lines.collect::<Vec<_>>().join("\n").trim(), 2000).into_owned())
            .filter(|words| !words.is_empty())
    }

    /// Writes what a plugin printed to the log, quoted, so that it can't forge the log's own lines.
    pub fn log(plugin: &impl std::fmt::Display, text: &str) {
        let mut lines = text.lines().filter(|line| !line.trim().is_empty());
        lines
            .by_ref()
            .take(MOST_LINES)
            .for_each(|line| tracing::info!("{plugin} printed {line:?}"));
        if let more @ 1.. = lines.count() {
            tracing::info!("{plugin} printed more, of which {more} lines are left out");
        }
    }
}

impl IsTerminal for Printed {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Printed {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }
}

impl OutputStream for Printed {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.push(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Printed {
    async fn ready(&mut self) {}
}

impl AsyncWrite for Printed {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.push(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
