use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ADMIN_SERVICE, AllowedHost, Interval, Mistake, Name, RedirectUri, Secret, WebUrl};

pub const LONGEST_ACCESS_TOKEN_LIFETIME: Duration = Duration::from_secs(DAY);
/// The client id of `toolgate login`.
pub const CLI_CLIENT: &str = "toolgate-cli";
/// The client id of a session in the console.
pub const CONSOLE_CLIENT: &str = "toolgate-console";
const DAY: u64 = 86_400;
const MIN_SECRET_LENGTH: usize = 16;

/// These settings are for the gateway's own authorization server, at which clients sign in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OauthSettings {
    /// An access token is valid for this long, from `1s` to `24h`. The default is `15m`.
    pub access_token_lifetime: Option<Interval>,
    /// A client can refresh its tokens for this long after the sign-in. The default is `30d`.
    pub grant_lifetime: Option<Interval>,
    /// A used refresh token still works for this long, because several windows of a client may share it. The value is at most
    /// `1h`. The default is `10m`.
    pub refresh_reuse_window: Option<Interval>,
    /// A sign-in to the console lasts this long. The default is `12h`.
    pub session_lifetime: Option<Interval>,
    /// A key signs tokens for this long before the next key takes over. The default is `30d`.
    pub signing_key_lifetime: Option<Interval>,
    /// If this is true, clients may register themselves (RFC 7591). The default is `true`.
    pub dynamic_registration: bool,
    /// If this is true, a client's id may be the URL of a document that describes the client. The default is `true`.
    pub metadata_documents: bool,
    /// If this is true, devices without a browser may sign in (RFC 8628). The default is `true`.
    pub device_flow: bool,
    /// If this list is set, clients' metadata documents and keys may be only at these hosts, which may then be private. The
    /// default is any public host.
    #[serde(deserialize_with = "crate::empty::listed")]
    pub metadata_hosts: Option<Vec<AllowedHost>>,
    /// If this list is set, clients that are not in `clients` may redirect only to its entries. An entry is a host, a `.domain`,
    /// `localhost` or a scheme such as `cursor:`. Without `localhost`, such clients have no device flow. The default is any
    /// address.
    #[serde(deserialize_with = "crate::empty::listed")]
    pub allowed_redirects: Option<Vec<String>>,
    /// The operator registers these clients in advance.
    #[serde(deserialize_with = "crate::or_empty")]
    pub clients: Vec<KnownClient>,
}

/// A known client is an OAuth client that the operator has registered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct KnownClient {
    /// The client sends this as its `client_id`.
    pub id: String,
    /// The consent page calls the client by this name.
    pub name: Option<String>,
    /// The gateway may send the user back to these addresses after a sign-in.
    #[serde(default, deserialize_with = "crate::or_empty")]
    pub redirect_uris: Vec<RedirectUri>,
    /// The client proves its id with this secret, of at least 16 characters.
    pub secret: Option<Secret>,
    /// The client's public keys are at this URL, if it proves its id with a signed JWT in place of a secret.
    pub jwks_url: Option<WebUrl>,
    /// The client may use the client credentials grant, and then acts as `service:NAME`. It needs `secret` or `jwks_url`.
    pub service: Option<Name>,
    /// If this is true, the client may use the device flow, in which no redirect URI protects it. The default is `false`.
    #[serde(default)]
    pub device_flow: bool,
    /// If this is true, the client may ask for tokens for the admin API. The default is `false`.
    #[serde(default)]
    pub admin: bool,
}

impl Default for OauthSettings {
    fn default() -> Self {
        Self {
            access_token_lifetime: None,
            grant_lifetime: None,
            refresh_reuse_window: None,
            session_lifetime: None,
            signing_key_lifetime: None,
            dynamic_registration: true,
            metadata_documents: true,
            device_flow: true,
            metadata_hosts: None,
            allowed_redirects: None,
            clients: Vec::new(),
        }
    }
}

impl OauthSettings {
    pub fn access_token_lifetime(&self) -> Duration {
        self.access_token_lifetime.as_ref().map_or(Duration::from_secs(15 * 60), Interval::duration)
    }

    pub fn grant_lifetime(&self) -> Duration {
        self.grant_lifetime.as_ref().map_or(Duration::from_secs(30 * DAY), Interval::duration)
    }

    pub fn refresh_reuse_window(&self) -> Duration {
        self.refresh_reuse_window.as_ref().map_or(Duration::from_secs(10 * 60), Interval::duration)
    }

    pub fn session_lifetime(&self) -> Duration {
        self.session_lifetime.as_ref().map_or(Duration::from_secs(DAY / 2), Interval::duration)
    }

    pub fn signing_key_lifetime(&self) -> Duration {
        self.signing_key_lifetime.as_ref().map_or(Duration::from_secs(30 * DAY), Interval::duration)
    }

    pub fn check(&self) -> Result<(), Mistake> {
        if !(Duration::from_secs(1)..=LONGEST_ACCESS_TOKEN_LIFETIME).contains(&self.access_token_lifetime()) {
            return Err(Mistake::at("/access_token_lifetime", "it must be from 1s to 24h"));
        }
        if self.refresh_reuse_window() > Duration::from_secs(3600) {
            return Err(Mistake::at("/refresh_reuse_window", "it must be at most 1h"));
        }
        if self.signing_key_lifetime() < Duration::from_secs(2) {
            return Err(Mistake::at("/signing_key_lifetime", "it must be at least 2s"));
        }
        if let Some(index) = self.allowed_redirects.iter().flatten().position(|entry| entry.contains('/')) {
            let message =
                "write a host (claude.ai), a domain (.example.com), `localhost` or a scheme (`cursor:`)";
            return Err(Mistake::at(format!("/allowed_redirects/{index}"), message));
        }
        for (index, client) in self.clients.iter().enumerate() {
            if let Some(problem) = client.problem(&self.clients[..index]) {
                return Err(Mistake::at(
                    format!("/clients/{index}"),
                    format!("client `{}` {problem}", client.id),
                ));
            }
        }
        Ok(())
    }
}

impl KnownClient {
    fn problem(&self, earlier: &[Self]) -> Option<String> {
        let secret = self.secret.as_ref().and_then(Secret::value);
        Some(if self.id.is_empty() || !self.id.bytes().all(|byte| byte.is_ascii_graphic()) {
            "needs an id of ASCII characters with no space".into()
        } else if earlier.iter().any(|other| other.id == self.id) {
            "is defined twice".into()
        } else if self.secret.is_some() && self.jwks_url.is_some() {
            "has both `secret` and `jwks_url`; keep one".into()
        } else if secret.is_some_and(|secret| secret.len() < MIN_SECRET_LENGTH) {
            format!("needs a secret of at least {MIN_SECRET_LENGTH} characters")
        } else if self.service.is_some() && self.secret.is_none() && self.jwks_url.is_none() {
            "needs `secret` or `jwks_url` to act as a service".into()
        } else if self.service.as_ref().is_some_and(|service| service.as_str() == ADMIN_SERVICE) {
            "can't be the service `admin`, which is reserved for the first admin key".into()
        } else {
            return None;
        })
    }
}
