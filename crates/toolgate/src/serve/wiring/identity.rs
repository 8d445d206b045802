//! Building the services that verify callers, issue their tokens and get tokens for backends.

use std::sync::Arc;

use authn::{ApiKeys, Delegations, Providers, Revocations, SigningKeys, Verifier};
use credentials::{Broker, ConnectionMetrics, Connections};
use oauth::AuthorizationServer;
use vault::Records;

use super::Base;

pub struct IdentityServices {
    pub verifier: Arc<Verifier>,
    pub providers: Providers,
    pub api_keys: Arc<ApiKeys>,
    pub revocations: Arc<Revocations>,
    pub signing_keys: Arc<SigningKeys>,
    pub oauth: AuthorizationServer,
    pub connections: Connections,
}

/// Waits for the store, and for no issuer.
pub async fn start(base: &Base<'_>) -> Result<(IdentityServices, Broker), store::Error> {
    let Base { config, supervisor, store, vault, audit, egress, .. } = *base;
    let public_url = base.public_url.without_trailing_slash();

    let signing_keys = SigningKeys::start(store.clone(), vault.clone(), &config.oauth, supervisor).await?;
    let revocations = Arc::<Revocations>::default();
    // They get their issuers when the file is put in force.
    let providers = Providers::new(public_url, egress, supervisor, &revocations);
    let api_keys = Arc::new(ApiKeys::new(base.admin_key, revocations.clone()));
    let delegations = Delegations::new(store.clone(), vault.clone(), revocations.clone());

    let oauth = AuthorizationServer::new(oauth::Parts {
        public_url,
        settings: &config.oauth,
        store,
        vault,
        audit,
        egress,
        providers: &providers,
        api_keys: &api_keys,
        signing_keys: &signing_keys,
        delegations: &delegations,
    });
    let verifier = Verifier::new(
        public_url.into(),
        providers.clone(),
        api_keys.clone(),
        signing_keys.clone(),
        revocations.clone(),
        oauth.grants.clone(),
    );
    let verifier = verifier.start(store, supervisor).await?;

    let metrics = ConnectionMetrics::new(base.telemetry.meter().as_ref());
    let broker = Broker {
        metrics: metrics.clone(),
        public_url: public_url.into(),
        egress: egress.clone(),
        providers: providers.clone(),
        signing_keys: signing_keys.clone(),
        delegations: delegations.clone(),
        records: Records::new(store.clone(), vault.clone()),
        vault: vault.clone(),
    };
    let connections = Connections { public_url: public_url.into(), delegations, metrics };
    Ok((
        IdentityServices { verifier, providers, api_keys, revocations, signing_keys, oauth, connections },
        broker,
    ))
}
