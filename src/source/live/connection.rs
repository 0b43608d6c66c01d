//! Finds the cluster as kubectl does, and sends it GET requests.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use http::{Request, Response, StatusCode, header};
use http_body_util::BodyExt;
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use tokio::sync::Mutex;

use crate::model::Text;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The API server gives up on a request after a minute.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(65);
const LEAST_CLIENT_AGE: Duration = Duration::from_secs(2);

const CHOICES: &str = "Choose a source:
  --kubeconfig FILE, --context NAME   a live cluster (or set KUBECONFIG, or run inside a pod)
  --from PATH                         a dump, such as: kubectl get nodes,pods -A -o json
  --demo                              a built-in cluster to look around in";

#[derive(Debug, Clone, Default)]
pub struct Target {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// The user and the groups to act as.
    pub user: Option<String>,
    pub groups: Vec<String>,
    /// Where to look for a kind that may not be listed across the cluster.
    pub namespaces: Vec<Text>,
}

pub struct Connection {
    /// The kubeconfig's context, or `in-cluster`.
    pub name: String,
    pub server: String,
    /// The namespace of the context, or of the pod that this runs in.
    pub(super) home: Text,
    pub(super) target: Target,
    client: Mutex<(Client, Instant)>,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{message} (HTTP {})", .status.as_u16())]
    Refused { status: StatusCode, message: String, retry_after: Option<Duration> },
    #[error("{0}")]
    Unreachable(String),
    #[error("the API server went silent")]
    Silent,
}

impl Failure {
    /// Keeps the innermost cause, which is the one that says what happened.
    pub fn unreachable(error: &(dyn std::error::Error + 'static)) -> Self {
        let cause = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
        Self::Unreachable(format!("cannot reach the API server: {cause}"))
    }

    pub fn status(&self) -> Option<StatusCode> {
        if let Self::Refused { status, .. } = self { Some(*status) } else { None }
    }
}

impl Connection {
    pub async fn open(mut target: Target) -> anyhow::Result<Self> {
        let (config, context) = configure(&target).await?;
        // The kubeconfig is read again for new credentials, and must not lead elsewhere then.
        target.context = context.clone();
        let (server, home) = (config.cluster_url.to_string(), config.default_namespace.as_str().into());
        let client = Mutex::new((connect(config, &target).await?, Instant::now()));
        Ok(Self { name: context.unwrap_or_else(|| "in-cluster".into()), server, home, target, client })
    }

    /// Sends the request, and returns once a successful reply has begun.
    pub async fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Body>, Failure> {
        let client = self.client.lock().await.0.clone();
        let reply = tokio::time::timeout(REQUEST_TIMEOUT, client.send(request.map(Body::from))).await;
        let failure = match reply.map_err(|_| Failure::Silent)? {
            Ok(reply) if reply.status().is_success() => return Ok(reply),
            Ok(reply) => refusal(reply).await,
            Err(error) => Failure::unreachable(&error),
        };
        if failure.status().is_none_or(|status| status == StatusCode::UNAUTHORIZED) {
            self.renew().await;
        }
        Err(failure)
    }

    pub async fn fetch(&self, request: Request<Vec<u8>>) -> Result<Vec<u8>, Failure> {
        read_body(self.send(request).await?).await
    }

    /// Picks up a rotated token or certificate. If that fails, the old client stays.
    async fn renew(&self) {
        let mut current = self.client.lock().await;
        if current.1.elapsed() >= LEAST_CLIENT_AGE {
            if let Ok((config, _)) = configure(&self.target).await
                && config.cluster_url.to_string() == self.server
                && let Ok(client) = connect(config, &self.target).await
            {
                current.0 = client;
            }
            current.1 = Instant::now();
        }
    }
}

async fn read_body(reply: Response<Body>) -> Result<Vec<u8>, Failure> {
    let body = tokio::time::timeout(REQUEST_TIMEOUT, reply.into_body().collect()).await.map_err(|_| Failure::Silent)?;
    Ok(body.map_err(|error| Failure::unreachable(&error))?.to_bytes().into())
}

async fn refusal(reply: Response<Body>) -> Failure {
    let status = reply.status();
    let seconds = reply.headers().get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let body = read_body(reply).await.unwrap_or_default();
    let stated = serde_json::from_slice::<kube::core::Status>(&body).map(|status| status.message);
    let message = stated.ok().filter(|message| !message.is_empty());
    let message = message.unwrap_or_else(|| status.canonical_reason().unwrap_or("refused").into());
    Failure::Refused { status, message, retry_after: seconds.map(Duration::from_secs) }
}

/// The configuration, and the name of its context if it came from a kubeconfig.
async fn configure(target: &Target) -> anyhow::Result<(Config, Option<String>)> {
    let file = match &target.kubeconfig {
        Some(path) => Kubeconfig::read_from(path)
            .map_err(without_quotes)
            .with_context(|| format!("cannot read {}", path.display()))?,
        None => match (Kubeconfig::read().map_err(without_quotes), Config::incluster()) {
            (Ok(file), _) if !file.contexts.is_empty() => file,
            (_, Ok(config)) if target.context.is_none() => return Ok((config, None)),
            (Err(error), _) => bail!("found no cluster to read ({error}).\n{CHOICES}"),
            (Ok(_), _) => bail!("found no cluster to read: the kubeconfig has no context.\n{CHOICES}"),
        },
    };
    let known: Vec<_> = file.contexts.iter().map(|context| context.name.as_str()).collect();
    let context = match target.context.as_ref().or(file.current_context.as_ref()).filter(|name| !name.is_empty()) {
        Some(name) if known.contains(&name.as_str()) => name.clone(),
        Some(name) => bail!("the kubeconfig has no context {name:?}. It has: {}", known.join(", ")),
        None => bail!("the kubeconfig has no current context. It has: {}\n{CHOICES}", known.join(", ")),
    };
    let options = KubeConfigOptions { context: Some(context.clone()), ..KubeConfigOptions::default() };
    Ok((Config::from_custom_kubeconfig(file, &options).await.map_err(without_quotes)?, Some(context)))
}

/// A parse error goes on to quote the kubeconfig's lines, credentials included.
fn without_quotes(error: kube::config::KubeconfigError) -> anyhow::Error {
    anyhow::anyhow!("{}", error.to_string().lines().next().unwrap_or_default())
}

async fn connect(mut config: Config, target: &Target) -> anyhow::Result<Client> {
    if target.user.is_some() {
        config.auth_info.impersonate = target.user.clone();
        config.auth_info.impersonate_groups = Some(target.groups.clone());
    }
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    // The watchers back off themselves, and say that the mirror is stale meanwhile.
    config.default_retry = false;
    // An exec plugin runs as a blocking child process.
    tokio::task::spawn_blocking(|| Client::try_from(config)).await?.context("cannot set up the connection")
}
