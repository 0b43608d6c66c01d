//! One request's view of a cluster, and the questions about a single snapshot.

use std::sync::Arc;

use jiff::Timestamp;

use super::params::{self, DEFAULT_LIMIT, MAX_LIMIT};
use super::{Cluster, Params, Problem};
use crate::model::answer_types;
use crate::model::attribute::Attribute;
use crate::model::origin::Source;
use crate::model::selector_syntax::parse_labels;
use crate::model::submission::Submission;
use crate::model::{Key, NodeState, Pod, Snapshot, Text};
use crate::query::groups::{Group, NodeKey};
use crate::query::list::{List, Window};
use crate::query::resources::find_resource;
use crate::query::selection::{Selection, Threshold};
use crate::query::sort::Sort;
use crate::query::{findings, groups, headroom, holders, nodes, pending, pods, spare, suspects, usage};
use crate::schedule::Engine;
use crate::schedule::answer::Verdict;
use crate::schedule::deadline::Deadline;
use crate::schedule::scenario::Scenario;
use crate::source::manifest;

const MAX_GROUP_KEYS: usize = 8;

#[derive(Clone)]
pub struct Reading {
    pub cluster: Arc<Cluster>,
    pub snapshot: Arc<Snapshot>,
    pub deadline: Deadline,
    /// Whether lists come whole, as for a command or a CSV file.
    pub unpaged: bool,
}

answer_types! {
    /// What an answer was read from.
    pub struct SnapshotInfo {
        /// The cluster's name.
        pub cluster: Text,
        /// When the cluster came to be this way, or the moment that was asked for.
        pub at: Timestamp,
        /// Whether the connection to the cluster is lost, and this is the last good picture.
        pub stale: bool,
        /// Since when.
        pub stale_since: Option<Timestamp>,
        /// Why.
        pub stale_reason: Option<String>,
        /// The kinds that could not be listed, by resource name.
        pub missing: Vec<&'static str>,
        /// Why each of those could not be listed. For a live cluster this names the permission.
        pub missing_reasons: Vec<String>,
        /// Whether nodes or pods are among them, which makes every total a lower bound.
        pub lower_bounds: bool,
        /// The objects and files that could not be read.
        pub problems: Vec<String>,
        /// `live`, `dump` or `demo`.
        pub source: Source,
        /// Whether a moment was asked for.
        pub past: bool,
        /// Why history is not being recorded, if it is not.
        pub history_paused: Option<String>,
        /// When usage was measured.
        pub usage_at: Option<Timestamp>,
        /// Why there is no usage, or none for pods.
        pub usage_absent: Option<String>,
    }

    /// A cluster that is served.
    #[schemars(rename = "Cluster")]
    pub struct ClusterInfo {
        /// Its name.
        pub name: Text,
        /// Its totals.
        pub summary: nodes::Summary,
    }

    /// How a manifest that was applied first fared.
    pub struct Applied {
        /// Its verdict. Only the pods that found a node count in what follows.
        pub verdict: Verdict,
        /// The same in one sentence.
        pub headline: String,
    }

    /// Nodes that can be deleted together.
    pub struct SpareNodesReport {
        #[serde(flatten)]
        pub spare: spare::SpareNodes,
        /// Set if a manifest was applied first.
        pub manifest: Option<Applied>,
    }
}

/// A cursor is the snapshot's moment and an offset, so every page comes from one snapshot.
pub(super) fn parse_cursor(cursor: &str) -> Result<(i64, usize), Problem> {
    let parsed = cursor.split_once('.').and_then(|(at, offset)| Some((at.parse().ok()?, offset.parse().ok()?)));
    parsed.ok_or_else(|| Problem::bad(format!("{cursor:?} is not a cursor: pass the `next` of the page before")))
}

impl Reading {
    pub fn info(&self) -> SnapshotInfo {
        let (origin, usage) = (&self.snapshot.origin, self.snapshot.usage());
        let unmeasured = match origin.source {
            Source::Dump => "a dump has none",
            _ if origin.past => "history does not record it",
            _ => "it has not been measured yet",
        };
        SnapshotInfo {
            cluster: self.cluster.name.clone(),
            at: origin.at,
            stale: origin.stale.is_some(),
            stale_since: origin.stale.as_ref().map(|stale| stale.since),
            stale_reason: origin.stale.as_ref().map(|stale| stale.reason.clone()),
            missing: origin.coverage.missing.iter().map(|missing| missing.kind.plural()).collect(),
            missing_reasons: origin.coverage.missing.iter().map(|missing| missing.reason.clone()).collect(),
            lower_bounds: origin.coverage.blind_spots().next().is_some(),
            problems: origin.coverage.problems.clone(),
            source: origin.source,
            past: origin.past,
            history_paused: self.cluster.history.as_ref().and_then(|history| history.paused()),
            usage_at: usage.at,
            usage_absent: usage.failure.clone().or_else(|| usage.at.is_none().then(|| unmeasured.into())),
        }
    }

    /// The moment that ages and spans of time count back from.
    pub fn now(&self) -> Timestamp {
        let origin = &self.snapshot.origin;
        if origin.past { origin.at } else { Timestamp::now().max(origin.at) }
    }

    pub fn engine(&self) -> Engine<'_> {
        Engine { snapshot: &self.snapshot, config: &self.cluster.settings.scheduler, deadline: &self.deadline }
    }

    /// Pages number their pages; the API follows cursors.
    pub fn window(&self, params: &Params) -> Result<Window, Problem> {
        let limit = params.count(params::LIMIT.name, MAX_LIMIT)?.unwrap_or(DEFAULT_LIMIT);
        let page = params.count("page", u32::MAX as usize)?.unwrap_or(1).saturating_sub(1);
        let offset =
            params.get(params::CURSOR.name).map(parse_cursor).transpose()?.map_or(page * limit, |(_, offset)| offset);
        Ok(if self.unpaged { Window::ALL } else { Window { offset, limit } })
    }

    fn paged<T>(&self, params: &Params, list: impl FnOnce(Window) -> List<T>) -> Result<List<T>, Problem> {
        let window = self.window(params)?;
        let mut list = list(window);
        let end = window.offset.saturating_add(list.items.len());
        if end < list.total && window.limit > 0 {
            list.next = Some(self.cursor(end));
        }
        Ok(list)
    }

    /// Points at a row of a list that is read from this snapshot.
    pub fn cursor(&self, offset: usize) -> String {
        self.cluster.pin(&self.snapshot);
        format!("{}.{offset}", self.snapshot.origin.at.as_millisecond())
    }

    /// History has no usage, so an order that rests on it lasts only while its snapshot is kept.
    fn require_measured_cursor(&self, params: &Params) -> Result<(), Problem> {
        if self.snapshot.origin.past
            && params.get(params::CURSOR.name).is_some()
            && params.get(params::AT.name).is_none()
        {
            return Err(Problem::bad("the cursor has expired, since usage is not recorded: start the list again"));
        }
        Ok(())
    }

    fn selection(&self, params: &Params) -> Result<Selection, Problem> {
        let thresholds = params.get(params::THRESHOLD.name);
        if thresholds.is_some_and(|text| text.contains(".used")) {
            self.require_measured_cursor(params)?;
        }
        let parse = |text| Threshold::parse_list(text, &nodes::resource_names(&self.snapshot));
        let pods = pods::PodFilter {
            namespace: params.name(params::COUNTED_NAMESPACE.name),
            labels: parse_labels(params.text(params::COUNTED_PODS.name))?,
            ..Default::default()
        };
        Ok(Selection {
            nodes: params.filter()?,
            pods,
            thresholds: thresholds.map(parse).transpose()?.unwrap_or_default(),
        })
    }

    fn sort(&self, params: &Params, columns: &[&'static str], attributes: bool) -> Result<Sort, Problem> {
        if params.text(params::SORT.name).ends_with(".used") {
            self.require_measured_cursor(params)?;
        }
        let parse = |text| Sort::parse(text, columns, attributes, || nodes::resource_names(&self.snapshot));
        Ok(params.get(params::SORT.name).map(parse).transpose()?.unwrap_or(Sort::NAME))
    }

    /// A resource that the cluster has, if the parameter names one.
    pub fn resource(&self, params: &Params, name: &str) -> Result<Option<Text>, Problem> {
        let Some(resource) = params.name(name).set().cloned() else { return Ok(None) };
        let known = nodes::resource_names(&self.snapshot);
        if let Some(resource) = find_resource(&resource, &known) {
            return Ok(Some(resource.clone()));
        }
        Err(Problem::bad(format!("the cluster has no resource {resource:?}: use {}", known.join(", "))))
    }

    pub fn group_keys(&self, by: &str) -> Result<Vec<Attribute>, Problem> {
        match Attribute::parse_list(by)? {
            keys if keys.is_empty() => Ok(vec![groups::natural_key(&self.snapshot)]),
            keys if keys.len() > MAX_GROUP_KEYS => {
                Err(Problem::bad(format!("nodes can be grouped by up to {MAX_GROUP_KEYS} keys at once")))
            }
            keys => Ok(keys),
        }
    }

    pub fn node_state(&self, params: &Params) -> Result<&Arc<NodeState>, Problem> {
        let name = params.text(params::NAME.name);
        self.snapshot.node(name).ok_or_else(|| Problem::not_found(format!("there is no node named {name:?}")))
    }

    pub fn pod_state(&self, params: &Params) -> Result<&Arc<Pod>, Problem> {
        let key = Key::new(&params.name(params::NAMESPACE.name), &params.name(params::NAME.name));
        self.snapshot.pod(&key).ok_or_else(|| Problem::not_found(format!("there is no pod {key}")))
    }

    /// This reading with the `manifest` parameter's pods placed, if there is one.
    pub fn after_manifest(&self, params: &Params) -> Result<(Self, Option<Applied>), Problem> {
        let Some(text) = params.get(params::MANIFEST.name) else { return Ok((self.clone(), None)) };
        let submission: Submission = manifest::parse(text, params.name(params::NAMESPACE.name).or("default"))?;
        let simulation = self.engine().explain(&Scenario { submission, ..Scenario::default() }, 0)?;
        let applied = Applied { verdict: simulation.outcome.verdict, headline: simulation.outcome.headline };
        Ok((Self { snapshot: simulation.state.into(), ..self.clone() }, Some(applied)))
    }

    pub fn clusters(&self, params: &Params) -> Result<List<ClusterInfo>, Problem> {
        let only = self.cluster(params)?;
        self.paged(params, |window| window.cut(vec![only], |cluster| cluster))
    }

    pub fn cluster(&self, _: &Params) -> Result<ClusterInfo, Problem> {
        Ok(ClusterInfo {
            name: self.cluster.name.clone(),
            summary: nodes::summary(&self.snapshot, &Selection::default()),
        })
    }

    pub fn summary(&self, params: &Params) -> Result<nodes::Summary, Problem> {
        Ok(nodes::summary(&self.snapshot, &self.selection(params)?))
    }

    pub fn nodes(&self, params: &Params) -> Result<List<nodes::Node>, Problem> {
        let (selection, sort) = (self.selection(params)?, self.sort(params, &nodes::SORT_COLUMNS, true)?);
        let with_pods = params.flag(params::WITH_PODS.name)?.unwrap_or(false);
        self.paged(params, |window| nodes::list(&self.snapshot, &selection, &sort, window, with_pods))
    }

    pub fn node_group(&self, params: &Params) -> Result<Group, Problem> {
        Ok(groups::of_node(&self.snapshot, self.node_state(params)?, &self.group_keys(params.text(params::BY.name))?))
    }

    pub fn node(&self, params: &Params) -> Result<nodes::Node, Problem> {
        self.node_state(params).map(|state| nodes::describe(state))
    }

    pub fn groups(&self, params: &Params) -> Result<List<Group>, Problem> {
        let (by, selection) = (self.group_keys(params.text(params::BY.name))?, self.selection(params)?);
        let sort = self.sort(params, &groups::SORT_COLUMNS, true)?;
        self.paged(params, |window| groups::list(&self.snapshot, &selection, &by, &sort, window))
    }

    pub fn keys(&self, params: &Params) -> Result<List<NodeKey>, Problem> {
        self.paged(params, |window| window.cut(groups::keys(&self.snapshot), |key| key))
    }

    pub fn pods(&self, params: &Params) -> Result<List<pods::Pod>, Problem> {
        use crate::model::pod::Phase::{Failed, Pending, Running, Succeeded, Unknown};
        let phase = |text: &str| {
            let phase = [Pending, Running, Succeeded, Failed, Unknown]
                .into_iter()
                .find(|phase| format!("{phase:?}").eq_ignore_ascii_case(text));
            phase.ok_or_else(|| Problem::bad(format!("{text:?} is not a phase: use {}", params::PHASE.description)))
        };
        let workload = |text: &str| {
            let (kind, name) = text
                .split_once('/')
                .ok_or_else(|| Problem::bad(format!("{text:?} is not a workload: write KIND/NAME")))?;
            Ok::<_, Problem>((kind.into(), name.into()))
        };
        let filter = pods::PodFilter {
            namespace: params.name(params::NAMESPACE.name),
            node: params.name(params::NODE.name),
            workload: params.get(params::WORKLOAD.name).map(workload).transpose()?,
            phase: params.get(params::PHASE.name).map(phase).transpose()?,
            terminating: params.flag(params::TERMINATING.name)?,
            labels: parse_labels(params.text(params::POD_SELECTOR.name))?,
            search: params.text(params::POD_SEARCH.name).trim().to_lowercase(),
        };
        let largest = self.resource(params, params::LARGEST.name)?;
        self.paged(params, |window| pods::list(&self.snapshot, &filter, largest.as_deref(), window))
    }

    pub fn pod(&self, params: &Params) -> Result<pods::Pod, Problem> {
        self.pod_state(params).map(|pod| pods::detail(pod, self.snapshot.usage()))
    }

    pub fn namespaces(&self, params: &Params) -> Result<List<holders::Namespace>, Problem> {
        let (filter, sort) = (params.filter()?, self.sort(params, &holders::SORT_COLUMNS, false)?);
        self.paged(params, |window| {
            holders::namespaces(&self.snapshot, &filter, &params.name(params::NAMESPACE.name), &sort, window)
        })
    }

    pub fn workloads(&self, params: &Params) -> Result<List<holders::Workload>, Problem> {
        let (filter, sort) = (params.filter()?, self.sort(params, &holders::SORT_COLUMNS, false)?);
        self.paged(params, |window| {
            holders::workloads(&self.snapshot, &filter, &params.name(params::NAMESPACE.name), None, &sort, window)
        })
    }

    pub fn namespace(&self, params: &Params) -> Result<holders::Namespace, Problem> {
        let name = params.name(params::NAME.name);
        let list = holders::namespaces(&self.snapshot, &Default::default(), &name, &Sort::NAME, Window::ALL);
        let found = list.items.into_iter().find(|each| each.name == name);
        found.ok_or_else(|| Problem::not_found(format!("the namespace {name:?} has no pod that counts, and no quota")))
    }

    pub fn workload(&self, params: &Params) -> Result<holders::Workload, Problem> {
        let [namespace, kind, name] =
            [params::NAMESPACE, params::KIND, params::NAME].map(|param| params.name(param.name));
        let absent =
            Problem::not_found(format!("no pod of a {kind} {namespace}/{name} holds a place or waits for one"));
        let list = holders::workloads(
            &self.snapshot,
            &Default::default(),
            &namespace,
            Some(&(kind, name)),
            &Sort::NAME,
            Window::ALL,
        );
        list.items.into_iter().find(|each| each.namespace == namespace).ok_or(absent)
    }

    pub fn findings(&self, params: &Params) -> Result<List<findings::Finding>, Problem> {
        let all = findings::find(&self.snapshot, &params.filter()?);
        self.paged(params, |window| window.cut(all, |finding| finding))
    }

    pub fn suspects(&self, params: &Params) -> Result<List<suspects::Suspect>, Problem> {
        let all = suspects::find(&self.snapshot, &params.filter()?);
        self.paged(params, |window| window.cut(all, |suspect| suspect))
    }

    pub fn oversized(&self, params: &Params) -> Result<List<usage::Oversized>, Problem> {
        self.require_measured_cursor(params)?;
        self.paged(params, |window| usage::oversized(&self.snapshot, window))
    }

    pub fn pending(&self, params: &Params) -> Result<List<pending::PendingGroup>, Problem> {
        let (reading, _) = self.after_manifest(params)?;
        self.paged(params, |window| pending::list(reading.engine(), &params.name(params::NAMESPACE.name), window, true))
    }

    /// The largest groups without remedies, as far as a moment's work gets.
    pub fn pending_briefly(&self, most: usize) -> List<pending::PendingGroup> {
        let deadline = self.deadline.within(std::time::Duration::from_millis(100));
        pending::list(Engine { deadline: &deadline, ..self.engine() }, &Text::default(), Window::first(most), false)
    }

    pub fn headroom(&self, params: &Params) -> Result<headroom::Headroom, Problem> {
        let (reading, applied) = self.after_manifest(params)?;
        let mut headroom = headroom::headroom(&reading.snapshot, &params.filter()?);
        // The continual count knows nothing of the manifest.
        if applied.is_some() {
            headroom.shapes = headroom::count_shapes(reading.engine(), &self.cluster.settings.shapes);
        }
        Ok(headroom)
    }

    pub fn spare_nodes(&self, params: &Params) -> Result<SpareNodesReport, Problem> {
        let ((reading, manifest), filter) = (self.after_manifest(params)?, params.filter()?);
        if !filter.is_empty() && filter.select(&self.snapshot).next().is_none() {
            return Err(Problem::bad("the selector matches no node"));
        }
        Ok(SpareNodesReport { spare: spare::find(reading.engine(), &filter), manifest })
    }
}
