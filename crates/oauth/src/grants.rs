//! What a principal has let a client do. Every token of the gateway's own belongs to one grant, and ends with it.

mod recheck;
mod refresh;
mod refresh_tokens;
mod session;
mod tokens;

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;

use audit::{Actor, Audit, Event};
use authn::{ApiKeys, Delegations, Providers, Secrets, SigningKeys, Stored};
use chrono::{DateTime, SubsecRound, Utc};
use model::digest::sha256;
use model::{AuditKind, Door, Identity, OauthSettings};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::{Delegation, DelegationFilter, NewDelegation, Store};
use utoipa::ToSchema;

use self::refresh::Refreshed;
use self::refresh_tokens::RefreshTokens;
pub use self::tokens::IssuedTokens;
use crate::access::Access;
use crate::relying_party::IssuerTokens;
use crate::{Clients, OauthError, Origin};

/// Bound (Sign-in and tokens): Grants of one principal.
const MAX_GRANTS_OF_A_PRINCIPAL: i64 = 10_000;
const REVOKED_AT_ONCE: usize = 500;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct OauthGrant {
    pub id: String,
    pub principal: String,
    pub name: Option<String>,
    pub email: Option<String>,
    /// It starts with `unverified:` if the client's metadata document could not be read.
    pub client_id: String,
    /// As the client gave it, unless the operator registered it.
    pub client_name: Option<String>,
    pub flow: Flow,
    pub resource: String,
    pub scopes: Vec<String>,
    pub created_at: DateTime<Utc>,
    pub refreshed_at: Option<DateTime<Utc>>,
    pub expires_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Flow {
    AuthorizationCode,
    Device,
    ClientCredentials,
    IdentityAssertion,
    /// A session in the console.
    Console,
}

/// Someone who has shown who they are, and what can show it again.
#[derive(Serialize, Deserialize)]
pub(crate) struct SignedIn {
    pub identity: Identity,
    /// The hash of their API key.
    pub key: Option<[u8; 32]>,
    pub upstream: Option<IssuerTokens>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Granted {
    pub access: Access,
    pub signed_in: SignedIn,
    #[serde(flatten)]
    pub refresh_tokens: RefreshTokens,
    pub refreshed: Option<Refreshed>,
    /// When the issuer was last asked about the user, if it did not answer.
    pub check_failed_at: Option<DateTime<Utc>>,
}

impl Secrets for Granted {
    const KIND: Delegation = Delegation::Grant;
    type Summary = OauthGrant;
}

/// Makes grants, refreshes them and ends them.
pub struct Grants {
    pub(crate) public_url: String,
    pub(crate) settings: Arc<OauthSettings>,
    pub(crate) store: Store,
    pub(crate) delegations: Delegations,
    pub(crate) audit: Audit,
    pub(crate) providers: Providers,
    pub(crate) api_keys: Arc<ApiKeys>,
    pub(crate) signing_keys: Arc<SigningKeys>,
    pub(crate) clients: Arc<Clients>,
    /// The ids of sessions whose end the database did not take, each with the reason and the address that asked.
    pub(crate) unsaved_sign_outs: Mutex<HashMap<String, (&'static str, IpAddr)>>,
}

impl Grants {
    /// `access` is what was agreed to, and `for_token` what the first token is for.
    pub(crate) async fn create(
        &self,
        flow: Flow,
        family: &str,
        access: Access,
        for_token: &Access,
        mut signed_in: SignedIn,
        source: IpAddr,
    ) -> Result<IssuedTokens, OauthError> {
        // The issuer may have changed while a code waited to be redeemed.
        self.readmit(&signed_in).map_err(|error| OauthError::grant(&error).of(error.holder()))?;
        let can_ask_again = signed_in.upstream.as_ref().is_none_or(|upstream| upstream.is_renewable);
        let is_renewable = can_ask_again && matches!(flow, Flow::AuthorizationCode | Flow::Device);
        let lifetime = match flow {
            _ if is_renewable => self.settings.grant_lifetime(),
            Flow::Console if can_ask_again => self.settings.session_lifetime(),
            _ => self.settings.access_token_lifetime(),
        };
        let (identity, created_at) = (&mut signed_in.identity, Utc::now().trunc_subsecs(3));
        if !matches!(flow, Flow::ClientCredentials | Flow::Console) || identity.client.is_none() {
            identity.client = Some(access.marked_client_id());
        }
        let summary = OauthGrant {
            id: grant_id(family),
            principal: identity.id.clone(),
            name: identity.name.clone(),
            email: identity.email.clone(),
            client_id: access.marked_client_id(),
            client_name: access.client_name.clone(),
            flow,
            resource: format!("{}{}", self.public_url, access.path),
            scopes: access.scopes.clone(),
            created_at,
            refreshed_at: None,
            expires_at: created_at + lifetime,
        };
        if self.store.count_grants(&summary.principal).await? >= MAX_GRANTS_OF_A_PRINCIPAL {
            return Err(OauthError::unavailable(format_args!(
                "the limit of {MAX_GRANTS_OF_A_PRINCIPAL} grants for one principal is reached; use each token until it expires"
            )));
        }
        match access.origin {
            Origin::Registration => self.clients.keep_registration(&access.client_id).await?,
            Origin::Document => self.clients.keep_confidential(&access.client_id).await?,
            Origin::Operator | Origin::UnreadDocument => {}
        }
        if let (Origin::Document, Some(name)) = (access.origin, &access.client_name) {
            self.clients.keep_name(&access.client_id, name, &summary.principal).await?;
        }
        let mut created = event("grant.create", Some(identity), source);
        created.detail(&json!(summary));
        let secrets = Granted {
            access,
            signed_in,
            refresh_tokens: RefreshTokens::default(),
            refreshed: None,
            check_failed_at: None,
        };
        let mut grant = Stored {
            id: summary.id.clone(),
            principal: summary.principal.clone(),
            summary,
            secrets,
            version: 0,
        };
        let tokens = self.issue(&mut grant, for_token, is_renewable.then_some(family));
        self.delegations
            .add(&grant, NewDelegation::Grant { expires_at: grant.summary.expires_at }, created)
            .await?;
        Ok(tokens)
    }

    pub(crate) async fn find(&self, id: &str) -> Result<Option<Stored<Granted>>, store::Error> {
        let found = self
            .delegations
            .find_promptly(DelegationFilter { id: Some(id), ..DelegationFilter::default() })
            .await?;
        Ok(found
            .filter(|_| !self.delegations.is_revoked(id) && !self.unsaved_sign_outs.lock().contains_key(id)))
    }

    /// Also one that is not stored yet, as when a code is used twice at once.
    pub(crate) async fn end(&self, id: &str, reason: &str, source: IpAddr) -> Result<(), store::Error> {
        self.end_with(id, None, reason, source).await
    }

    /// The same, but the held calls that were asked for or approved with it still stand.
    pub(crate) async fn sign_out(&self, id: &str, reason: &str, source: IpAddr) -> Result<(), store::Error> {
        self.end_with(id, Some(authn::Revocations::sign_out_of(id)), reason, source).await
    }

    async fn end_with(
        &self,
        id: &str,
        mark: Option<String>,
        reason: &str,
        source: IpAddr,
    ) -> Result<(), store::Error> {
        if self.delegations.is_revoked(id) {
            return Ok(());
        }
        let filter = DelegationFilter { id: Some(id), ..DelegationFilter::default() };
        let grant = self.delegations.reserved().find::<Granted>(filter).await?;
        let mut ended =
            event("grant.revoke", grant.as_ref().map(|grant| &grant.secrets.signed_in.identity), source);
        ended.detail(&json!({"id": id, "reason": reason}));
        self.delegations.end::<Granted>([id.to_owned()].into_iter().chain(mark).collect(), vec![ended]).await
    }

    /// Those in force, by id.
    pub async fn list(
        &self,
        filter: DelegationFilter<'_>,
        limit: usize,
    ) -> Result<Vec<OauthGrant>, store::Error> {
        self.delegations.summaries::<Granted>(filter, limit).await
    }

    /// Returns how many there were.
    pub async fn revoke(
        &self,
        filter: DelegationFilter<'_>,
        admin: Actor<'_>,
    ) -> Result<usize, store::Error> {
        let mut count = 0;
        loop {
            let grants = self.delegations.reserved().summaries::<Granted>(filter, REVOKED_AT_ONCE).await?;
            if grants.is_empty() {
                return Ok(count);
            }
            count += grants.len();
            let record = |grant: &OauthGrant| {
                let mut event = Event::new(AuditKind::Admin, "grant.revoke", admin);
                event.detail(&json!({"name": grant.id, "before": grant}));
                event
            };
            self.delegations
                .end::<Granted>(
                    grants.iter().map(|grant| grant.id.clone()).collect(),
                    grants.iter().map(record).collect(),
                )
                .await?;
        }
    }
}

/// Admins and access tokens show the id, which gives no way back to the secret.
pub(crate) fn grant_id(family: &str) -> String {
    hex::encode(&sha256(family)[..16])
}

pub(crate) fn event(action: &'static str, identity: Option<&Identity>, source: IpAddr) -> Event {
    Event::new(AuditKind::Auth, action, Actor { identity, source, door: Door::Oauth })
}
