//! Standard error: the log, and progress bars where a person is watching.

use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A client may never read the host's standard error. Lines then pile up here and are dropped,
/// and no call waits for them.
static LINES: LazyLock<SyncSender<Line>> = LazyLock::new(|| {
    let (sender, lines) = mpsc::sync_channel(1024);
    std::thread::spawn(move || {
        for line in lines {
            match line {
                Line::Text(text) => drop(BARS.suspend(|| io::stderr().write_all(&text))),
                Line::Mark(reached) => drop(reached),
            }
        }
    });
    sender
});

enum Line {
    Text(Vec<u8>),
    Mark(SyncSender<()>),
}

/// Writes to standard error without ever blocking.
pub struct Log;

impl Write for Log {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let _dropped_when_full = LINES.try_send(Line::Text(text.to_vec()));
        Ok(text.len())
    }

    /// Waits a moment for the lines written so far.
    fn flush(&mut self) -> io::Result<()> {
        let (mark, reached) = mpsc::sync_channel(0);
        if LINES.try_send(Line::Mark(mark)).is_ok() {
            let _or_given_up = reached.recv_timeout(Duration::from_millis(500));
        }
        Ok(())
    }
}

/// Tells a person something, in order with the log.
pub fn say(text: impl AsRef<str>) {
    let _never_fails = Log.write(format!("{}\n", crate::text::printable(text.as_ref())).as_bytes());
}

/// Shows that work is going on, until it is dropped.
pub fn spinner(message: String) -> ProgressBar {
    show(ProgressBar::no_length(), "{spinner} {msg} ({elapsed})", message)
}

/// Shows how much of a transfer is done, until it is dropped.
pub fn byte_bar(message: String, total: Option<u64>) -> ProgressBar {
    match total {
        Some(total) => {
            show(ProgressBar::new(total), "{msg} {bar:30} {bytes}/{total_bytes}", message)
        }
        None => show(ProgressBar::no_length(), "{spinner} {msg} {bytes}", message),
    }
}

fn show(bar: ProgressBar, template: &str, message: String) -> ProgressBar {
    if !io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(template).expect("a valid template");
    let bar =
        BARS.add(bar.with_style(style).with_message(message).with_finish(ProgressFinish::AndClear));
    bar.enable_steady_tick(Duration::from_millis(100));
    bar
}
