//! The record of a cluster in SQLite: checkpoints, an append-only log between them, and rollups.
//! All SQL is in this module. docs/storage.md describes the format.

mod bytes;
mod import;
mod prune;
mod reader;
mod rebuild;
mod record;
mod recorder;
mod roller;
mod rollup;
mod sampler;
mod series;
mod store;
mod writer;

#[cfg(test)]
mod tests;

use jiff::Timestamp;

pub use self::import::import;
pub use self::prune::Retention;
pub use self::reader::{Reader, Span};
pub use self::recorder::{History, Moment};
pub use self::roller::{COARSE, FINE, FINE_KEPT};
pub use self::store::Store;

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("another stowage is writing history to {0}. Stop it, or give this one its own --data-dir")]
    Locked(String),
    #[error("{0} was written by a newer stowage, in format {1}; this one reads up to format {most}. Upgrade, or choose another --data-dir", most = store::FORMAT)]
    Newer(String, i64),
    #[error(
        "the history file is damaged ({0}) and was left as it is. Restore a backup, or move it away to start afresh"
    )]
    Damaged(String),
    #[error("there is no history in {0}")]
    Absent(String),
    #[error("nothing is on record yet")]
    Empty,
    #[error("{at} is before the record, which begins at {first}")]
    TooEarly { at: Timestamp, first: Timestamp },
    #[error("{at} is after the record, which ends at {last}")]
    TooLate { at: Timestamp, last: Timestamp },
    #[error("{at} is in a gap of the record: nothing is known between {last} and {next}")]
    Gap { at: Timestamp, last: Timestamp, next: Timestamp },
    #[error("{0} is on record already")]
    Recorded(Timestamp),
    #[error(
        "reading that much history takes too long: choose a shorter time, or a single group and a step of whole hours"
    )]
    TooLong,
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Database(sqlx::Error),
}

impl From<sqlx::Error> for HistoryError {
    fn from(error: sqlx::Error) -> Self {
        const CORRUPT: u8 = 11;
        const NOT_A_DATABASE: u8 = 26;
        let Some(cause) = error.as_database_error() else { return Self::Database(error) };
        // The low byte of SQLite's extended code is the primary one.
        match cause.code().and_then(|code| code.parse::<u32>().ok()).map(|code| code as u8) {
            Some(CORRUPT | NOT_A_DATABASE) => Self::Damaged(cause.message().into()),
            _ => Self::Io(std::io::Error::other(cause.message().to_owned())),
        }
    }
}

type Result<T> = std::result::Result<T, HistoryError>;

fn damaged(cause: impl std::fmt::Display) -> HistoryError {
    HistoryError::Damaged(cause.to_string())
}

pub fn timestamp(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or(if milliseconds < 0 { Timestamp::MIN } else { Timestamp::MAX })
}
