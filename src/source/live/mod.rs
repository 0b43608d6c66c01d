//! A live cluster, listed and watched through kube. Nothing here ever writes to it.

mod connection;
mod usage;
mod watch;

use std::sync::Arc;

use tokio::sync::mpsc::Sender;
use tokio::task::JoinSet;

pub use self::connection::{Connection, Target};
use super::Event;
use crate::model::Kind;

/// Lists and watches every kind, healing by itself, until the receiver of `events` is dropped.
pub async fn follow(connection: Arc<Connection>, events: Sender<Event>) {
    let mut watchers = JoinSet::new();
    for kind in Kind::ALL {
        watchers.spawn(watch::Watcher::new(*kind, connection.clone(), events.clone()).run());
    }
    watchers.spawn(usage::poll(connection, events.clone()));
    events.closed().await;
}
