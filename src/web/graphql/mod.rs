//! GraphQL over the same operations and result types as REST.

mod fields;
mod types;

use std::sync::Arc;

use async_graphql::dynamic::Schema;
use axum::body::Bytes;
use axum::extract::State;
use axum::extract::rejection::BytesRejection;
use axum::routing::{get, post};
use axum::{Json, Router};

use self::fields::Visit;
use super::error::ApiError;
use super::rest::parse_json;
use crate::service::{Cluster, Problem};

const MAX_QUERY_BYTES: usize = 64 << 10;
/// Each spread is expanded again wherever it is used, so their number bounds that work.
const MAX_SPREADS: usize = 32;
/// The standard introspection query nests 15 deep.
const MAX_DEPTH: usize = 20;
const MAX_FIELDS: usize = 2000;

fn schema() -> anyhow::Result<Schema> {
    let builder = fields::builder()
        .limit_depth(MAX_DEPTH)
        .limit_recursive_depth(MAX_DEPTH + 12)
        .limit_complexity(MAX_FIELDS)
        .limit_directives(10);
    builder.finish().map_err(|error| anyhow::anyhow!("the GraphQL schema is inconsistent: {error}"))
}

pub fn routes() -> anyhow::Result<Router<Arc<Cluster>>> {
    let schema = schema()?;
    let sdl = schema.sdl();
    Ok(Router::new()
        .route("/graphql", post(async move |cluster, body| execute(schema, cluster, body).await))
        .route("/schema.graphql", get(async || sdl)))
}

async fn execute(
    schema: Schema,
    State(cluster): State<Arc<Cluster>>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<async_graphql::Response>, ApiError> {
    let request: async_graphql::Request = parse_json(&body?)?;
    if request.query.len() > MAX_QUERY_BYTES {
        return Err(Problem::bad(format!(
            "the query is longer than {} KiB: pass a manifest as a variable",
            MAX_QUERY_BYTES >> 10
        ))
        .into());
    }
    if request.query.matches("...").count() > MAX_SPREADS {
        return Err(Problem::bad(format!("the query has more than {MAX_SPREADS} fragment spreads")).into());
    }
    let visit = Arc::new(Visit::new(cluster));
    let mut response = schema.execute(request.data(visit.clone())).await;
    // Every reply says how fresh it is, whether or not the query asked.
    response.extensions.extend(visit.info().await.map(|info| ("snapshot".to_owned(), info)));
    Ok(Json(response))
}
