//! Hearing of changes to files, through symbolic links and before the files exist.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::files;

/// A copy or a save is several events; they have ended when this passes without one.
const QUIET: Duration = Duration::from_millis(80);
const LONGEST_BURST: Duration = Duration::from_millis(600);
/// Used only where the system refuses a watch.
const POLL: Duration = Duration::from_millis(800);

type Filter = fn(&Path) -> bool;

pub enum Interest {
    File(PathBuf),
    /// Those entries of a directory that pass the filter.
    Files(PathBuf, Filter),
}

#[derive(Default)]
struct Relevant {
    entries: BTreeSet<PathBuf>,
    directories: BTreeMap<PathBuf, Filter>,
}

pub struct Changes {
    watcher: Option<RecommendedWatcher>,
    /// Each watched directory with its inode, since one that is made anew needs a new watch.
    watched: BTreeSet<(PathBuf, u64)>,
    relevant: Arc<Mutex<Relevant>>,
    changed: Arc<Notify>,
    polling: bool,
}

impl Changes {
    pub fn new() -> Self {
        let (relevant, changed) = (Arc::<Mutex<Relevant>>::default(), Arc::new(Notify::new()));
        let handler = {
            let (relevant, changed) = (relevant.clone(), changed.clone());
            move |event: notify::Result<Event>| {
                if event.map_or(true, |it| {
                    it.need_rescan() || it.paths.iter().any(|path| relevant.lock().holds(path))
                }) {
                    changed.notify_one();
                }
            }
        };
        // Reads are left out, or the host's own would wake it.
        let watcher = RecommendedWatcher::new(
            handler,
            notify::Config::default().with_event_kinds(EventKindMask::CORE),
        );
        Self { watcher: watcher.ok(), watched: BTreeSet::new(), relevant, changed, polling: false }
    }

    /// Watches for exactly these, and says whether that took a new watch.
    pub fn watch(&mut self, interests: Vec<Interest>) -> bool {
        let mut relevant = Relevant::default();
        for interest in interests {
            let (Interest::File(path) | Interest::Files(path, _)) = &interest;
            let real = files::trail(path, &mut relevant.entries);
            if let Interest::Files(_, filter) = interest {
                relevant.directories.insert(real, filter);
            }
        }
        let parents: BTreeSet<_> =
            relevant.entries.iter().map(|entry| files::parent(entry)).collect();
        let wanted: BTreeSet<_> =
            (parents.into_iter().chain(relevant.directories.keys().map(PathBuf::as_path)))
                .filter_map(|dir| Some((dir.to_owned(), dir.metadata().ok()?.ino())))
                .collect();
        *self.relevant.lock() = relevant;

        let mut all_watched = self.watcher.is_some();
        if let Some(watcher) = &mut self.watcher {
            self.watched.difference(&wanted).for_each(|(dir, _)| drop(watcher.unwatch(dir)));
            // All of them again: a directory that was removed and remade may have its old inode.
            for (dir, _) in &wanted {
                all_watched &=
                    watcher.watch(dir, RecursiveMode::NonRecursive).is_ok() || !dir.exists();
            }
        }
        if !all_watched && !self.polling {
            tracing::warn!(
                "the system refused to watch a directory, so files are checked every {POLL:?}"
            );
        }
        self.polling = !all_watched;
        !wanted.is_subset(&std::mem::replace(&mut self.watched, wanted.clone()))
    }

    /// Waits until something may have changed. Cancelling it loses nothing.
    pub async fn next(&self) {
        if self.polling {
            return tokio::time::sleep(POLL).await;
        }
        self.changed.notified().await;
        let unfinished = Pending(&self.changed);
        let burst = async { while timeout(QUIET, self.changed.notified()).await.is_ok() {} };
        let _or_it_goes_on = timeout(LONGEST_BURST, burst).await;
        std::mem::forget(unfinished);
    }
}

impl Default for Changes {
    fn default() -> Self {
        Self::new()
    }
}

/// Puts a change back that was taken but not reported.
struct Pending<'a>(&'a Notify);

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        self.0.notify_one();
    }
}

impl Relevant {
    fn holds(&self, path: &Path) -> bool {
        self.entries.contains(path)
            || self.directories.get(files::parent(path)).is_some_and(|filter| filter(path))
    }
}
