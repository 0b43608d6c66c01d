//! `stowage serve` and `stowage embed-link`.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, ensure};
use tokio::net::TcpListener;

use super::args::{AccessFlags, EmbedLink, Serve};
use super::open::{Purpose, open};
use super::{print, warn};
use crate::history::Retention;
use crate::service::{Params, shapes};
use crate::web::{self, Access, EmbedKey, Exposure, Proxy, Tokens};

/// How long requests that are under way, and then the history, get to finish.
const GRACE: Duration = Duration::from_secs(2);

fn access(listen: SocketAddr, flags: AccessFlags) -> anyhow::Result<(Access, Exposure)> {
    let access = Access {
        tokens: flags.token_file.map(Tokens::open).transpose()?,
        proxy: Some(Proxy { networks: flags.trusted_proxies, user_header: flags.proxy_user_header })
            .filter(|proxy| !proxy.networks.is_empty()),
        embed_key: flags.embed_key_file.map(EmbedKey::open).transpose()?,
    };
    let is_loopback = listen.ip().to_canonical().is_loopback();
    ensure!(access.is_open() || !flags.no_auth, "--no-auth cannot go with --token-file or --trusted-proxies");
    ensure!(
        !access.is_open() || flags.no_auth || is_loopback,
        "others can reach {listen}, so choose who gets in:
  --token-file FILE          bearer tokens, with a sign-in page for browsers
  --trusted-proxies ADDRESS  an authenticating proxy, such as oauth2-proxy
  --no-auth                  everyone"
    );
    if flags.no_auth && !is_loopback {
        warn("there is no sign-in, so anyone who can reach this address can read the cluster's nodes and pods");
    }
    let hosts = is_loopback.then_some(flags.allowed_hosts);
    Ok((access, Exposure::new(hosts, &flags.frame_ancestors, &flags.cors_origins)?))
}

pub fn embed_link(EmbedLink { panel, embed_key_file, expires }: EmbedLink) -> anyhow::Result<()> {
    let panels: Vec<_> = web::panels().collect();
    ensure!(panels.iter().any(|path| path == panel.path()), "{} is no panel: use {}", panel.path(), panels.join(", "));
    let until = jiff::Timestamp::now().checked_add(expires).context("--expires is too long")?;
    let link = EmbedKey::open(embed_key_file)?.sign(panel.path(), Params::parse(panel.query().unwrap_or("")), until)?;
    let origin = panel.scheme().zip(panel.authority()).map(|(scheme, host)| format!("{scheme}://{host}"));
    Ok(print(format!("{}{link}\n", origin.unwrap_or_default()))?)
}

pub async fn serve(
    Serve { listen, retention, retention_size, access: flags, source, simulation, .. }: Serve,
) -> anyhow::Result<()> {
    let (access, exposure) = access(listen, flags)?;
    ensure!(retention_size.value() >= 1 << 20, "--retention-size must be at least 1Mi");
    // Bound first, so that a port that is taken is reported before a long read.
    let listener = TcpListener::bind(listen)
        .await
        .with_context(|| format!("cannot listen on {listen}; choose another address with --listen"))?;
    // A client that stops reading would otherwise hold its reply in memory for ever.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&listener).set_tcp_user_timeout(Some(Duration::from_secs(30)))?;
    let retention =
        Retention { age: retention.as_millis().try_into().unwrap_or(i64::MAX), bytes: retention_size.value() };
    let opened = open(&source, &simulation, Purpose::Serve(retention)).await?;
    tokio::spawn(shapes::keep_counting(opened.cluster.clone()));
    let (router, address) = (web::router(opened.cluster.clone(), access, exposure)?, listener.local_addr()?);
    let router = router.into_make_service_with_connect_info::<SocketAddr>();
    let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
    let server =
        tokio::spawn(axum::serve(listener, router).with_graceful_shutdown(async { drop(stopped.await) }).into_future());
    let signal = stop_signal()?;
    super::log::announce(&format!("Stowage is showing {} on http://{address}", opened.about))?;
    signal.await;
    tracing::info!("stopping");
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
