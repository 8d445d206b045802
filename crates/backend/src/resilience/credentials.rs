//! Which credential a request to a backend carries.

use std::sync::Arc;

use authn::Principal;
use credentials::{Broker, DiscoveredAs, DiscoveryToken, Token, TokenSource, UserTokens};
use egress::Trust;
use model::Server;

use crate::credential::user_secret::UserSecretForm;
use crate::credential::{Beside, Credential};
use crate::error::SetupError;
use crate::failure::Failure;

pub(crate) struct Credentials {
    /// For every request, or beside `tokens` for listing alone. It may be empty.
    pub fixed: Arc<Credential>,
    tokens: Option<TokenSource>,
    header: Option<String>,
    beside: Arc<Beside>,
    user_secret: Option<UserSecretForm>,
    lists_with_fixed: bool,
}

impl Credentials {
    pub fn new(
        server: &Server,
        trust: Trust,
        http: &egress::Client,
        broker: &Broker,
    ) -> Result<Self, SetupError> {
        let tokens = TokenSource::new(broker, server, trust, http)?;
        let is_fixed =
            tokens.is_none() && !matches!(server.credential, Some(model::Credential::Assertion(_)));
        let declared = if is_fixed { &server.credential } else { &server.catalog_credential };
        let beside = Arc::new(Beside::new(server));
        Ok(Self {
            fixed: Arc::new(
                declared
                    .as_ref()
                    .filter(|_| !server.runs_processes())
                    .map_or_else(|| Ok(Credential::of_process(server)), Credential::fixed)?
                    .with(&beside),
            ),
            header: server.credential.as_ref().and_then(model::Credential::header_name).map(Into::into),
            user_secret: UserSecretForm::of(server),
            lists_with_fixed: declared.is_some(),
            beside,
            tokens,
        })
    }

    pub fn users(&self) -> Option<&Arc<UserTokens>> {
        self.tokens.as_ref()?.users()
    }

    /// `rejected` is one that the backend has just turned down.
    pub async fn for_caller(
        &self,
        caller: &Principal,
        rejected: Option<&Credential>,
    ) -> Result<Arc<Credential>, Failure> {
        let Some(tokens) = &self.tokens else { return Ok(self.fixed.clone()) };
        self.present(
            Box::pin(tokens.for_caller(caller, rejected.and_then(|rejected| rejected.token.as_deref())))
                .await?,
        )
    }

    pub async fn for_listing(&self) -> Result<Arc<Credential>, Failure> {
        let token = match self.tokens.as_ref().filter(|_| !self.lists_with_fixed) {
            Some(tokens) => Box::pin(tokens.for_gateway()).await?,
            None => None,
        };
        token.map_or_else(|| Ok(self.fixed.clone()), |token| self.present(token))
    }

    /// What to list with once these were turned down, and whose it is. `None` if there is nothing else to try.
    pub async fn for_listing_again(
        &self,
        rejected: &[Arc<Credential>],
    ) -> Result<Option<(DiscoveredAs, Arc<Credential>)>, Failure> {
        let Some(source) = self.tokens.as_ref().filter(|_| !self.lists_with_fixed) else { return Ok(None) };
        let tokens: Vec<_> = rejected.iter().filter_map(|credential| credential.token.clone()).collect();
        let Some(DiscoveryToken { owner, token }) =
            Box::pin(source.for_gateway_again(&tokens, rejected.len())).await?
        else {
            return Ok(None);
        };
        Ok(Some((owner, token.map_or_else(|| Ok(self.fixed.clone()), |token| self.present(token))?)))
    }

    pub fn present(&self, token: Arc<Token>) -> Result<Arc<Credential>, Failure> {
        let credential = match &self.user_secret {
            Some(form) => form.credential(token),
            None => Credential::of_token(token, self.header.as_deref()),
        };
        credential.map(|credential| Arc::new(credential.with(&self.beside))).map_err(Failure::unusable)
    }
}
