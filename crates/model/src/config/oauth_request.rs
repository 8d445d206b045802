//! What an operator adds to the gateway's requests to an authorization server.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::ParseError;

/// The gateway's own, on which the safety of each flow rests.
const RESERVED: [&str; 16] = [
    "assertion",
    "client_assertion",
    "client_id",
    "client_secret",
    "code",
    "code_challenge",
    "code_challenge_method",
    "code_verifier",
    "grant_type",
    "nonce",
    "redirect_uri",
    "refresh_token",
    "response_type",
    "scope",
    "state",
    "subject_token",
];

/// OAuth scopes, such as `[openid, email]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Scopes(#[serde(deserialize_with = "crate::or_empty")] pub Vec<String>);

impl Scopes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The gateway adds these parameters to every request to the authorization server, as in `{audience: api}`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Option<BTreeMap<String, String>>")]
pub struct Parameters(BTreeMap<String, String>);

impl Parameters {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn pairs(&self) -> Vec<(String, String)> {
        self.0.clone().into_iter().collect()
    }
}

impl TryFrom<Option<BTreeMap<String, String>>> for Parameters {
    type Error = ParseError;

    fn try_from(pairs: Option<BTreeMap<String, String>>) -> Result<Self, ParseError> {
        let pairs = pairs.unwrap_or_default();
        match RESERVED.iter().find(|name| pairs.contains_key(**name)) {
            Some(name) => Err(ParseError::ReservedParameter(name)),
            None => Ok(Self(pairs)),
        }
    }
}
