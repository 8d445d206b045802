//! The one outbound HTTP client: resolve, classify, then dial that very address. It follows no redirect
//! and heeds no ambient proxy setting.

mod body;
mod dialer;
mod guard;
mod gzip;
mod pool;
mod proxy;
mod stream;
mod tls;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arc_swap::ArcSwap;
use bytes::Bytes;
use http::{HeaderValue, Request, Response, Uri, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper_rustls::{HttpsConnectorBuilder, MaybeHttpsStream};
use model::{EgressSettings, WebUrl};
use tower::util::BoxCloneService;
use tower::{BoxError, ServiceExt, service_fn};

pub use body::Body;
pub use dialer::Dialer;
pub use guard::Trust;

pub use stream::Stream;

use crate::guard::Guard;
use crate::pool::{Outbound, Pools};
use crate::proxy::Proxy;

const USER_AGENT: HeaderValue = HeaderValue::from_static(concat!("toolgate/", env!("CARGO_PKG_VERSION")));

/// One pool for each level of trust, so that a connection made under one is never reused under another.
#[derive(Clone)]
pub struct Egress {
    operator: Client,
    api: Client,
    unreviewed: Client,
    anonymous: Client,
    ca_bundle: Option<PathBuf>,
    outbound: Arc<ArcSwap<Outbound>>,
}

#[derive(Clone, Debug)]
pub struct Client(Arc<Pools>);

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
        let outbound =
            Arc::new(ArcSwap::from_pointee(Outbound { roots, proxy: Proxy::new(settings)?.map(Arc::new) }));
        let allowed = |trust| settings.allow.clone().or_else(|| (trust == Trust::Unreviewed).then(Vec::new));
        let client = |trust| {
            let guard = Arc::new(Guard { trust, allow: allowed(trust), listen: listen.into() });
            Client(Pools::new(outbound.clone(), guard, None).into())
        };
        Ok(Self {
            operator: client(Trust::Operator),
            api: client(Trust::Api),
            unreviewed: client(Trust::Unreviewed),
            anonymous: client(Trust::Anonymous),
            ca_bundle: settings.ca_bundle.clone(),
            outbound,
        })
    }

    pub fn ca_bundle(&self) -> Option<&Path> {
        self.ca_bundle.as_deref()
    }

    /// Reads the authorities again, for every client that was made of this. On an error, nothing changes.
    pub fn reread_authorities(&self) -> Result<(), SetupError> {
        let roots = tls::roots(self.ca_bundle(), true)?;
        self.outbound.rcu(|before| Outbound { roots: roots.clone(), proxy: before.proxy.clone() });
        Ok(())
    }

    /// The same for the proxy of `settings`.
    pub fn replace_proxy(&self, settings: &EgressSettings) -> Result<(), SetupError> {
        let proxy = Proxy::new(settings)?.map(Arc::new);
        self.outbound.rcu(|before| Outbound { roots: before.roots.clone(), proxy: proxy.clone() });
        Ok(())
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
        let tls = tls::with_certificate(self.outbound.load().roots.clone(), cert, key)?;
        let guard = self.client(trust).0.guard.clone();
        Ok(Client(Pools::new(self.outbound.clone(), guard, Some(tls.client_auth_cert_resolver)).into()))
    }

    /// For a gRPC library, which brings its own HTTP/2, to reach an address of the operator's.
    pub fn grpc_connector(&self) -> BoxCloneService<Uri, MaybeHttpsStream<Stream>, BoxError> {
        let pools = self.operator.0.clone();
        BoxCloneService::new(service_fn(move |uri: Uri| {
            let outbound = pools.outbound.load();
            let dialer =
                Dialer { guard: pools.guard.clone(), proxy: outbound.proxy.clone(), always_tunnels: true };
            let secure =
                HttpsConnectorBuilder::new().with_tls_config(outbound.roots.clone().with_no_client_auth());
            secure.https_or_http().enable_http2().wrap_connector(dialer).oneshot(uri)
        }))
    }
}

impl Client {
    /// For a command, which speaks to one gateway. Without TLS it saves reading the system's authorities.
    pub fn for_command(url: &WebUrl, ca_bundle: Option<&Path>) -> Result<Self, SetupError> {
        let outbound = Outbound { roots: tls::roots(ca_bundle, url.url().scheme() == "https")?, proxy: None };
        let guard = Arc::new(Guard { trust: Trust::Operator, allow: None, listen: Vec::new() });
        Ok(Self(Pools::new(ArcSwap::from_pointee(outbound).into(), guard, None).into()))
    }

    /// Resolves when the reply's head has arrived. The deadline is the caller's to set.
    pub async fn send(&self, mut request: Request<Bytes>) -> Result<Response<Incoming>, Error> {
        request.headers_mut().entry(header::USER_AGENT).or_insert(USER_AGENT);
        // Without it a server may choose any coding, and one that compresses a stream holds its events back.
        request.headers_mut().entry(header::ACCEPT_ENCODING).or_insert(HeaderValue::from_static("identity"));
        let pool = self.0.current();
        if let Some(password) =
            pool.dialer.reading_proxy(request.uri()).and_then(|proxy| proxy.authorization.clone())
        {
            request.headers_mut().insert(header::PROXY_AUTHORIZATION, password);
        }
        pool.client.request(request.map(Full::new)).await.map_err(|error| {
            if error.is_connect() { connect_error(&error) } else { Error::Broken(root_cause(&error)) }
        })
    }

    /// Makes a new connection and sends nothing on it.
    pub async fn reach(&self, uri: Uri) -> Result<(), Error> {
        self.0
            .current()
            .connector
            .clone()
            .oneshot(uri)
            .await
            .map(drop)
            .map_err(|error| connect_error(&*error))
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
