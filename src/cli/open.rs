//! Turns the source flags into a fleet to serve or to ask.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use jiff::Timestamp;
use tempfile::TempDir;
use tokio::task::block_in_place;

use super::args::{DataDir, Source};
use super::warn;
use crate::history::{Archive, History, HistoryError, Location, Moment, Reader, Retention, Store, timestamp};
use crate::mirror::{Mirror, State};
use crate::model::units::count;
use crate::model::{Snapshot, Text};
use crate::service::{Cluster, EVERY, Feed, Fleet, Roster, Settings, shapes};
use crate::source::demo::Demo;
use crate::source::dump;
use crate::source::live::{self, Connection, Target};

pub const DUMP_NAME: &str = "dump";
const DEMO_NAME: &str = "demo";
/// The stores within a data folder: of live clusters, of dumps and of the demo. They never mix.
pub const STORES: [&str; 3] = [LIVE, DUMPS, DEMO_NAME];
const LIVE: &str = "";
pub const DUMPS: &str = "dumps";

#[derive(Clone, Copy)]
pub enum Purpose {
    Serve(Retention),
    Collect(Retention),
    /// One answer about the clusters as they are, with or without their usage.
    Present {
        usage: bool,
    },
    /// One answer from recorded history.
    Past,
}

pub struct Opened {
    pub fleet: Arc<Fleet>,
    /// What the source is, for people.
    pub about: String,
    pub archive: Option<Archive>,
    /// Holds the history of a demo or a dump that was given no data folder.
    _scratch: Option<TempDir>,
}

impl Source {
    pub fn is_named(&self) -> bool {
        let is_live = self.kubeconfig.is_some() || !self.context.is_empty() || self.all_contexts || self.user.is_some();
        is_live || self.demo || !self.from.is_empty() || self.history.is_some()
    }

    fn target(&self, context: Option<String>) -> Target {
        let Self { kubeconfig, user, as_group: groups, namespaces, .. } = self.clone();
        Target { kubeconfig, context, user, groups, namespaces }
    }

    /// `usual`, unless the one cluster that there is has been given another name.
    fn name(&self, usual: &str, clusters: usize) -> anyhow::Result<Text> {
        ensure!(
            clusters == 1 || self.cluster_name.is_none(),
            "--cluster-name names one cluster, and there are {clusters}"
        );
        let name = self.cluster_name.as_deref().unwrap_or(usual).trim();
        ensure!(!name.is_empty() && name != EVERY, "{name:?} cannot name a cluster");
        Ok(name.into())
    }
}

impl DataDir {
    pub fn folder(&self) -> anyhow::Result<PathBuf> {
        let usual = || dirs::data_local_dir().map(|folder| folder.join("stowage"));
        self.data_dir.clone().or_else(usual).context("this account has no data folder: name one with --data-dir")
    }

    /// Those of the named stores that exist.
    pub async fn stores(&self, names: &[&'static str]) -> anyhow::Result<Vec<(&'static str, Store)>> {
        let mut stores = Vec::new();
        for name in names {
            match Store::open_to_read(&Location::Folder(self.folder()?.join(name))).await {
                Err(HistoryError::Absent(_)) => {}
                store => stores.push((*name, store?)),
            }
        }
        Ok(stores)
    }
}

pub async fn open(source: &Source, settings: Settings, purpose: Purpose) -> anyhow::Result<Opened> {
    let mut opening = Opening {
        source,
        settings: &settings,
        purpose,
        about: String::new(),
        archive: None,
        scratch: None,
        roster: None,
    };
    let members = match (&source.history, purpose) {
        (Some(_), Purpose::Collect(_)) => bail!("--history is recorded already: collect from a cluster"),
        (Some(name), _) => opening.recorded(&STORES, vec![name.as_str().into()]).await?,
        _ if source.demo => vec![opening.demo().await?],
        (None, Purpose::Past) if !source.from.is_empty() => {
            bail!("a dump is one moment: to ask about others, import dumps and use --history")
        }
        _ if !source.from.is_empty() => opening.dumps().await?,
        _ if source.database_url.is_some() && !source.is_named() && !matches!(purpose, Purpose::Collect(_)) => {
            opening.recorded(&[], Vec::new()).await?
        }
        _ => opening.live().await?,
    };
    let Opening { about, archive, scratch, roster, .. } = opening;
    let fleet = Fleet::new(members, settings);
    if let Some(mut roster) = roster {
        // A server waits for a database that is away.
        let waits = |error: &HistoryError| matches!(purpose, Purpose::Serve(_)) && !error.is_lasting();
        roster.call(&fleet).await.or_else(|error| if waits(&error) { Ok(()) } else { Err(error) })?;
        tokio::spawn(roster.follow(fleet.clone()));
    }
    Ok(Opened { fleet, about, archive, _scratch: scratch })
}

struct Opening<'a> {
    source: &'a Source,
    settings: &'a Settings,
    purpose: Purpose,
    about: String,
    archive: Option<Archive>,
    scratch: Option<TempDir>,
    roster: Option<Roster>,
}

type Members = anyhow::Result<Vec<Arc<Cluster>>>;

impl Opening<'_> {
    fn retention(&self) -> Option<Retention> {
        if let Purpose::Serve(retention) | Purpose::Collect(retention) = self.purpose { Some(retention) } else { None }
    }

    /// A single answer about the demo's past is recorded in a scratch folder, whatever the flags say.
    async fn record(&mut self, store: &str, name: &Text) -> anyhow::Result<History> {
        let (data, lasts) = (&self.source.data, self.retention().is_some());
        let archive = match (self.archive.take(), &self.source.database_url) {
            (Some(archive), _) => archive,
            (None, url) => {
                let location = match url {
                    Some(url) if lasts => Location::Database(url.clone()),
                    _ if store == LIVE || data.data_dir.is_some() && lasts => {
                        Location::Folder(data.folder()?.join(store))
                    }
                    _ => {
                        let scratch = tempfile::Builder::new().prefix("stowage-").tempdir();
                        Location::Folder(
                            self.scratch
                                .insert(scratch.context("cannot make a temporary folder: name one with --data-dir")?)
                                .path()
                                .into(),
                        )
                    }
                };
                Archive::open(location, self.retention().unwrap_or(Retention::ALL)).await?
            }
        };
        Ok(self.archive.insert(archive).record(name).await?)
    }

    fn fixed(&self, mut snapshot: Snapshot) -> Feed {
        snapshot.origin.rooms = shapes::count(&snapshot, self.settings).into();
        Feed::Fixed(snapshot.into())
    }

    /// In a data folder, the last recorded moment stands for the present.
    async fn recorded(&mut self, stores: &[&'static str], names: Vec<Text>) -> Members {
        if let Some(url) = &self.source.database_url {
            (self.roster, self.about) = (Some(Roster::new(url.clone(), names)), "the clusters of the database".into());
            return Ok(Vec::new());
        }
        let (mut known, mut members) = (Vec::new(), Vec::new());
        for (_, store) in self.source.data.stores(stores).await? {
            known.extend(store.clusters().await?.into_iter().map(|name| (name, store.clone())));
        }
        for name in &names {
            let Some((_, store)) = known.iter().find(|(known, _)| *name == **known) else {
                let known: Vec<_> = known.into_iter().map(|(name, _)| name).collect();
                let others = if known.is_empty() {
                    "`stowage serve` records one".into()
                } else {
                    format!("It has: {}", known.join(", "))
                };
                bail!("{} holds no history of {name:?}. {others}", self.source.data.folder()?.display())
            };
            let mut reader = Reader::begin(store, name).await?;
            let last = reader.spans().await?.last().ok_or(HistoryError::Empty)?.last;
            members.push(Cluster::new(
                name.clone(),
                Feed::Fixed(reader.moment(last).await?.into()),
                Some(History::of(store.clone(), name)),
            ));
        }
        self.about = format!("the recorded history of {}", names.join(", "));
        Ok(members)
    }

    /// A cluster that is alone must at least have a sound kubeconfig. One of several may fail as it likes.
    async fn live(&mut self) -> Members {
        let source = self.source;
        let mut contexts = if source.all_contexts || source.context.len() > 1 {
            source.target(None).contexts(&source.context)?
        } else {
            Vec::new()
        };
        let mut alone = None;
        self.about = count(contexts.len(), "cluster");
        if contexts.is_empty() {
            let connection = Connection::open(source.target(source.context.first().cloned())).await?;
            (self.about, contexts) =
                (format!("{} at {}", connection.name, connection.server), vec![connection.name.clone()]);
            alone = Some(connection);
        }
        let names =
            contexts.iter().map(|context| source.name(context, contexts.len())).collect::<anyhow::Result<Vec<_>>>()?;
        if matches!(self.purpose, Purpose::Past) {
            return self.recorded(&[LIVE], names).await;
        }
        let mut members = Vec::new();
        for (context, name) in contexts.into_iter().zip(names) {
            let history = if self.retention().is_some() { Some(self.record(LIVE, &name).await?) } else { None };
            let mirror = Mirror::start(State::awaiting(name.clone()), history.clone());
            let with_usage = matches!(self.purpose, Purpose::Serve(_) | Purpose::Present { usage: true });
            let following =
                tokio::spawn(live::follow(alone.take(), source.target(Some(context)), mirror.events(), with_usage));
            members.push((name, mirror, history, following));
        }
        let (mut clusters, is_alone) = (Vec::new(), members.len() == 1);
        for (name, mirror, history, following) in members {
            let feed = match self.purpose {
                Purpose::Present { usage } => match mirror.first(usage).await {
                    Err(cause) if is_alone => return Err(anyhow!("cannot read {}: {cause}", self.about)),
                    Err(_) => Feed::Mirror(mirror),
                    Ok(snapshot) => {
                        following.abort();
                        self.fixed(Snapshot::clone(&snapshot))
                    }
                },
                _ => Feed::Mirror(mirror),
            };
            clusters.push(Cluster::new(name, feed, history));
        }
        Ok(clusters)
    }

    async fn dumps(&mut self) -> Members {
        let (parts, mut members) = (dump_parts(&self.source.from), Vec::new());
        self.about = count(parts.len(), "dump");
        for (name, paths) in &parts {
            let (name, mut snapshot) =
                (self.source.name(name, parts.len())?, block_in_place(|| dump::read(paths))?.snapshot);
            (snapshot.origin.cluster, snapshot.origin.at) =
                (name.clone(), timestamp(Timestamp::now().as_millisecond()));
            if parts.len() == 1 {
                self.about = format!("a dump of {}", count(snapshot.nodes().len(), "node"));
            }
            members.push(if self.retention().is_some() {
                snapshot.origin.coverage.problems.iter().for_each(warn);
                let history = Some(self.record(DUMPS, &name).await?);
                Cluster::new(name, Feed::Mirror(Mirror::start(State::whole(snapshot), history.clone())), history)
            } else {
                Cluster::new(name, self.fixed(snapshot), None)
            });
        }
        Ok(members)
    }

    async fn demo(&mut self) -> anyhow::Result<Arc<Cluster>> {
        let name = self.source.name(DEMO_NAME, 1)?;
        let history =
            if let Purpose::Present { .. } = self.purpose { None } else { Some(self.record(DEMO_NAME, &name).await?) };
        // A demo that has run in this store before has its past already.
        let backfill = history.as_ref().filter(|history| history.latest().is_none() && history.paused().is_none());
        let mut last = None;
        let record = |snapshot: &Snapshot| {
            if let Some(history) = backfill {
                let mut snapshot = snapshot.clone();
                snapshot.origin.rooms = shapes::count(&snapshot, self.settings).into();
                let known_until = *last.insert(snapshot.origin.at.as_millisecond());
                history.push(Moment { snapshot: snapshot.into(), known_until, continuous: true });
            }
        };
        let demo = block_in_place(|| Demo::new(Timestamp::now(), record))?;
        let mut snapshot = demo.snapshot().clone();
        (snapshot.origin.cluster, snapshot.origin.rooms) =
            (name.clone(), shapes::count(&snapshot, self.settings).into());
        if let (Some(history), Some(last)) = (backfill, last) {
            history.catch_up(last, Duration::from_secs(60)).await;
        }
        self.about = "the demo cluster".into();
        if self.retention().is_none() {
            return Ok(Cluster::new(name, Feed::Fixed(snapshot.into()), history));
        }
        let mirror = Mirror::carry_on(State::whole(snapshot), history.clone(), last.is_some());
        tokio::spawn(demo.play(mirror.events()));
        Ok(Cluster::new(name, Feed::Mirror(mirror), history))
    }
}

/// Each cluster's name with its paths. `NAME=PATH` is split, unless a file has that whole name.
fn dump_parts(arguments: &[PathBuf]) -> Vec<(&str, Vec<PathBuf>)> {
    let mut parts = Vec::<(_, Vec<_>)>::new();
    for argument in arguments {
        let (name, path) = match argument.to_str().and_then(|text| text.split_once('=')) {
            Some((name, rest)) if !argument.exists() && !name.is_empty() && !name.contains(['/', '\\']) => {
                (name, rest.into())
            }
            _ => (DUMP_NAME, argument.clone()),
        };
        match parts.iter_mut().find(|(known, _)| *known == name) {
            Some((_, paths)) => paths.push(path),
            None => parts.push((name, vec![path])),
        }
    }
    parts
}
