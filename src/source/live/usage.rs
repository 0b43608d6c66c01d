//! Polls metrics.k8s.io, which cannot be watched.

use std::sync::Arc;
use std::time::Duration;

use http::{Request, StatusCode};
use jiff::Timestamp;
use serde::Deserialize;
use tokio::sync::mpsc::Sender;

use super::connection::Connection;
use crate::model::usage::{Usage, Used};
use crate::model::{Key, Quantity, Text};
use crate::source::Event;

const EVERY: Duration = Duration::from_secs(30);
/// An API that is registered but has no server behind it can hang for a minute.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
struct List {
    items: Option<Vec<Item>>,
}

/// A NodeMetrics, or a PodMetrics with its containers.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Item {
    metadata: Name,
    timestamp: Option<Timestamp>,
    usage: Amounts,
    containers: Option<Vec<Item>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Name {
    name: Text,
    namespace: Text,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Amounts {
    cpu: String,
    memory: String,
}

impl Item {
    /// `None` if an amount cannot be read, so that one bad item spoils no other.
    fn used(&self) -> Option<Used> {
        match &self.containers {
            Some(containers) => {
                containers.iter().try_fold(Used::default(), |sum, each| Used::sum(Some(sum), Some(each.used()?)))
            }
            None => Some(Used {
                nanocores: Quantity::parse_nanos(&self.usage.cpu).ok()?,
                bytes: self.usage.memory.parse::<Quantity>().ok()?.value(),
            }),
        }
    }
}

async fn list(connection: &Connection, resource: &str) -> Result<Vec<Item>, String> {
    let request = Request::get(format!("/apis/metrics.k8s.io/v1beta1/{resource}"))
        .body(Vec::new())
        .map_err(|error| error.to_string())?;
    let body =
        tokio::time::timeout(PATIENCE, connection.fetch(request)).await.map_err(|_| "metrics.k8s.io did not answer")?;
    let body = body.map_err(|failure| match failure.status() {
        Some(StatusCode::NOT_FOUND) => "the cluster does not serve metrics.k8s.io; install metrics-server".into(),
        _ => format!("metrics.k8s.io cannot be read: {failure}"),
    })?;
    let list: List = tokio::task::block_in_place(|| serde_json::from_slice(&body))
        .map_err(|error| format!("metrics.k8s.io cannot be read: {error}"))?;
    Ok(list.items.unwrap_or_default())
}

pub async fn measure(connection: &Connection) -> Usage {
    let mut usage = Usage::default();
    let read = async {
        let nodes = list(connection, "nodes").await?;
        usage.at = nodes.iter().filter_map(|node| node.timestamp).max();
        usage.nodes = nodes.iter().filter_map(|node| Some((node.metadata.name.clone(), node.used()?))).collect();
        let pods = list(connection, "pods").await?;
        usage.pods = pods
            .iter()
            .filter_map(|pod| Some((Key::new(&pod.metadata.namespace, &pod.metadata.name), pod.used()?)))
            .collect();
        Ok(())
    };
    let failure = read.await.err();
    Usage { failure, ..usage }
}

pub async fn poll(connection: Arc<Connection>, events: Sender<Event>) {
    while events.send(Event::Usage(measure(&connection).await)).await.is_ok() {
        tokio::time::sleep(EVERY).await;
    }
}
