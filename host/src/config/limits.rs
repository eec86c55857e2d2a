//! Limits, with their defaults.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use serde::Deserialize;

/// Calls in flight in the whole host: the size of the instance pool.
pub const MAX_CALLS: usize = 256;

/// Declares each limit once, for `[limits]` and for a plugin's own overrides.
macro_rules! limits {
    (
        each_plugin { $($(#[doc = $doc:literal])* $(#[serde $serde:tt])? $name:ident: $type:ty = $default:expr,)* }
        whole_host { $($(#[doc = $host_doc:literal])* $host_name:ident: $host_type:ty = $host_default:expr,)* }
    ) => {
        #[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Limits {
            $($(#[doc = $doc])* $(#[serde $serde])? pub $name: $type,)*
            $($(#[doc = $host_doc])* pub $host_name: $host_type,)*
        }

        #[derive(Debug, Clone, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct PluginLimits {
            $($(#[serde $serde])? $name: Option<$type>,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)* $($host_name: $host_default,)* }
            }
        }

        impl Limits {
            pub fn with(self, own: &PluginLimits) -> Self {
                Self { $($name: own.$name.unwrap_or(self.$name),)* ..self }
            }
        }
    };
}

limits! {
    each_plugin {
        /// For one call, its wait in the queue included.
        #[serde(with = "humantime_serde")]
        timeout: Duration = Duration::from_secs(30),
        /// All memories and tables of one instance.
        memory: ByteSize = ByteSize::mib(256),
        request_size: ByteSize = ByteSize::mib(16),
        result_size: ByteSize = ByteSize::mib(16),
        /// Calls in flight in one plugin. A quarter of the pool, so that no plugin can fill it.
        concurrency: usize = MAX_CALLS / 4,
        /// Calls that wait for one plugin.
        queue: usize = 1024,
        /// What one plugin keeps in `ext` for one caller.
        ext_size: ByteSize = ByteSize::mib(16),
        /// What one call may write to files, in `/tmp` and in writable directories.
        write_size: ByteSize = ByteSize::mib(256),
        /// The body of one outbound request, and of its reply.
        http_size: ByteSize = ByteSize::mib(128),
    }
    whole_host {
        /// All instances, waiting arguments and unsent results together.
        total_memory: ByteSize = ByteSize::gib(4),
        /// Calls in flight for one signed-in caller. Half of a plugin's, so that room is left.
        caller_concurrency: usize = MAX_CALLS / 8,
        caller_rate: Rate = Rate { calls: 6000, period: Duration::from_secs(60) },
    }
}

impl Limits {
    pub(super) fn check(&self) -> Result<()> {
        let day = Duration::from_secs(24 * 60 * 60);
        ensure!(
            !self.timeout.is_zero() && self.timeout <= day,
            r#"`timeout` must be above zero and at most "24h""#
        );
        let memory = ByteSize::mib(1)..=ByteSize::gib(4);
        ensure!(
            memory.contains(&self.memory),
            r#"`memory` must be between "1MiB" and "4GiB", not {}"#,
            self.memory
        );
        ensure!(
            self.memory <= self.total_memory,
            "`memory` is above `total_memory`; raise that under [limits]"
        );
        ensure!(
            self.request_size.max(self.result_size) <= ByteSize::gib(1),
            r#"a message can't be above "1GiB""#
        );
        ensure!(
            (1..=MAX_CALLS).contains(&self.concurrency),
            "`concurrency` must be between 1 and {MAX_CALLS}"
        );
        ensure!(self.caller_concurrency > 0, "`caller_concurrency` must be at least 1");
        Ok(())
    }
}

/// So many calls in a period, which may all come at once.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Rate {
    pub calls: u32,
    pub period: Duration,
}

impl TryFrom<String> for Rate {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        let parse = || {
            let (calls, period) = text.split_once('/')?;
            let period = period.trim();
            let period = humantime::parse_duration(period)
                .or(humantime::parse_duration(&format!("1{period}")))
                .ok()?;
            let sensible = !period.is_zero() && period.as_secs() <= 366 * 24 * 60 * 60;
            Some(Self {
                calls: calls.trim().parse().ok().filter(|&calls| calls > 0 && sensible)?,
                period,
            })
        };
        parse().with_context(|| {
            format!(r#"`{text}` is not a rate; write it like "100/s" or "500/10m""#)
        })
    }
}
