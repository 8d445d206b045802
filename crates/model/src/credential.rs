use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Secret;

/// What the gateway presents to the backend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Credential {
    Bearer(Secret),
    Basic { username: String, password: Secret },
    Header { name: String, value: Secret },
    Query { name: String, value: Secret },
}

impl Credential {
    pub fn secret(&self) -> &Secret {
        match self {
            Self::Bearer(secret)
            | Self::Basic { password: secret, .. }
            | Self::Header { value: secret, .. }
            | Self::Query { value: secret, .. } => secret,
        }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        let is_basic = matches!(self, Self::Basic { .. });
        match (self.secret(), self.secret().value()) {
            (Secret::Env(_) | Secret::File(_), _) => {
                return Err("`env` and `file` are honoured only in a file; send the value itself".into());
            }
            // The user name would then be the secret, and it is not kept as one.
            (_, Some("")) if is_basic => {
                return Err("the password is empty; for a key used as the user name, use `header` with the whole `Basic …` value".into());
            }
            (_, Some("")) => return Err("the secret is empty".into()),
            (_, Some(value)) if value.contains(char::is_control) => {
                return Err("the secret holds a line break or another control character".into());
            }
            _ => {}
        }
        match self {
            Self::Basic { username, .. } if username.contains(':') => Err("a user name has no `:`".into()),
            Self::Header { name, .. } => match name.parse::<http::HeaderName>() {
                Ok(name) if FRAMING_HEADERS.contains(&name.as_str()) => {
                    Err(format!("the `{name}` header is the gateway's to set"))
                }
                Ok(_) => Ok(()),
                Err(_) => Err(format!("`{name}` is not a header name")),
            },
            Self::Query { name, .. } if name.is_empty() => Err("the parameter's name is empty".into()),
            _ => Ok(()),
        }
    }
}

const FRAMING_HEADERS: [&str; 5] =
    ["host", "connection", "content-length", "content-type", "transfer-encoding"];
