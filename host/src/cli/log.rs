//! The log's level and format.

use std::fmt;

use clap::{Args, ValueEnum};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;

use crate::terminal::Log;

#[derive(Args)]
#[command(next_help_heading = "Global options")]
#[group(id = "log_options")]
pub struct Options {
    /// How much to log: off, error, warn, info or debug
    #[arg(long, global = true, env = "TOOLBAY_LOG", value_name = "LEVEL")]
    log: Option<LevelFilter>,
    /// The form of the log's lines
    #[arg(
        long,
        global = true,
        env = "TOOLBAY_LOG_FORMAT",
        value_name = "FORMAT",
        default_value = "text"
    )]
    log_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Options {
    /// A command that `runs_plugins` logs what they say by default; others log only trouble.
    pub fn start(self, runs_plugins: bool) {
        let level =
            self.log.unwrap_or(if runs_plugins { LevelFilter::INFO } else { LevelFilter::WARN });
        // Libraries are left out: at some levels they log headers and arguments.
        let log = tracing_subscriber::registry()
            .with(Targets::new().with_targets([("toolbay", level), ("plugin", level)]));
        let lines = tracing_subscriber::fmt::layer().with_writer(|| Log);
        match self.log_format {
            Format::Text => log.with(lines.event_format(Plain)).init(),
            Format::Json => log
                .with(
                    tracing_subscriber::fmt::layer().with_writer(|| Log).json().flatten_event(true),
                )
                .init(),
        }
    }
}

/// `warning: …`, as compilers write it. Whatever collects the log adds the time.
struct Plain;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static>
    FormatEvent<S, N> for Plain
{
    fn format_event(
        &self,
        context: &FmtContext<S, N>,
        mut line: Writer,
        event: &Event,
    ) -> fmt::Result {
        line.write_str(match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            Level::INFO => "",
            _ => "debug: ",
        })?;
        context.format_fields(line.by_ref(), event)?;
        writeln!(line)
    }
}
