use std::sync::Arc;

use authn::{Delegations, Providers, SigningKeys};
use egress::Egress;
use vault::{Records, Vault};

use crate::ConnectionMetrics;

/// What token sources are made with. Each takes from it only what its kind of credential needs.
pub struct Broker {
    /// With no trailing slash.
    pub public_url: String,
    pub egress: Egress,
    pub providers: Providers,
    pub signing_keys: Arc<SigningKeys>,
    pub delegations: Delegations,
    pub metrics: ConnectionMetrics,
    pub records: Records,
    pub vault: Arc<Vault>,
}
