//! `stowage serve`.

use std::time::Duration;

use anyhow::Context;
use tokio::net::TcpListener;

use super::args::Serve;
use super::open::{Purpose, open};
use super::{print, warn};
use crate::history::Retention;
use crate::service::shapes;
use crate::web::{self, Exposure};

/// How long requests that are under way, and then the history, get to finish.
const GRACE: Duration = Duration::from_secs(2);

pub async fn serve(
    Serve { listen, frame_ancestors, retention, retention_size, source, simulation }: Serve,
) -> anyhow::Result<()> {
    let exposure = Exposure::new(listen.ip(), &frame_ancestors)?;
    anyhow::ensure!(retention_size.value() >= 1 << 20, "--retention-size must be at least 1Mi");
    // Bound first, so that a port that is taken is reported before a long read.
    let listener = TcpListener::bind(listen)
        .await
        .with_context(|| format!("cannot listen on {listen}; choose another address with --listen"))?;
    let retention =
        Retention { age: retention.as_millis().try_into().unwrap_or(i64::MAX), bytes: retention_size.value() };
    let opened = open(&source, &simulation, Purpose::Serve(retention)).await?;
    tokio::spawn(shapes::keep_counting(opened.cluster.clone()));
    if !listen.ip().is_loopback() {
        warn(
            "warning: there is no sign-in, so anyone who can reach this address can read the cluster's nodes and pods",
        );
    }
    let (router, address) = (web::router(opened.cluster.clone(), exposure)?, listener.local_addr()?);
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let server =
        tokio::spawn(axum::serve(listener, router).with_graceful_shutdown(async { drop(stopped.await) }).into_future());
    let signal = stop_signal()?;
    print(format!("Stowage is showing {} on http://{address}\n", opened.about))?;
    signal.await;
    drop(stop);
    let _ = tokio::time::timeout(GRACE, server).await;
    if let Some(history) = &opened.cluster.history {
        let _ = tokio::time::timeout(GRACE * 2, history.stop()).await;
    }
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
