//! Drops old history in small steps, and returns the space to the disk.

use sqlx::SqliteConnection;

use super::roller::{COARSE, FINE, FINE_KEPT};
use super::rollup::BUCKETS_PER_ROW;
use super::{Result, Store};

/// At most this many blobs, and this many pages, go in one step.
const LARGE_ROWS: i64 = 16;
const SMALL_ROWS: i64 = 2000;
const VACUUM: &str = "PRAGMA incremental_vacuum(1024)";

#[derive(Debug, Clone, Copy)]
pub struct Retention {
    /// In milliseconds.
    pub age: i64,
    pub bytes: i64,
}

impl Retention {
    pub const ALL: Self = Self { age: i64::MAX, bytes: i64::MAX };
}

#[derive(Debug, PartialEq, Eq)]
pub enum Pruning {
    Done,
    /// Call again.
    Unfinished,
    /// The store is too large, and only a new checkpoint would let more of it go.
    NeedsCheckpoint,
}

pub async fn step(store: &Store, retention: Retention, now: i64) -> Result<Pruning> {
    let mut transaction = store.writer.begin_with("BEGIN IMMEDIATE").await?;
    let clusters: Vec<i64> = sqlx::query_scalar("SELECT id FROM clusters").fetch_all(&mut *transaction).await?;
    let mut removed = 0;
    for cluster in clusters {
        forget_before(&mut transaction, cluster, now.saturating_sub(retention.age)).await?;
        removed += remove_unreachable(&mut transaction, cluster).await?;
    }
    let expired = sqlx::query(
        "DELETE FROM rollups WHERE rowid IN (SELECT rowid FROM rollups WHERE width_ms = ? AND start_ms < ? LIMIT ?)",
    );
    removed += expired
        .bind(FINE)
        .bind(now - FINE_KEPT - FINE * BUCKETS_PER_ROW)
        .bind(SMALL_ROWS)
        .execute(&mut *transaction)
        .await?
        .rows_affected();
    let sizes = sqlx::query_as(
        "SELECT (page_count - freelist_count) * page_size, freelist_count FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
    );
    let (used, free): (i64, i64) = sizes.fetch_one(&mut *transaction).await?;
    let pruning = match removed {
        0 if used > retention.bytes => forget_oldest(&mut transaction).await?,
        0 if free == 0 => Pruning::Done,
        _ => Pruning::Unfinished,
    };
    if free > 0 {
        sqlx::query(VACUUM).fetch_all(&mut *transaction).await?;
    }
    transaction.commit().await?;
    Ok(pruning)
}

/// Shortens the spans first, so that a moment is unknown before any of its rows is missing.
async fn forget_before(connection: &mut SqliteConnection, cluster: i64, horizon: i64) -> Result<()> {
    sqlx::query("DELETE FROM spans WHERE cluster = ? AND last_ms < ?")
        .bind(cluster)
        .bind(horizon)
        .execute(&mut *connection)
        .await?;
    sqlx::query("UPDATE spans SET first_ms = ?2 WHERE cluster = ?1 AND first_ms < ?2")
        .bind(cluster)
        .bind(horizon)
        .execute(connection)
        .await?;
    Ok(())
}

/// Gives up the oldest checkpoint of any cluster that has a later one.
async fn forget_oldest(connection: &mut SqliteConnection) -> Result<Pruning> {
    let second = sqlx::query_as(
        "SELECT cluster, at_ms FROM checkpoints AS later WHERE part = 0
         AND at_ms > (SELECT min(at_ms) FROM checkpoints WHERE cluster = later.cluster) ORDER BY at_ms LIMIT 1",
    );
    match second.fetch_optional(&mut *connection).await? {
        Some((cluster, at)) => forget_before(connection, cluster, at).await.map(|()| Pruning::Unfinished),
        None => Ok(Pruning::NeedsCheckpoint),
    }
}

/// Removes some of the rows that no moment on record needs. Returns how many.
async fn remove_unreachable(connection: &mut SqliteConnection, cluster: i64) -> Result<u64> {
    let bounds = sqlx::query_as(
        "SELECT first, (SELECT max(at_ms) FROM checkpoints WHERE cluster = ?1 AND at_ms <= first)
         FROM (SELECT min(first_ms) AS first FROM spans WHERE cluster = ?1)",
    );
    let (first, checkpoint): (Option<i64>, Option<i64>) = bounds.bind(cluster).fetch_one(&mut *connection).await?;
    let (first, needed) = (first.unwrap_or(i64::MAX), checkpoint.unwrap_or(i64::MAX));
    let mut removed = 0;
    for (statement, limit) in [
        (
            "DELETE FROM log WHERE rowid IN (SELECT rowid FROM log WHERE cluster = ? AND first_ms <= ? LIMIT ?)",
            LARGE_ROWS * 4,
        ),
        (
            "DELETE FROM checkpoints WHERE rowid IN (SELECT rowid FROM checkpoints WHERE cluster = ? AND at_ms < ? LIMIT ?)",
            LARGE_ROWS,
        ),
    ] {
        removed += sqlx::query(statement)
            .bind(cluster)
            .bind(needed)
            .bind(limit)
            .execute(&mut *connection)
            .await?
            .rows_affected();
    }
    for width in [FINE, COARSE] {
        let old = sqlx::query(
            "DELETE FROM rollups WHERE rowid IN (SELECT rollups.rowid FROM rollups CROSS JOIN subjects ON id = subject
             WHERE cluster = ? AND width_ms = ? AND start_ms <= ? LIMIT ?)",
        );
        removed += old
            .bind(cluster)
            .bind(width)
            .bind(first - width * BUCKETS_PER_ROW)
            .bind(SMALL_ROWS)
            .execute(&mut *connection)
            .await?
            .rows_affected();
    }
    if removed > 0 {
        let unused = sqlx::query(
            "DELETE FROM subjects WHERE cluster = ? AND NOT EXISTS (SELECT 1 FROM rollups WHERE subject = id)",
        );
        unused.bind(cluster).execute(connection).await?;
    }
    Ok(removed)
}
