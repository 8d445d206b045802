//! The one outbound HTTP client: resolve, classify, then dial that very address. It follows no redirect
//! and heeds no ambient proxy setting.

mod body;
mod dialer;
mod guard;
mod gzip;
mod proxy;
mod stream;
mod tls;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Request, Response, Uri, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use model::{EgressSettings, WebUrl};
use tower::ServiceExt;

pub use body::Body;
pub use dialer::Dialer;
pub use guard::Trust;

pub use stream::Stream;

use crate::guard::Guard;
use crate::proxy::Proxy;

/// Node, uvicorn and Apache close an idle connection after 5 s. A request that crosses with that is lost, and
/// can't be sent again, since nothing tells it from one that the backend acted on.
///
/// Bound (Backends): The time that an idle connection to a backend is kept. Many servers close theirs soon after.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const HTTP2_STREAM_WINDOW: u32 = 512 * 1024;
const MAX_IDLE_PER_HOST: usize = 256;
const USER_AGENT: HeaderValue = HeaderValue::from_static(concat!("toolgate/", env!("CARGO_PKG_VERSION")));

/// One pool for each level of trust, so that a connection made under one is never reused under another.
#[derive(Clone)]
pub struct Egress {
    operator: Client,
    api: Client,
    unreviewed: Client,
    anonymous: Client,
    roots: tls::Roots,
    grpc: HttpsConnector<Dialer>,
}

#[derive(Clone, Debug)]
pub struct Client(Arc<Pool>);

#[derive(Debug)]
struct Pool {
    client: legacy::Client<HttpsConnector<Dialer>, Full<Bytes>>,
    connector: HttpsConnector<Dialer>,
    dialer: Dialer,
}

/// The steps of making a connection, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Dns,
    Guard,
    Tcp,
    Tls,
}

/// None of these texts holds the request's path or query, where a credential may be.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was sent.
    #[error("{1}")]
    Connect(Layer, String),
    /// The request may have arrived.
    #[error("the connection broke: {0}")]
    Broken(String),
    #[error("the reply is larger than the limit of {0} bytes")]
    TooLarge(usize),
}

/// Why a client can't be made from its settings. None of these texts holds a password or a part of a key.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("a proxy is http://HOST:PORT or http://USER:PASSWORD@HOST:PORT")]
    Proxy,
    #[error("cannot use the CA bundle {}: {cause}", path.display())]
    CaBundle { path: PathBuf, cause: String },
    #[error("{0}")]
    Tls(rustls::Error),
    #[error("`cert` holds no certificate in PEM")]
    Certificate,
    #[error("`key` holds no unencrypted private key in PEM")]
    Key,
    #[error("`cert` and `key` are not a usable pair: {0}")]
    Pair(rustls::Error),
}

impl Egress {
    /// `listen` has the gateway's own addresses, the public one first.
    pub fn new(settings: &EgressSettings, listen: &[SocketAddr]) -> Result<Self, SetupError> {
        let roots = tls::roots(settings.ca_bundle.as_deref(), true)?;
        let (tls, proxy) = (roots.clone().with_no_client_auth(), Proxy::new(settings)?.map(Arc::new));
        let allowed = |trust| settings.allow.clone().or_else(|| (trust == Trust::Unreviewed).then(Vec::new));
        let dialer = |trust| Dialer {
            guard: Arc::new(Guard { trust, allow: allowed(trust), listen: listen.into() }),
            proxy: proxy.clone(),
            always_tunnels: false,
        };
        let client = |trust| Client::new(tls.clone(), dialer(trust));
        let grpc = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http().enable_http2();
        Ok(Self {
            operator: client(Trust::Operator),
            api: client(Trust::Api),
            unreviewed: client(Trust::Unreviewed),
            anonymous: client(Trust::Anonymous),
            grpc: grpc.wrap_connector(Dialer { always_tunnels: true, ..dialer(Trust::Operator) }),
            roots,
        })
    }

    pub fn client(&self, trust: Trust) -> &Client {
        match trust {
            Trust::Operator => &self.operator,
            Trust::Api => &self.api,
            Trust::Unreviewed => &self.unreviewed,
            Trust::Anonymous => &self.anonymous,
        }
    }

    /// A pool of its own, so that no other server's request travels under this certificate. Both are PEM.
    pub fn client_with_certificate(&self, trust: Trust, cert: &str, key: &str) -> Result<Client, SetupError> {
        Ok(Client::new(
            tls::with_certificate(self.roots.clone(), cert, key)?,
            self.client(trust).0.dialer.clone(),
        ))
    }

    /// For a gRPC library, which brings its own HTTP/2, to reach an address of the operator's.
    pub fn grpc_connector(&self) -> HttpsConnector<Dialer> {
        self.grpc.clone()
    }
}

impl Client {
    /// For a command, which speaks to one gateway. Without TLS it saves reading the system's authorities.
    pub fn for_command(url: &WebUrl, ca_bundle: Option<&Path>) -> Result<Self, SetupError> {
        let tls = tls::roots(ca_bundle, url.url().scheme() == "https")?.with_no_client_auth();
        let guard = Arc::new(Guard { trust: Trust::Operator, allow: None, listen: Vec::new() });
        Ok(Self::new(tls, Dialer { guard, proxy: None, always_tunnels: false }))
    }

    fn new(tls: rustls::ClientConfig, dialer: Dialer) -> Self {
        #[expect(clippy::disallowed_methods, reason = "this is the one client")]
        let mut builder = legacy::Client::builder(TokioExecutor::new());
        builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT);
        builder.pool_max_idle_per_host(MAX_IDLE_PER_HOST);
        // A reply that waits for memory is not read, and must not use up the window of the others on its connection.
        builder
            .http2_initial_stream_window_size(HTTP2_STREAM_WINDOW)
            .http2_initial_connection_window_size(1 << 30);
        let secure = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_all_versions();
        let connector = secure.wrap_connector(dialer.clone());
        Self(Arc::new(Pool { client: builder.build(connector.clone()), connector, dialer }))
    }

    /// Resolves when the reply's head has arrived. The deadline is the caller's to set.
    pub async fn send(&self, mut request: Request<Bytes>) -> Result<Response<Incoming>, Error> {
        request.headers_mut().entry(header::USER_AGENT).or_insert(USER_AGENT);
        // Without it a server may choose any coding, and one that compresses a stream holds its events back.
        request.headers_mut().entry(header::ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        if let Some(password) =
            self.0.dialer.reading_proxy(request.uri()).and_then(|proxy| proxy.authorization.clone())
        {
            request.headers_mut().insert(header::PROXY_AUTHORIZATION, password);
        }
        self.0.client.request(request.map(Full::new)).await.map_err(|error| {
            if error.is_connect() { connect_error(&error) } else { Error::Broken(root_cause(&error)) }
        })
    }

    /// Makes a new connection and sends nothing on it.
    pub async fn reach(&self, uri: Uri) -> Result<(), Error> {
        self.0.connector.clone().oneshot(uri).await.map(drop).map_err(|error| connect_error(&*error))
    }

    /// Sends a request and reads a reply of at most `limit` bytes.
    pub async fn fetch(&self, request: Request<Bytes>, limit: usize) -> Result<Response<Bytes>, Error> {
        let (head, body) = Body::of(self.send(request).await?).into_parts();
        Ok(Response::from_parts(head, body.read(limit).await?))
    }
}

pub fn check_proxy(settings: &EgressSettings) -> Result<(), SetupError> {
    Proxy::new(settings).map(drop)
}

pub async fn read_body(body: Incoming, limit: usize) -> Result<Bytes, Error> {
    if hyper::body::Body::size_hint(&body).lower() > limit as u64 {
        return Err(Error::TooLarge(limit));
    }
    match Limited::new(body, limit).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(Error::TooLarge(limit)),
        Err(error) => Err(Error::Broken(root_cause(&*error))),
    }
}

type Cause<'a> = &'a (dyn std::error::Error + 'static);

fn causes(error: Cause<'_>) -> impl Iterator<Item = Cause<'_>> {
    std::iter::successors(Some(error), |error| error.source())
}

fn root_cause(error: Cause<'_>) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

/// The dialer names its own failures, so any other is the TLS handshake's.
fn connect_error(error: Cause<'_>) -> Error {
    let from_dialer = causes(error).find_map(|cause| cause.downcast_ref::<Error>()).cloned();
    from_dialer.unwrap_or_else(|| Error::Connect(Layer::Tls, format!("TLS failed: {}", root_cause(error))))
}
