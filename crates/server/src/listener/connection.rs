//! Clients' connections: HTTP on each, their limits, and their end at a shutdown.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use admission::{Claim, Holder, Pool};
use axum::Router;
use axum::extract::ConnectInfo;
use http::header::CONNECTION;
use http::{HeaderValue, Request, Version};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use super::heads::Counted;
use super::pace::Pace;

/// Bound (Connections and sessions): Connections from clients.
const MAX_CONNECTIONS: usize = 30_000;
/// Bound (Connections and sessions): The part of all connections that one address may have.
const ADDRESS_PERCENT: u8 = 90;
/// Bound (Connections and sessions): HTTP/2 streams on one connection.
const MAX_HTTP2_STREAMS: u32 = 100;
/// A body that waits for memory is not read, so each stream has a window that the others can't use up.
const HTTP2_STREAM_WINDOW: u32 = 256 * 1024;
const MAX_HEADER_BYTES: usize = 64 * 1024;
/// Finds the connections whose client has vanished.
const HTTP2_PING_INTERVAL: Duration = Duration::from_secs(120);
/// A request may be on its way on a connection that looks idle, and a proxy won't send a POST again.
const LINGER: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Phase {
    Open,
    NotAccepting,
    ClosingIdle,
    Cut,
}

/// The connections of one port, or of several that stop together.
pub struct Connections {
    http: Builder<TokioExecutor>,
    client_timeout: Duration,
    /// Replies then ask the client not to use their connection again.
    is_leaving: Arc<AtomicBool>,
    phase: watch::Sender<Phase>,
    /// By the peer's address, which may be that of a proxy that all callers come through.
    places: Pool,
    tasks: TaskTracker,
}

impl Connections {
    pub fn new(client_timeout: Duration, is_leaving: Arc<AtomicBool>) -> Arc<Self> {
        let mut http = Builder::new(TokioExecutor::new());
        http.http1().max_buf_size(4 * MAX_HEADER_BYTES);
        http.http2()
            .timer(TokioTimer::new())
            .keep_alive_interval(HTTP2_PING_INTERVAL)
            .max_concurrent_streams(MAX_HTTP2_STREAMS)
            .initial_stream_window_size(HTTP2_STREAM_WINDOW)
            .initial_connection_window_size(MAX_HTTP2_STREAMS * HTTP2_STREAM_WINDOW)
            .max_header_list_size(MAX_HEADER_BYTES as u32);
        Arc::new(Self {
            http,
            client_timeout,
            is_leaving,
            phase: watch::Sender::new(Phase::Open),
            places: Pool::new(MAX_CONNECTIONS),
            tasks: TaskTracker::new(),
        })
    }

    pub(super) fn phase(&self) -> watch::Receiver<Phase> {
        self.phase.subscribe()
    }

    pub(super) fn take(
        self: &Arc<Self>,
        stream: TcpStream,
        peer: SocketAddr,
        tls: Option<TlsAcceptor>,
        router: Router,
    ) {
        let Some(place) = self.places.try_claim(Holder::new(peer.ip()).up_to(ADDRESS_PERCENT), 1) else {
            let peer = peer.ip();
            return tracing::warn!(%peer, "a connection was refused: its address has its share of the limit of {MAX_CONNECTIONS}");
        };
        _ = stream.set_nodelay(true);
        let this = self.clone();
        match tls {
            None => self.tasks.spawn(async move { this.serve(stream, peer, router, place).await }),
            Some(tls) => self.tasks.spawn(async move {
                let mut phase = this.phase();
                let handshake = tokio::select! {
                    handshake = Box::pin(tokio::time::timeout(this.client_timeout, tls.accept(stream))) => handshake,
                    _ = phase.wait_for(|phase| *phase >= Phase::ClosingIdle) => return,
                };
                if let Ok(Ok(stream)) = handshake {
                    this.serve(Box::new(stream), peer, router, place).await;
                }
            }),
        };
    }

    pub fn stop_accepting(&self) {
        self.phase.send_replace(Phase::NotAccepting);
    }

    /// Once no more are taken: lets running requests end, and at `deadline` cuts off those that have not.
    pub async fn drain(&self, deadline: Instant) {
        self.tasks.close();
        for (until, phase) in
            [(deadline.min(Instant::now() + LINGER), Phase::ClosingIdle), (deadline, Phase::Cut)]
        {
            _ = tokio::time::timeout_at(until, self.tasks.wait()).await;
            self.phase.send_replace(phase);
        }
        self.tasks.wait().await;
    }

    async fn serve(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        peer: SocketAddr,
        router: Router,
        _place: Claim,
    ) {
        let pace = Pace::new(self.client_timeout);
        let stream = Counted::new(stream, pace.clone(), Holder::new(peer.ip()));
        let answer = |mut request: Request<Incoming>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            let (transfer, is_http1) = (pace.begin(), request.version() < Version::HTTP_2);
            let is_leaving = self.is_leaving.clone();
            let answering = router.clone().oneshot(request.map(|body| transfer.receive(body)));
            async move {
                let Ok(mut response) = answering.await;
                if is_http1 && is_leaving.load(Ordering::Relaxed) {
                    response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
                }
                Ok::<_, Infallible>(response.map(|body| transfer.send(body)))
            }
        };
        let mut connection = pin!(self.http.serve_connection(TokioIo::new(stream), service_fn(answer)));
        let (mut phase, mut too_slow) = (self.phase(), pin!(pace.fallen_behind()));
        phase.mark_changed();
        loop {
            tokio::select! {
                biased;
                _ = &mut connection => return,
                () = &mut too_slow => return,
                _ = phase.changed() => match *phase.borrow() {
                    Phase::Open | Phase::NotAccepting => {}
                    Phase::ClosingIdle => connection.as_mut().graceful_shutdown(),
                    Phase::Cut => return,
                },
            }
        }
    }
}
