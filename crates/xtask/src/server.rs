//! A static file server.

use std::net::Ipv4Addr;
use std::path::Path;

use anyhow::{Context, Result};
use axum::Router;
use axum::http::{HeaderName, HeaderValue};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tower_http::services::ServeDir;
use tower_http::set_header::SetResponseHeaderLayer;

/// Serves `folder` as any plain static host would.
pub fn files(folder: &Path) -> Router {
    Router::new().fallback_service(ServeDir::new(folder))
}

/// Allows threads, and adds the site's policy for its workers, which do not inherit the page's.
pub fn isolated(router: Router) -> Router {
    let policy = "default-src 'self'; img-src 'self' data:; script-src 'self' 'wasm-unsafe-eval'";
    with_headers(allowing_threads(router), [("content-security-policy", policy), ("cache-control", "no-cache")])
}

pub fn allowing_threads(router: Router) -> Router {
    with_headers(
        router,
        [("cross-origin-opener-policy", "same-origin"), ("cross-origin-embedder-policy", "require-corp")],
    )
}

fn with_headers(router: Router, headers: [(&'static str, &'static str); 2]) -> Router {
    headers.into_iter().fold(router, |router, (name, value)| {
        router.layer(SetResponseHeaderLayer::overriding(HeaderName::from_static(name), HeaderValue::from_static(value)))
    })
}

/// Stops when dropped.
pub struct Server {
    /// As this computer reaches it.
    pub url: String,
    pub port: u16,
    task: JoinHandle<std::io::Result<()>>,
}

impl Server {
    /// On loopback. Port 0 means any free port.
    pub async fn start(router: Router, port: u16) -> Result<Self> {
        Self::start_on(Ipv4Addr::LOCALHOST, router, port).await
    }

    pub async fn start_on(address: Ipv4Addr, router: Router, port: u16) -> Result<Self> {
        let listener =
            TcpListener::bind((address, port)).await.with_context(|| format!("cannot listen on port {port}"))?;
        let port = listener.local_addr()?.port();
        let task = tokio::spawn(axum::serve(listener, router).into_future());
        Ok(Self { url: format!("http://{}:{port}/", Ipv4Addr::LOCALHOST), port, task })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}
