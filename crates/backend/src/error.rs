use http::uri::InvalidUri;
use model::Mistake;

use crate::credential::CredentialError;

/// Why no backend can be made of a server's definition.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("{}", .0.message)]
    Definition(Mistake),
    #[error("the secret in `{0}` can't be decrypted; write it again")]
    UndecryptableSecret(String),
    #[error("`client_certificate`: {0}")]
    ClientCertificate(egress::SetupError),
    #[error(transparent)]
    Exchange(#[from] credentials::InvalidExchange),
    #[error(transparent)]
    Credential(#[from] CredentialError),
    #[error("`stdio` and `command` are honoured only in the operator's file")]
    OperatorOnly,
    #[error("its URL: {0}")]
    Url(InvalidUri),
}
