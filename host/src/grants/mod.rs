//! What a plugin can reach: directories, outbound HTTP, connections and the `ext` store.
//!
//! [`Services`] are shared by all plugins, [`Grants`] belong to one, and an [`Access`] to one call.

mod access;
mod connection;
mod dirs;
mod ext;
mod mask;
mod network;
mod oauth;
mod outbound;
mod policy;
mod scratch;
pub mod store;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

pub use access::{Access, ConnectionInfo};
pub use dirs::Mount;
pub use network::{CannedReply, Network, client_builder, read_within};
pub use outbound::{SendError, Timeouts};
pub use scratch::Scratch;

use self::connection::Connection;
use self::dirs::Protected;
use self::store::Store;
use crate::config::edit::Grant;
use crate::config::{Config, HostRule, Location, PluginConfig, PluginId};
use crate::manifest::{Need, NeedKind};

/// What outlives a call: the store, connection pools and tokens.
pub struct Services {
    pub store: Arc<Store>,
    network: Arc<Network>,
    /// A connection that can't be set up keeps the reason.
    connections: BTreeMap<String, Result<Arc<Connection>, String>>,
    protected: Protected,
}

/// What [`Services`] are built on, besides the configuration.
pub struct Site {
    pub location: Location,
    pub network: Arc<Network>,
    /// More files that no grant may expose, such as the audit log.
    pub private_files: Vec<PathBuf>,
}

impl Site {
    pub fn new(location: Location) -> Self {
        Self { location, network: Arc::default(), private_files: Vec::new() }
    }
}

impl Services {
    /// Keeps what `previous` has open, wherever its configuration is unchanged.
    pub fn new<'a>(
        site: &Site,
        config: &Config,
        plugin_files: impl Iterator<Item = &'a Path>,
        previous: Option<&Self>,
    ) -> Self {
        let store = match previous {
            Some(previous) if previous.store.is_at(&config.state) => previous.store.clone(),
            _ => Arc::new(Store::new(&config.state, &site.location.state_dir())),
        };
        let connect = |(name, config): (&String, _)| {
            let fresh = Connection::new(name, config, &store, &site.network)
                .map_err(|error| format!("{error:#}"));
            let kept = previous.and_then(|previous| previous.connections.get(name)?.as_ref().ok());
            let connection = fresh.map(|fresh| {
                kept.filter(|kept| kept.is_same(&fresh)).cloned().unwrap_or_else(|| fresh.into())
            });
            (name.clone(), connection)
        };
        Self {
            connections: config.connections.iter().map(connect).collect(),
            network: site.network.clone(),
            protected: Protected::new(site, config, plugin_files),
            store,
        }
    }
}

/// What the operator gave one plugin.
pub struct Grants {
    pub plugin: PluginId,
    config: PluginConfig,
    services: Arc<Services>,
}

impl Grants {
    pub fn new(plugin: &PluginId, config: &Config, services: &Arc<Services>) -> Self {
        let config = config.plugins.get(plugin).cloned().unwrap_or_default();
        Self { plugin: plugin.clone(), config, services: services.clone() }
    }

    /// Each granted directory, or why it is refused. This is decided anew for each call, because
    /// a link on the way to it may have changed.
    fn mounts(&self) -> impl Iterator<Item = Result<Mount>> {
        let read_only = self.config.dirs.iter().map(|dir| (dir, false));
        let writable = self.config.writable_dirs.iter().map(|dir| (dir, true));
        read_only
            .chain(writable)
            .map(|((guest, host), writable)| self.services.protected.mount(guest, host, writable))
    }

    fn connections(&self) -> impl Iterator<Item = &Arc<Connection>> {
        self.config
            .connections
            .iter()
            .filter_map(|name| self.services.connections.get(name)?.as_ref().ok())
    }

    pub fn meets(&self, need: &Need) -> bool {
        let mounted = |writable: bool| {
            let holds = |mount: &Mount| {
                Path::new(&need.target).starts_with(&mount.guest) && mount.writable >= writable
            };
            self.mounts().flatten().any(|mount| holds(&mount))
        };
        match need.kind {
            NeedKind::Dir => mounted(false),
            NeedKind::WritableDir => mounted(true),
            NeedKind::Tmp => true,
            NeedKind::Host => need.target.parse::<HostRule>().is_ok_and(|wanted| {
                let rules =
                    self.config.hosts.iter().chain(self.connections().map(|it| &it.scope.rule));
                rules.into_iter().any(|rule| rule.covers(&wanted))
            }),
            NeedKind::Connection => {
                self.connections().any(|connection| connection.name == need.target)
            }
            NeedKind::Env => self.config.env.contains_key(&need.target),
            NeedKind::Sampling => self.config.sampling,
            NeedKind::Other(_) => false,
        }
    }

    /// What the plugin has, for the operator.
    pub fn summary(&self) -> Vec<String> {
        let access = |writable| if writable { "read and write" } else { "read" };
        let dirs = self.mounts().flatten();
        (dirs.map(|it| format!("{} {} at {}", access(it.writable), it.host.display(), it.guest)))
            .chain(self.config.hosts.iter().map(|rule| format!("HTTP to {rule}")))
            .chain(self.connections().map(|it| format!("the connection {} ({})", it.name, it.url)))
            .chain(self.config.env.keys().map(|name| format!("the variable {name}")))
            .chain(self.config.sampling.then(|| "sampling".into()))
            .collect()
    }

    /// Grants that are written but have no effect, each with its fix.
    pub fn problems(&self) -> Vec<String> {
        let dirs = self.mounts().filter_map(Result::err);
        let env = self
            .config
            .env
            .iter()
            .filter_map(|(name, it)| Some(it.read().err()?.context(format!("env.{name}"))));
        let connections = self.config.connections.iter().filter_map(|name| {
            let reason = self.services.connections.get(name)?.as_ref().err()?;
            Some(format!("the connection `{name}` can't be used: {reason}"))
        });
        dirs.chain(env).map(|error| format!("{error:#}")).chain(connections).collect()
    }
}

/// The grant that would meet `need`. `value` is a directory's host path or a variable's value.
pub fn grant_for(need: &Need, value: Option<String>) -> Option<Grant> {
    let target = need.target.clone();
    Some(match need.kind {
        NeedKind::Dir | NeedKind::WritableDir => Grant::Dir {
            guest: target,
            host: value.unwrap_or_else(|| "PATH".into()),
            writable: need.kind == NeedKind::WritableDir,
        },
        NeedKind::Host => Grant::Host(target),
        NeedKind::Connection => Grant::Connection(target),
        NeedKind::Env => Grant::Env { name: target, value },
        NeedKind::Sampling => Grant::Sampling,
        NeedKind::Tmp | NeedKind::Other(_) => return None,
    })
}
