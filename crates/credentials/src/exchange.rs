//! A token for the backend, in exchange for the caller's own: RFC 8693, or Entra's on-behalf-of.

use std::sync::Arc;

use authn::{Principal, Provider, Providers};
use egress::Trust;
use model::Exchange;
use model::digest::sha256;
use oauth_client::{Peer, RemoteError, Token, TokenCache};
use secrecy::ExposeSecret;

use crate::{InvalidExchange, REMEMBERED_CALLERS, TokenError};

const ACCESS_TOKEN_TYPE: &str = "urn:ietf:params:oauth:token-type:access_token";

pub(crate) struct Exchanges {
    settings: Exchange,
    provider: Arc<Provider>,
    is_on_behalf_of: bool,
    /// By the hash of the token that was exchanged; the gateway's own has none.
    tokens: TokenCache<Option<[u8; 32]>>,
}

impl Exchanges {
    pub fn new(
        providers: &Providers,
        settings: &Exchange,
        trust: Trust,
        is_on_behalf_of: bool,
    ) -> Result<Self, InvalidExchange> {
        let name = &settings.issuer;
        let provider =
            providers.get(name.as_str()).ok_or_else(|| InvalidExchange::UnknownIssuer(name.to_string()))?;
        // Or whoever may define a server could have tokens of the operator's client sent there.
        if settings.client_id.is_none() && trust != Trust::Operator {
            return Err(InvalidExchange::OperatorsClient);
        }
        if settings.client_id.is_none() && provider.settings.login.is_none() {
            return Err(InvalidExchange::NoClient(name.to_string()));
        }
        Ok(Self {
            settings: settings.clone(),
            provider: provider.clone(),
            is_on_behalf_of,
            tokens: TokenCache::new(REMEMBERED_CALLERS),
        })
    }

    pub async fn for_caller(
        &self,
        caller: &Principal,
        rejected: Option<&Token>,
    ) -> Result<Arc<Token>, TokenError> {
        let issuer = self.provider.name();
        let subject = self.provider.token_of(caller).ok_or_else(|| {
            TokenError::Ineligible(format!("it takes only callers who signed in at issuer `{issuer}`"))
        })?;
        let subject = subject.expose_secret();
        let exchanging = async { self.exchange(subject).await.map(|token| token.held_by(&caller.id)) };
        self.tokens.get(Some(sha256(subject)), |token| token.differs_from(rejected), exchanging).await
    }

    pub fn own_cached(&self) -> Option<Arc<Token>> {
        self.tokens.cached(&None)
    }

    /// By client credentials, for listing the server's tools.
    pub async fn own(&self, rejected: Option<&Token>) -> Result<Arc<Token>, RemoteError> {
        let fetching = async {
            self.peer()
                .await?
                .client_credentials(&self.settings.scopes)
                .await
                .map(|tokens| Token::of(&tokens))
        };
        self.tokens.get(None, |token| token.differs_from(rejected), fetching).await
    }

    async fn exchange(&self, subject: &str) -> Result<Token, TokenError> {
        let mut form = match self.is_on_behalf_of {
            true => vec![
                ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
                ("assertion", subject),
                ("requested_token_use", "on_behalf_of"),
            ],
            false => vec![
                ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
                ("subject_token", subject),
                ("subject_token_type", ACCESS_TOKEN_TYPE),
                ("requested_token_type", ACCESS_TOKEN_TYPE),
            ],
        };
        let scope = self.settings.scopes.0.join(" ");
        form.extend((!scope.is_empty()).then_some(("scope", scope.as_str())));
        form.retain(|(name, _)| self.settings.parameters.pairs().iter().all(|(given, _)| given != name));
        let tokens = self.peer().await?.grant(&form).await?;
        if tokens.access() == subject {
            return Err(TokenError::Refused(
                "it gave back the caller's own token, which no backend may see".into(),
            ));
        }
        Ok(Token::of(&tokens))
    }

    async fn peer(&self) -> Result<Peer, RemoteError> {
        let mut parameters = self.settings.parameters.pairs();
        parameters.extend(self.settings.audience.clone().map(|audience| ("audience".into(), audience)));
        match &self.settings.client_id {
            Some(id) => self.provider.peer_as(id, self.settings.client_secret.as_ref(), parameters).await,
            None => self.provider.peer(parameters).await,
        }
    }
}
