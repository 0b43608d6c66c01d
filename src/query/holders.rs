//! Who holds the capacity: namespaces and workloads.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::list::{List, Window};
use super::resources::{Resources, Totals};
use super::sort::{Sort, SortKey, SortValue};
use crate::model::amounts::amount_of;
use crate::model::answer_types;
use crate::model::node_filter::NodeFilter;
use crate::model::usage::{Usage, Used};
use crate::model::{Load, Pod, Snapshot, Text};

pub const SORT_COLUMNS: [&str; 2] = ["name", "pending"];

answer_types! {
    /// What one namespace holds.
    pub struct Namespace {
        /// Its name.
        pub name: Text,
        /// How many of its pods hold a place.
        pub pods: usize,
        /// How many wait for a node.
        pub pending: usize,
        /// Each resource. Capacity, allocatable, idle and usable are those of the nodes.
        pub resources: Resources,
        /// What its quotas limit.
        pub quotas: Vec<QuotaLine>,
    }

    /// One limit of a ResourceQuota.
    pub struct QuotaLine {
        /// The quota.
        pub quota: Text,
        /// What it limits, such as `requests.cpu`.
        pub name: Text,
        /// The resource, which gives the unit.
        pub resource: Text,
        /// How much is used, by the quota's own count.
        pub used: i64,
        /// The limit.
        pub hard: i64,
    }

    /// What one workload holds. A pod with no controller stands for itself.
    pub struct Workload {
        /// Its namespace.
        pub namespace: Text,
        /// Its kind. A Deployment stands for its ReplicaSets.
        pub kind: Text,
        /// Its name.
        pub name: Text,
        /// How many of its pods hold a place.
        pub pods: usize,
        /// How many wait for a node.
        pub pending: usize,
        /// Each resource. Capacity, allocatable, idle and usable are those of the nodes.
        pub resources: Resources,
    }
}

/// A namespace, a kind and a name. For a whole namespace the last two are empty.
pub type Holder<'a> = (&'a str, &'a str, &'a str);

#[derive(Default)]
pub struct Holding {
    pub load: Load,
    pending: usize,
    used: Option<Used>,
}

impl Holding {
    fn add(&mut self, pod: &Pod, usage: &Usage) {
        self.load.add_pod(pod);
        if !usage.pods.is_empty() {
            self.used = Used::sum(self.used, usage.pods.get(&pod.key()).copied());
        }
    }
}

/// What each workload holds on the selected nodes.
pub fn by_workload<'a>(snapshot: &'a Snapshot, filter: &NodeFilter, namespace: &Text) -> BTreeMap<Holder<'a>, Holding> {
    let holder = |pod: &'a Pod| (pod.namespace().as_str(), pod.workload().0, pod.workload().1);
    let is_wanted = |own: &Text| namespace.is_empty() || own == namespace;
    let is_partial = !filter.is_empty() || !snapshot.counts_strays() && snapshot.strays().next().is_some();
    let selected: HashMap<_, _> = snapshot
        .nodes()
        .iter()
        .filter(|_| is_partial)
        .map(|state| (state.node.name(), filter.matches(&state.node)))
        .collect();
    let mut holdings = BTreeMap::<_, Holding>::new();
    for cohort in snapshot.all_cohorts().filter(|cohort| is_wanted(&cohort.shape.namespace)) {
        let mut pods =
            cohort.pods.iter().filter(|pod| !is_partial || selected.get(&pod.node) == Some(&true)).peekable();
        match pods.peek() {
            Some(first) if cohort.shape.workload().is_some() => {
                let holding = holdings.entry(holder(first)).or_default();
                pods.for_each(|pod| holding.add(pod, snapshot.usage()));
            }
            _ => pods.for_each(|pod| holdings.entry(holder(pod)).or_default().add(pod, snapshot.usage())),
        }
    }
    for pod in snapshot.waiting().filter(|pod| filter.is_empty() && is_wanted(pod.namespace())) {
        holdings.entry(holder(pod)).or_default().pending += 1;
    }
    holdings
}

pub fn by_namespace<'a>(workloads: &BTreeMap<Holder<'a>, Holding>) -> BTreeMap<Holder<'a>, Holding> {
    let mut holdings = BTreeMap::<_, Holding>::new();
    for ((namespace, ..), holding) in workloads {
        let sum = holdings.entry((*namespace, "", "")).or_default();
        sum.load.add(&holding.load);
        sum.used = Used::sum(sum.used, holding.used);
        sum.pending += holding.pending;
    }
    holdings
}

fn sorted<'a>(
    holdings: BTreeMap<Holder<'a>, Holding>,
    totals: &Totals,
    sort: &Sort,
    window: Window,
) -> Vec<(usize, (Holder<'a>, Holding))> {
    sort.apply(holdings.into_iter().enumerate().collect(), window, |(at, (_, holding)): &(usize, (_, Holding))| {
        match &sort.by {
            SortKey::Column("pending") => Some(SortValue::Number(holding.pending as f64)),
            SortKey::Figure(resource, read) => {
                read(&totals.share(&holding.load, holding.used, resource)).map(SortValue::Number)
            }
            _ => Some(SortValue::Number(*at as f64)),
        }
    })
}

pub fn namespaces(
    snapshot: &Snapshot,
    filter: &NodeFilter,
    namespace: &Text,
    sort: &Sort,
    window: Window,
) -> List<Namespace> {
    let (totals, mut holdings) =
        (Totals::of(filter.select(snapshot)), by_namespace(&by_workload(snapshot, filter, namespace)));
    // A namespace with a quota is worth showing even while it is empty.
    let limited = snapshot.objects().quotas.iter().map(|quota| &quota.metadata.namespace);
    limited
        .filter(|own| filter.is_empty() && (namespace.is_empty() || *own == namespace))
        .for_each(|own| _ = holdings.entry((own, "", "")).or_default());
    window.cut(sorted(holdings, &totals, sort, window), |(_, ((name, ..), Holding { load, pending, used }))| {
        Namespace {
            name: name.into(),
            pods: load.requested.pods as usize,
            pending,
            resources: totals.shares(&load, used),
            quotas: quota_lines(snapshot, &name.into()),
        }
    })
}

/// With `only`, just the workloads of that kind and name.
pub fn workloads(
    snapshot: &Snapshot,
    filter: &NodeFilter,
    namespace: &Text,
    only: Option<&(Text, Text)>,
    sort: &Sort,
    window: Window,
) -> List<Workload> {
    let (totals, mut holdings) = (Totals::of(filter.select(snapshot)), by_workload(snapshot, filter, namespace));
    holdings.retain(|(_, kind, name), _| only.is_none_or(|only| only.0 == *kind && only.1 == *name));
    window.cut(
        sorted(holdings, &totals, sort, window),
        |(_, ((namespace, kind, name), Holding { load, pending, used }))| Workload {
            namespace: namespace.into(),
            kind: kind.into(),
            name: name.into(),
            pods: load.requested.pods as usize,
            pending,
            resources: totals.shares(&load, used),
        },
    )
}

fn quota_lines(snapshot: &Snapshot, namespace: &Text) -> Vec<QuotaLine> {
    let mut lines = Vec::new();
    for quota in snapshot.objects().quotas.within(namespace) {
        lines.extend(quota.status.hard.iter().map(|(name, hard)| {
            let resource = name
                .rsplit_once("requests.")
                .or_else(|| name.split_once("limits."))
                .map_or(name.as_str(), |(_, resource)| resource);
            let used = amount_of(resource, quota.status.used.find(name).copied().unwrap_or_default());
            QuotaLine {
                quota: quota.metadata.name.clone(),
                name: name.clone(),
                resource: resource.into(),
                used,
                hard: amount_of(resource, *hard),
            }
        }));
    }
    lines
}
