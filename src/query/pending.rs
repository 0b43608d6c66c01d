//! Why pods wait: our reasons and remedies beside the scheduler's own message.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::list::{List, Window};
use crate::model::answer_types;
use crate::model::{Amounts, Key, Pod, Text};
use crate::schedule::Engine;
use crate::schedule::answer::{FunnelStep, NodeFit, Remedy, Verdict, WorkloadOutcome};
use crate::schedule::scenario::Scenario;

const NEAREST_NODES: usize = 3;

answer_types! {
    /// The pending pods of one workload that wait for the same cause.
    pub struct PendingGroup {
        /// Their namespace.
        pub namespace: Text,
        /// The kind of their workload, or `Pod`.
        pub kind: Text,
        /// Its name.
        pub name: Text,
        /// The pods.
        pub pods: Vec<Key>,
        /// When the oldest was created.
        pub since: Option<Timestamp>,
        /// One pod's effective requests.
        pub requests: Amounts,
        /// How one of them fares if it is tried alone; null if the time budget left it untried.
        pub verdict: Option<Verdict>,
        /// Why, in one sentence.
        pub headline: String,
        /// The scheduler's first sentence, as we work it out.
        pub message: Option<String>,
        /// What the scheduler itself last wrote on one of the pods.
        pub scheduler_message: Option<Text>,
        /// How many nodes each rule removes.
        pub funnel: Vec<FunnelStep>,
        /// The nearest misses.
        pub nodes: Vec<NodeFit>,
        /// The smallest changes that would let one of them fit.
        pub remedies: Vec<Remedy>,
    }
}

/// The largest groups first.
pub fn list(engine: Engine<'_>, namespace: &Text, window: Window, with_remedies: bool) -> List<PendingGroup> {
    let waiting = engine.snapshot.waiting().filter(|pod| namespace.is_empty() || pod.namespace() == namespace);
    // Pods that the rules cannot tell apart are tried once.
    let mut tried = foldhash::HashMap::<_, Option<WorkloadOutcome>>::default();
    let mut groups = BTreeMap::<_, (&Arc<Pod>, Vec<&Arc<Pod>>, Option<WorkloadOutcome>)>::new();
    for pod in waiting {
        let own = pod.own();
        let likeness =
            (Arc::as_ptr(&pod.shape), pod.claims().collect::<Vec<_>>(), &own.pin, &own.nominated, &own.labels);
        let outcome = tried.entry(likeness).or_insert_with(|| try_alone(engine, pod, false));
        let cause = outcome.as_ref().map(|outcome| (outcome.verdict, outcome.message.clone()));
        groups
            .entry((pod.namespace(), pod.workload(), cause))
            .or_insert_with(|| (pod, Vec::new(), outcome.clone()))
            .1
            .push(pod);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|(_, pods, _)| std::cmp::Reverse(pods.len()));
    window.cut(groups, |(sample, pods, outcome)| {
        describe(sample, &pods, with_remedies.then(|| try_alone(engine, sample, true)).flatten().or(outcome))
    })
}

fn try_alone(engine: Engine<'_>, pod: &Pod, with_remedies: bool) -> Option<WorkloadOutcome> {
    let scenario = Scenario::of_pod(engine.snapshot, &pod.key()).ok().filter(|_| !engine.deadline.has_passed())?;
    let simulation =
        if with_remedies { engine.answer(&scenario, NEAREST_NODES) } else { engine.explain(&scenario, NEAREST_NODES) };
    simulation.ok()?.outcome.workloads.pop().filter(|outcome| outcome.replicas.untried == 0)
}

fn describe(sample: &Pod, pods: &[&Arc<Pod>], outcome: Option<WorkloadOutcome>) -> PendingGroup {
    let ((kind, name), verdict) = (sample.workload(), outcome.as_ref().map(|outcome| outcome.verdict));
    let WorkloadOutcome { headline, message, funnel, nodes, remedies, .. } = outcome.unwrap_or_default();
    PendingGroup {
        namespace: sample.namespace().clone(),
        kind: kind.into(),
        name: name.into(),
        pods: pods.iter().map(|pod| pod.key()).collect(),
        since: pods.iter().filter_map(|pod| pod.created).min(),
        requests: Amounts { pods: 0, ..sample.footprint().requests.clone() },
        headline: match verdict {
            None => "Time ran out before these pods were tried.".into(),
            Some(Verdict::Fits) => format!(
                "{headline} It waits for its scheduler ({}), or for something that is not checked here.",
                sample.spec().scheduler_name.or("default-scheduler")
            ),
            Some(_) => headline,
        },
        verdict,
        message,
        scheduler_message: pods.iter().find_map(|pod| pod.own().waiting.set()).cloned(),
        funnel,
        nodes,
        remedies,
    }
}
