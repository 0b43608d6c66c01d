//! One cluster's history as the rest of the program sees it: a queue that never blocks, a thread
//! that writes and prunes, and a status that says when that is paused.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{mpsc, watch};

use super::prune::{self, Pruning, Retention};
use super::roller::COARSE;
use super::series::rollup_width;
use super::writer::{SharedRollers, Writer, lock};
use super::{HistoryError, Reader, Result, Store, rollup};
use crate::model::series::{Bucket, Subject};
use crate::model::{Snapshot, Text};

/// Queued snapshots share nearly everything. When the queue is full, the record gets a gap.
const QUEUE: usize = 64;
const RETRY: Duration = Duration::from_secs(2);
const PRUNE_EVERY: Duration = Duration::from_secs(30);
/// How many segments, at least, the retained time is cut into.
const SEGMENTS: i64 = 10;

/// A snapshot, and the time until which it is known to have held.
#[derive(Debug, Clone)]
pub struct Moment {
    pub snapshot: Arc<Snapshot>,
    pub known_until: i64,
    /// False if moments were missed since the one before.
    pub continuous: bool,
}

#[derive(Clone, Default)]
struct Status {
    store: Option<Store>,
    /// The latest moment that is committed.
    latest: Option<i64>,
    paused: Option<String>,
}

enum Message {
    Moment(Moment),
    Stop,
}

#[derive(Clone)]
pub struct History {
    cluster: Text,
    queue: mpsc::Sender<Message>,
    status: watch::Receiver<Status>,
    rollers: SharedRollers,
}

impl History {
    /// Starts recording. A store that is locked, newer or damaged is an error; a disk that cannot
    /// be written only pauses history until it can.
    pub async fn record(folder: &Path, cluster: &Text, retention: Retention) -> Result<Self> {
        let ((queue, messages), (status, statuses)) = (mpsc::channel(QUEUE), watch::channel(Status::default()));
        let rollers = SharedRollers::default();
        let mut task = Task {
            folder: folder.into(),
            cluster: cluster.clone(),
            retention,
            status,
            rollers: rollers.clone(),
            writer: None,
        };
        match task.open().await {
            Err(error @ (HistoryError::Locked(_) | HistoryError::Newer(..) | HistoryError::Damaged(_))) => {
                return Err(error);
            }
            Err(error) => task.pause(&error),
            Ok(store) => {
                let latest = Reader::begin(&store, cluster).await?.spans().await?.last().map(|span| span.last);
                task.status.send_modify(|status| status.latest = latest);
            }
        }
        let runtime = tokio::runtime::Handle::current();
        // Encoding and compressing would hold up an async worker.
        std::thread::Builder::new().name("history".into()).spawn(move || runtime.block_on(task.run(messages)))?;
        Ok(Self { cluster: cluster.clone(), queue, status: statuses, rollers })
    }

    /// A history that is only read.
    pub fn of(store: Store, cluster: &Text) -> Self {
        let status = watch::channel(Status { store: Some(store), ..Status::default() }).1;
        Self { cluster: cluster.clone(), queue: mpsc::channel(1).0, status, rollers: SharedRollers::default() }
    }

    #[cfg(test)]
    pub(super) fn with_rollers(self, rollers: SharedRollers) -> Self {
        Self { rollers, ..self }
    }

    /// Returns false if the queue is full and the moment is lost.
    pub fn offer(&self, moment: Moment) -> bool {
        self.queue.try_send(Message::Moment(moment)).is_ok()
    }

    /// Waits for room in the queue. Call it off the async workers.
    pub fn push(&self, moment: Moment) {
        let _ = self.queue.blocking_send(Message::Moment(moment));
    }

    /// Writes what is queued, and closes the store.
    pub async fn stop(&self) {
        if self.queue.send(Message::Stop).await.is_ok() {
            let _ = self.status.clone().wait_for(|_| false).await;
        }
    }

    /// Why nothing is being recorded, if so.
    pub fn paused(&self) -> Option<String> {
        self.status.borrow().paused.clone()
    }

    pub fn latest(&self) -> Option<i64> {
        self.status.borrow().latest
    }

    /// Gives the writer up to `patience` to commit the moment `at`.
    pub async fn catch_up(&self, at: i64, patience: Duration) {
        let mut status = self.status.clone();
        let _ = tokio::time::timeout(
            patience,
            status.wait_for(|status| status.latest >= Some(at) || status.paused.is_some()),
        )
        .await;
    }

    pub async fn reader(&self) -> Result<Reader> {
        let Status { store, paused, .. } = self.status.borrow().clone();
        let store =
            store.ok_or_else(|| std::io::Error::other(format!("history is paused: {}", paused.unwrap_or_default())))?;
        Reader::begin(&store, &self.cluster).await
    }

    /// A bucket for each `step` in `from..to` of which anything is on record. Both ends are
    /// multiples of the step.
    pub async fn series(
        &self,
        subject: &Subject,
        range @ (from, _, step): (i64, i64, i64),
        deadline: Instant,
    ) -> Result<Vec<Bucket>> {
        let Some(width) = rollup_width(subject, from, step, jiff::Timestamp::now().as_millisecond()) else {
            return self.reader().await?.replayed_series(subject, range, Some(deadline)).await;
        };
        let unstored = |rollers: &super::roller::Rollers| {
            [subject, &Subject::Cluster].map(|each| rollers.0[usize::from(width == COARSE)].unstored(each))
        };
        // Memory is read first: whatever leaves it afterwards is in the store by then.
        let recent = lock(&self.rollers).as_ref().map(unstored);
        let mut reader = self.reader().await?;
        let recent = match (recent, rollup::watermarks(&mut reader.transaction, reader.cluster).await?) {
            (Some(recent), _) => recent,
            (None, Some(starts)) => unstored(&reader.resume_rollers(starts).await?),
            (None, None) => return Ok(Vec::new()),
        };
        reader.rolled_series(subject, width, range, recent).await
    }
}

struct Task {
    folder: PathBuf,
    cluster: Text,
    retention: Retention,
    status: watch::Sender<Status>,
    rollers: SharedRollers,
    writer: Option<Writer>,
}

impl Task {
    async fn open(&mut self) -> Result<Store> {
        if let Some(store) = self.status.borrow().store.clone() {
            return Ok(store);
        }
        let store = Store::open(&self.folder).await?;
        self.status.send_modify(|status| status.store = Some(store.clone()));
        Ok(store)
    }

    fn pause(&mut self, error: &HistoryError) {
        (self.writer, *lock(&self.rollers)) = (None, None);
        let reason = Some(error.to_string());
        if self.status.borrow().paused != reason {
            tracing::warn!(%error, folder = %self.folder.display(), "history is paused");
            self.status.send_modify(|status| status.paused = reason);
        }
    }

    async fn run(mut self, mut messages: mpsc::Receiver<Message>) {
        let (mut retry_at, mut prune_at, mut batch) = (Some(Instant::now()), Instant::now(), Vec::new());
        let mut is_stopping = false;
        while !is_stopping && messages.recv_many(&mut batch, QUEUE).await > 0 {
            is_stopping = batch.iter().any(|message| matches!(message, Message::Stop));
            let moments: Vec<_> = batch
                .drain(..)
                .filter_map(|each| if let Message::Moment(moment) = each { Some(moment) } else { None })
                .collect();
            if retry_at.is_none_or(|retry_at| Instant::now() < retry_at) || moments.is_empty() {
                continue;
            }
            let mut outcome = self.write(&moments).await;
            // Pruning also runs after a failure: it may be what frees the disk.
            if Instant::now() >= prune_at && !matches!(outcome, Err(HistoryError::Damaged(_))) {
                let pruned = self.prune().await;
                prune_at = Instant::now()
                    + if matches!(pruned, Ok(Pruning::Unfinished)) { Duration::ZERO } else { PRUNE_EVERY };
                outcome = outcome.and(pruned.map(drop));
            }
            if let Err(error) = outcome {
                self.pause(&error);
                retry_at = (!matches!(error, HistoryError::Damaged(_))).then(|| Instant::now() + RETRY);
            }
        }
        self.writer = None;
        let mut store = None;
        self.status.send_modify(|status| store = status.store.take());
        if let Some(store) = store {
            store.close().await;
        }
    }

    async fn write(&mut self, moments: &[Moment]) -> Result<()> {
        let store = self.open().await?;
        let mut writer = match self.writer.take() {
            Some(writer) => writer,
            None => Writer::resume(&store, &self.cluster, self.rollers.clone(), self.retention.age / SEGMENTS).await?,
        };
        writer.write(moments).await?;
        self.status.send_modify(|status| {
            if status.paused.take().is_some() {
                tracing::info!("history is being recorded again");
            }
            status.latest = Some(writer.latest);
        });
        self.writer = Some(writer);
        Ok(())
    }

    async fn prune(&mut self) -> Result<Pruning> {
        let (store, now) = (self.open().await?, jiff::Timestamp::now().as_millisecond());
        // Age counts from the newest moment, which is therefore never pruned.
        let now = self.status.borrow().latest.map_or(now, |latest| latest.min(now));
        let pruning = prune::step(&store, self.retention, now).await?;
        if let Some(writer) = self.writer.as_mut().filter(|_| pruning == Pruning::NeedsCheckpoint) {
            writer.end_segment();
        }
        Ok(pruning)
    }
}
