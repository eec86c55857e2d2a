//! Scans and watches the plugin directory, and gives each file a loaded plugin or the reason that
//! it has none. What was last good keeps serving until something good replaces it.

mod contents;
mod scan;
mod watch;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::task::{AbortHandle, JoinSet};
use tokio_util::task::AbortOnDropHandle;

pub use contents::{Contents, FileReport, Installed};
pub use scan::Source;
pub use watch::{Changes, Interest};

use crate::config::{Config, PluginId};
use crate::grants::{Services, Site};
use crate::sandbox::{Plugin, Sandbox, Stamp, Tier};

/// How long the first list waits for plugins that are still compiling.
pub const FIRST_LIST_WAIT: Duration = Duration::from_secs(20);

pub struct Directory {
    pub sandbox: Arc<Sandbox>,
    site: Site,
    source: Source,
    config: Arc<Config>,
    /// The text that `config` came from, where there was a file.
    config_text: Option<String>,
    /// Why the configuration or the list of files could not be read again.
    stale: Vec<String>,
    services: Option<Arc<Services>>,
    scanned: bool,
    files: BTreeMap<PathBuf, Tracked>,
    loads: JoinSet<(PathBuf, Result<Plugin>)>,
}

#[derive(Default)]
struct Tracked {
    stamp: Option<Stamp>,
    loading: Option<AbortHandle>,
    /// The latest version that loaded, and why a later one did not.
    loaded: Option<Arc<Plugin>>,
    failure: Option<String>,
    /// The last version and settings that fitted together.
    serving: Option<(Arc<Plugin>, Arc<str>)>,
    optimising: Option<AbortOnDropHandle<()>>,
}

impl Directory {
    /// Reads the configuration, which must be good at the start. Loads nothing yet.
    pub fn open(site: Site, source: Source) -> Result<Self> {
        let text = Config::read(&site.location)?;
        let config =
            Config::from_text(text.as_deref().unwrap_or_default(), &site.location.config_file())?;
        Ok(Self {
            config_text: text,
            ..Self::with_config(Sandbox::new()?.into(), site, source, config)
        })
    }

    pub fn with_config(sandbox: Arc<Sandbox>, site: Site, source: Source, config: Config) -> Self {
        Self {
            sandbox,
            site,
            source,
            config: config.into(),
            config_text: None,
            stale: Vec::new(),
            services: None,
            scanned: false,
            files: BTreeMap::new(),
            loads: JoinSet::new(),
        }
    }

    /// Loads every file, once.
    pub async fn load(&mut self) -> Contents {
        self.scan(Tier::Optimised);
        while self.finish_a_load().await {}
        self.contents()
    }

    /// Publishes the contents once they are complete, and again after each change. Never returns.
    /// It reads files as it goes, so it needs a thread of its own.
    pub async fn follow(mut self, mut publish: impl FnMut(Contents)) {
        self.scan(Tier::Quick);
        let first_loads = async { while self.finish_a_load().await {} };
        let _or_the_rest_follow = tokio::time::timeout(FIRST_LIST_WAIT, first_loads).await;
        publish(self.contents());

        let mut changes = Changes::new();
        // A change made before a watch is in place has no event, so a new watch means a new scan.
        let mut unseen = true;
        loop {
            self.optimise();
            unseen |= changes.watch(self.interests());
            let changed = tokio::select! {
                biased;
                () = changes.next(), if !unseen => self.look_again(),
                () = async {}, if unseen => self.look_again(),
                true = self.finish_a_load() => true,
            };
            unseen = false;
            if changed {
                publish(self.contents());
            }
        }
    }

    fn look_again(&mut self) -> bool {
        let stale = std::mem::take(&mut self.stale);
        self.reread_config() | self.scan(Tier::Quick) || stale != self.stale
    }

    /// Says whether the configuration changed.
    fn reread_config(&mut self) -> bool {
        let path = self.site.location.config_file();
        let is_blank =
            |text: &Option<String>| text.as_deref().is_none_or(|text| text.trim().is_empty());
        let reread = || {
            let text = Config::read(&self.site.location)?;
            if text == self.config_text || is_blank(&text) && is_blank(&self.config_text) {
                return Ok(None);
            }
            // Serving with no configuration would lift the allowlist.
            anyhow::ensure!(
                !is_blank(&text),
                "{} is empty or gone. To configure nothing, leave a comment in it",
                path.display()
            );
            Ok(Some((Config::from_text(text.as_deref().unwrap_or_default(), &path)?, text)))
        };
        match reread() {
            Ok(Some((config, text))) => {
                (self.config, self.config_text) = (config.into(), text);
                // New limits may let a plugin load that did not.
                self.files
                    .values_mut()
                    .filter(|file| file.failure.is_some())
                    .for_each(|file| file.stamp = None);
                return true;
            }
            Ok(None) => {}
            Err(error) => {
                self.stale.push(format!("the last good configuration stays in force: {error:#}"))
            }
        }
        false
    }

    /// Starts a load for each file that changed, and says whether any did.
    fn scan(&mut self, least: Tier) -> bool {
        let paths = match self.source.list(&self.site.location) {
            Ok(paths) => paths,
            Err(error) => {
                self.stale.push(format!("{error:#}"));
                return false;
            }
        };
        self.scanned = true;
        let mut changed = false;
        for (_, gone) in self.files.extract_if(.., |path, _| !paths.contains(path)) {
            gone.loading.inspect(AbortHandle::abort);
            changed = true;
        }
        for path in paths {
            let stamp = Stamp::of(&path).ok();
            let file = self.files.entry(path.clone()).or_default();
            if stamp.is_some() && stamp == file.stamp {
                continue;
            }
            changed = true;
            file.stamp = stamp;
            file.loading.take().inspect(AbortHandle::abort);
            if let Some(plugin) = stamp.and_then(|stamp| self.sandbox.recall(&path, stamp, least)) {
                file.accept(Ok(plugin));
                continue;
            }
            let (sandbox, limits) =
                (self.sandbox.clone(), self.config.limits_for(&PluginId::of_file(&path)));
            file.loading = Some(self.loads.spawn(async move {
                let plugin = sandbox.load(&path, limits, least).await;
                (path, plugin)
            }));
        }
        changed
    }

    /// Waits for one load to end; false if none is running.
    async fn finish_a_load(&mut self) -> bool {
        let Some(load) = self.loads.join_next_with_id().await else { return false };
        if let Ok((id, (path, plugin))) = load
            && let Some(file) = self.files.get_mut(&path)
            && file.loading.take_if(|latest| latest.id() == id).is_some()
        {
            file.accept(plugin);
        }
        true
    }

    /// Starts optimising what runs on quick code, once nothing is waiting to load.
    fn optimise(&mut self) {
        for (path, file) in self
            .files
            .iter_mut()
            .filter(|(_, file)| self.loads.is_empty() && file.optimising.is_none())
        {
            let Some(plugin) = file.loaded.clone().filter(|plugin| !plugin.is_optimised()) else {
                continue;
            };
            let (sandbox, id) = (self.sandbox.clone(), PluginId::of_file(path));
            let limits = self.config.limits_for(&id);
            file.optimising = Some(AbortOnDropHandle::new(tokio::spawn(async move {
                if let Err(error) = sandbox.optimise(&plugin, limits).await {
                    tracing::warn!("{id} stays on unoptimised code: {error:#}");
                }
            })));
        }
    }

    fn interests(&self) -> Vec<Interest> {
        let location = &self.site.location;
        let files = self.files.keys().cloned().chain([location.config_file()]).map(Interest::File);
        let listed = matches!(self.source, Source::Directory)
            .then(|| Interest::Files(location.dir.clone(), scan::is_plugin));
        files.chain(listed).collect()
    }
}

impl Tracked {
    fn accept(&mut self, load: Result<Plugin>) {
        self.failure = load.as_ref().err().map(|error| format!("{error:#}"));
        if let Ok(plugin) = load
            && self.loaded.as_ref().is_none_or(|loaded| loaded.digest != plugin.digest)
        {
            (self.loaded, self.optimising) = (Some(plugin.into()), None);
        }
    }
}
