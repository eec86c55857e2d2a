//! Which directories may be granted.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};

use super::{Scratch, Site};
use crate::config::{Config, cache_dir};
use crate::files::{resolve, trail};

pub struct Mount {
    pub guest: String,
    /// With every link resolved.
    pub host: PathBuf,
    pub writable: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Guard {
    /// No grant may hold it or lie inside it.
    Hidden,
    /// No writable grant may hold it.
    ReadOnly,
}

type Place = (PathBuf, Guard, &'static str);

/// The host's own files.
pub struct Protected {
    named: Vec<Place>,
    /// Each place as it resolves, and each link on the way, since replacing one replaces the file.
    resolved: OnceLock<Vec<Place>>,
}

impl Protected {
    pub fn new<'a>(
        site: &Site,
        config: &Config,
        plugin_files: impl Iterator<Item = &'a Path>,
    ) -> Self {
        let hidden = |what| move |path| (path, Guard::Hidden, what);
        let read_only = |what| move |path| (path, Guard::ReadOnly, what);
        let state = [site.location.state_dir()].into_iter().chain(site.private_files.clone());
        let plugins = plugin_files.map(Path::to_owned).chain([site.location.dir.clone()]);
        let named =
            ([site.location.config_file()].into_iter().map(hidden("the host's configuration")))
                .chain(config.secret_files().into_iter().map(hidden("one of the host's secrets")))
                .chain(state.map(hidden("the host's state")))
                .chain(cache_dir().into_iter().map(hidden("the compile cache")))
                .chain(Scratch::roots().map(hidden("the temporary files of other calls")))
                .chain([PathBuf::from("/proc")].into_iter().map(hidden("the host's environment")))
                .chain(plugins.map(read_only("the plugins")))
                .chain(std::env::current_exe().into_iter().map(read_only("the toolbay program")));
        Self { named: named.collect(), resolved: OnceLock::new() }
    }

    pub fn mount(&self, guest: &str, host: &Path, writable: bool) -> Result<Mount> {
        let places = self.resolved.get_or_init(|| {
            let with_links = |(path, guard, what): &Place| {
                let mut on_the_way = BTreeSet::new();
                trail(path, &mut on_the_way);
                let links = on_the_way.into_iter().filter(|entry| entry.is_symlink());
                let links = links.map(|link| (link, Guard::ReadOnly, *what));
                links.chain([(resolve(path), *guard, *what)]).collect::<Vec<_>>()
            };
            self.named.iter().flat_map(with_links).collect()
        });
        let refused = || format!("the grant of {} as {guest} is refused", host.display());
        let real = resolve(host);
        check(places, &real, writable).with_context(refused)?;
        ensure!(
            real.is_dir(),
            "{}: it is not a directory. Create it, or correct the path",
            refused()
        );
        Ok(Mount { guest: guest.into(), host: real, writable })
    }
}

fn check(places: &[Place], dir: &Path, writable: bool) -> Result<()> {
    for (place, guard, what) in places {
        let holds = place.starts_with(dir);
        match guard {
            Guard::Hidden if holds || dir.starts_with(place) => {
                bail!(
                    "it would expose {what} ({}). Grant a directory apart from that",
                    place.display()
                )
            }
            Guard::ReadOnly if holds && writable => {
                bail!(
                    "it would let the plugin overwrite {what} ({}). Grant a directory apart from that",
                    place.display()
                )
            }
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_may_not_touch_the_hosts_files() {
        let places = [
            ("/bay/.toolbay".into(), Guard::Hidden, "state"),
            ("/opt/plugins".into(), Guard::ReadOnly, "code"),
        ];
        for (dir, writable, allowed) in [
            ("/", false, false),
            ("/bay", false, false),
            ("/bay/.toolbay/inner", false, false),
            ("/bay/data", true, true),
            ("/bay/.toolbay-2", true, true),
            ("/opt", false, true),
            ("/opt", true, false),
            ("/opt/plugins", true, false),
        ] {
            assert_eq!(check(&places, Path::new(dir), writable).is_ok(), allowed, "{dir}");
        }
    }
}
