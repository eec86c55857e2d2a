//! The private `/tmp` of one call.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::config::cache_dir;
use crate::files;

/// A directory that is removed when dropped. It stays locked while in use, so one that a killed
/// host left behind can be told from a live one, and swept away.
pub struct Scratch {
    dir: TempDir,
    _lock: File,
}

impl Scratch {
    /// Where scratch directories go, in order of preference. The system's is last because it is
    /// often held in memory.
    pub(super) fn roots() -> impl Iterator<Item = PathBuf> {
        let shared =
            std::env::temp_dir().join(format!("toolbay-{}", rustix::process::geteuid().as_raw()));
        cache_dir().map(|cache| cache.join("tmp")).into_iter().chain([shared])
    }

    pub fn new() -> io::Result<Self> {
        let mut made = Err(io::ErrorKind::NotFound.into());
        for root in Self::roots() {
            made = made.or_else(|_| Self::new_in(&root));
        }
        made
    }

    fn new_in(root: &Path) -> io::Result<Self> {
        files::create_private_dir(files::parent(root))?;
        files::create_private_dir(root)?;
        let no_sweep = open_own(root)?;
        no_sweep.lock_shared()?;
        let dir = TempDir::new_in(root)?;
        let lock = File::open(dir.path())?;
        lock.lock()?;
        Ok(Self { dir, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Removes what killed hosts left behind.
    pub fn sweep() {
        let sweep = |root: PathBuf| -> io::Result<()> {
            let none_being_made = open_own(&root)?;
            none_being_made.lock()?;
            let is_abandoned =
                |path: &PathBuf| File::open(path).is_ok_and(|dir| dir.try_lock().is_ok());
            let abandoned: Vec<_> =
                fs::read_dir(root)?.flatten().map(|it| it.path()).filter(is_abandoned).collect();
            drop(none_being_made);
            abandoned.into_iter().try_for_each(fs::remove_dir_all)
        };
        Self::roots().for_each(|root| drop(sweep(root)));
    }
}

/// Opens `dir`, unless someone else could have put it there.
fn open_own(dir: &Path) -> io::Result<File> {
    let metadata = fs::symlink_metadata(dir)?;
    if !metadata.is_dir() || metadata.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other(format!("{} belongs to another user", dir.display())));
    }
    File::open(dir)
}
