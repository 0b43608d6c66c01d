//! Turns the source flags into a cluster to serve or to ask.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use jiff::Timestamp;
use tempfile::TempDir;
use tokio::task::block_in_place;

use super::args::{DataDir, Simulation, Source};
use super::warn;
use crate::history::{History, HistoryError, Moment, Reader, Retention, Store};
use crate::mirror::{Mirror, State};
use crate::model::{Snapshot, Text};
use crate::schedule::config::SchedulerConfig;
use crate::service::{Cluster, Feed, Settings, shapes};
use crate::source::demo::{self, Demo};
use crate::source::live::{self, Connection, Target};
use crate::source::{dump, manifest, text};

pub const DUMP_NAME: &str = "dump";
const DEMO_NAME: &str = "demo";
/// The stores within a data folder: of live clusters, of dumps and of the demo. They never mix.
pub const STORES: [&str; 3] = ["", DUMPS, DEMO_NAME];
pub const DUMPS: &str = "dumps";

#[derive(Clone, Copy)]
pub enum Purpose {
    Serve(Retention),
    /// One answer about the cluster as it is, with or without its usage.
    Present {
        usage: bool,
    },
    /// One answer from recorded history.
    Past,
}

pub struct Opened {
    pub cluster: Arc<Cluster>,
    /// What the source is, for people.
    pub about: String,
    /// Holds the history of a demo or a dump that was given no data folder.
    _scratch: Option<TempDir>,
}

impl Source {
    pub fn is_named(&self) -> bool {
        let is_live = self.kubeconfig.is_some() || self.context.is_some() || self.user.is_some();
        is_live || self.demo || !self.from.is_empty() || self.history.is_some()
    }

    fn target(&self) -> Target {
        let Self { kubeconfig, context, user, as_group: groups, namespaces, .. } = self.clone();
        Target { kubeconfig, context, user, groups, namespaces }
    }
}

impl DataDir {
    pub fn folder(&self) -> anyhow::Result<PathBuf> {
        let usual = || dirs::data_local_dir().map(|folder| folder.join("stowage"));
        self.data_dir.clone().or_else(usual).context("this account has no data folder: name one with --data-dir")
    }

    fn folder_or_scratch(&self, store: &str) -> anyhow::Result<(PathBuf, Option<TempDir>)> {
        if let Some(folder) = &self.data_dir {
            return Ok((folder.join(store), None));
        }
        let scratch = tempfile::Builder::new()
            .prefix("stowage-")
            .tempdir()
            .context("cannot make a temporary folder: name one with --data-dir")?;
        Ok((scratch.path().into(), Some(scratch)))
    }
}

/// A file's text, or standard input's for `-`.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    if path == Path::new("-") {
        return Ok(manifest::read_text(std::io::stdin().lock())?);
    }
    let read = || anyhow::Ok(manifest::read_text(std::fs::File::open(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

impl Simulation {
    fn settings(&self, is_demo: bool) -> anyhow::Result<Settings> {
        let mut settings = Settings::default();
        settings.time_budget = self.time_budget.map_or(settings.time_budget, |budget| budget.unsigned_abs());
        if let Some(path) = &self.scheduler_config {
            let read = || {
                SchedulerConfig::from_document(&text::documents(&read_text(path)?)?.values.pop().unwrap_or_default())
                    .map_err(|cause| anyhow!(cause))
            };
            settings.scheduler =
                read().with_context(|| format!("cannot use {} as the scheduler's configuration", path.display()))?;
        }
        settings.shapes = match &self.shapes {
            Some(path) => shapes::parse(&read_text(path)?)
                .with_context(|| format!("cannot use {} as pod shapes", path.display()))?,
            None if is_demo => shapes::parse(demo::SHAPES)?,
            None => settings.shapes,
        };
        settings.shapes.warnings.iter().for_each(|warning| warn(&warning.message));
        Ok(settings)
    }
}

pub async fn open(source: &Source, simulation: &Simulation, purpose: Purpose) -> anyhow::Result<Opened> {
    let settings = simulation.settings(source.demo)?;
    match (&source.history, purpose) {
        (Some(name), _) => recorded(&source.data, &STORES, name.as_str().into(), settings).await,
        _ if source.demo => open_demo(source, settings, purpose).await,
        (None, Purpose::Past) if !source.from.is_empty() => {
            bail!("a dump is one moment: to ask about others, import dumps and use --history")
        }
        _ if !source.from.is_empty() => open_dump(source, settings, purpose).await,
        _ => open_live(source, settings, purpose).await,
    }
}

fn named(source: &Source, usual: &str) -> Text {
    source.cluster_name.as_deref().unwrap_or(usual).into()
}

fn fixed(mut snapshot: Snapshot, settings: &Settings) -> Feed {
    snapshot.origin.rooms = shapes::count(&snapshot, settings).into();
    Feed::Fixed(snapshot.into())
}

/// The last recorded moment stands for the present.
async fn recorded(data: &DataDir, stores: &[&str], name: Text, settings: Settings) -> anyhow::Result<Opened> {
    let (folder, mut known) = (data.folder()?, Vec::new());
    for store in stores {
        let store = match Store::open_to_read(&folder.join(store)).await {
            Err(HistoryError::Absent(_)) => continue,
            store => store?,
        };
        let mut reader = Reader::begin(&store, &name).await?;
        if let Some(span) = reader.spans().await?.last() {
            let feed = Feed::Fixed(reader.moment(span.last).await?.into());
            let about = format!("the recorded history of {name}");
            return Ok(Opened {
                cluster: Cluster::new(name.clone(), feed, Some(History::of(store, &name)), settings),
                about,
                _scratch: None,
            });
        }
        known.extend(store.clusters().await?);
    }
    let others =
        if known.is_empty() { "`stowage serve` records one".into() } else { format!("It has: {}", known.join(", ")) };
    bail!("{} holds no history of {name:?}. {others}", folder.display())
}

async fn open_live(source: &Source, settings: Settings, purpose: Purpose) -> anyhow::Result<Opened> {
    let connection = Arc::new(Connection::open(source.target()).await?);
    let (name, about) = (named(source, &connection.name), format!("{} at {}", connection.name, connection.server));
    let history = match purpose {
        Purpose::Serve(retention) => Some(History::record(&source.data.folder()?, &name, retention).await?),
        Purpose::Past => return recorded(&source.data, &STORES[..1], name, settings).await,
        Purpose::Present { .. } => None,
    };
    let mirror = Mirror::start(State::awaiting(name.clone()), history.clone());
    let following =
        tokio::spawn(live::follow(connection.clone(), mirror.events(), matches!(purpose, Purpose::Serve(_))));
    let feed = match purpose {
        Purpose::Serve(_) => Feed::Mirror(mirror),
        _ => {
            let snapshot = mirror.first().await.map_err(|cause| anyhow!("cannot read {about}: {cause}"))?;
            following.abort();
            let mut snapshot = Snapshot::clone(&snapshot);
            if matches!(purpose, Purpose::Present { usage: true }) {
                snapshot.set_usage(live::measure(&connection).await.into());
            }
            fixed(snapshot, &settings)
        }
    };
    Ok(Opened { cluster: Cluster::new(name, feed, history, settings), about, _scratch: None })
}

/// Splits `NAME=PATH`, unless a file has that whole name.
fn dump_paths(source: &Source) -> anyhow::Result<(Text, Vec<PathBuf>)> {
    let split = |path: &PathBuf| match path.to_str().and_then(|text| text.split_once('=')) {
        Some((name, rest)) if !path.exists() && !name.is_empty() && !name.contains(['/', '\\']) => {
            (Some(name.to_owned()), rest.into())
        }
        _ => (None, path.clone()),
    };
    let (names, paths): (std::collections::BTreeSet<_>, Vec<_>) = source.from.iter().map(split).unzip();
    if names.len() > 1 {
        bail!("one process serves one cluster: give every --from the same NAME, or none");
    }
    Ok((named(source, names.first().and_then(Option::as_deref).unwrap_or(DUMP_NAME)), paths))
}

async fn open_dump(source: &Source, settings: Settings, purpose: Purpose) -> anyhow::Result<Opened> {
    let (name, paths) = dump_paths(source)?;
    let mut snapshot = block_in_place(|| dump::read(&paths))?.snapshot;
    (snapshot.origin.cluster, snapshot.origin.at) =
        (name.clone(), crate::history::timestamp(Timestamp::now().as_millisecond()));
    let about = format!("a dump of {}", crate::model::units::count(snapshot.nodes().len(), "node"));
    let Purpose::Serve(retention) = purpose else {
        return Ok(Opened {
            cluster: Cluster::new(name, fixed(snapshot, &settings), None, settings),
            about,
            _scratch: None,
        });
    };
    snapshot.origin.coverage.problems.iter().for_each(warn);
    let (folder, scratch) = source.data.folder_or_scratch(DUMPS)?;
    let history = History::record(&folder, &name, retention).await?;
    let mirror = Mirror::start(State::whole(snapshot), Some(history.clone()));
    Ok(Opened { cluster: Cluster::new(name, Feed::Mirror(mirror), Some(history), settings), about, _scratch: scratch })
}

async fn open_demo(source: &Source, settings: Settings, purpose: Purpose) -> anyhow::Result<Opened> {
    let name = named(source, DEMO_NAME);
    let (history, scratch) = match purpose {
        Purpose::Present { .. } => (None, None),
        Purpose::Past | Purpose::Serve(_) => {
            let (data, retention) = if let Purpose::Serve(retention) = purpose {
                (source.data.clone(), retention)
            } else {
                (DataDir { data_dir: None }, Retention::ALL)
            };
            let (folder, scratch) = data.folder_or_scratch(DEMO_NAME)?;
            (Some(History::record(&folder, &name, retention).await?), scratch)
        }
    };
    // A demo that has run in this folder before has its past already.
    let backfill = history.as_ref().filter(|history| history.latest().is_none() && history.paused().is_none());
    let mut last = None;
    let record = |snapshot: &Snapshot| {
        if let Some(history) = backfill {
            let mut snapshot = snapshot.clone();
            snapshot.origin.rooms = shapes::count(&snapshot, &settings).into();
            let known_until = *last.insert(snapshot.origin.at.as_millisecond());
            history.push(Moment { snapshot: snapshot.into(), known_until, continuous: true });
        }
    };
    let demo = block_in_place(|| Demo::new(Timestamp::now(), record))?;
    let mut snapshot = demo.snapshot().clone();
    (snapshot.origin.cluster, snapshot.origin.rooms) = (name.clone(), shapes::count(&snapshot, &settings).into());
    if let (Some(history), Some(last)) = (backfill, last) {
        history.catch_up(last, std::time::Duration::from_secs(60)).await;
    }
    let feed = if matches!(purpose, Purpose::Serve(_)) {
        let mirror = Mirror::carry_on(State::whole(snapshot), history.clone(), last.is_some());
        tokio::spawn(demo.play(mirror.events()));
        Feed::Mirror(mirror)
    } else {
        Feed::Fixed(snapshot.into())
    };
    Ok(Opened {
        cluster: Cluster::new(name, feed, history, settings),
        about: "the demo cluster".into(),
        _scratch: scratch,
    })
}
