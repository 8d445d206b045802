//! The certificate for HTTPS, which can be renewed while connections stay open.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

pub struct Certificate {
    paths: [PathBuf; 2],
    acceptor: Mutex<TlsAcceptor>,
}

#[derive(Debug, thiserror::Error)]
pub enum CertificateError {
    #[error("cannot read {}", .0.display())]
    Unreadable(PathBuf, #[source] std::io::Error),
    #[error("cannot use {} with the key {}", .0[0].display(), .0[1].display())]
    Unusable([PathBuf; 2], #[source] PairError),
}

#[derive(Debug, thiserror::Error)]
pub enum PairError {
    #[error(transparent)]
    Chain(#[from] rustls::pki_types::pem::Error),
    #[error("there is no private key in PEM")]
    NoKey,
    #[error(transparent)]
    Tls(#[from] rustls::Error),
}

impl Certificate {
    /// From the files of the chain and of the key, if there are any.
    pub async fn load(paths: Option<[PathBuf; 2]>) -> Result<Option<Self>, CertificateError> {
        let Some(paths) = paths else { return Ok(None) };
        Ok(Some(Self { acceptor: read_acceptor(&paths).await?.into(), paths }))
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        self.acceptor.lock().clone()
    }

    /// A pair that does not load, as in the middle of a renewal, leaves the last good one in use.
    pub async fn reread(&self) -> Result<(), CertificateError> {
        read_acceptor(&self.paths).await.map(|acceptor| *self.acceptor.lock() = acceptor)
    }
}

async fn read_acceptor(paths: &[PathBuf; 2]) -> Result<TlsAcceptor, CertificateError> {
    acceptor(&read(paths).await?).map_err(|error| CertificateError::Unusable(paths.clone(), error))
}

fn acceptor([chain, key]: &[Vec<u8>; 2]) -> Result<TlsAcceptor, PairError> {
    let chain = CertificateDer::pem_slice_iter(chain).collect::<Result<_, _>>()?;
    // The parser's own error could quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| PairError::NoKey)?;
    let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?;
    let mut config = builder.with_no_client_auth().with_single_cert(chain, key)?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(Arc::new(config).into())
}

async fn read([cert, key]: &[PathBuf; 2]) -> Result<[Vec<u8>; 2], CertificateError> {
    let read = async |path: &PathBuf| {
        tokio::fs::read(path).await.map_err(|error| CertificateError::Unreadable(path.clone(), error))
    };
    Ok([read(cert).await?, read(key).await?])
}
