//! A user's own API token, in the form that its server takes.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use credentials::Token;
use http::header::AUTHORIZATION;
use model::{Server, UserSecret};

use super::{Credential, CredentialError, Hidden, sensitive_header, spellings};

pub(crate) struct UserSecretForm {
    settings: UserSecret,
    /// The spellings of the other secrets that a user's process has.
    shared_secrets: Vec<String>,
}

impl UserSecretForm {
    pub fn of(server: &Server) -> Option<Self> {
        let settings = server.user_secret()?.clone();
        let passwords = crate::kinds::child::inherited::passwords(server);
        let shared = server.hidden_values().chain(passwords.iter().map(String::as_str));
        Some(Self { settings, shared_secrets: shared.flat_map(spellings).collect() })
    }

    pub fn credential(&self, token: Arc<Token>) -> Result<Credential, CredentialError> {
        let (UserSecret { header, prefix, basic, env, .. }, secret) = (&self.settings, token.expose());
        let mut hidden = [self.shared_secrets.clone(), spellings(secret)].concat();
        if basic.is_none() {
            // In `token abc123`, the part after the scheme is the secret.
            hidden.extend(secret.split_once(' ').into_iter().flat_map(|(_, rest)| spellings(rest)));
        }
        let (name, value) = match (env, header, basic) {
            (Some(variable), ..) => (variable.as_str(), None),
            (None, Some(name), _) => {
                (name.as_str(), Some(format!("{}{secret}", prefix.as_deref().unwrap_or_default())))
            }
            (None, None, Some(_)) => {
                let encoded = STANDARD.encode(secret);
                // Beside no password, or a filler such as `X`, the user name is the key.
                let key = secret
                    .split_once(':')
                    .map(|(name, password)| if password.len() > 1 { password } else { name });
                hidden.extend(key.into_iter().flat_map(spellings));
                hidden.extend(spellings(&encoded));
                (AUTHORIZATION.as_str(), Some(format!("Basic {encoded}")))
            }
            (None, None, None) => (AUTHORIZATION.as_str(), Some(format!("Bearer {secret}"))),
        };
        Ok(Credential {
            header: value.map(|value| sensitive_header(name, value)).transpose()?,
            hidden: Hidden::new(hidden, [name]),
            token: Some(token),
            ..Credential::default()
        })
    }
}
