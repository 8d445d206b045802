use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower::{Service, ServiceExt, service_fn};

use crate::guard::Guard;
use crate::proxy::Proxy;
use crate::stream::Stream;
use crate::{Error, Layer, root_cause};

/// Bound (Backends): The time to connect to a backend.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Behind a proxy the gateway may have no resolver that answers for outside names.
const PROXIED_LOOKUP_TIMEOUT: Duration = Duration::from_secs(2);
const TCP_KEEPALIVE: Duration = Duration::from_secs(30);

/// Opens TCP connections to addresses that the guard has passed, and to no others.
#[derive(Clone, Debug)]
pub struct Dialer {
    pub(crate) guard: Arc<Guard>,
    pub(crate) proxy: Option<Arc<Proxy>>,
    /// For a protocol that a proxy can't read, even without TLS.
    pub(crate) always_tunnels: bool,
}

impl Dialer {
    /// The proxy that would read a request to `uri`.
    pub(crate) fn reading_proxy(&self, uri: &Uri) -> Option<&Proxy> {
        let is_plain = uri.scheme_str() == Some("http") && !self.always_tunnels;
        self.proxy.as_deref().filter(|proxy| is_plain && proxy.carries(uri))
    }

    async fn dial(self, uri: Uri) -> Result<Stream, Error> {
        let Some(proxy) = self.proxy.as_deref().filter(|proxy| proxy.carries(&uri)) else {
            let passed = self.guard.filter(host(&uri), resolve(&uri).await?.into_iter())?;
            return Ok(Stream { tcp: connect(uri, passed).await?, is_to_proxy: false });
        };
        let resolved = tokio::time::timeout(PROXIED_LOOKUP_TIMEOUT, resolve(&uri)).await;
        let resolved = resolved.ok().and_then(Result::ok).unwrap_or_default();
        self.guard.pass_to_proxy(host(&uri), &resolved)?;

        let to_proxy = async { connect(proxy.uri.clone(), resolve(&proxy.uri).await?).await };
        let failed =
            |cause: &dyn std::fmt::Display| Error::Connect(Layer::Tcp, format!("the proxy: {cause}"));
        let tcp = to_proxy.await.map_err(|error| failed(&error))?;
        if self.reading_proxy(&uri).is_some() {
            return Ok(Stream { tcp, is_to_proxy: true });
        }
        let mut open = Some(tcp);
        let hand_over =
            service_fn(move |_| std::future::ready(open.take().ok_or(std::io::Error::other("it was used"))));
        let tunnel = proxy
            .authorization
            .iter()
            .cloned()
            .fold(Tunnel::new(proxy.uri.clone(), hand_over), Tunnel::with_auth);
        match tokio::time::timeout(CONNECT_TIMEOUT, tunnel.oneshot(uri)).await {
            Ok(tunnelled) => {
                Ok(Stream { tcp: tunnelled.map_err(|error| failed(&error))?, is_to_proxy: false })
            }
            Err(_) => Err(failed(&format_args!("no tunnel within {CONNECT_TIMEOUT:?}"))),
        }
    }
}

fn host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

fn port(uri: &Uri) -> u16 {
    uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 })
}

/// An address literal resolves to itself, so it is classified too.
async fn resolve(uri: &Uri) -> Result<Vec<SocketAddr>, Error> {
    let resolved = tokio::net::lookup_host((host(uri), port(uri))).await;
    let unknown = |error| Error::Connect(Layer::Dns, format!("cannot resolve {}: {error}", host(uri)));
    resolved.map(Iterator::collect).map_err(unknown)
}

/// The connector is handed the addresses, so a second answer from DNS can't replace them.
async fn connect(uri: Uri, addresses: Vec<SocketAddr>) -> Result<TokioIo<TcpStream>, Error> {
    let mut connector = HttpConnector::new_with_resolver(service_fn(move |_| {
        std::future::ready(Ok::<std::vec::IntoIter<SocketAddr>, Infallible>(addresses.clone().into_iter()))
    }));
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_keepalive(Some(TCP_KEEPALIVE));
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector.oneshot(uri.clone()).await.map_err(|error| {
        Error::Connect(
            Layer::Tcp,
            format!("cannot connect to {}:{}: {}", host(&uri), port(&uri), root_cause(&error)),
        )
    })
}

impl Service<Uri> for Dialer {
    type Response = Stream;
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Error>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        Box::pin(self.clone().dial(uri))
    }
}
