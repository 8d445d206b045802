//! Putting the authorization server's services together.

use std::sync::Arc;

use audit::Audit;
use authn::{ApiKeys, Delegations, Providers, SigningKeys};
use egress::Egress;
use model::OauthSettings;
use quick_cache::sync::Cache;
use store::Store;
use vault::{Records, Vault};

use crate::code_flow::CodeFlow;
use crate::{Clients, DeviceFlow, Grants, ServerMetadata, SignIn, TokenEndpoint};

const REMEMBERED_DEVICES: usize = 1000;

/// What the authorization server is built on.
pub struct Parts<'a> {
    /// With no trailing slash.
    pub public_url: &'a str,
    pub settings: &'a OauthSettings,
    pub store: &'a Store,
    pub vault: &'a Arc<Vault>,
    pub audit: &'a Audit,
    pub egress: &'a Egress,
    pub providers: &'a Providers,
    pub api_keys: &'a Arc<ApiKeys>,
    pub signing_keys: &'a Arc<SigningKeys>,
    pub delegations: &'a Delegations,
}

/// The services behind the OAuth routes. None of them knows of this bundle.
pub struct AuthorizationServer {
    pub metadata: ServerMetadata,
    pub clients: Arc<Clients>,
    pub grants: Arc<Grants>,
    pub devices: Arc<DeviceFlow>,
    pub sign_in: Arc<SignIn>,
    pub token_endpoint: TokenEndpoint,
}

impl AuthorizationServer {
    pub fn new(parts: Parts<'_>) -> Self {
        let Parts { public_url, store, vault, audit, providers, api_keys, .. } = parts;
        let (settings, records) =
            (Arc::new(parts.settings.clone()), Records::new(store.clone(), vault.clone()));
        let clients = Arc::new(Clients {
            public_url: public_url.into(),
            settings: settings.clone(),
            records: records.clone(),
            egress: parts.egress.clone(),
            api_keys: api_keys.clone(),
            cache: Default::default(),
            rotated_secrets: Default::default(),
        });
        let grants = Arc::new(Grants {
            public_url: public_url.into(),
            settings: settings.clone(),
            store: store.clone(),
            delegations: parts.delegations.clone(),
            audit: audit.clone(),
            providers: providers.clone(),
            api_keys: api_keys.clone(),
            signing_keys: parts.signing_keys.clone(),
            unsaved_sign_outs: Default::default(),
            clients: clients.clone(),
        });
        let codes = Arc::new(CodeFlow {
            public_url: public_url.into(),
            records: records.clone(),
            clients: clients.clone(),
            grants: grants.clone(),
        });
        let devices = Arc::new(DeviceFlow {
            public_url: public_url.into(),
            settings: settings.clone(),
            records: records.clone(),
            clients: clients.clone(),
            grants: grants.clone(),
            polls: Cache::new(REMEMBERED_DEVICES),
        });
        Self {
            metadata: ServerMetadata {
                public_url: public_url.into(),
                settings,
                providers: providers.clone(),
            },
            sign_in: Arc::new(SignIn {
                public_url: public_url.into(),
                vault: vault.clone(),
                records,
                audit: audit.clone(),
                providers: providers.clone(),
                api_keys: api_keys.clone(),
                grants: grants.clone(),
                codes: codes.clone(),
                devices: devices.clone(),
            }),
            token_endpoint: TokenEndpoint {
                public_url: public_url.into(),
                audit: audit.clone(),
                providers: providers.clone(),
                clients: clients.clone(),
                grants: grants.clone(),
                codes,
                devices: devices.clone(),
            },
            clients,
            grants,
            devices,
        }
    }
}
