//! A listening socket, and how it stops without failing a request.

mod certificate;
mod connection;
mod heads;
mod pace;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use model::WebUrl;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::task::AbortOnDropHandle;

pub use self::certificate::{Certificate, CertificateError};
pub use self::connection::Connections;
use self::connection::Phase;

/// Every client of a replica that has stopped comes at once.
const BACKLOG: u32 = 4096;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    pub certificate: Option<Arc<Certificate>>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}")]
pub struct ListenError {
    address: SocketAddr,
    source: std::io::Error,
}

impl Listener {
    pub fn bind(address: SocketAddr, certificate: Option<Arc<Certificate>>) -> Result<Self, ListenError> {
        let listen = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // On Windows this would let another process take the port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            let socket = socket.listen(BACKLOG)?;
            Ok(Self { address: socket.local_addr()?, socket, certificate })
        };
        listen().map_err(|source| ListenError { address, source })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> WebUrl {
        let scheme = if self.certificate.is_some() { "https" } else { "http" };
        let address = SocketAddr::new(self.address.ip(), self.address.port());
        format!("{scheme}://{address}").parse().expect("an address without a zone makes a URL")
    }

    /// The task ends once `connections` takes no more.
    pub fn serve(self, router: Router, connections: Arc<Connections>) -> AbortOnDropHandle<()> {
        let (Self { socket, certificate, .. }, mut phase) = (self, connections.phase());
        let take = move |stream, peer| {
            connections.take(stream, peer, certificate.as_deref().map(Certificate::acceptor), router.clone())
        };
        AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                let accepted = tokio::select! {
                    biased;
                    _ = phase.wait_for(|phase| *phase > Phase::Open) => break,
                    accepted = socket.accept() => accepted,
                };
                match accepted {
                    Ok((stream, peer)) => take(stream, peer),
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a connection");
                        tokio::time::sleep(ACCEPT_PAUSE).await;
                    }
                }
            }
            // Closing would reset the connections that the kernel has accepted for us, whose requests may be sent already.
            let Ok(socket) = socket.into_std() else { return };
            while let Ok((stream, peer)) = socket.accept() {
                _ = stream
                    .set_nonblocking(true)
                    .and_then(|()| TcpStream::from_std(stream))
                    .map(|stream| take(stream, peer));
            }
        }))
    }
}
