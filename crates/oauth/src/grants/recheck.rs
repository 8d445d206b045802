//! Asking the issuer about a grant's user again: at each refresh, and whenever its last word has grown old.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;
use std::time::Duration;

use authn::{Audience, AuthError, GrantHolder, GrantLookup, REFRESH_POLL, Stored, uninterrupted};
use chrono::{SubsecRound, Utc};
use model::Identity;
use oauth_client::unix_time;

use super::{Flow, Granted, Grants, SignedIn, grant_id};
use crate::OauthError;
use crate::relying_party::{LoginError, RelyingParty, refusal_by};

/// How long a request waits for another that is asking about the same grant.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(20);
/// The issuer's token is replaced this long before it expires, so that one for an exchange does not on its way.
const MARGIN_SECONDS: u64 = 30;
/// An outage must not cost a request to the issuer for each call.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

impl Grants {
    /// The grant, once the issuer's word on its user is recent. `None` if there is none that `is_wanted`.
    async fn checked_grant(
        self: &Arc<Self>,
        id: &str,
        source: IpAddr,
        is_wanted: impl Fn(&Stored<Granted>) -> bool,
    ) -> Result<Option<Stored<Granted>>, AuthError> {
        let deadline = Utc::now() + LONGEST_WAIT;
        while Utc::now() < deadline {
            let Some(grant) = self.find(id).await?.filter(&is_wanted) else { return Ok(None) };
            self.readmit(&grant.secrets.signed_in)?;
            if self.next_check(&grant).is_none_or(|due| unix_time() < due) {
                return Ok(Some(grant));
            }
            if grant.secrets.check_failed_at.is_some_and(|time| Utc::now() < time + PAUSE_AFTER_FAILURE) {
                return Err(AuthError::Unavailable("the user's issuer could not be asked about them".into()));
            }
            let checked = uninterrupted(self.clone().recheck(grant, source, |_, _| {})).await;
            if let Some(grant) = checked.map_err(as_auth_error)? {
                return Ok(Some(grant));
            }
            tokio::time::sleep(REFRESH_POLL).await;
        }
        Err(AuthError::Unavailable("another request is still asking the issuer about this user".into()))
    }

    fn holder_of(&self, grant: Stored<Granted>) -> Result<GrantHolder, AuthError> {
        let (next_check, identity) = (self.next_check(&grant), self.readmit(&grant.secrets.signed_in)?);
        let SignedIn { key, upstream, .. } = grant.secrets.signed_in;
        let issuers_token = upstream.map(|upstream| upstream.access_token.into());
        Ok(GrantHolder { grant: grant.id, identity, key, issuers_token, next_check })
    }

    /// A refusal ends no grant, since another replica may have the newer settings.
    pub(super) fn readmit(
        &self,
        SignedIn { identity, upstream, .. }: &SignedIn,
    ) -> Result<Identity, AuthError> {
        let readmitted = self.providers.readmit(identity)?;
        let provider = identity.issuer.as_ref().and_then(|name| self.providers.get(name));
        let is_renewable = upstream.as_ref().is_some_and(|upstream| upstream.is_renewable);
        let why = if upstream.is_some() && provider.is_none_or(|provider| provider.settings.login.is_none()) {
            "the user's issuer no longer has `login`"
        } else if !is_renewable && self.has_other_signatures(identity) {
            "the user's issuer has had other keys or algorithms since they signed in"
        } else {
            return Ok(readmitted);
        };
        Err(AuthError::invalid(why).of(Some(readmitted)))
    }

    /// Whether what their issuer signed for them might no longer count.
    fn has_other_signatures(&self, identity: &Identity) -> bool {
        let provider = identity.issuer.as_ref().and_then(|name| self.providers.get(name));
        provider.zip(identity.issuer_terms).is_some_and(|(now, then)| now.terms.signatures != then.signatures)
    }

    /// Unix time. `None` if there is nobody to ask.
    fn next_check(&self, Stored { summary, secrets, .. }: &Stored<Granted>) -> Option<u64> {
        let upstream = secrets.signed_in.upstream.as_ref().filter(|upstream| upstream.is_renewable)?;
        if self.has_other_signatures(&secrets.signed_in.identity) {
            return Some(0);
        }
        let checked = summary.refreshed_at.unwrap_or(summary.created_at).timestamp() as u64;
        let left = upstream.expires.map_or(u64::MAX, |end| end.saturating_sub(checked));
        let trusted = left - (left / 4).min(MARGIN_SECONDS);
        Some(checked + trusted.clamp(1, self.settings.access_token_lifetime().as_secs()))
    }

    /// Asks about the user again, and stores the answer with what `then` adds. `None` if another request is doing it.
    pub(crate) async fn recheck(
        self: Arc<Self>,
        mut grant: Stored<Granted>,
        source: IpAddr,
        then: impl FnOnce(&Self, &mut Stored<Granted>),
    ) -> Result<Option<Stored<Granted>>, OauthError> {
        if !self.delegations.lease(&grant).await? {
            return Ok(None);
        }
        let checked = self.check_again(&mut grant).await;
        grant.secrets.check_failed_at = checked.is_err().then(Utc::now);
        match &checked {
            Ok(()) => then(&self, &mut grant),
            Err(refusal) if refusal.code == "access_denied" => {
                self.end(&grant.id, &refusal.description, source).await?;
                return Err(OauthError::grant(refusal).of(Some(&grant.secrets.signed_in.identity)));
            }
            Err(_) => {}
        }
        match self.delegations.renew(&grant).await? {
            true => checked.map(|()| Some(grant)),
            false => Err(OauthError::grant("the grant was revoked")),
        }
    }

    async fn check_again(
        &self,
        Stored { secrets, summary, .. }: &mut Stored<Granted>,
    ) -> Result<(), OauthError> {
        let SignedIn { identity, key, upstream } = &mut secrets.signed_in;
        let may_administer = self.clients.known(&secrets.access.client_id).is_none_or(|known| known.admin);
        if secrets.access.path == Audience::Admin.path() && !may_administer {
            return Err(OauthError::denied("this client may no longer ask for the admin API"));
        }
        key.iter().try_for_each(|key| self.api_keys.check(key)).map_err(OauthError::denied)?;
        if let (Some(issuer), Some(upstream)) = (identity.issuer.clone(), upstream) {
            let provider = self.providers.get(&issuer).filter(|provider| provider.settings.login.is_some());
            let asking = async {
                let provider =
                    provider.ok_or(LoginError::Refused("it is no longer an issuer with `login`".into()))?;
                // Their refresh token must not go to another provider.
                if !provider.is_source_of(identity) {
                    return Err(LoginError::Refused("it has had another `url` since".into()));
                }
                RelyingParty::at(&provider).sign_in_again(identity, upstream).await
            };
            *identity = asking.await.map_err(|cause| refusal_by(&issuer, cause))?;
            identity.client = Some(secrets.access.marked_client_id());
        }
        (summary.name, summary.email) = (identity.name.clone(), identity.email.clone());
        summary.refreshed_at = Some(Utc::now().trunc_subsecs(3));
        Ok(())
    }
}

#[async_trait::async_trait]
impl GrantLookup for Grants {
    async fn of_token(self: Arc<Self>, grant: &str, subject: &str) -> Result<Option<GrantHolder>, AuthError> {
        let is_theirs = |grant: &Stored<Granted>| grant.principal == subject;
        let found = self.checked_grant(grant, Ipv4Addr::UNSPECIFIED.into(), is_theirs).await?;
        found.map(|grant| self.holder_of(grant)).transpose()
    }

    async fn of_session(
        self: Arc<Self>,
        secret: &str,
        source: IpAddr,
    ) -> Result<Option<GrantHolder>, AuthError> {
        let is_session = |grant: &Stored<Granted>| grant.summary.flow == Flow::Console;
        let found = self.checked_grant(&grant_id(secret), source, is_session).await?;
        found.map(|grant| self.holder_of(grant)).transpose()
    }
}

/// The issuer's own words are left to the log and the grant's last record: refusals are counted by their text.
fn as_auth_error(error: OauthError) -> AuthError {
    match error.code {
        "invalid_grant" => {
            AuthError::invalid("the user's sign-in has ended").of(error.holder.as_deref().cloned())
        }
        _ => AuthError::Unavailable("the user's issuer could not be asked about them".into()),
    }
}
