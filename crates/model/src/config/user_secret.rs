use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Credential, Mistake, ServerKind};

/// Bound (Backends): The `help` of a `user_secret`.
const MAX_HELP_BYTES: usize = 2000;

/// Each caller gives the gateway an API token of their own. It is sent as `Authorization: Bearer`, unless one of `header`,
/// `basic` and `env` is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UserSecret {
    /// The page that asks for the token shows this text. Say where to make a token, and which rights it needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// The gateway sends the token in the header of this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub header: Option<String>,
    /// In `header`, this text comes before the token. End it with a space if the backend expects one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "crate::empty::listed")]
    pub basic: Option<UserBasic>,
    /// The caller's own `stdio` process gets the token in the environment variable of this name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<String>,
}

/// The gateway sends the token as the password of HTTP Basic authentication.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UserBasic {
    /// The gateway sends this user name for everyone. Without it, each caller gives a user name with their token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
}

impl UserSecret {
    pub fn asks_for_username(&self) -> bool {
        self.basic.as_ref().is_some_and(|basic| basic.username.is_none())
    }

    /// All that decides how a token is sent. A change of `help` alone must not cost anyone their token.
    pub fn without_help(&self) -> Self {
        Self { help: None, ..self.clone() }
    }

    /// `catalog_credential` is the server's.
    pub(crate) fn check(
        &self,
        kind: ServerKind<'_>,
        catalog_credential: Option<&Credential>,
    ) -> Result<(), Mistake> {
        let refuse =
            |key: &str, problem: &str| Err(Mistake::at(format!("/credential/user_secret{key}"), problem));
        let is_variable = |name: &str| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        };
        let is_header_text = |text: &String| text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        let ways = [self.header.is_some(), self.basic.is_some(), self.env.is_some()];
        let username = self.basic.as_ref().and_then(|basic| basic.username.as_ref());
        if ways.into_iter().filter(|is_set| *is_set).count() > 1 {
            return refuse("", "keep one of `header`, `basic` and `env`");
        }
        if self.help.as_ref().is_some_and(|help| help.len() > MAX_HELP_BYTES) {
            return refuse("/help", &format!("it is at most {MAX_HELP_BYTES} bytes"));
        }
        if self.prefix.as_ref().is_some_and(|prefix| self.header.is_none() || !is_header_text(prefix)) {
            return refuse("/prefix", "it is one line of ASCII text, and needs `header`");
        }
        if username.is_some_and(|name| name.contains(':') || name.contains(char::is_control)) {
            return refuse("/basic/username", "a user name is one line, and has no `:`");
        }
        match (kind, &self.env) {
            (ServerKind::Mcp(_) | ServerKind::Rest(_), None) => Ok(()),
            (ServerKind::Mcp(_) | ServerKind::Rest(_), Some(_)) => {
                refuse("/env", "only a `stdio` server has variables; each user gives the token itself")
            }
            (ServerKind::Command(_) | ServerKind::Script(_), _) => {
                refuse("", "it is for `mcp`, `rest` and `stdio` servers")
            }
            (ServerKind::Stdio(_), None) => {
                refuse("", "set `env` to the name of the variable in which the process expects the token")
            }
            (ServerKind::Stdio(_), Some(name)) if !is_variable(name) => {
                refuse("/env", "give a variable's name, such as API_TOKEN")
            }
            (ServerKind::Stdio(stdio), Some(name)) if stdio.env.contains_key(name) => {
                refuse("/env", &format!("`{name}` is each user's own, so take it out of `stdio.env`"))
            }
            (ServerKind::Stdio(_), Some(_)) => match catalog_credential {
                None | Some(Credential::Bearer(_)) => Ok(()),
                Some(_) => Err(Mistake::at(
                    "/catalog_credential",
                    "for a process it is a `bearer`, which goes in the same variable",
                )),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::Server;

    #[test]
    fn a_token_has_one_way_to_its_server() {
        let mcp = json!({"mcp": {"url": "http://a/"}});
        let stdio = json!({"stdio": {"command": ["a"], "env": {"MODE": "x"}}});
        for (mut server, settings, problem) in [
            (mcp.clone(), json!(null), ""),
            (mcp.clone(), json!({"header": "Authorization", "prefix": "token "}), ""),
            (mcp.clone(), json!({"basic": null, "header": "X-Key"}), "keep one of"),
            (mcp.clone(), json!({"prefix": "token "}), "needs `header`"),
            (mcp.clone(), json!({"header": "Host"}), "the gateway's to set"),
            (mcp.clone(), json!({"basic": {"username": "a:b"}}), "has no `:`"),
            (mcp, json!({"env": "TOKEN"}), "only a `stdio` server"),
            (json!({"rest": {"openapi": "http://a/"}}), json!({}), "set `base_url`"),
            (stdio.clone(), json!({"env": "TOKEN"}), ""),
            (stdio.clone(), json!({}), "set `env`"),
            (stdio.clone(), json!({"env": "A=B"}), "a variable's name"),
            (stdio, json!({"env": "MODE"}), "take it out"),
            (json!({"stdio": {"command": ["a"]}, "shareable": true}), json!({"env": "T"}), "can't share"),
        ] {
            (server["name"], server["credential"]) = (json!("a"), json!({"user_secret": settings}));
            let outcome = serde_json::from_value::<Server>(server).unwrap().check();
            let message = outcome.err().map(|mistake| mistake.message).unwrap_or_default();
            assert!(message.contains(problem) && message.is_empty() == problem.is_empty(), "{message}");
        }
    }
}
