//! Opens the database, and runs transactions on it.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Row, TransactionBehavior};

use crate::base::lock::Lock;
use crate::base::{Cleanup, Error, IoContext, Recovery, Result, dirs};

const FILE: &str = "queue.db";
/// "weir" in ASCII.
const APPLICATION_ID: i32 = 0x7765_6972;
const FORMAT_VERSION: i32 = 1;
const SCHEMA: &str = include_str!("format-1.sql");

/// A repository's store. It reads as empty, and nothing is created, until the first write.
#[derive(Debug)]
pub struct Store {
    dir: PathBuf,
    connection: Mutex<Option<Connection>>,
}

/// The records, as one transaction sees them.
#[derive(Debug)]
pub struct Records<'a> {
    pub(super) sql: &'a Connection,
    pub(super) has_news: Cell<bool>,
}

impl Store {
    /// The store in a repository's state folder.
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, connection: Mutex::new(None) }
    }

    /// The folder that holds the store and the logs.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Whether anything has been written yet.
    pub fn exists(&self) -> bool {
        self.dir.join(FILE).exists()
    }

    /// A file that is rewritten after each new event, for followers to watch.
    pub fn pulse_file(&self) -> PathBuf {
        self.dir.join("pulse")
    }

    /// Looks at one consistent state of the records.
    pub fn read<T>(&self, look: impl FnOnce(&Records) -> Result<T>) -> Result<T> {
        self.transact(None, look)
    }

    /// Changes the records, and returns once the change would survive a power cut.
    pub fn commit<T>(&self, change: impl FnOnce(&Records) -> Result<T>) -> Result<T> {
        self.transact(Some("FULL"), change)
    }

    /// Changes records that could be worked out again if a power cut lost the change.
    pub fn note<T>(&self, change: impl FnOnce(&Records) -> Result<T>) -> Result<T> {
        self.transact(Some("NORMAL"), change)
    }

    /// Folds the write-ahead log into the database if it has grown, so that commands start quickly.
    pub fn checkpoint(&self) -> Result<()> {
        const WORTHWHILE: u64 = 512 << 10;
        let grown =
            self.dir.join(format!("{FILE}-wal")).metadata().is_ok_and(|log| log.len() > WORTHWHILE);
        if let Some(sql) = self
            .connection
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .as_ref()
            .filter(|_| grown)
        {
            sql.busy_timeout(Duration::ZERO)?;
            let folded = sql.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            sql.busy_timeout(PATIENCE)?;
            folded?;
        }
        Ok(())
    }

    fn transact<T>(
        &self,
        synchronous: Option<&str>,
        work: impl FnOnce(&Records) -> Result<T>,
    ) -> Result<T> {
        let mut held = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let run = move || {
            let mut blank;
            let sql = match held.as_mut() {
                Some(sql) => sql,
                None if synchronous.is_none() && !self.exists() => {
                    blank = Connection::open_in_memory()?;
                    blank.execute_batch(SCHEMA)?;
                    &mut blank
                }
                None => held.insert(self.open()?),
            };
            if let Some(level) = synchronous {
                sql.pragma_update(None, "synchronous", level)?;
            }
            let behavior = synchronous
                .map_or(TransactionBehavior::Deferred, |_| TransactionBehavior::Immediate);
            let transaction = sql.transaction_with_behavior(behavior)?;
            let records = Records { sql: &transaction, has_news: Cell::new(false) };
            let (value, has_news) = (work(&records)?, records.has_news.get());
            transaction.commit()?;
            if has_news {
                // Followers only miss a refresh if this fails.
                let _ = crate::base::dirs::open_private(&self.pulse_file())
                    .and_then(|file| std::os::unix::fs::FileExt::write_at(&file, b"\n", 0));
            }
            Ok(value)
        };
        run().map_err(|error: Error| self.name_file(error))
    }

    fn open(&self) -> Result<Connection> {
        if !self.exists() {
            self.create()?;
        }
        // SQLite would take an emptied file for a new database, and delete its write-ahead log.
        if self.dir.join(FILE).metadata().on("read", self.dir.join(FILE))?.len() == 0 {
            return Err(Error::operational("store-damaged", "the file is empty"));
        }
        let sql = connect(&self.dir.join(FILE))?;
        sql.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        let number = |pragma| sql.pragma_query_value(None, pragma, |row| row.get::<_, i32>(0));
        match (number("application_id")?, number("user_version")?) {
            (APPLICATION_ID, FORMAT_VERSION) => Ok(sql),
            (APPLICATION_ID, found) if found > FORMAT_VERSION => Err(Error::refused(
                "store-too-new",
                format!(
                    "it has format {found}, and this weir reads up to {FORMAT_VERSION}; upgrade weir"
                ),
            )),
            _ => Err(Error::operational("store-damaged", "it is not a store of weir's")),
        }
    }

    /// Builds the database under another name, so that a file of the real name is always whole.
    fn create(&self) -> Result<()> {
        let _lock = Lock::acquire(&self.dir.join("create.lock"))?;
        if self.exists() {
            return Ok(());
        }
        let draft = self.dir.join("draft.db");
        // A log left by a store that was moved away would be replayed into the new one.
        for stale in
            ["draft.db", "draft.db-journal", &format!("{FILE}-wal"), &format!("{FILE}-shm")]
        {
            dirs::delete(&self.dir.join(stale))?;
        }
        dirs::open_private(&draft).on("create", &draft)?;
        connect(&draft)?.execute_batch(&format!(
            "BEGIN; PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION}; {SCHEMA} COMMIT;
             PRAGMA journal_mode = WAL;"
        ))?;
        std::fs::rename(&draft, self.dir.join(FILE)).on("create", self.dir.join(FILE))
    }

    fn name_file(&self, error: Error) -> Error {
        let file = self.dir.join(FILE);
        let file = file.display();
        match error.code() {
            "store-damaged" => error
                .reworded(|cause| {
                    format!(
                        "the store {file} is damaged: {cause}\nIt was left as it is. Move it away to begin with an \
                         empty queue; no commit or worktree depends on it."
                    )
                })
                .recovery(Recovery::Inspect),
            "store-failed" | "store-too-new" => error.reworded(|cause| format!("cannot use the store {file}: {cause}")),
            _ => error,
        }
    }
}

const PATIENCE: Duration = Duration::from_secs(60);

fn connect(path: &Path) -> Result<Connection> {
    let sql = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    sql.busy_timeout(PATIENCE)?;
    Ok(sql)
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        let code = match cause.sqlite_error_code() {
            // Without a code of SQLite's, a value was read that weir would not have written.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => "store-damaged",
            Some(_) => "store-failed",
        };
        Self::operational(code, cause).phase("store").cleanup(Cleanup::RolledBack)
    }
}

impl Records<'_> {
    pub(super) fn run(&self, statement: &str, params: impl Params) -> Result<usize> {
        Ok(self.sql.prepare_cached(statement)?.execute(params)?)
    }

    pub(super) fn all<T>(
        &self,
        query: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .sql
            .prepare_cached(query)?
            .query_map(params, read)?
            .collect::<rusqlite::Result<_>>()?)
    }

    pub(super) fn value<T: rusqlite::types::FromSql>(
        &self,
        query: &str,
        params: impl Params,
    ) -> Result<Option<T>> {
        Ok(self.all(query, params, |row| row.get::<_, Option<T>>(0))?.pop().flatten())
    }
}
