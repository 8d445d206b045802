use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower::{Service, ServiceExt, service_fn};

use crate::guard::Guard;
use crate::{Error, Layer, root_cause};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const TCP_KEEPALIVE: Duration = Duration::from_secs(30);

/// Opens TCP connections to addresses that the guard has passed, and to no others.
#[derive(Clone, Debug)]
pub struct Dialer {
    guard: Arc<Guard>,
}

impl Dialer {
    pub(crate) fn new(guard: Arc<Guard>) -> Self {
        Self { guard }
    }

    async fn dial(self, uri: Uri) -> Result<TokioIo<TcpStream>, Error> {
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
        // An address literal resolves to itself, so it is classified too.
        let resolved = tokio::net::lookup_host((host.as_str(), port))
            .await
            .map_err(|error| Error::Connect(Layer::Dns, format!("cannot resolve {host}: {error}")))?;
        let passed = self.guard.filter(&host, resolved).map_err(|why| Error::Connect(Layer::Guard, why))?;

        // The connector is handed these addresses, so a second answer from DNS can't replace them.
        let mut connector = HttpConnector::new_with_resolver(service_fn(move |_| {
            std::future::ready(Ok::<std::vec::IntoIter<SocketAddr>, Infallible>(passed.clone().into_iter()))
        }));
        connector.enforce_http(false);
        connector.set_nodelay(true);
        connector.set_keepalive(Some(TCP_KEEPALIVE));
        connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connection = connector.oneshot(uri).await;
        connection.map_err(|error| {
            Error::Connect(Layer::Tcp, format!("cannot connect to {host}:{port}: {}", root_cause(&error)))
        })
    }
}

impl Service<Uri> for Dialer {
    type Response = TokioIo<TcpStream>;
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Error>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        Box::pin(self.clone().dial(uri))
    }
}
