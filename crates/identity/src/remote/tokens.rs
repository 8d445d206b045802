use std::time::Duration;

use oauth2::basic::BasicTokenType;
use oauth2::{AccessToken, RefreshToken, Scope, TokenResponse};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A token endpoint's answer. Real ones leave out `token_type`, and write `expires_in` as a string.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Tokens {
    access_token: AccessToken,
    #[serde(default)]
    expires_in: Value,
    refresh_token: Option<RefreshToken>,
    id_token: Option<AccessToken>,
}

impl Tokens {
    pub fn access(&self) -> &str {
        self.access_token.secret()
    }

    pub fn refresh(&self) -> Option<String> {
        self.refresh_token.as_ref().map(|token| token.secret().clone()).filter(|token| !token.is_empty())
    }

    pub fn id(&self) -> Option<&str> {
        self.id_token.as_ref().map(|token| token.secret().as_str())
    }

    /// In seconds. Zero, which some servers write for a token that never expires, counts as unknown.
    pub fn lifetime(&self) -> Option<u64> {
        let seconds = self.expires_in.as_f64().or_else(|| self.expires_in.as_str()?.parse().ok())?;
        Some(u64::from(seconds as u32)).filter(|seconds| *seconds > 0)
    }
}

impl TokenResponse for Tokens {
    type TokenType = BasicTokenType;

    fn access_token(&self) -> &AccessToken {
        &self.access_token
    }

    fn token_type(&self) -> &BasicTokenType {
        &BasicTokenType::Bearer
    }

    fn expires_in(&self) -> Option<Duration> {
        self.lifetime().map(Duration::from_secs)
    }

    fn refresh_token(&self) -> Option<&RefreshToken> {
        self.refresh_token.as_ref()
    }

    fn scopes(&self) -> Option<&Vec<Scope>> {
        None
    }
}
