//! The compile cache: files named by content, which any number of hosts may share.
//!
//! Compiled code runs natively, so an entry counts only if this user alone could have written it,
//! and if it ends in a checksum of its name and content. Anything else is a miss.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};

use crate::config::cache_dir;
use crate::files;

const MAX_BYTES: u64 = 2 << 30;
/// Written bytes between two looks at the cache's size.
const TRIM_EVERY: u64 = 64 << 20;
const HOUR: Duration = Duration::from_secs(3600);

pub struct Cache {
    dir: Option<PathBuf>,
    untrimmed: AtomicU64,
    warned: AtomicBool,
}

/// Tells one state of a file from another without reading it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Stamp {
    file: (u64, u64),
    size: u64,
    modified: (i64, i64),
    /// Unlike the time of modification, no program can set this.
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> io::Result<Self> {
        let it = fs::metadata(path)?;
        let (modified, changed) = ((it.mtime(), it.mtime_nsec()), (it.ctime(), it.ctime_nsec()));
        Ok(Self { file: (it.dev(), it.ino()), size: it.size(), modified, changed })
    }

    /// Whether a further write is sure to change the stamp. Some file systems count in seconds.
    pub(super) fn is_settled(&self) -> bool {
        let tick =
            if self.changed.1 == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
        let changed = Duration::new(self.changed.0.max(0) as u64, self.changed.1 as u32);
        SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now > changed + tick)
    }
}

impl Cache {
    pub fn open() -> Self {
        Self { dir: cache_dir(), untrimmed: TRIM_EVERY.into(), warned: false.into() }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.dir
            .as_ref()
            .and_then(|dir| fs::metadata(dir.join(name)).ok())
            .is_some_and(|it| is_private(&it))
    }

    pub fn get(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.dir.as_ref()?.join(name);
        let mut file = File::open(&path).ok()?;
        let metadata = file.metadata().ok().filter(is_private)?;
        let mut content = Vec::new();
        file.read_to_end(&mut content).ok()?;
        let stored = content.split_off(content.len().saturating_sub(Sha256::output_size()));
        if stored != checksum(name, &content) {
            tracing::warn!("{} is damaged, and will be rebuilt", path.display());
            let _or_it_is_replaced = fs::remove_file(path);
            return None;
        }
        if age(&metadata) > HOUR {
            let _only_orders_eviction = file.set_modified(SystemTime::now());
        }
        Some(content)
    }

    /// Says whether the entry was kept. A host works without a cache, only starts more slowly.
    pub fn put(&self, name: &str, content: &[u8]) -> bool {
        let put = || {
            let dir = self
                .dir
                .as_ref()
                .ok_or(io::Error::other("there is no home directory; set XDG_CACHE_HOME"))?;
            let in_dir = |error| io::Error::other(format!("{}: {error}", dir.display()));
            files::create_private_dir(dir).map_err(in_dir)?;
            let path = dir.join(name);
            files::stage(&path, &[content, &checksum(name, content)], files::PRIVATE)
                .map_err(in_dir)?
                .persist(path)?;
            if self.untrimmed.fetch_add(content.len() as u64, Relaxed) >= TRIM_EVERY {
                self.untrimmed.store(0, Relaxed);
                trim(dir, MAX_BYTES)?;
            }
            io::Result::Ok(())
        };
        let warn = |error: &io::Error| {
            if !self.warned.swap(true, Relaxed) {
                tracing::warn!(
                    "compiled code can't be cached, so each start will compile again: {error}"
                );
            }
        };
        put().inspect_err(warn).is_ok()
    }
}

fn is_private(file: &Metadata) -> bool {
    file.is_file() && file.uid() == rustix::process::geteuid().as_raw() && file.mode() & 0o022 == 0
}

fn checksum(name: &str, content: &[u8]) -> Vec<u8> {
    Sha256::new().chain_update(name).chain_update(content).finalize().to_vec()
}

fn age(file: &Metadata) -> Duration {
    file.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
}

/// Removes the entries used longest ago until the rest fit, and what a killed host left half written.
fn trim(dir: &Path, max_bytes: u64) -> io::Result<()> {
    let mut entries: Vec<_> =
        fs::read_dir(dir)?.flatten().filter_map(|it| Some((it.metadata().ok()?, it))).collect();
    entries.sort_by_cached_key(|(metadata, _)| age(metadata));
    let mut total = 0;
    for (metadata, entry) in entries.into_iter().filter(|(metadata, _)| metadata.is_file()) {
        total += metadata.len().next_multiple_of(4096);
        if total > max_bytes
            || entry.file_name().as_encoded_bytes().starts_with(b".") && age(&metadata) > HOUR
        {
            files::optional(fs::remove_file(entry.path()))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trimming_keeps_the_most_recent_entries() {
        let dir = tempfile::tempdir().unwrap();
        for (name, hours) in [("new", 0), (".half-written", 2), ("old", 3), ("oldest", 4)] {
            fs::write(dir.path().join(name), [0; 4096]).unwrap();
            File::open(dir.path().join(name))
                .unwrap()
                .set_modified(SystemTime::now() - hours * HOUR)
                .unwrap();
        }
        trim(dir.path(), 3 * 4096).unwrap();
        let mut left: Vec<_> =
            fs::read_dir(dir.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        left.sort();
        assert_eq!(left, ["new", "old"]);
    }
}
