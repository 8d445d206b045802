use std::convert::Infallible;
use std::sync::Arc;

use authn::SigningKeys;
use model::digest::sha256;
use model::{Identity, ServerName, WebUrl};
use oauth_client::{Token, TokenCache, merged_without_nulls, unix_time};
use serde_json::json;

use crate::{Broker, REMEMBERED_CALLERS};

/// Not that of an access token, so the gateway itself never takes one.
const TYPE: &str = "toolgate-assertion+jwt";
const LIFETIME_SECONDS: u64 = 120;
/// The `sub` when the gateway asks for itself. No principal is written without a colon.
const GATEWAY: &str = "toolgate";

/// Signed statements of who is calling.
pub(crate) struct Assertions {
    public_url: String,
    signing_keys: Arc<SigningKeys>,
    server: ServerName,
    /// The address that they are sent to, so that no definition can ask for another backend's.
    audience: WebUrl,
    signed: TokenCache<[u8; 32]>,
}

impl Assertions {
    pub fn new(broker: &Broker, server: &ServerName, audience: &WebUrl) -> Self {
        Self {
            public_url: broker.public_url.clone(),
            signing_keys: broker.signing_keys.clone(),
            server: server.clone(),
            audience: audience.clone(),
            signed: TokenCache::new(REMEMBERED_CALLERS),
        }
    }

    pub async fn of(&self, caller: Option<&Identity>) -> Arc<Token> {
        let about = caller.map_or_else(
            || json!({"sub": GATEWAY}),
            |caller| json!({"sub": caller.id, "name": caller.name, "email": caller.email, "groups": caller.groups, "client_id": caller.client}),
        );
        let signing = async {
            let frame = json!({"iss": self.public_url, "aud": self.audience, "server": self.server, "iat": unix_time(), "exp": unix_time() + LIFETIME_SECONDS});
            let claims = merged_without_nulls([&frame, &about]);
            Ok::<_, Infallible>(
                Token::new(&self.signing_keys.sign(TYPE, &claims), Some(unix_time() + LIFETIME_SECONDS / 4))
                    .held_by(caller.map_or(GATEWAY, |caller| &caller.id)),
            )
        };
        let key = sha256(format!("{} {about}", self.signing_keys.newest_id()));
        let Ok(token) = self.signed.get(key, |_| true, signing).await;
        token
    }
}
