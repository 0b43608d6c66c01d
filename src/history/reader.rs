//! Reads one cluster's record: what is covered, a moment, and the moments of a stretch.

use std::time::Instant;

use sqlx::{Any, Transaction};

use super::bytes::unpack;
use super::rebuild::rebuild;
use super::record::{self, Decoder};
use super::{HistoryError, Result, Store, timestamp};
use crate::model::{Change, Key, Kind, Object, Snapshot, Text};

/// How many log rows are held at once while a stretch is read.
const ROWS_AT_ONCE: i64 = 64;

/// A stretch that is on record, in milliseconds, both ends included.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span {
    pub first: i64,
    pub last: i64,
}

/// Reads within one transaction, so that neither the writer nor pruning changes what it sees.
/// Decoding is heavy: call it off the async workers.
pub struct Reader {
    pub(super) transaction: Transaction<'static, Any>,
    /// 0 if the store has no such cluster.
    pub(super) cluster: i64,
    name: Text,
}

/// What happened at one moment.
enum Step<'a> {
    /// The log does not lead up to this checkpoint.
    Fresh(i64),
    /// It does, but may go on to use shapes that only this checkpoint defines.
    Checkpoint(i64),
    Frame(i64, &'a [u8]),
}

impl Reader {
    pub async fn begin(store: &Store, name: &Text) -> Result<Self> {
        let mut transaction = store.read().await?;
        let cluster = sqlx::query_scalar("SELECT id FROM clusters WHERE name = $1")
            .bind(name.as_str())
            .fetch_optional(&mut *transaction)
            .await?;
        Ok(Self { transaction, cluster: cluster.unwrap_or(0), name: name.clone() })
    }

    /// Oldest first.
    pub async fn spans(&mut self) -> Result<Vec<Span>> {
        let query = sqlx::query_as("SELECT first_ms, last_ms FROM spans WHERE cluster = $1 ORDER BY first_ms")
            .bind(self.cluster);
        Ok(query
            .fetch_all(&mut *self.transaction)
            .await?
            .into_iter()
            .map(|(first, last)| Span { first, last })
            .collect())
    }

    /// The cluster as it was, or why that is not known.
    pub async fn moment(&mut self, at: i64) -> Result<Snapshot> {
        let spans = self.spans().await?;
        let later = spans.partition_point(|span| span.first <= at);
        match (later.checked_sub(1).map(|index| spans[index]), spans.get(later)) {
            (Some(span), _) if at <= span.last => Ok(self.state(at).await?.0),
            (Some(span), Some(next)) => {
                Err(HistoryError::Gap { at: timestamp(at), last: timestamp(span.last), next: timestamp(next.first) })
            }
            (Some(span), None) => Err(HistoryError::TooLate { at: timestamp(at), last: timestamp(span.last) }),
            (None, Some(next)) => Err(HistoryError::TooEarly { at: timestamp(at), first: timestamp(next.first) }),
            (None, None) => Err(HistoryError::Empty),
        }
    }

    pub(super) async fn checkpoint_before(&mut self, at: i64) -> Result<Option<i64>> {
        let query = sqlx::query_scalar("SELECT max(at_ms) FROM checkpoints WHERE cluster = $1 AND at_ms <= $2")
            .bind(self.cluster)
            .bind(at);
        Ok(query.fetch_one(&mut *self.transaction).await?)
    }

    /// How many stored bytes it takes to replay a stretch.
    pub async fn replay_bytes(&mut self, from: i64, to: i64) -> Result<i64> {
        let start = self.checkpoint_before(from).await?.unwrap_or(from);
        let sum = sqlx::query_scalar(
            "SELECT (SELECT coalesce(sum(length(body)), 0) FROM checkpoints WHERE cluster = $1 AND at_ms BETWEEN $2 AND $3)
                  + (SELECT coalesce(sum(length(body)), 0) FROM log WHERE cluster = $1 AND first_ms BETWEEN $2 AND $3)",
        );
        Ok(sum.bind(self.cluster).bind(start).bind(to).fetch_one(&mut *self.transaction).await?)
    }

    /// The moment of the last change in the log, which a gap may have swallowed since.
    pub(super) async fn last_frame(&mut self) -> Result<Option<i64>> {
        let last = sqlx::query_scalar("SELECT body FROM log WHERE cluster = $1 ORDER BY first_ms DESC LIMIT 1")
            .bind(self.cluster);
        let Some(body): Option<Vec<u8>> = last.fetch_optional(&mut *self.transaction).await? else { return Ok(None) };
        record::frames(&unpack(&body)?).try_fold(None, |_, frame| Ok(Some(frame?.0)))
    }

    /// What the record last said by `at`, gap or no gap, and how many records follow its checkpoint.
    pub(super) async fn state(&mut self, at: i64) -> Result<(Snapshot, Decoder, usize)> {
        let (mut snapshot, mut decoder) = (Snapshot::default(), Decoder::default());
        (snapshot.origin.cluster, snapshot.origin.at, snapshot.origin.past) = (self.name.clone(), timestamp(at), true);
        let Some(start) = self.checkpoint_before(at).await? else { return Ok((snapshot, decoder, 0)) };
        let parts = self.checkpoint(start).await?;
        let log = sqlx::query_scalar(
            "SELECT body FROM log WHERE cluster = $1 AND first_ms > $2 AND first_ms <= $3 ORDER BY first_ms",
        );
        let log: Vec<Vec<u8>> = log.bind(self.cluster).bind(start).bind(at).fetch_all(&mut *self.transaction).await?;
        let logged = rebuild(&parts, &log, at, &mut decoder, &mut snapshot)?;
        Ok((snapshot, decoder, logged))
    }

    async fn checkpoint(&mut self, at: i64) -> Result<Vec<Vec<u8>>> {
        let parts = sqlx::query_scalar("SELECT body FROM checkpoints WHERE cluster = $1 AND at_ms = $2 ORDER BY part");
        Ok(parts.bind(self.cluster).bind(at).fetch_all(&mut *self.transaction).await?)
    }

    /// A decoder for the log that follows a checkpoint.
    async fn shapes(&mut self, at: i64) -> Result<Decoder> {
        let mut decoder = Decoder::default();
        for part in self.checkpoint(at).await? {
            for record in record::records(&unpack(&part)?) {
                Some(record?)
                    .filter(|record| record.tag == record::SHAPE)
                    .map(|shape| decoder.change(shape))
                    .transpose()?;
            }
        }
        Ok(decoder)
    }

    /// Goes through what happened after `from`, up to and including `to`.
    async fn walk(&mut self, from: i64, to: i64, deadline: Option<Instant>, visitor: &mut impl Visitor) -> Result<()> {
        let marks = sqlx::query_as(
            "SELECT at_ms, fresh FROM checkpoints WHERE cluster = $1 AND at_ms > $2 AND at_ms <= $3 AND part = 0 ORDER BY at_ms",
        );
        let marks: Vec<(i64, i64)> =
            marks.bind(self.cluster).bind(from).bind(to).fetch_all(&mut *self.transaction).await?;
        let (mut marks, step) =
            (
                marks.into_iter().peekable(),
                |(at, fresh)| if fresh == 0 { Step::Checkpoint(at) } else { Step::Fresh(at) },
            );
        let first = sqlx::query_scalar("SELECT max(first_ms) FROM log WHERE cluster = $1 AND first_ms <= $2")
            .bind(self.cluster)
            .bind(from);
        let mut next = first.fetch_one(&mut *self.transaction).await.map(|first: Option<i64>| first.unwrap_or(from))?;
        loop {
            let rows = sqlx::query_as(
                "SELECT first_ms, body FROM log WHERE cluster = $1 AND first_ms >= $2 AND first_ms <= $3 ORDER BY first_ms LIMIT $4",
            );
            let rows: Vec<(i64, Vec<u8>)> = rows
                .bind(self.cluster)
                .bind(next)
                .bind(to)
                .bind(ROWS_AT_ONCE)
                .fetch_all(&mut *self.transaction)
                .await?;
            for (first, body) in &rows {
                while let Some(mark) = marks.next_if(|(at, _)| at < first) {
                    visitor.visit(self, step(mark)).await?;
                }
                for frame in record::frames(&unpack(body)?) {
                    if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                        return Err(HistoryError::TooLong);
                    }
                    let (at, records) = frame?;
                    if from < at && at <= to {
                        visitor.visit(self, Step::Frame(at, records)).await?;
                    }
                }
            }
            match rows.last() {
                Some((first, _)) if rows.len() as i64 == ROWS_AT_ONCE => next = first + 1,
                _ => break,
            }
        }
        for mark in marks {
            visitor.visit(self, step(mark)).await?;
        }
        Ok(())
    }

    /// Shows `seen` the state at `from`, and again after each change up to `to`.
    pub(super) async fn replay(
        &mut self,
        from: i64,
        to: i64,
        deadline: Option<Instant>,
        mut seen: impl FnMut(i64, &Snapshot) + Send,
    ) -> Result<()> {
        let (mut snapshot, mut decoder, _) = self.state(from).await?;
        seen(from, &snapshot);
        self.walk(from, to, deadline, &mut Replay { snapshot: &mut snapshot, decoder: &mut decoder, seen }).await
    }

    /// Brings the state at `from` to the end of the record, and shows it to `seen` after each change.
    pub(super) async fn advance(
        &mut self,
        from: i64,
        snapshot: &mut Snapshot,
        decoder: &mut Decoder,
        seen: impl FnMut(i64, &Snapshot) + Send,
    ) -> Result<()> {
        self.walk(from, i64::MAX, None, &mut Replay { snapshot, decoder, seen }).await
    }

    /// Each state that one object has been in up to `to`, oldest first. `None` is its absence.
    pub async fn states_of(
        &mut self,
        kind: Kind,
        key: &Key,
        to: i64,
        deadline: Instant,
    ) -> Result<Vec<(i64, Option<Object>)>> {
        let mut search =
            Search { tag: record::tag_of(kind), key: key.to_string(), decoder: Decoder::default(), states: Vec::new() };
        let Some(first) = self.spans().await?.first().map(|span| span.first).filter(|first| *first <= to) else {
            return Ok(Vec::new());
        };
        let start = self.checkpoint_before(first).await?.unwrap_or(first);
        search.visit(self, Step::Fresh(start)).await?;
        self.walk(start, to, Some(deadline), &mut search).await?;
        // What pruning has cut off is known only as the state in which the record begins.
        let cut_off = search.states.iter().take_while(|(at, _)| *at <= first).count().saturating_sub(1);
        Ok(search.states.into_iter().skip(cut_off).map(|(at, state)| (at.max(first), state)).collect())
    }
}

trait Visitor: Send {
    fn visit(&mut self, reader: &mut Reader, step: Step<'_>) -> impl Future<Output = Result<()>> + Send;
}

struct Replay<'a, F> {
    snapshot: &'a mut Snapshot,
    decoder: &'a mut Decoder,
    seen: F,
}

impl<F: FnMut(i64, &Snapshot) + Send> Visitor for Replay<'_, F> {
    async fn visit(&mut self, reader: &mut Reader, step: Step<'_>) -> Result<()> {
        let at = match step {
            Step::Fresh(at) => {
                (*self.snapshot, *self.decoder, _) = reader.state(at).await?;
                at
            }
            Step::Checkpoint(at) => {
                *self.decoder = reader.shapes(at).await?;
                at
            }
            Step::Frame(at, records) => {
                record::records(records).try_for_each(|record| self.decoder.apply(record?, self.snapshot))?;
                at
            }
        };
        (self.seen)(at, self.snapshot);
        Ok(())
    }
}

struct Search {
    tag: u8,
    key: String,
    decoder: Decoder,
    states: Vec<(i64, Option<Object>)>,
}

impl Search {
    /// The object's state, if these records speak of it.
    fn find(&mut self, records: &[u8]) -> Result<Option<Option<Object>>> {
        let mut found = None;
        for record in record::records(records) {
            let record = record?;
            if record.tag == record::SHAPE || record.tag == self.tag && record.key == self.key.as_bytes() {
                found = self
                    .decoder
                    .change(record)?
                    .map(|change| if let Change::Put(object) = change { Some(object) } else { None })
                    .or(found);
            }
        }
        Ok(found)
    }
}

impl Visitor for Search {
    async fn visit(&mut self, reader: &mut Reader, step: Step<'_>) -> Result<()> {
        let (at, found) = match step {
            Step::Frame(at, records) => (at, self.find(records)?),
            Step::Checkpoint(at) => {
                if self.tag == record::tag_of(Kind::Pod) {
                    self.decoder = reader.shapes(at).await?;
                }
                (at, None)
            }
            Step::Fresh(at) => {
                let mut found = None;
                for part in reader.checkpoint(at).await? {
                    found = self.find(&unpack(&part)?)?.flatten().or(found);
                }
                (at, Some(found))
            }
        };
        let previous = self.states.last().and_then(|(_, state)| state.as_ref());
        if let Some(state) = found.filter(|state| state.as_ref() != previous) {
            self.states.push((at, state));
        }
        Ok(())
    }
}
