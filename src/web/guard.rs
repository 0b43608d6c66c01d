//! What keeps other sites from using a visitor's browser against this server.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use tower_http::csrf::CsrfLayer;

use super::error::ApiError;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors";

/// Who can reach the server, and who may frame its panels.
pub struct Exposure {
    on_loopback: bool,
    page_policy: HeaderValue,
    panel_policy: HeaderValue,
}

impl Exposure {
    /// Each of `frame_ancestors` is a source in the sense of a content security policy.
    pub fn new(address: IpAddr, frame_ancestors: &[String]) -> anyhow::Result<Self> {
        let is_source = |source: &&String| {
            source.chars().all(|letter| letter.is_ascii_alphanumeric() || "*:/.-[]".contains(letter))
        };
        if let Some(bad) = frame_ancestors.iter().find(|source| !is_source(source)) {
            anyhow::bail!("--frame-ancestors takes origins such as https://grafana.example.com, or *, and not {bad:?}");
        }
        let panel_policy = format!("{POLICY} 'self' {}", frame_ancestors.join(" ")).trim_end().parse()?;
        Ok(Self { on_loopback: address.is_loopback(), page_policy: format!("{POLICY} 'none'").parse()?, panel_policy })
    }
}

pub fn protect(routes: Router, exposure: Exposure) -> Router {
    routes.layer(CsrfLayer::new()).layer(middleware::from_fn_with_state(Arc::new(exposure), guard))
}

fn is_local(host: &HeaderValue) -> bool {
    let Ok(authority) = Authority::try_from(host.as_bytes()) else { return false };
    let name = authority.host().trim_matches(['[', ']']).to_ascii_lowercase();
    name == "localhost" || name.ends_with(".localhost") || name.parse::<IpAddr>().is_ok()
}

async fn guard(State(exposure): State<Arc<Exposure>>, request: Request, next: Next) -> Response {
    // Another site can point its own name at 127.0.0.1, and would then count as the same origin.
    if exposure.on_loopback && !request.headers().get(header::HOST).is_none_or(is_local) {
        let detail =
            "this server listens on loopback and answers only to localhost or an IP address in the Host header".into();
        return ApiError { status: StatusCode::FORBIDDEN, detail }.into_response();
    }
    let policy =
        if request.uri().path().starts_with("/embed/") { &exposure.panel_policy } else { &exposure.page_policy };
    let mut response = next.run(request).await;
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_SECURITY_POLICY, policy.clone());
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-cache"));
    response
}
