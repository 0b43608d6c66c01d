//! One request: the snapshot that all its fields read, and what it has cost so far.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_graphql::SelectionField;
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::model::Snapshot;
use crate::service::moment::parse_moment;
use crate::service::params::AT;
use crate::service::{Cluster, Params, Problem, Reading, Work};

const MAX_COST: usize = 200_000;
const FIELDS_PER_POINT: usize = 10;

pub struct Visit {
    pub cluster: Arc<Cluster>,
    latest: Result<Arc<Snapshot>, Problem>,
    /// What a time ago counts back from, so that two fields mean one moment by it.
    began: Timestamp,
    cost: AtomicUsize,
    /// A request's fields run one after another, and so take one core at most.
    turn: Mutex<()>,
}

fn breadth(field: SelectionField<'_>) -> usize {
    1 + field.selection_set().map(breadth).sum::<usize>()
}

impl Visit {
    pub fn new(cluster: Arc<Cluster>, latest: Result<Arc<Snapshot>, Problem>) -> Self {
        Self { cluster, latest, began: Timestamp::now(), cost: AtomicUsize::new(0), turn: Mutex::new(()) }
    }

    pub async fn info(&self) -> Option<async_graphql::Value> {
        let info = self
            .cluster
            .read_from(self.latest.clone(), Params::default(), Work::Light, |reading, _| Ok(reading.info()));
        async_graphql::to_value(info.await.ok()?).ok()
    }

    /// Each event of a subscription may cost as much as a query.
    pub fn begin_event(&self) {
        self.cost.store(0, Ordering::Relaxed);
    }

    /// Charges a field for its work, and for its rows by how much is selected of each.
    pub fn spend(&self, field: SelectionField<'_>, weight: Work, rows: usize) -> Result<(), Problem> {
        let work = if weight == Work::Heavy { 10_000 } else { 100 };
        let cost = work + rows * breadth(field).div_ceil(FIELDS_PER_POINT);
        if self.cost.fetch_add(cost, Ordering::Relaxed) + cost > MAX_COST {
            return Err(Problem::bad("the query costs too much: ask for fewer rows, links or simulations at once"));
        }
        Ok(())
    }

    /// Reads from `snapshot`, or else from the request's own, unless the parameters name a moment.
    pub async fn read(
        &self,
        snapshot: Option<Arc<Snapshot>>,
        mut params: Params,
        weight: Work,
        run: impl FnOnce(&Reading, &Params) -> Result<Value, Problem> + Send + 'static,
    ) -> Result<(Value, Reading), Problem> {
        if let Some(ago) = params.get(AT.name).filter(|at| at.starts_with('-')) {
            let at = parse_moment(ago, self.began)?;
            params = params.with(AT.name, at);
        }
        let (_turn, snapshot) = (self.turn.lock().await, snapshot.map_or_else(|| self.latest.clone(), Ok));
        self.cluster
            .read_from(snapshot, params, weight, |reading, params| Ok((run(reading, params)?, reading.clone())))
            .await
    }
}
