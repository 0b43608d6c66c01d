//! A live cluster, listed and watched through kube. Nothing here ever writes to it.

mod connection;
mod kubeconfig;
mod namespaces;
mod usage;
mod watch;

use std::sync::Arc;

use tokio::sync::mpsc::Sender;
use tokio::task::JoinSet;

pub use self::connection::Connection;
pub use self::kubeconfig::Target;
pub use self::usage::measure;
use super::{Event, Scope};
use crate::model::Kind;

fn requests(Scope { kind, namespace }: &Scope) -> kube::core::Request {
    let root = if kind.api_version().contains('/') { "apis" } else { "api" };
    let within = namespace.set().map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
    kube::core::Request::new(format!("/{root}/{}{within}/{}", kind.api_version(), kind.plural()))
}

/// Lists and watches every kind, healing by itself, until the receiver of `events` is dropped.
pub async fn follow(connection: Arc<Connection>, events: Sender<Event>, with_usage: bool) {
    let mut watchers = JoinSet::new();
    for kind in Kind::ALL {
        watchers.spawn(watch::Watcher::new(Scope::whole(*kind), connection.clone(), events.clone()).run());
    }
    if with_usage {
        watchers.spawn(usage::poll(connection, events.clone()));
    }
    events.closed().await;
}
