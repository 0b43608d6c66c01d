//! The SQLite file: opening, locking, checking its format, and copying it.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sqlx::migrate::MigrateError;
use sqlx::sqlite::{SqliteAutoVacuum, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, SqlitePool};

use super::{HistoryError, Result, damaged};

/// The newest format that this build reads, and the one that it writes.
pub const FORMAT: i64 = 1;
const FILE: &str = "history.sqlite";
const LOCK: &str = "writer.lock";
const READERS: u32 = 4;
const WAL_BYTES_KEPT: &str = "4194304";

#[derive(Clone)]
pub struct Store {
    pub(super) readers: SqlitePool,
    /// One connection, or for a store that is only read, the readers again.
    pub(super) writer: SqlitePool,
    /// The operating system releases it however the process ends.
    _lock: Option<Arc<File>>,
}

fn options(file: &Path) -> SqliteConnectOptions {
    SqliteConnectOptions::new().filename(file).disable_statement_logging()
}

impl Store {
    pub fn file_in(folder: &Path) -> PathBuf {
        folder.join(FILE)
    }

    /// Opens the folder's store as its only writer, creating or migrating it.
    pub async fn open(folder: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder)?;
        let lock = File::options().create(true).append(true).open(folder.join(LOCK))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => HistoryError::Locked(folder.display().to_string()),
            TryLockError::Error(error) => error.into(),
        })?;
        let file = Self::file_in(folder);
        let is_new = !file.metadata().is_ok_and(|metadata| metadata.len() > 0) || check_format(&file).await? == 0;
        // Setting it writes to the file even where it is set already.
        let vacuuming = if is_new { options(&file).auto_vacuum(SqliteAutoVacuum::Incremental) } else { options(&file) };
        let writing = vacuuming
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            // A commit survives the death of the process. A power cut may undo the last few.
            .synchronous(SqliteSynchronous::Normal)
            .pragma("journal_size_limit", WAL_BYTES_KEPT);
        let writer =
            SqlitePoolOptions::new().max_connections(1).test_before_acquire(false).connect_with(writing).await?;
        sqlx::migrate!().run(&writer).await.map_err(|error| match error {
            MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => error.into(),
            other => damaged(other),
        })?;
        Ok(Self { readers: readers(&file), writer, _lock: Some(lock.into()) })
    }

    /// Opens a store that another process may be writing.
    pub async fn open_to_read(folder: &Path) -> Result<Self> {
        let file = Self::file_in(folder);
        if !file.is_file() || check_format(&file).await? == 0 {
            return Err(HistoryError::Absent(folder.display().to_string()));
        }
        let readers = readers(&file);
        Ok(Self { writer: readers.clone(), readers, _lock: None })
    }

    pub async fn clusters(&self) -> Result<Vec<String>> {
        Ok(sqlx::query_scalar("SELECT name FROM clusters WHERE id IN (SELECT cluster FROM spans) ORDER BY name")
            .fetch_all(&self.readers)
            .await?)
    }

    /// Writes a consistent copy into `folder`, which then serves as a data folder itself.
    pub async fn copy_to(&self, folder: &Path) -> Result<PathBuf> {
        let file = Self::file_in(folder);
        if file.exists() {
            return Err(std::io::Error::other(format!("{} exists already", file.display())).into());
        }
        std::fs::create_dir_all(folder)?;
        // A copy that is cut short must not pass for a whole one.
        let partial = tempfile::NamedTempFile::new_in(folder)?;
        sqlx::query("VACUUM INTO ?").bind(partial.path().to_string_lossy().as_ref()).execute(&self.readers).await?;
        partial.as_file().sync_all()?;
        partial.persist_noclobber(&file).map_err(|error| error.error)?;
        Ok(file)
    }

    /// Closing the writer last folds the write-ahead log into the file.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

fn readers(file: &Path) -> SqlitePool {
    SqlitePoolOptions::new().max_connections(READERS).connect_lazy_with(options(file).read_only(true))
}

/// Looks before anything is written, so that a file which is refused stays as it is.
async fn check_format(file: &Path) -> Result<i64> {
    let mut connection = options(file).read_only(true).connect().await?;
    let found = async {
        let format: i64 = sqlx::query_scalar("PRAGMA user_version").fetch_one(&mut connection).await?;
        let tables: Vec<String> = sqlx::query_scalar("SELECT name FROM sqlite_schema WHERE type = 'table'")
            .fetch_all(&mut connection)
            .await?;
        let (ours, others): (Vec<_>, Vec<_>) = tables.iter().partition(|name| *name == "_sqlx_migrations");
        match (ours.is_empty(), others.is_empty()) {
            (true, true) => Ok(format),
            (true, false) => Err(damaged(format_args!("{} holds another program's tables", file.display()))),
            _ => {
                let migrated: Option<i64> =
                    sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations").fetch_one(&mut connection).await?;
                Ok(format.max(migrated.unwrap_or(0)))
            }
        }
    };
    let found = found.await;
    connection.close().await?;
    match found {
        Ok(format) if format > FORMAT => Err(HistoryError::Newer(file.display().to_string(), format)),
        Err(HistoryError::Damaged(cause)) => Err(damaged(format_args!("{}: {cause}", file.display()))),
        other => other,
    }
}
