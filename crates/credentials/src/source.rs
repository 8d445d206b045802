use std::sync::Arc;

use authn::Principal;
use egress::Trust;
use model::{Credential, Server};
use oauth_client::Token;
use serde::{Deserialize, Serialize};

use crate::assertion::Assertions;
use crate::backend_oauth::BackendOauth;
use crate::exchange::Exchanges;
use crate::service::ServiceTokens;
use crate::{Broker, InvalidExchange, TokenError, UserTokens};

/// Where one server's tokens come from.
pub struct TokenSource(Kind);

enum Kind {
    Service(ServiceTokens),
    Exchange(Exchanges),
    Assertion(Assertions),
    User(Arc<UserTokens>),
}

/// Under whose credential a server's tools were listed. Stored catalogs hold it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DiscoveredAs {
    #[default]
    Gateway,
    /// The server lists only to those who have signed in, so a user's connection was used. The list may show what is
    /// theirs alone, so other callers get only its outline.
    User,
    /// It would have been, but nobody has connected. The one tool is for doing so.
    Nobody,
}

/// What the gateway can list a server's tools with.
pub struct DiscoveryToken {
    pub owner: DiscoveredAs,
    /// `None` for [`DiscoveredAs::Nobody`].
    pub token: Option<Arc<Token>>,
}

impl TokenSource {
    /// `None` for a server with a fixed credential or none. `http` reaches what the definition names.
    pub fn new(
        broker: &Broker,
        server: &Server,
        trust: Trust,
        http: &egress::Client,
    ) -> Result<Option<Self>, InvalidExchange> {
        if let Some(settings) = server.user_secret() {
            return Ok(Some(Self(Kind::User(Arc::new(UserTokens::pasted(settings, server, broker))))));
        }
        let (Some(credential), Some(url)) = (&server.credential, server.url()) else { return Ok(None) };

        let oauth = |client: &model::OauthClient| BackendOauth {
            settings: client.clone(),
            backend: url.clone(),
            is_mcp: server.kind().is_ok_and(model::ServerKind::is_mcp_over_http),
            headers: server.headers.to_map(),
            named: http.clone(),
            direct: broker.egress.client(trust).clone(),
            discovered: broker.egress.client(trust.at_second_hand()).clone(),
        };
        Ok(Some(Self(match credential {
            Credential::ClientCredentials(client) => Kind::Service(ServiceTokens::new(oauth(client))),
            Credential::UserOauth(client) => {
                Kind::User(Arc::new(UserTokens::by_oauth(oauth(client), server, broker)))
            }
            Credential::TokenExchange(exchange) => {
                Kind::Exchange(Exchanges::new(&broker.providers, exchange, trust, false)?)
            }
            Credential::OnBehalfOf(exchange) => {
                Kind::Exchange(Exchanges::new(&broker.providers, exchange, trust, true)?)
            }
            // Anyone could otherwise have the gateway vouch for them at another team's backend.
            Credential::Assertion(_) if trust == Trust::Unreviewed => return Ok(None),
            Credential::Assertion(_) => Kind::Assertion(Assertions::new(broker, &server.name, url)),
            Credential::UserSecret(_)
            | Credential::Bearer(_)
            | Credential::Basic { .. }
            | Credential::Header { .. }
            | Credential::Query { .. } => return Ok(None),
        })))
    }

    /// `rejected` is one that the backend has just turned down, and that will not be given again.
    pub async fn for_caller(
        &self,
        caller: &Principal,
        rejected: Option<&Token>,
    ) -> Result<Arc<Token>, TokenError> {
        match &self.0 {
            Kind::Service(service) => Ok(service.token(rejected).await?),
            Kind::Exchange(exchanges) => exchanges.for_caller(caller, rejected).await,
            Kind::Assertion(assertions) => Ok(assertions.of(Some(caller)).await),
            Kind::User(users) => users.for_caller(caller, rejected).await,
        }
    }

    /// What the gateway first shows when it asks for itself. Many servers list their tools to anyone.
    pub async fn for_gateway(&self) -> Result<Option<Arc<Token>>, TokenError> {
        Ok(match &self.0 {
            Kind::Service(service) => Some(service.token(None).await?),
            Kind::Exchange(exchanges) => exchanges.own_cached(),
            Kind::Assertion(assertions) => Some(assertions.of(None).await),
            Kind::User(_) => None,
        })
    }

    /// What it shows once those were turned down. `None` if there is nothing more to try.
    pub async fn for_gateway_again(
        &self,
        rejected: &[Arc<Token>],
        attempts: usize,
    ) -> Result<Option<DiscoveryToken>, TokenError> {
        let last = rejected.last().map(Arc::as_ref);
        let (owner, token) = match &self.0 {
            Kind::User(users) => match users.borrow(rejected).await? {
                Some(token) => (DiscoveredAs::User, Some(token)),
                None => (DiscoveredAs::Nobody, None),
            },
            Kind::Service(service) if attempts == 1 => {
                (DiscoveredAs::Gateway, Some(service.token(last).await?))
            }
            Kind::Exchange(exchanges) if attempts == 1 => {
                (DiscoveredAs::Gateway, Some(exchanges.own(last).await?))
            }
            Kind::Service(_) | Kind::Exchange(_) | Kind::Assertion(_) => return Ok(None),
        };
        Ok(Some(DiscoveryToken { owner, token }))
    }

    pub fn users(&self) -> Option<&Arc<UserTokens>> {
        if let Kind::User(users) = &self.0 { Some(users) } else { None }
    }
}
