//! What a plugin asks the operator for.

use crate::bindings::tools as wit;

/// Something that the plugin asks for, listed in `plugin!(needs = [...])`. The operator reads the
/// reason in `toolbay grant`; only what they grant takes effect.
#[derive(Clone, Debug)]
#[must_use]
pub struct Need(pub(crate) wit::Need);

impl Need {
    /// A directory to read, at this path in the sandbox.
    pub fn dir(path: &str, reason: &str) -> Self {
        Self::new("dir", path, reason)
    }

    /// A directory to read and write, at this path in the sandbox.
    pub fn writable_dir(path: &str, reason: &str) -> Self {
        Self::new("writable-dir", path, reason)
    }

    /// A private `/tmp`, which is gone when the call ends.
    pub fn tmp(reason: &str) -> Self {
        Self::new("tmp", "/tmp", reason)
    }

    /// HTTP requests to a host, such as `https://api.example.com`.
    pub fn host(url: &str, reason: &str) -> Self {
        Self::new("host", url, reason)
    }

    /// A named connection, whose credentials the host adds to requests.
    pub fn connection(name: &str, reason: &str) -> Self {
        Self::new("connection", name, reason)
    }

    /// An environment variable.
    pub fn env(variable: &str, reason: &str) -> Self {
        Self::new("env", variable, reason)
    }

    /// Leave to ask the client's model, with [`Sample`](crate::input::Sample).
    pub fn sampling(reason: &str) -> Self {
        Self::new("sampling", "", reason)
    }

    /// Says that the plugin is useful without it.
    pub fn optional(self) -> Self {
        Self(wit::Need { optional: true, ..self.0 })
    }

    fn new(kind: &str, target: &str, reason: &str) -> Self {
        Self(wit::Need {
            kind: kind.into(),
            target: target.into(),
            reason: reason.into(),
            optional: false,
            extra: None,
        })
    }
}
