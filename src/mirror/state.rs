//! What the mirror knows: the objects, and how each kind's feed is doing.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::model::origin::{Coverage, Missing, Stale};
use crate::model::{Kind, Object, Snapshot, Text};
use crate::source::Event;

const MAX_PROBLEMS_PER_KIND: usize = 20;

#[derive(Debug, Clone, PartialEq)]
enum Feed {
    /// No list has finished yet. Holds the last failure, if there was one.
    Starting(Option<String>),
    Live,
    Lost(Stale),
    Denied(String),
}

pub struct State {
    snapshot: Snapshot,
    /// Empty for a source that is whole from the start.
    feeds: BTreeMap<Kind, Feed>,
    /// The pages of the lists that are under way, and the problems met in them.
    staged: BTreeMap<Kind, (Vec<Object>, Vec<String>)>,
    problems: BTreeMap<Kind, Vec<String>>,
    server_version: Text,
    changed: bool,
}

/// Without these two, nothing is worth showing.
fn is_essential(kind: Kind) -> bool {
    matches!(kind, Kind::Node | Kind::Pod)
}

impl State {
    /// For a dump or the demo.
    pub fn whole(snapshot: Snapshot) -> Self {
        let (feeds, staged, problems, server_version) = Default::default();
        Self { snapshot, feeds, staged, problems, server_version, changed: true }
    }

    /// For a live cluster, of which every kind is yet to be listed.
    pub fn awaiting(cluster: Text) -> Self {
        let mut snapshot = Snapshot::default();
        snapshot.origin.cluster = cluster;
        Self { feeds: Kind::ALL.iter().map(|kind| (*kind, Feed::Starting(None))).collect(), ..Self::whole(snapshot) }
    }

    pub fn has_changed(&self) -> bool {
        self.changed
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Changed(changes) => {
                changes.into_iter().for_each(|change| self.changed |= self.snapshot.apply(change))
            }
            Event::ListBegan(kind) => drop(self.staged.insert(kind, Default::default())),
            Event::ListPage(kind, objects) => {
                // An unchanged object is swapped for the one that is held, so a relist does not
                // hold the cluster twice.
                let share = |object: Object| {
                    self.snapshot.get(kind, &object.key()).filter(|held| *held == object).unwrap_or(object)
                };
                self.staged.entry(kind).or_default().0.extend(objects.into_iter().map(share));
            }
            Event::ListEnded(kind) => {
                let (objects, problems) = self.staged.remove(&kind).unwrap_or_default();
                self.changed |= self.snapshot.replace(kind, objects);
                self.problems.insert(kind, problems);
                self.set_feed(kind, Feed::Live);
            }
            Event::Resumed(kind) => self.set_feed(kind, Feed::Live),
            Event::Lost { kind, since, reason } => self.lose(kind, since, reason),
            // Nodes and pods that were seen are worth more, marked stale, than none at all.
            Event::Denied { kind, reason }
                if is_essential(kind) && matches!(self.feeds.get(&kind), Some(Feed::Live | Feed::Lost(_))) =>
            {
                self.lose(kind, Timestamp::now(), reason);
            }
            Event::Denied { kind, reason } => {
                self.changed |= self.snapshot.replace(kind, Vec::new());
                self.set_feed(kind, Feed::Denied(reason));
            }
            Event::Problem(kind, problem) => {
                tracing::warn!(problem, "skipped an object");
                let problems = self
                    .staged
                    .get_mut(&kind)
                    .map_or_else(|| self.problems.entry(kind).or_default(), |(_, problems)| problems);
                if problems.len() < MAX_PROBLEMS_PER_KIND && !problems.contains(&problem) {
                    problems.push(problem);
                    self.changed = true;
                }
            }
            Event::Usage(usage) => self.changed |= self.snapshot.set_usage(usage.into()),
            Event::ServerVersion(version) => self.server_version = version,
            Event::Rooms(rooms) => {
                self.changed |= *self.snapshot.origin.rooms != rooms;
                self.snapshot.origin.rooms = rooms.into();
            }
        }
    }

    fn lose(&mut self, kind: Kind, since: Timestamp, reason: String) {
        self.staged.remove(&kind);
        match self.feeds.get(&kind) {
            Some(Feed::Live) => self.set_feed(kind, Feed::Lost(Stale { since, reason })),
            Some(Feed::Lost(earlier)) => self.set_feed(kind, Feed::Lost(Stale { since: earlier.since, reason })),
            Some(Feed::Starting(_)) => self.set_feed(kind, Feed::Starting(Some(reason))),
            Some(Feed::Denied(_)) | None => {}
        }
    }

    fn set_feed(&mut self, kind: Kind, feed: Feed) {
        let before = self.feeds.insert(kind, feed.clone());
        if before.as_ref() != Some(&feed) {
            self.changed = true;
            match (&feed, before) {
                (Feed::Lost(Stale { reason, .. }) | Feed::Starting(Some(reason)), _) if is_essential(kind) => {
                    tracing::warn!(reason, "cannot follow {}", kind.plural())
                }
                (Feed::Denied(reason), _) => tracing::warn!(reason, "may not list {}", kind.plural()),
                (Feed::Live, Some(Feed::Lost(_))) if is_essential(kind) => {
                    tracing::info!("following {} again", kind.plural())
                }
                _ => {}
            }
        }
    }

    /// Why nodes or pods cannot be listed for the first time.
    pub fn obstacle(&self) -> Option<String> {
        let essential = || self.feeds.iter().filter(|(kind, _)| is_essential(**kind)).map(|(_, feed)| feed);
        let is_blind = essential().all(|feed| matches!(feed, Feed::Denied(_)));
        essential().find_map(|feed| match feed {
            Feed::Starting(failure) => failure.clone(),
            Feed::Denied(reason) if is_blind => Some(reason.clone()),
            _ => None,
        })
    }

    /// A new snapshot, if something changed and the first full read is in.
    pub fn publish(&mut self, at: Timestamp) -> Option<Snapshot> {
        let is_starting = self.feeds.values().any(|feed| *feed == Feed::Starting(None)) || self.obstacle().is_some();
        if is_starting || !std::mem::take(&mut self.changed) {
            return None;
        }
        let origin = &mut self.snapshot.origin;
        let lost = self.feeds.values().filter_map(|feed| if let Feed::Lost(stale) = feed { Some(stale) } else { None });
        // The outage began when the first feed was lost, even if that one is back already.
        let since = origin.stale.as_ref().map_or(Timestamp::MAX, |stale| stale.since);
        origin.stale = lost
            .min_by_key(|stale| stale.since)
            .map(|stale| Stale { since: stale.since.min(since), reason: stale.reason.clone() });
        origin.at = at;
        if !self.feeds.is_empty() {
            let missing = self.feeds.iter().filter_map(|(kind, feed)| match feed {
                Feed::Denied(reason) | Feed::Starting(Some(reason)) => {
                    Some(Missing { kind: *kind, reason: reason.clone() })
                }
                _ => None,
            });
            let problems = self.problems.values().flatten().cloned().collect();
            origin.coverage = Arc::new(Coverage {
                missing: missing.collect(),
                problems,
                server_version: self.server_version.clone(),
            });
        }
        Some(self.snapshot.clone())
    }
}
