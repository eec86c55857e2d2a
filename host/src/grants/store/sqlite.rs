//! The default store: one SQLite file, which several hosts may share.

use std::fs::OpenOptions;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use tokio::sync::Mutex;

use super::{ENTRY_OVERHEAD, KEYS_IN_A_PAGE, Scope, Write, Written};
use crate::files;

/// Step `n` takes the format from version `n` to `n + 1`. Add steps; never edit one.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE entries (
        plugin TEXT NOT NULL, caller TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
        PRIMARY KEY (plugin, caller, key)
    ) STRICT;
    CREATE TABLE usage (
        plugin TEXT NOT NULL, caller TEXT NOT NULL, bytes INTEGER NOT NULL,
        PRIMARY KEY (plugin, caller)
    ) STRICT, WITHOUT ROWID;
"];

const KEYS: &str =
    "SELECT key FROM entries WHERE plugin = ? AND caller = ? AND key >= ? ORDER BY key LIMIT ?";
const PUT: &str = "REPLACE INTO entries VALUES (?, ?, ?, ?)";
const DELETE: &str = "DELETE FROM entries WHERE plugin = ? AND caller = ? AND key = ?";
const GROW: &str = "INSERT INTO usage VALUES (?1, ?2, ?3)
    ON CONFLICT DO UPDATE SET bytes = bytes + ?3 RETURNING bytes";

pub struct Sqlite {
    path: PathBuf,
    /// With the inode of its file.
    connection: Arc<Mutex<Option<(Connection, u64)>>>,
}

impl Sqlite {
    pub fn new(dir: &Path) -> Self {
        Self { path: dir.join("state.sqlite"), connection: Arc::default() }
    }

    pub async fn get(&self, scope: Scope, key: String) -> Result<Option<String>> {
        Ok(self.run(false, move |db| get(db, &scope, &key)).await?.flatten())
    }

    pub async fn keys_from(&self, scope: Scope, from: String) -> Result<Vec<String>> {
        let keys = self.run(false, move |db| {
            db.prepare_cached(KEYS)?
                .query_map(
                    params![scope.plugin, scope.caller, from, KEYS_IN_A_PAGE as i64],
                    |row| row.get(0),
                )?
                .collect()
        });
        Ok(keys.await?.unwrap_or_default())
    }

    pub async fn write(&self, scope: Scope, write: Write) -> Result<Written> {
        let written = self.run(true, move |db| {
            let (Scope { plugin, caller }, Write { key, expected, value, quota }) = (&scope, write);
            let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let old = get(&db, &scope, &key)?;
            if expected.is_some_and(|expected| expected != old) {
                return Ok(Written::Stale);
            }
            let size = |value: &Option<String>| {
                value.as_ref().map_or(0, |it| (key.len() + it.len()) as i64 + ENTRY_OVERHEAD as i64)
            };
            let growth = size(&value) - size(&old);
            let used: i64 = db
                .prepare_cached(GROW)?
                .query_row(params![plugin, caller, growth], |row| row.get(0))?;
            if growth > 0 && used as u64 > quota {
                return Ok(Written::OverQuota);
            }
            match value {
                Some(value) => db.prepare_cached(PUT)?.execute([plugin, caller, &key, &value]),
                None => db.prepare_cached(DELETE)?.execute([plugin, caller, &key]),
            }?;
            db.commit().map(|()| Written::Done)
        });
        written.await?.context("the store was not made")
    }

    pub async fn holds_data_of(&self, plugin: String) -> Result<bool> {
        let holds = self.run(false, |db| {
            db.prepare("SELECT 1 FROM entries WHERE plugin = ?")?.exists([plugin])
        });
        Ok(holds.await? == Some(true))
    }

    pub async fn purge(&self, plugin: String) -> Result<()> {
        let purge = self.run(false, move |db| {
            let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            db.execute("DELETE FROM entries WHERE plugin = ?", [&plugin])?;
            db.execute("DELETE FROM usage WHERE plugin = ?", [&plugin])?;
            db.commit()
        });
        purge.await.map(drop)
    }

    /// Runs `work` on a thread that may block. `None` if there is no file and none is to be made.
    async fn run<T: Send + 'static>(
        &self,
        create: bool,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let (path, mut slot) = (self.path.clone(), self.connection.clone().lock_owned().await);
        let run = move || {
            // A file that was deleted would go on taking writes that nobody could read again.
            let inode = files::optional(path.metadata())?.map(|file| file.ino());
            slot.take_if(|(_, opened)| inode != Some(*opened));
            let (db, _) = match &mut *slot {
                Some(open) => open,
                None if inode.is_none() && !create => return Ok(None),
                None => slot.insert((open(&path)?, path.metadata()?.ino())),
            };
            anyhow::Ok(Some(work(db)?))
        };
        let outcome = tokio::task::spawn_blocking(run).await?;
        outcome.map_err(advise).with_context(|| self.path.display().to_string())
    }
}

/// SQLite's own words for a full or read-only disk name neither.
fn advise(error: anyhow::Error) -> anyhow::Error {
    use rusqlite::ErrorCode::{CannotOpen, DiskFull, ReadOnly, SystemIoFailure};
    match error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
        Some(CannotOpen | DiskFull | ReadOnly | SystemIoFailure) => error
            .context("its directory must be writable and its disk have room, or set [state] url"),
        _ => error,
    }
}

fn get(db: &Connection, scope: &Scope, key: &str) -> rusqlite::Result<Option<String>> {
    db.prepare_cached("SELECT value FROM entries WHERE plugin = ? AND caller = ? AND key = ?")?
        .query_row(params![scope.plugin, scope.caller, key], |row| row.get(0))
        .optional()
}

fn open(path: &Path) -> Result<Connection> {
    let dir = files::parent(path);
    files::create_private_dir(dir)
        .context("can't make its directory; make that writable, or set [state] url")?;
    // Two hosts that switch a new file to WAL at once can fail without waiting, so they take turns.
    let turn = std::fs::File::open(dir)?;
    turn.lock()?;
    if !path.exists() {
        OpenOptions::new().create_new(true).write(true).mode(files::PRIVATE).open(path)?;
    }

    let mut db = Connection::open(path)?;
    db.busy_timeout(Duration::from_secs(10))?;
    let version = db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    if version > MIGRATIONS.len() {
        bail!("a newer toolbay wrote it, in format {version}; upgrade toolbay");
    }
    db.pragma_update(None, "journal_mode", "WAL")?;
    db.pragma_update(None, "synchronous", "FULL")?;
    for (step, migration) in MIGRATIONS.iter().enumerate().skip(version) {
        let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        db.execute_batch(migration)?;
        db.pragma_update(None, "user_version", step as u32 + 1)?;
        db.commit()?;
    }
    Ok(db)
}
