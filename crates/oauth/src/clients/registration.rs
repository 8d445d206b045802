//! Dynamic client registration (RFC 7591).

use std::net::IpAddr;
use std::time::Duration;

use authn::SECRET_PREFIX;
use model::RedirectUri;
use model::digest::sha256;
use oauth_client::{merged_without_nulls, unix_time};
use serde_json::{Value, json};
use vault::{RecordKind, random, random_secret};

use super::Clients;
use crate::client::{Client, ClientProof, name_in, redirect_uris_in};
use crate::grant_type::{AUTHORIZATION_CODE, DEVICE_CODE, JWT_BEARER, REFRESH_TOKEN};
use crate::request::network_of;
use crate::{OauthError, Origin};

/// Anyone may register, so a client counts for little until someone has signed in with it.
pub(crate) const REGISTERED: RecordKind =
    RecordKind { name: "client", lifetime: Duration::from_secs(86_400), limit: MAX_UNUSED };
/// Bound (Sign-in and tokens): Registered clients that nobody has used yet. The oldest from the address that has the most make
/// way.
const MAX_UNUSED: i64 = 10_000;
/// Beyond the end of its last grant.
const LIFETIME_ONCE_USED: Duration = Duration::from_secs(90 * 86_400);

impl Clients {
    /// Returns what was registered, which is what the gateway uses of `metadata`.
    pub async fn register(&self, metadata: &Value, source: IpAddr) -> Result<Value, OauthError> {
        if !self.settings.dynamic_registration {
            return Err(OauthError::denied(
                "this gateway takes no registrations; ask its operator for a client id",
            ));
        }
        let unusable =
            |problem: &str| OauthError::new("invalid_client_metadata", format_args!("the client {problem}"));
        let asked: Vec<&str> = match metadata["grant_types"].as_array() {
            Some(types) => types.iter().filter_map(Value::as_str).collect(),
            None => vec![AUTHORIZATION_CODE, REFRESH_TOKEN],
        };
        let mut grant_types = vec![AUTHORIZATION_CODE, DEVICE_CODE, JWT_BEARER, REFRESH_TOKEN];
        grant_types.retain(|offered| asked.contains(offered));
        if grant_types.iter().all(|kind| *kind == REFRESH_TOKEN) {
            return Err(unusable(
                "asks for no grant type that it can have; for client credentials, use an API key as the secret",
            ));
        }
        let redirect_uris = self.usable_redirects(metadata, grant_types.contains(&AUTHORIZATION_CODE))?;

        let (method, secret) = (
            metadata["token_endpoint_auth_method"].as_str().unwrap_or("none"),
            format!("{SECRET_PREFIX}client_{}", random_secret()),
        );
        let (proof, details) = match method {
            "none" => (ClientProof::None, json!({})),
            "client_secret_basic" | "client_secret_post" => (
                ClientProof::SecretHash(sha256(&secret)),
                json!({"client_secret": secret, "client_secret_expires_at": 0}),
            ),
            "private_key_jwt" => {
                (ClientProof::keys_in(metadata).map_err(unusable)?, json!({"jwks_uri": metadata["jwks_uri"]}))
            }
            _ => return Err(unusable("has an unknown `token_endpoint_auth_method`")),
        };
        let client = Client {
            id: hex::encode(random::<16>()),
            name: name_in(metadata),
            origin: Origin::Registration,
            redirect_uris,
            proof,
            has_device_flow: true,
        };
        self.records.add(&REGISTERED, &network_of(source), &client.id, &client).await?;
        let common = json!({
            "client_id": client.id,
            "client_id_issued_at": unix_time(),
            "client_name": client.name,
            "redirect_uris": client.redirect_uris,
            "token_endpoint_auth_method": method,
            "grant_types": grant_types,
            "response_types": ["code"],
        });
        Ok(merged_without_nulls([&common, &details]))
    }

    pub(crate) async fn keep_registration(&self, id: &str) -> Result<(), store::Error> {
        self.records.keep(&REGISTERED, id, self.settings.grant_lifetime() + LIFETIME_ONCE_USED).await
    }

    /// A client such as VS Code lists several, of which the operator may allow only some.
    fn usable_redirects(&self, metadata: &Value, is_needed: bool) -> Result<Vec<RedirectUri>, OauthError> {
        let mut uris: Vec<RedirectUri> = redirect_uris_in(metadata).collect::<Result<_, _>>()?;
        let first = uris.first().map(RedirectUri::destination);
        uris.retain(|uri| self.allows_redirect(&uri.destination()));
        match first {
            _ if !uris.is_empty() || !is_needed => Ok(uris),
            Some(destination) => Err(OauthError::redirect_uri(format_args!(
                "`{destination}` is not in the gateway's `oauth.allowed_redirects`"
            ))),
            None => Err(OauthError::redirect_uri("`redirect_uris` must list at least one")),
        }
    }
}
