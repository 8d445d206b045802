//! Finding a client by its id: in the operator's file, in its own document, or among those that registered.

mod authentication;
mod cache;
mod document;
mod names;
mod registration;

use std::collections::HashMap;
use std::sync::Arc;

use authn::ApiKeys;
use egress::{Egress, Trust};
use model::digest::{Digest, sha256};
use model::{CLI_CLIENT, KnownClient, OauthSettings, WebUrl};
use parking_lot::RwLock;
use vault::Records;

pub(crate) use self::authentication::{ASSERTION_ALGORITHMS, Authenticated};
use self::cache::ClientCache;
use self::registration::REGISTERED;
use crate::client::{Client, ClientProof};
use crate::{OauthError, Origin};

/// The clients of the authorization server.
pub struct Clients {
    pub(crate) public_url: String,
    pub(crate) settings: Arc<OauthSettings>,
    pub(crate) records: Records,
    pub(crate) egress: Egress,
    pub(crate) api_keys: Arc<ApiKeys>,
    pub(crate) cache: ClientCache,
    /// By client id. These win over the secrets in `settings`.
    pub(crate) rotated_secrets: RwLock<HashMap<String, Digest>>,
}

impl Clients {
    /// The operator's clients must show these secrets from now on.
    pub fn replace_secrets(&self, clients: &[KnownClient]) {
        let hashed = |known: &KnownClient| Some((known.id.clone(), sha256(known.secret.as_ref()?.value()?)));
        *self.rotated_secrets.write() = clients.iter().filter_map(hashed).collect();
    }

    pub(crate) fn known(&self, id: &str) -> Option<&KnownClient> {
        self.settings.clients.iter().find(|known| known.id == id)
    }

    /// Fetching and remembering its document count against `network`, from which it is asked for.
    pub(crate) async fn find(&self, id: &str, network: &str) -> Result<Arc<Client>, OauthError> {
        if let Some(known) = self.known(id) {
            let (client, rotated) = (Client::from(known), self.rotated_secrets.read().get(id).copied());
            return Ok(Arc::new(Client {
                proof: rotated.map_or(client.proof, ClientProof::SecretHash),
                ..client
            }));
        }
        // It can do nothing that a client which registers itself could not.
        if id == CLI_CLIENT && self.settings.dynamic_registration {
            return Ok(Arc::new(Client {
                id: id.to_owned(),
                name: Some("Toolgate CLI".into()),
                origin: Origin::Registration,
                redirect_uris: Vec::from_iter("http://127.0.0.1/callback".parse()),
                proof: ClientProof::None,
                has_device_flow: true,
            }));
        }
        if id.contains("://") {
            return self.client_by_document(id, network).await;
        }
        let registered =
            if self.settings.dynamic_registration { self.records.get(&REGISTERED, id).await? } else { None };
        registered.map(|record| Arc::new(record.value)).ok_or_else(|| {
            OauthError::client("the client is unknown, or its registration has expired; have it forget this server and add it again")
        })
    }

    /// Whether `oauth.allowed_redirects` lets a client that the operator does not know have its codes sent there.
    pub(crate) fn allows_redirect(&self, destination: &str) -> bool {
        let covers = |entry: &String| {
            let entry = entry.to_ascii_lowercase();
            destination == entry || (entry.starts_with('.') && destination.ends_with(&entry))
        };
        self.settings.allowed_redirects.as_ref().is_none_or(|allowed| allowed.iter().any(covers))
    }

    /// For an address that a client gave.
    pub(crate) fn egress_for(&self, url: &WebUrl) -> Result<&egress::Client, OauthError> {
        let host = url.url().host_str().unwrap_or_default().to_owned();
        match &self.settings.metadata_hosts {
            _ if url.url().scheme() != "https" => {
                Err(OauthError::client("a client's documents must be at https URLs"))
            }
            Some(hosts) if hosts.iter().any(|entry| entry.names(&host)) => {
                Ok(self.egress.client(Trust::Operator))
            }
            Some(_) => Err(OauthError::client(format_args!("{host} is not in `oauth.metadata_hosts`"))),
            None => Ok(self.egress.client(Trust::Anonymous)),
        }
    }
}
