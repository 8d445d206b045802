use std::sync::Arc;

use arc_swap::ArcSwap;
use egress::Egress;
use model::{ANY_TENANT, Identity, Issuer, issuer_covers};
use supervisor::Supervisor;

use crate::{AuthError, Provider, Revocations};

/// The issuers that are in force. A clone follows each reload too, so ask for a provider at each use.
#[derive(Clone)]
pub struct Providers(Arc<Shared>);

struct Shared {
    current: ArcSwap<Vec<Arc<Provider>>>,
    public_url: String,
    egress: Egress,
    supervisor: Supervisor,
    revocations: Arc<Revocations>,
}

impl Providers {
    /// It begins with no issuer.
    pub fn new(
        public_url: &str,
        egress: &Egress,
        supervisor: &Supervisor,
        revocations: &Arc<Revocations>,
    ) -> Self {
        Self(Arc::new(Shared {
            current: ArcSwap::default(),
            public_url: public_url.to_owned(),
            egress: egress.clone(),
            supervisor: supervisor.clone(),
            revocations: revocations.clone(),
        }))
    }

    /// Waits for no issuer: keys are fetched in the background, and those that are known already are kept.
    pub fn replace(&self, issuers: &[Issuer]) {
        let (Shared { current, public_url, egress, supervisor, revocations }, before) =
            (&*self.0, self.all());
        let provider_of = |issuer: &Issuer| match before.iter().find(|known| known.settings == *issuer) {
            Some(unchanged) => unchanged.clone(),
            None => Provider::start(issuer, &before, public_url, egress, supervisor),
        };
        current.store(Arc::new(issuers.iter().map(provider_of).collect()));
        for provider in before.iter().filter(|provider| !issuers.contains(&provider.settings)) {
            provider.retire();
            revocations.announce();
        }
    }

    pub fn all(&self) -> Arc<Vec<Arc<Provider>>> {
        self.0.current.load_full()
    }

    pub fn get(&self, name: &str) -> Option<Arc<Provider>> {
        self.0.current.load().iter().find(|provider| provider.name() == name).cloned()
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// Whether the issuer that let someone in is still as it was then. A service has none.
    pub(crate) fn are_unchanged_for(&self, identity: &Identity) -> bool {
        let Some(name) = &identity.issuer else { return true };
        let is_it = |provider: &Arc<Provider>| {
            Some(provider.terms) == identity.issuer_terms && provider.name() == name
        };
        self.0.current.load().iter().any(is_it)
    }

    /// Someone who signed in earlier, as their issuer's present settings see them. It asks nobody.
    pub fn readmit(&self, identity: &Identity) -> Result<Identity, AuthError> {
        let readmitted = match identity.issuer.as_ref().map(|name| self.get(name)) {
            None => Ok(identity.clone()),
            Some(None) => Err(AuthError::invalid("the user's issuer is no longer one of `issuers`")),
            Some(Some(provider)) => provider.readmit(identity),
        };
        readmitted.map_err(|error| error.of(Some(identity.clone())))
    }

    /// The issuer that a token names as its `iss`.
    pub fn at(&self, url: &str) -> Result<Arc<Provider>, AuthError> {
        let (url, all) = (url.trim_end_matches('/'), self.all());
        let find =
            |is_it: &dyn Fn(&Issuer) -> bool| all.iter().find(|provider| is_it(&provider.settings)).cloned();
        let lists_tenant = |issuer: &Issuer| {
            let pattern = issuer.url.any_tenant();
            pattern.is_some_and(|pattern| {
                issuer.tenants().iter().any(|tenant| pattern.replace(ANY_TENANT, tenant) == url)
            })
        };
        // An unlisted tenant's token is refused by `required_claims`, which says why.
        let found = find(&|issuer| issuer.url.without_trailing_slash() == url)
            .or_else(|| find(&lists_tenant))
            .or_else(|| {
                find(&|issuer| issuer.url.any_tenant().is_some_and(|pattern| issuer_covers(&pattern, url)))
            });
        found.ok_or_else(|| AuthError::invalid("the token's issuer is not one of `issuers`"))
    }
}
