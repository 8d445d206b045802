//! Each user's own token for a backend, refreshed once however many want it.

mod connecting;
mod more_scopes;
mod storing;

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use audit::{Actor, Event};
use authn::{Delegations, Principal, Providers, REFRESH_POLL, Stored, uninterrupted};
use chrono::{DateTime, SubsecRound, Utc};
use model::digest::sha256;
use model::{AuditKind, Door, Identity, Server, UserSecret};
use oauth_client::{Fault, RemoteError, Token, TokenCache, is_bot_token, stale_at, unix_time};
use serde_json::json;
use store::DelegationFilter;
use uuid::Uuid;
use vault::{Handle, Records, Vault};

use crate::backend_oauth::BackendOauth;
use crate::client_document::connect_url;
use crate::connection::Connected;
use crate::{Broker, Connection, ConnectionMetrics, REMEMBERED_CALLERS, SecretPrompt, TokenError};

const LINK_LIFETIME: Duration = Duration::from_secs(3600);
const CONNECTION_POLL: Duration = Duration::from_millis(500);
/// How many users' connections are tried for listing a server's tools.
const BORROWED_CONNECTIONS: usize = 100;
/// Bound (Backends): Users of one server who each get their own list of its tools.
const MAX_LISTED_CONNECTIONS: usize = 50_000;

/// The connections to one server, as it is defined now.
pub struct UserTokens {
    public_url: String,
    providers: Providers,
    delegations: Delegations,
    records: Records,
    vault: Arc<Vault>,
    server: String,
    /// Of all that decides where the tokens go and what they allow. Those made for another are never used.
    fingerprint: String,
    origin: Origin,
    metrics: ConnectionMetrics,
    by_principal: TokenCache<String>,
}

/// How a user comes by their token.
enum Origin {
    Oauth(Box<BackendOauth>),
    Pasted(Box<SecretPrompt>),
}

impl UserTokens {
    pub(crate) fn by_oauth(oauth: BackendOauth, server: &Server, broker: &Broker) -> Self {
        let (client, document) =
            (&oauth.settings, server.kind().ok().and_then(model::ServerKind::document_location));
        let mut destination = vec![
            json!(oauth.backend),
            json!(document),
            json!(client.issuer_url),
            json!(client.token_url),
            json!(client.client_id),
            json!(client.scopes),
        ];
        destination.extend(server.mcp.as_ref().and_then(|mcp| mcp.url.without_secrets()).map(Into::into));
        let destination = json!(destination);
        Self::new(hex::encode(sha256(destination.to_string())), Origin::Oauth(oauth.into()), server, broker)
    }

    pub(crate) fn pasted(settings: &UserSecret, server: &Server, broker: &Broker) -> Self {
        let prompt = SecretPrompt::new(server, settings);
        Self::new(prompt.fingerprint.clone(), Origin::Pasted(prompt.into()), server, broker)
    }

    fn new(fingerprint: String, origin: Origin, server: &Server, broker: &Broker) -> Self {
        Self {
            fingerprint,
            server: server.name.to_string(),
            by_principal: TokenCache::new(REMEMBERED_CALLERS),
            public_url: broker.public_url.clone(),
            providers: broker.providers.clone(),
            delegations: broker.delegations.clone(),
            records: broker.records.clone(),
            vault: broker.vault.clone(),
            metrics: broker.metrics.clone(),
            origin,
        }
    }

    /// Set if users paste their tokens.
    pub fn prompt(&self) -> Option<&SecretPrompt> {
        if let Origin::Pasted(prompt) = &self.origin { Some(prompt) } else { None }
    }

    fn oauth(&self) -> Result<&BackendOauth, RemoteError> {
        match &self.origin {
            Origin::Oauth(oauth) => Ok(oauth),
            Origin::Pasted(_) => Err(RemoteError::down("the server takes API tokens, and has no sign-in")),
        }
    }

    /// Oldest first, and without those that were made for another definition of the server.
    pub async fn connections(&self, principal: Option<&str>) -> Result<Vec<Connection>, store::Error> {
        self.delegations.summaries::<Connected>(self.filter(principal), MAX_LISTED_CONNECTIONS).await
    }

    /// Those that `filter` selects and that are in use, oldest first.
    pub async fn in_use(
        &self,
        filter: DelegationFilter<'_>,
        limit: usize,
    ) -> Result<Vec<Connection>, store::Error> {
        let filter = DelegationFilter { id: filter.id, after: filter.after, ..self.filter(filter.principal) };
        self.delegations.summaries::<Connected>(filter, limit).await
    }

    /// For listing the tools of its user. `rejected` is one that the backend has just turned down.
    pub async fn token_of(
        self: &Arc<Self>,
        connection: &Connection,
        rejected: Option<&Token>,
    ) -> Result<Arc<Token>, TokenError> {
        let is_its_own = |token: &Arc<Token>| token.connection() == Some(&connection.id);
        if self.by_principal.cached(&connection.principal).is_some_and(|token| !is_its_own(&token)) {
            self.forget_token(&connection.principal);
        }
        let token = Some(self.token(&connection.principal, rejected).await?).filter(is_its_own);
        token.ok_or_else(|| TokenError::Unavailable("the user's connection has been replaced".into()))
    }

    /// The next use reads it from the database, where another replica may have replaced it.
    pub fn forget_token(&self, principal: &str) {
        self.by_principal.forget(&principal.to_owned());
    }

    /// Whether the connection with this id was lately replaced or removed. This asks no database.
    pub fn has_ended(&self, connection: &str) -> bool {
        self.delegations.is_revoked(connection)
    }

    /// Resolves when the connection with this id is replaced or removed, on any replica.
    pub fn ended(&self, connection: &str) -> impl Future<Output = ()> + Send + use<> {
        let (delegations, id) = (self.delegations.clone(), connection.to_owned());
        async move { delegations.revoked(&id).await }
    }

    pub(crate) async fn for_caller(
        self: &Arc<Self>,
        caller: &Principal,
        rejected: Option<&Token>,
    ) -> Result<Arc<Token>, TokenError> {
        self.token(&caller.id, rejected).await.map_err(|error| match error {
            TokenError::NotConnected { reason, .. } => self.not_connected(caller, reason),
            other => other,
        })
    }

    /// The error that asks a caller to connect, or says why they can't.
    pub fn not_connected(&self, caller: &Principal, reason: impl Into<String>) -> TokenError {
        let has_login = |issuer: &String| {
            self.providers.get(issuer).is_some_and(|provider| provider.settings.login.is_some())
        };
        if let Some(issuer) = caller.issuer.as_ref().filter(|issuer| !has_login(issuer)) {
            return TokenError::Ineligible(format!(
                "it needs the user's own account, and issuer `{issuer}` has no `login` by which to connect one"
            ));
        }
        let ticket = self.vault.encrypt_ticket(Handle::Link, &self.server, LINK_LIFETIME, &caller.id);
        TokenError::NotConnected {
            link: format!("{}?for={ticket}", connect_url(&self.public_url, &self.server, "")),
            reason: reason.into(),
        }
    }

    /// The token of whoever has been connected the longest, of those that were not turned down.
    pub(crate) async fn borrow(
        self: &Arc<Self>,
        rejected: &[Arc<Token>],
    ) -> Result<Option<Arc<Token>>, TokenError> {
        for connection in
            self.delegations.summaries::<Connected>(self.filter(None), BORROWED_CONNECTIONS).await?
        {
            if rejected.iter().all(|token| token.connection() != Some(&connection.id)) {
                match self.token(&connection.principal, None).await {
                    Err(TokenError::NotConnected { .. }) => {}
                    outcome => return outcome.map(Some),
                }
            }
        }
        Ok(None)
    }

    /// Resolves once the principal, or with none anyone, has connected after `since`, on any replica.
    pub async fn connected_after(&self, principal: Option<&str>, since: DateTime<Utc>) {
        // Ids are in order of time.
        let after = Uuid::from_u128((since.timestamp_millis() as u128) << 80).to_string();
        self.connected_after_id(principal, &after).await;
    }

    /// The same for a connection that is newer than the one with this id.
    pub async fn connected_after_id(&self, principal: Option<&str>, after: &str) {
        let filter = DelegationFilter { after: Some(after), ..self.filter(principal) };
        while !self.delegations.summaries::<Connected>(filter, 1).await.is_ok_and(|found| !found.is_empty()) {
            tokio::time::sleep(CONNECTION_POLL).await;
        }
    }

    /// Its `NotConnected` has no link yet.
    async fn token(
        self: &Arc<Self>,
        principal: &str,
        rejected: Option<&Token>,
    ) -> Result<Arc<Token>, TokenError> {
        let is_wanted = |token: &Token| {
            token.differs_from(rejected)
                && !token.connection().is_some_and(|id| self.delegations.is_revoked(id))
        };
        self.by_principal.get(principal.to_owned(), is_wanted, self.load(principal, rejected)).await
    }

    async fn load(self: &Arc<Self>, principal: &str, rejected: Option<&Token>) -> Result<Token, TokenError> {
        loop {
            let found = self.delegations.find::<Connected>(self.filter(Some(principal))).await?;
            let connection = found.ok_or_else(|| missing("the user has not connected an account"))?;
            let token = connection.secrets.token(&connection.id).held_by(principal);
            if self.prompt().is_some() {
                // A replacement has another id, so a refusal that comes late can't end it.
                if rejected.and_then(Token::connection) != Some(&connection.id) {
                    return Ok(token);
                }
                return Err(self.end_refused(connection, "the server turned down the user's token").await);
            }
            if is_bot_token(&connection.secrets.access_token) {
                return Err(missing("the connection holds a bot's token, and not the user's own"));
            }
            if connection.secrets.stale_at.is_none_or(|time| unix_time() < time)
                && token.differs_from(rejected)
            {
                return Ok(token);
            }
            if connection.secrets.refresh_token.is_none() {
                return Err(missing(
                    "the user's token has expired or was turned down, and there is none to refresh it with",
                ));
            }
            if let Some(refreshed) = uninterrupted(self.clone().refresh(connection)).await? {
                return Ok(refreshed.held_by(principal));
            }
            tokio::time::sleep(REFRESH_POLL).await;
        }
    }

    /// `None` if another replica is doing it. A refresh token that is used twice can end the user's consent.
    async fn refresh(
        self: Arc<Self>,
        mut connection: Stored<Connected>,
    ) -> Result<Option<Token>, TokenError> {
        if !self.delegations.lease(&connection).await? {
            return Ok(None);
        }
        let (oauth, secrets) = (self.oauth()?, &mut connection.secrets);
        let registration = secrets.registration.as_ref();
        let registration =
            registration.ok_or_else(|| missing("the connection was not made by signing in"))?;
        let scopes = registration.scopes.as_ref().unwrap_or(&oauth.settings.scopes);
        let refresh_token = secrets.refresh_token.as_deref().unwrap_or_default();
        let refreshed = oauth.peer(registration).refresh(refresh_token, scopes).await;
        let is_own_client = oauth.settings.client_id.is_none();
        match &refreshed {
            Ok(tokens) => {
                (secrets.access_token, secrets.stale_at) = (tokens.access().into(), stale_at(tokens));
                secrets.refresh_token = tokens.refresh().or(secrets.refresh_token.take());
                connection.summary.refreshed_at = Some(Utc::now().trunc_subsecs(3));
            }
            // A client that was registered for this connection alone ends with it.
            Err(refusal)
                if refusal.fault() == Fault::Grant || (is_own_client && refusal.fault() == Fault::Client) =>
            {
                let reason = format!("the user's token can't be refreshed: {refusal}");
                return Err(self.end_refused(connection, &reason).await);
            }
            Err(_) => {}
        }
        let is_still_there = self.delegations.renew(&connection).await?;
        refreshed.map_err(|refusal| match refusal.fault() {
            // The connection stays, in case the refusal passes. A new one would replace it.
            Fault::Unclear => missing(&format!("the user's token can't be refreshed: {refusal}")),
            Fault::Outage => TokenError::Unavailable(refusal.to_string()),
            Fault::Grant | Fault::Client => refusal.into(),
        })?;
        Ok(is_still_there.then(|| connection.secrets.token(&connection.id)))
    }

    /// Ends a connection that no longer works, and gives the error that asks for a new one.
    async fn end_refused(&self, connection: Stored<Connected>, reason: &str) -> TokenError {
        let user = Identity { id: connection.principal, ..Identity::default() };
        let actor = Actor { identity: Some(&user), source: Ipv4Addr::UNSPECIFIED.into(), door: Door::Host };
        let mut ended = Event::new(AuditKind::Auth, "connection.delete", actor);
        ended.server(&self.server).detail(&json!({"id": connection.id, "reason": reason}));
        if let Err(error) = self.delegations.end::<Connected>(vec![connection.id], vec![ended]).await {
            return error.into();
        }
        self.metrics.count(&self.server, "refused");
        missing(reason)
    }

    pub(crate) fn filter<'a>(&'a self, principal: Option<&'a str>) -> DelegationFilter<'a> {
        DelegationFilter {
            principal,
            server: Some(&self.server),
            fingerprint: Some(&self.fingerprint),
            ..DelegationFilter::default()
        }
    }
}

/// Without its link, which only a caller can be given.
fn missing(reason: &str) -> TokenError {
    TokenError::NotConnected { link: String::new(), reason: reason.to_owned() }
}
