//! What the gateway knows of one client, and how it reads that from the metadata that a client gives.

use model::digest::sha256;
use model::{KnownClient, RedirectUri, Secret, WebUrl, clip};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::OauthError;

/// Bound (Sign-in and tokens): Redirect URIs of one client.
const MAX_REDIRECT_URIS: usize = 20;

/// How the gateway knows a client, and so how far its name can be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Operator,
    /// Its id is a URL, whose host vouches for it.
    Document,
    /// Its id is a URL whose document could not be fetched, so nobody vouches for it.
    UnreadDocument,
    Registration,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Client {
    pub id: String,
    pub name: Option<String>,
    pub origin: Origin,
    pub redirect_uris: Vec<RedirectUri>,
    pub proof: ClientProof,
    /// There, anyone can pass for a public client, so one with a name to lose must ask for it.
    pub has_device_flow: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ClientProof {
    None,
    SecretHash([u8; 32]),
    KeysAt(WebUrl),
}

impl Client {
    /// Without its document, a client's code may go only to the user's own device or to the site that its id names.
    pub fn may_redirect_to(&self, uri: &RedirectUri) -> bool {
        if self.origin == Origin::UnreadDocument {
            return uri.is_native()
                || url::Url::parse(&self.id).is_ok_and(|id| id.origin() == uri.url().origin());
        }
        self.redirect_uris.iter().any(|registered| registered.admits(uri))
    }
}

impl From<&KnownClient> for Client {
    fn from(known: &KnownClient) -> Self {
        let proof = match (known.secret.as_ref().and_then(Secret::value), &known.jwks_url) {
            (Some(secret), _) => ClientProof::SecretHash(sha256(secret)),
            (None, Some(url)) => ClientProof::KeysAt(url.clone()),
            (None, None) => ClientProof::None,
        };
        Self {
            id: known.id.clone(),
            name: known.name.clone(),
            origin: Origin::Operator,
            redirect_uris: known.redirect_uris.clone(),
            proof,
            has_device_flow: known.device_flow,
        }
    }
}

impl ClientProof {
    pub fn keys_in(metadata: &Value) -> Result<Self, &'static str> {
        let url = metadata["jwks_uri"].as_str().and_then(|url| url.parse().ok());
        url.map(Self::KeysAt).ok_or("needs a `jwks_uri` for `private_key_jwt`")
    }
}

/// Without the characters that could make one name pass for another on the consent page.
pub(crate) fn name_in(metadata: &Value) -> Option<String> {
    let is_hidden = |character: char| {
        character.is_control()
            || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}')
    };
    Some(clip(metadata["client_name"].as_str()?, 100).replace(is_hidden, "").trim().to_owned())
        .filter(|name| !name.is_empty())
}

pub(crate) fn redirect_uris_in(metadata: &Value) -> impl Iterator<Item = Result<RedirectUri, OauthError>> {
    let listed = metadata["redirect_uris"].as_array().into_iter().flatten();
    listed.enumerate().map(|(index, uri)| match index {
        ..MAX_REDIRECT_URIS => {
            uri.as_str().unwrap_or_default().parse::<RedirectUri>().map_err(OauthError::redirect_uri)
        }
        _ => Err(OauthError::redirect_uri(format_args!("the limit is {MAX_REDIRECT_URIS} redirect URIs"))),
    })
}
