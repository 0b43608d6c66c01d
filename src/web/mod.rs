//! The HTTP faces: pages, panels, REST and GraphQL.

mod assets;
mod error;
mod graphql;
mod guard;
mod pages;
mod rest;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::routing::get;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::{CompressionLayer, CompressionLevel};

use self::error::ApiError;
pub use self::guard::Exposure;
use crate::service::{Cluster, Problem};
use crate::source::manifest::MAX_MANIFEST_BYTES;

/// A manifest of the largest size still fits once a form has percent-encoded it.
const MAX_BODY_BYTES: usize = 3 * MAX_MANIFEST_BYTES + (64 << 10);

pub fn router(cluster: Arc<Cluster>, exposure: Exposure) -> anyhow::Result<Router> {
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .nest("/api/v1", rest::routes())
        .merge(graphql::routes()?)
        .merge(assets::routes())
        .merge(pages::routes())
        .with_state(cluster);
    Ok(guard::protect(routes, exposure)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(CompressionLayer::new().quality(CompressionLevel::Precise(2)))
        .layer(CatchPanicLayer::custom(|_| {
            axum::response::IntoResponse::into_response(ApiError::from(Problem::internal("a handler panicked")))
        })))
}

async fn ready(State(cluster): State<Arc<Cluster>>) -> Result<(StatusCode, &'static str), ApiError> {
    Ok(cluster.latest().map(|_| (StatusCode::OK, "ready\n"))?)
}
