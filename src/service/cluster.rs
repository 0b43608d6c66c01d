//! A served cluster: finds the snapshot that a request is about, and runs the work off the async
//! workers.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use super::moment::parse_moment;
use super::params::{AT, CLUSTER, CURSOR};
use super::reading::parse_cursor;
use super::resilience::Reports;
use super::{Cause, Params, Problem, Reading};
use crate::history::{History, timestamp};
use crate::mirror::Mirror;
use crate::model::memo::Memo;
use crate::model::submission::Submission;
use crate::model::{Snapshot, Text};
use crate::schedule::config::SchedulerConfig;
use crate::schedule::deadline::Deadline;

const DEFAULT_TIME_BUDGET: Duration = Duration::from_secs(10);
/// This many simulations run at once, and this many more may wait. The rest are refused.
const SIMULATIONS: usize = 2;
const WAITING_SIMULATIONS: usize = 30;
/// Snapshots that are kept for the next page of a list, and past ones for the next request.
const PINNED: usize = 8;
const PAST: usize = 2;
/// A caller's clock may be this far ahead of ours.
const SKEW: SignedDuration = SignedDuration::from_secs(2);

pub enum Feed {
    Mirror(Mirror),
    /// For one command's single answer.
    Fixed(Arc<Snapshot>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Light,
    /// A simulation or a long read of history, which takes its turn.
    Heavy,
}

/// What simulations are run with.
pub struct Settings {
    pub scheduler: SchedulerConfig,
    /// The pod shapes that are counted continually.
    pub shapes: Submission,
    pub time_budget: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self { scheduler: SchedulerConfig::default(), shapes: Submission::default(), time_budget: DEFAULT_TIME_BUDGET }
    }
}

pub struct Cluster {
    pub name: Text,
    pub feed: Feed,
    pub history: Option<History>,
    pub settings: Settings,
    pub reports: Reports,
    memo: Mutex<Option<(Weak<Snapshot>, Arc<Memo>)>>,
    pinned: Mutex<VecDeque<Arc<Snapshot>>>,
    /// Held while a moment is loaded, so that only one is at a time.
    past: Mutex<VecDeque<Arc<Snapshot>>>,
    running: Arc<Semaphore>,
    admitted: Semaphore,
    pub(super) runtime: Handle,
}

/// Stops the work when the caller goes away.
struct CancelOnDrop(Deadline);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Cluster {
    pub fn new(name: Text, feed: Feed, history: Option<History>, settings: Settings) -> Arc<Self> {
        let (reports, memo, pinned, past) = Default::default();
        let (running, admitted) =
            (Semaphore::new(SIMULATIONS).into(), Semaphore::new(SIMULATIONS + WAITING_SIMULATIONS));
        Arc::new(Self {
            name,
            feed,
            history,
            settings,
            reports,
            memo,
            pinned,
            past,
            running,
            admitted,
            runtime: Handle::current(),
        })
    }

    pub fn latest(&self) -> Result<Arc<Snapshot>, Problem> {
        match &self.feed {
            Feed::Fixed(snapshot) => Ok(snapshot.clone()),
            Feed::Mirror(mirror) => mirror.latest().ok_or_else(|| {
                let detail = mirror.obstacle().map_or("the cluster is still being read".into(), |cause| {
                    format!("the cluster cannot be read yet: {cause}")
                });
                Problem::new(Cause::Unavailable, detail)
            }),
        }
    }

    /// Runs `work` on the snapshot that the parameters ask for.
    pub async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        params: Params,
        weight: Work,
        work: impl FnOnce(&Reading, &Params) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        self.read_from(self.latest(), params, weight, work).await
    }

    /// [`Self::read`], with `default` standing for the snapshot where no moment is asked for.
    pub async fn read_from<T: Send + 'static>(
        self: &Arc<Self>,
        default: Result<Arc<Snapshot>, Problem>,
        params: Params,
        weight: Work,
        work: impl FnOnce(&Reading, &Params) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let busy = |_| Problem::new(Cause::Busy, "too many simulations are waiting; try again in a moment");
        let (_place, turn) = match weight {
            Work::Light => (None, None),
            Work::Heavy => {
                (Some(self.admitted.try_acquire().map_err(busy)?), self.running.clone().acquire_owned().await.ok())
            }
        };
        let (cluster, guard) = (self.clone(), CancelOnDrop(Deadline::after(self.settings.time_budget)));
        let deadline = guard.0.clone();
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            let snapshot = cluster.snapshot_for(&params, default)?;
            work(&Reading { cluster, snapshot, deadline, unpaged: false }, &params)
        });
        task.await.map_err(Problem::internal)?
    }

    fn snapshot_for(&self, params: &Params, default: Result<Arc<Snapshot>, Problem>) -> Result<Arc<Snapshot>, Problem> {
        if let Some(other) = params.get(CLUSTER.name).filter(|name| self.name != *name) {
            return Err(Problem::not_found(format!(
                "there is no cluster {other:?} here: this server has {:?}",
                self.name
            )));
        }
        if let Some((at, _)) = params.get(CURSOR.name).map(parse_cursor).transpose()? {
            let pinned = self
                .pinned
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .iter()
                .find(|each| each.origin.at == timestamp(at))
                .cloned();
            return pinned.map_or_else(|| self.at(timestamp(at)), Ok);
        }
        match params.get(AT.name) {
            None | Some("now") => default,
            Some(text) => self.at(parse_moment(text, Timestamp::now())?),
        }
    }

    /// Only the newest snapshot that was asked about has one.
    pub(super) fn memo_of(&self, snapshot: &Arc<Snapshot>) -> Option<Arc<Memo>> {
        let mut held = self.memo.lock().unwrap_or_else(PoisonError::into_inner);
        let is_latest = self.latest().is_ok_and(|latest| Arc::ptr_eq(&latest, snapshot));
        let is_held = |(owner, _): &(Weak<Snapshot>, _)| owner.as_ptr() == Arc::as_ptr(snapshot);
        if is_latest && !held.as_ref().is_some_and(is_held) {
            *held = Some((Arc::downgrade(snapshot), Arc::default()));
        }
        held.as_ref().filter(|held| is_held(held)).map(|(_, memo)| memo.clone())
    }

    /// Keeps the snapshot at hand for a cursor that points into it.
    pub(super) fn pin(&self, snapshot: &Arc<Snapshot>) {
        let mut pinned = self.pinned.lock().unwrap_or_else(PoisonError::into_inner);
        if !snapshot.origin.past {
            pinned.retain(|each| !Arc::ptr_eq(each, snapshot));
            pinned.truncate(PINNED - 1);
            pinned.push_front(snapshot.clone());
        }
    }

    pub(super) fn history(&self) -> Result<&History, Problem> {
        self.history.as_ref().ok_or_else(|| Problem::not_found("no history is kept for this source"))
    }

    /// The cluster at a moment. It blocks.
    pub fn at(&self, at: Timestamp) -> Result<Arc<Snapshot>, Problem> {
        let (now, latest) = (Timestamp::now(), self.latest().ok());
        if at > now.max(latest.as_ref().map_or(now, |latest| latest.origin.at)) + SKEW {
            return Err(Problem::bad(format!("{at} is in the future")));
        }
        let still_holds =
            |latest: &Arc<Snapshot>| !latest.origin.past && latest.origin.stale.is_none() && latest.origin.at <= at;
        if let Some(mut snapshot) = latest.filter(still_holds).as_deref().cloned() {
            (snapshot.origin.at, snapshot.origin.past) = (at, true);
            return Ok(snapshot.into());
        }
        let history = self.history()?;
        let mut past = self.past.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = past.iter().find(|each| each.origin.at == at) {
            return Ok(known.clone());
        }
        past.truncate(PAST - 1);
        let loaded = self.runtime.block_on(async {
            history.catch_up(at.as_millisecond(), Duration::from_secs(1)).await;
            history.reader().await?.moment(at.as_millisecond()).await
        });
        let snapshot = Arc::new(loaded?);
        past.push_front(snapshot.clone());
        Ok(snapshot)
    }
}
