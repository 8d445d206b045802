use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::checked::keywords;
use crate::{Mistake, Name, Parameters, Scopes, Secret, UserSecret, WebUrl};

/// A credential has exactly one of these keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Credential {
    /// The gateway sends this token as `Authorization: Bearer`.
    Bearer(Secret),
    /// The gateway uses HTTP Basic authentication.
    Basic {
        /// The gateway sends this user name, which may not contain a colon.
        username: String,
        /// The gateway sends this password.
        password: Secret,
    },
    /// The gateway sends a secret in a header.
    Header {
        /// The header has this name.
        name: String,
        /// The header has this value.
        value: Secret,
    },
    /// The gateway sends a secret in a query parameter.
    Query {
        /// The parameter has this name.
        name: String,
        /// The parameter has this value.
        value: Secret,
    },
    /// The gateway gets one token for all callers from the backend's authorization server.
    ClientCredentials(Box<OauthClient>),
    /// Each caller signs in to the backend once, and the gateway then sends that caller's own token.
    UserOauth(#[serde(deserialize_with = "crate::or_empty")] Box<OauthClient>),
    /// Each caller pastes their own API token once, and the gateway then sends it with that caller's calls.
    UserSecret(#[serde(deserialize_with = "crate::or_empty")] Box<UserSecret>),
    /// The gateway exchanges the token from the caller's issuer for a token for the backend (RFC 8693).
    TokenExchange(Box<Exchange>),
    /// The gateway exchanges the caller's token by Entra's on-behalf-of flow.
    OnBehalfOf(Box<Exchange>),
    /// The gateway signs a short-lived JWT that says who is calling.
    Assertion(#[serde(deserialize_with = "crate::or_empty")] Assertion),
}

/// These keys make the gateway a client of the backend's authorization server. With none of the URLs, `user_oauth` asks an MCP
/// server which authorization server it uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OauthClient {
    /// The authorization server is at this URL, and its endpoints are found through discovery.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer_url: Option<WebUrl>,
    /// Users sign in at this endpoint. It is only for `user_oauth`, together with `token_url`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub authorization_url: Option<WebUrl>,
    /// The gateway gets tokens at this endpoint. Set it in place of `issuer_url` if the server has no discovery.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_url: Option<WebUrl>,
    /// The gateway registers itself at this endpoint, if the server's metadata names none. It is only for `user_oauth`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registration_url: Option<WebUrl>,
    /// The gateway has this id at the authorization server. `client_credentials` needs it. Without it, `user_oauth` names the
    /// gateway's metadata document where it can, and otherwise registers for each connection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_id: Option<String>,
    /// The gateway proves its id with this secret. It needs `issuer_url` or `token_url`, to say who may get the secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_secret: Option<Secret>,
    /// If this is true, the gateway registers itself even where it could name its metadata document. Set it if the authorization
    /// server cannot reach the gateway to fetch that document. The default is `false`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dynamic_registration: bool,
    /// The secret goes in the `Authorization` header (`basic`) or in the form (`post`). If this is not set and one way is
    /// refused, the gateway tries the other. The default is as the metadata says, or else `basic`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_auth: Option<ClientAuth>,
    /// The gateway asks for these scopes. Without any, `user_oauth` asks for the scopes that an MCP server names, and for
    /// `offline_access` if the user can have it.
    #[serde(skip_serializing_if = "Scopes::is_empty")]
    pub scopes: Scopes,
    #[serde(skip_serializing_if = "Parameters::is_empty")]
    pub parameters: Parameters,
    /// If this is true, the gateway names the backend in the `resource` parameter. If it is not set, the gateway does so only
    /// when the backend named its own authorization server, and that server is not Entra. The default is automatic.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub send_resource: Option<bool>,
}

keywords!(
    /// Where a client's secret goes: in the `Authorization` header, or in the form.
    ClientAuth { Basic = "basic", Post = "post" }
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Exchange {
    /// This is the name of one of `issuers`. A caller's token goes to that issuer and nowhere else.
    pub issuer: Name,
    /// The gateway has this id at the issuer. The default is the client of the issuer's `login`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_id: Option<String>,
    /// The gateway proves `client_id` with this secret. Give both keys or neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_secret: Option<Secret>,
    /// The issuer knows the backend by this name. `on_behalf_of` names the backend in `scopes` instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audience: Option<String>,
    /// The gateway asks for these scopes. `on_behalf_of` needs them, as in `api://billing/.default`.
    #[serde(default, skip_serializing_if = "Scopes::is_empty")]
    pub scopes: Scopes,
    #[serde(default, skip_serializing_if = "Parameters::is_empty")]
    pub parameters: Parameters,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Assertion {
    /// The gateway sends the JWT in this header. The default is `Authorization: Bearer`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<String>,
}

/// The gateway presents this certificate to the backend, for mutual TLS.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientCertificate {
    /// This is the certificate chain, in PEM.
    pub cert: Secret,
    /// This is the private key, in PEM.
    pub key: Secret,
}

/// Finds the secret behind a shared or an exclusive reference.
macro_rules! secret_of {
    ($credential:expr, $borrow:ident) => {
        match $credential {
            Self::Bearer(secret)
            | Self::Basic { password: secret, .. }
            | Self::Header { value: secret, .. }
            | Self::Query { value: secret, .. } => Some(secret),
            Self::ClientCredentials(client) | Self::UserOauth(client) => client.client_secret.$borrow(),
            Self::TokenExchange(exchange) | Self::OnBehalfOf(exchange) => exchange.client_secret.$borrow(),
            Self::UserSecret(_) | Self::Assertion(_) => None,
        }
    };
}

impl Credential {
    pub fn secret(&self) -> Option<&Secret> {
        secret_of!(self, as_ref)
    }

    pub fn secret_mut(&mut self) -> Option<&mut Secret> {
        secret_of!(self, as_mut)
    }

    /// Whether it is sent as it is written.
    pub fn is_fixed(&self) -> bool {
        matches!(self, Self::Bearer(_) | Self::Basic { .. } | Self::Header { .. } | Self::Query { .. })
    }

    /// Whether each caller has their own.
    pub fn is_personal(&self) -> bool {
        !self.is_fixed() && !matches!(self, Self::ClientCredentials(_))
    }

    /// The header that carries it, if that is not `Authorization`.
    pub fn header_name(&self) -> Option<&str> {
        match self {
            Self::Header { name, .. } | Self::Assertion(Assertion { header: Some(name) }) => Some(name),
            Self::UserSecret(settings) => settings.header.as_deref(),
            _ => None,
        }
    }

    pub(crate) fn check(&self, is_mcp: bool) -> Result<(), Mistake> {
        let refuse = |problem: &str| Err(Mistake::at("", problem));
        match self.secret().and_then(Secret::value) {
            // The user name would then be the secret, and it is not kept as one.
            Some("") if matches!(self, Self::Basic { .. }) => {
                return refuse(
                    "the password is empty; for a key used as the user name, use `header` with the whole `Basic …` value",
                );
            }
            Some("") => return refuse("the secret is empty"),
            Some(value) if value.contains(char::is_control) => {
                return refuse("the secret holds a line break or another control character");
            }
            _ => {}
        }
        self.header_name().map_or(Ok(()), check_header_name)?;
        let problem = match self {
            Self::Basic { username, .. } if username.contains(':') => Some("a user name has no `:`"),
            Self::Query { name, .. } if name.is_empty() => Some("the parameter's name is empty"),
            Self::ClientCredentials(client) => client.problem_as_service(),
            Self::UserOauth(client) => client.problem_for_users(is_mcp),
            Self::OnBehalfOf(exchange) if exchange.scopes.is_empty() || exchange.audience.is_some() => {
                Some("name the backend in `scopes`, as in api://billing/.default, and not in `audience`")
            }
            Self::TokenExchange(exchange) | Self::OnBehalfOf(exchange)
                if exchange.client_id.is_some() != exchange.client_secret.is_some() =>
            {
                Some("give both `client_id` and `client_secret`, or neither to use the issuer's `login`")
            }
            _ => None,
        };
        problem.map_or(Ok(()), refuse)
    }
}

impl OauthClient {
    fn problem_as_service(&self) -> Option<&'static str> {
        if self.client_id.is_none() || self.client_secret.is_none() {
            Some("client credentials need `client_id` and `client_secret`")
        } else if self.registration_url.is_some() {
            Some("`registration_url` is only for `user_oauth`")
        } else if self.issuer_url.is_some() == self.token_url.is_some() || self.authorization_url.is_some() {
            Some("give one of `issuer_url` and `token_url`, and no `authorization_url`")
        } else {
            None
        }
    }

    fn problem_for_users(&self, is_mcp: bool) -> Option<&'static str> {
        let is_located = self.issuer_url.is_some() || self.token_url.is_some();
        if self.authorization_url.is_some() != self.token_url.is_some()
            || (self.issuer_url.is_some() && self.token_url.is_some())
        {
            Some("give `issuer_url`, or else both `authorization_url` and `token_url`")
        } else if self.client_id.is_none() && self.client_secret.is_some() {
            Some("`client_id` is missing")
        } else if self.client_id.is_some() && self.registration_url.is_some() {
            Some("keep one of `client_id` and `registration_url`")
        } else if !is_located && self.client_secret.is_some() {
            Some(
                "say who gets `client_secret`, with `issuer_url` or `token_url`: the backend's word is not enough",
            )
        } else if !is_located && !is_mcp {
            Some("a REST API needs `issuer_url`, or `authorization_url` and `token_url`")
        } else {
            None
        }
    }
}

fn check_header_name(name: &str) -> Result<(), Mistake> {
    const FRAMING: [&str; 5] = ["host", "connection", "content-length", "content-type", "transfer-encoding"];
    match name.parse::<http::HeaderName>() {
        Ok(name) if FRAMING.contains(&name.as_str()) => {
            Err(Mistake::at("", format_args!("the `{name}` header is the gateway's to set")))
        }
        Ok(_) => Ok(()),
        Err(_) => Err(Mistake::at("", format_args!("`{name}` is not a header name"))),
    }
}
