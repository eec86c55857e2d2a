//! A call that the host ended, as opposed to a failure that the tool reported.

use std::fmt;
use std::time::Duration;

use bytesize::ByteSize;
use wasmtime::component::ResourceTableError;
use wasmtime::{Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

use super::instance::{MAX_HANDLES, State};
use crate::failure::Failure;
use crate::text::clip;

#[derive(Debug, Clone)]
pub enum Fault {
    Timeout(Duration),
    Memory(ByteSize),
    HostMemory(ByteSize),
    QueueFull(usize),
    ResultSize(ByteSize),
    WriteSize(ByteSize),
    /// The guest trapped, panicked or exited.
    Crash(String),
    /// What the guest returned breaks the interface's rules.
    Malformed(String),
    /// The host failed, and has logged why.
    Host,
}

impl Fault {
    /// Logs `cause`, which may name the host's files and so is not for the caller.
    pub fn host(cause: impl fmt::Display) -> Self {
        tracing::error!("a call could not run: {cause:#}");
        Self::Host
    }

    /// Why the guest stopped. Its backtrace goes to the log.
    pub(super) fn of_guest(error: &wasmtime::Error, state: &State) -> Self {
        if let Some(fault) = error.downcast_ref::<Self>() {
            return fault.clone();
        }
        let cause = error.root_cause().to_string();
        let reason = match (error.downcast_ref::<Trap>(), error.downcast_ref::<I32Exit>()) {
            (Some(Trap::StackOverflow), _) => {
                "its stack overflowed, as endless recursion does".into()
            }
            (Some(Trap::UnreachableCodeReached), _) => state.printed.last_words().unwrap_or(cause),
            (_, Some(I32Exit(status))) => format!("it exited with status {status}"),
            _ if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) => {
                format!("it held more than {MAX_HANDLES} files, streams and other handles at once")
            }
            // wasmtime has no type for this error.
            _ if cause.contains("fuel") => return Self::ResultSize(state.limits.result_size),
            _ => cause,
        };
        let backtrace =
            error.downcast_ref::<WasmBacktrace>().map(ToString::to_string).unwrap_or_default();
        let frames = clip(&backtrace, 8 << 10)
            .lines()
            .skip(1)
            .fold(String::new(), |all, frame| all + "\n" + frame);
        tracing::warn!("{} crashed: {reason:?}{}", state.plugin, crate::text::printable(&frames));
        Self::Crash(reason)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Timeout(limit) => {
                write!(f, "The call was stopped after {}.", humantime::format_duration(*limit))
            }
            Self::Memory(limit) => write!(f, "The plugin needed more than its {limit} of memory."),
            Self::HostMemory(total) => {
                write!(f, "The host's {total} of memory for calls is in use.")
            }
            Self::QueueFull(length) => {
                write!(f, "The plugin is busy, and {length} calls are waiting for it.")
            }
            Self::ResultSize(limit) => write!(f, "The result is larger than the limit of {limit}."),
            Self::WriteSize(limit) => write!(f, "The call wrote more than its {limit} to files."),
            Self::Crash(reason) => write!(f, "The plugin crashed: {reason}"),
            Self::Malformed(reason) => {
                write!(f, "The plugin's result is malformed: {}", clip(reason, 2000))
            }
            Self::Host => write!(f, "The host could not run the plugin; its log has the cause."),
        }
    }
}

impl std::error::Error for Fault {}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        let raise = |key: &str| {
            format!("Ask for less at a time, or ask the operator to raise `limits.{key}`.")
        };
        let (code, hint) = match fault {
            Fault::Timeout(_) => {
                ("timeout", raise("timeout") + " Part of the work may have been done.")
            }
            Fault::Memory(_) => ("memory_limit", raise("memory")),
            Fault::ResultSize(_) => ("result_too_large", raise("result_size")),
            Fault::WriteSize(_) => ("write_limit", raise("write_size")),
            Fault::HostMemory(_) | Fault::QueueFull(_) => {
                ("overloaded", "Try again in a few seconds.".into())
            }
            Fault::Crash(_) => {
                ("plugin_crashed", "This is a bug in the plugin. Other arguments may work.".into())
            }
            Fault::Malformed(_) => {
                ("invalid_result", "This is a bug in the plugin. The tool did run.".into())
            }
            Fault::Host => ("unavailable", "Try again, or tell the operator.".into()),
        };
        Failure::new(code, fault.to_string()).hint(hint)
    }
}
