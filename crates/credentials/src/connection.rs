//! A user's own account at a backend, as it is stored.

use authn::Secrets;
use chrono::{DateTime, Utc};
use oauth_client::Token;
use serde::{Deserialize, Serialize};
use store::Delegation;
use utoipa::ToSchema;

use crate::Registration;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Connection {
    pub id: String,
    pub principal: String,
    pub name: Option<String>,
    pub email: Option<String>,
    pub server: String,
    pub created_at: DateTime<Utc>,
    pub refreshed_at: Option<DateTime<Utc>>,
    /// If this is true, the token was given for another definition of the server, and is not sent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outdated: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Connected {
    /// Absent for a token that the user has pasted.
    pub(crate) registration: Option<Registration>,
    pub(crate) access_token: String,
    pub(crate) stale_at: Option<u64>,
    pub(crate) refresh_token: Option<String>,
}

impl Secrets for Connected {
    const KIND: Delegation = Delegation::Connection;
    type Summary = Connection;
}

impl Connected {
    pub fn token(&self, connection: &str) -> Token {
        Token::new(&self.access_token, self.stale_at).of_connection(connection)
    }
}
