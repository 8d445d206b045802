//! A server's fixed headers travel with its credential, so that they are sent and hidden wherever that is.

use std::sync::Arc;

use model::Server;

use super::rotated::Rotated;
use super::{Credential, Hidden, spellings};
use crate::fixed_headers::{FixedHeaders, secrets_of};

/// What goes beside each of a server's credentials.
#[derive(Default)]
pub(crate) struct Beside {
    pub(super) headers: FixedHeaders,
    hidden: Hidden,
    pub(super) rotated: Rotated,
}

impl Beside {
    pub fn new(server: &Server) -> Self {
        let secrets = secrets_of(server);
        let spelt = secrets.iter().flat_map(|(_, secret)| spellings(secret)).collect();
        Self {
            headers: FixedHeaders::new(server),
            hidden: Hidden::new(spelt, secrets.iter().map(|(name, _)| *name)),
            rotated: Rotated::default(),
        }
    }
}

impl Credential {
    pub fn with(mut self, beside: &Arc<Beside>) -> Self {
        self.hidden.long.extend_from_slice(&beside.hidden.long);
        self.hidden.short.extend(&beside.hidden.short);
        Self { beside: Some(beside.clone()), ..self }
    }

    /// For a request that differs only by the credential, to learn whether the backend needs that.
    pub fn left_out(&self) -> Self {
        self.beside.iter().fold(Self::default(), Self::with)
    }
}
