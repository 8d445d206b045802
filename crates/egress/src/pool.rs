//! A client's connections, which begin anew when the authorities or the proxy change.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use bytes::Bytes;
use http_body_util::Full;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::client::ResolvesClientCert;

use crate::guard::Guard;
use crate::proxy::Proxy;
use crate::{Dialer, tls};

/// Node, uvicorn and Apache close an idle connection after 5 s. A request that crosses with that is lost, and
/// can't be sent again, since nothing tells it from one that the backend acted on.
///
/// Bound (Backends): The time that an idle connection to a backend is kept. Many servers close theirs soon after.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const HTTP2_STREAM_WINDOW: u32 = 512 * 1024;
const MAX_IDLE_PER_HOST: usize = 256;

/// What comes from files that are rotated.
pub(crate) struct Outbound {
    pub roots: tls::Roots,
    pub proxy: Option<Arc<Proxy>>,
}

impl fmt::Debug for Outbound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outbound").field("proxy", &self.proxy).finish_non_exhaustive()
    }
}

#[derive(Debug)]
pub(crate) struct Pools {
    pub outbound: Arc<ArcSwap<Outbound>>,
    pub guard: Arc<Guard>,
    certificate: Option<Arc<dyn ResolvesClientCert>>,
    current: ArcSwap<Pool>,
}

#[derive(Debug)]
pub(crate) struct Pool {
    made_for: Arc<Outbound>,
    pub client: legacy::Client<HttpsConnector<Dialer>, Full<Bytes>>,
    pub connector: HttpsConnector<Dialer>,
    pub dialer: Dialer,
}

impl Pools {
    pub fn new(
        outbound: Arc<ArcSwap<Outbound>>,
        guard: Arc<Guard>,
        certificate: Option<Arc<dyn ResolvesClientCert>>,
    ) -> Self {
        let current =
            ArcSwap::from_pointee(Pool::new(outbound.load_full(), guard.clone(), certificate.clone()));
        Self { outbound, guard, certificate, current }
    }

    /// Requests that are under way finish on the pool that they began with. A new pool resumes no TLS session, so an
    /// authority that was removed vouches for nothing more.
    pub fn current(&self) -> Arc<Pool> {
        let (pool, outbound) = (self.current.load_full(), self.outbound.load());
        if Arc::ptr_eq(&pool.made_for, &outbound) {
            return pool;
        }
        let pool = Arc::new(Pool::new(Arc::clone(&outbound), self.guard.clone(), self.certificate.clone()));
        self.current.store(pool.clone());
        pool
    }
}

impl Pool {
    fn new(
        outbound: Arc<Outbound>,
        guard: Arc<Guard>,
        certificate: Option<Arc<dyn ResolvesClientCert>>,
    ) -> Self {
        #[expect(clippy::disallowed_methods, reason = "this is the one client")]
        let mut builder = legacy::Client::builder(TokioExecutor::new());
        builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT);
        builder.pool_max_idle_per_host(MAX_IDLE_PER_HOST);
        // A reply that waits for memory is not read, and must not use up the window of the others on its connection.
        builder
            .http2_initial_stream_window_size(HTTP2_STREAM_WINDOW)
            .http2_initial_connection_window_size(1 << 30);
        let tls = match certificate {
            Some(certificate) => outbound.roots.clone().with_client_cert_resolver(certificate),
            None => outbound.roots.clone().with_no_client_auth(),
        };
        let dialer = Dialer { guard, proxy: outbound.proxy.clone(), always_tunnels: false };
        let secure = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_all_versions();
        let connector = secure.wrap_connector(dialer.clone());
        Self { made_for: outbound, client: builder.build(connector.clone()), connector, dialer }
    }
}
