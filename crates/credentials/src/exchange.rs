//! A token for the backend, in exchange for the caller's own: RFC 8693, or Entra's on-behalf-of.

use std::sync::Arc;

use authn::{Principal, Provider, Providers};
use egress::Trust;
use model::digest::sha256;
use model::{Credential, Exchange, Issuer, Server};
use oauth_client::{Peer, RemoteError, Token, TokenCache};
use secrecy::ExposeSecret;

use crate::{InvalidExchange, REMEMBERED_CALLERS, TokenError};

const ACCESS_TOKEN_TYPE: &str = "urn:ietf:params:oauth:token-type:access_token";

/// Whether a server that exchanges tokens finds what it needs among `issuers`.
pub fn check_issuer(server: &Server, trust: Trust, issuers: &[Issuer]) -> Result<(), InvalidExchange> {
    let Some(Credential::TokenExchange(settings) | Credential::OnBehalfOf(settings)) = &server.credential
    else {
        return Ok(());
    };
    let name = &settings.issuer;
    match issuers.iter().find(|issuer| issuer.name == *name) {
        None => Err(InvalidExchange::UnknownIssuer(name.to_string())),
        Some(issuer)
            if settings.client_id.is_none() && trust == Trust::Operator && issuer.login.is_none() =>
        {
            Err(InvalidExchange::NoClient(name.to_string()))
        }
        Some(_) => Ok(()),
    }
}

pub(crate) struct Exchanges {
    settings: Exchange,
    providers: Providers,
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
        // Or whoever may define a server could have tokens of the operator's client sent there.
        if settings.client_id.is_none() && trust != Trust::Operator {
            return Err(InvalidExchange::OperatorsClient);
        }
        Ok(Self {
            settings: settings.clone(),
            providers: providers.clone(),
            is_on_behalf_of,
            tokens: TokenCache::new(REMEMBERED_CALLERS),
        })
    }

    pub async fn for_caller(
        &self,
        caller: &Principal,
        rejected: Option<&Token>,
    ) -> Result<Arc<Token>, TokenError> {
        let provider = self.provider()?;
        let issuer = provider.name();
        let subject = provider.token_of(caller).ok_or_else(|| {
            TokenError::Ineligible(format!("it takes only callers who signed in at issuer `{issuer}`"))
        })?;
        let subject = subject.expose_secret();
        let exchanging =
            async { self.exchange(&provider, subject).await.map(|token| token.held_by(&caller.id)) };
        self.tokens.get(Some(sha256(subject)), |token| token.differs_from(rejected), exchanging).await
    }

    pub fn own_cached(&self) -> Option<Arc<Token>> {
        self.tokens.cached(&None)
    }

    /// By client credentials, for listing the server's tools.
    pub async fn own(&self, rejected: Option<&Token>) -> Result<Arc<Token>, RemoteError> {
        let fetching = async {
            self.peer(&*self.provider()?)
                .await?
                .client_credentials(&self.settings.scopes)
                .await
                .map(|tokens| Token::of(&tokens))
        };
        self.tokens.get(None, |token| token.differs_from(rejected), fetching).await
    }

    async fn exchange(&self, provider: &Provider, subject: &str) -> Result<Token, TokenError> {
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
        let tokens = self.peer(provider).await?.grant(&form).await?;
        if tokens.access() == subject {
            return Err(TokenError::Refused(
                "it gave back the caller's own token, which no backend may see".into(),
            ));
        }
        Ok(Token::of(&tokens))
    }

    fn provider(&self) -> Result<Arc<Provider>, RemoteError> {
        let name = self.settings.issuer.as_str();
        self.providers.get(name).ok_or_else(|| RemoteError::down(InvalidExchange::UnknownIssuer(name.into())))
    }

    async fn peer(&self, provider: &Provider) -> Result<Peer, RemoteError> {
        let mut parameters = self.settings.parameters.pairs();
        parameters.extend(self.settings.audience.clone().map(|audience| ("audience".into(), audience)));
        match &self.settings.client_id {
            Some(id) => provider.peer_as(id, self.settings.client_secret.as_ref(), parameters).await,
            None => provider.peer(parameters).await,
        }
    }
}
