//! All that depends on a server's kind. No match here has a wildcard, so the compiler lists what a new kind must decide.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::{CommandBackend, McpBackend, RestBackend, ScriptBackend, StdioBackend};
use crate::{Mistake, Secret, WebUrl};

/// A server's kind, with the settings under that kind's key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ServerKind<'a> {
    Mcp(&'a McpBackend),
    Stdio(&'a StdioBackend),
    Rest(&'a RestBackend),
    Command(&'a CommandBackend),
    Script(&'a ScriptBackend),
}

/// The same, for resolving what the settings say of the host: paths, files and environment variables.
pub enum ServerKindMut<'a> {
    Mcp(&'a mut McpBackend),
    Stdio(&'a mut StdioBackend),
    Rest(&'a mut RestBackend),
    Command(&'a mut CommandBackend),
    Script(&'a mut ScriptBackend),
}

/// What a server's processes start with.
#[derive(Clone, Copy)]
pub(super) struct Environment<'a> {
    pub variables: &'a BTreeMap<String, Secret>,
    /// The names of the variables whose values are kept out of replies.
    pub hidden: &'a [String],
    pub folder: Option<&'a Path>,
}

impl<'a> ServerKind<'a> {
    /// Its key in a server's definition.
    pub fn key(self) -> &'static str {
        match self {
            Self::Mcp(_) => "mcp",
            Self::Stdio(_) => "stdio",
            Self::Rest(_) => "rest",
            Self::Command(_) => "command",
            Self::Script(_) => "script",
        }
    }

    /// Where its calls go, if its settings say so.
    pub fn url(self) -> Option<&'a WebUrl> {
        match self {
            Self::Mcp(mcp) => Some(&mcp.url),
            Self::Rest(rest) => rest.base_url.as_ref(),
            Self::Stdio(_) | Self::Command(_) | Self::Script(_) => None,
        }
    }

    /// Where the document that describes its tools is fetched from.
    pub fn document_location(self) -> Option<&'a str> {
        match self {
            Self::Rest(rest) => rest.openapi.as_deref(),
            Self::Mcp(_) | Self::Stdio(_) | Self::Command(_) | Self::Script(_) => None,
        }
    }

    /// Whether its settings hold the text of that document.
    pub fn has_inline_document(self) -> bool {
        match self {
            Self::Rest(rest) => rest.document.is_some(),
            Self::Mcp(_) | Self::Stdio(_) | Self::Command(_) | Self::Script(_) => false,
        }
    }

    /// Whether that document says where calls go, so that they can move with no change of the settings.
    pub fn takes_url_from_document(self) -> bool {
        match self {
            Self::Rest(rest) => rest.base_url.is_none(),
            Self::Mcp(_) | Self::Stdio(_) | Self::Command(_) | Self::Script(_) => false,
        }
    }

    /// Whether MCP's rules for authorization apply to it.
    pub fn is_mcp_over_http(self) -> bool {
        match self {
            Self::Mcp(_) => true,
            Self::Stdio(_) | Self::Rest(_) | Self::Command(_) | Self::Script(_) => false,
        }
    }

    /// How many calls may run at once, unless `max_concurrent_calls` is set.
    pub fn default_concurrency(self) -> u16 {
        match self {
            Self::Mcp(_) | Self::Stdio(_) | Self::Rest(_) | Self::Script(_) => 256,
            Self::Command(_) => 5,
        }
    }

    pub(super) fn check(self) -> Result<(), Mistake> {
        match self {
            Self::Mcp(mcp) => mcp.url.check(),
            Self::Stdio(stdio) => stdio.check(),
            Self::Rest(rest) => rest.check(),
            Self::Command(command) => command.check(),
            Self::Script(script) => script.check(),
        }
    }

    pub(super) fn is_self_described(self) -> bool {
        match self {
            Self::Mcp(_) | Self::Stdio(_) => false,
            Self::Rest(rest) => rest.openapi.is_none(),
            Self::Command(_) | Self::Script(_) => true,
        }
    }

    /// Whether its tools have the tags, paths and methods that a selector can name.
    pub(super) fn has_routes(self) -> bool {
        match self {
            Self::Rest(_) => true,
            Self::Mcp(_) | Self::Stdio(_) | Self::Command(_) | Self::Script(_) => false,
        }
    }

    /// Set for a kind that runs processes on the gateway's host, which only the operator's file may define.
    pub(super) fn environment(self) -> Option<Environment<'a>> {
        match self {
            Self::Stdio(StdioBackend { env, hidden, cwd, .. })
            | Self::Command(CommandBackend { env, hidden, cwd, .. }) => {
                Some(Environment { variables: env, hidden, folder: cwd.as_deref() })
            }
            Self::Mcp(_) | Self::Rest(_) | Self::Script(_) => None,
        }
    }

    /// Whether a secret that was stored for `stored` would still go to the same place.
    pub(super) fn has_address_of(self, stored: Self) -> bool {
        match self {
            Self::Rest(rest) if rest.base_url.is_some() => {
                self.key() == stored.key() && self.url() == stored.url()
            }
            Self::Mcp(_) | Self::Stdio(_) | Self::Rest(_) | Self::Command(_) | Self::Script(_) => {
                self == stored
            }
        }
    }

    /// The part of its settings that says where calls go, without any secret. Stored approvals are bound to it.
    pub(super) fn destination(self) -> [Value; 3] {
        match self {
            Self::Mcp(mcp) => [true.into(), json!(mcp.url), Value::Null],
            Self::Rest(rest) => [false.into(), json!(rest.base_url), json!(rest.openapi)],
            Self::Stdio(_) | Self::Command(_) | Self::Script(_) => [false.into(), Value::Null, Value::Null],
        }
    }

    /// Its settings in a list of nulls, in which each kind has its own position. A new kind takes the next one, so
    /// that the fingerprints of the others stay as they are.
    pub(super) fn as_fingerprinted(self) -> Vec<Value> {
        const SHORTEST: usize = 4;
        let (position, settings) = match self {
            Self::Command(command) => (0, json!(command)),
            Self::Mcp(mcp) => (1, json!(mcp)),
            Self::Stdio(stdio) => (2, json!(stdio)),
            Self::Rest(rest) => (3, json!(rest)),
            Self::Script(script) => (4, json!(script)),
        };
        let mut list = vec![Value::Null; SHORTEST.max(position + 1)];
        list[position] = settings;
        list
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::{Secret, Server};

    fn server(mut written: Value) -> Server {
        written["name"] = "a".into();
        serde_json::from_value(written).unwrap()
    }

    #[test]
    fn fingerprints_are_those_of_stored_catalogs() {
        for (written, settings) in [
            (json!({"command": {"tools": []}}), r#"{"tools":[]},null,null,null"#),
            (json!({"mcp": {"url": "http://a/"}}), r#"null,{"url":"http://a/"},null,null"#),
            (json!({"stdio": {"command": ["a"]}}), r#"null,null,{"command":["a"]},null"#),
            (json!({"rest": {"document": "{}"}}), r#"null,null,null,{"document":"{}"}"#),
        ] {
            assert_eq!(server(written).fingerprint_text(), format!("[null,[],{{}},{settings},null]"));
        }
    }

    #[test]
    fn destinations_are_those_of_stored_approvals() {
        for (written, place) in [
            (json!({"command": {"tools": []}}), "false,null,null"),
            (json!({"mcp": {"url": "http://a/"}}), r#"true,"http://a/",null"#),
            (
                json!({"rest": {"base_url": "http://a/", "openapi": "http://b/"}}),
                r#"false,"http://a/","http://b/""#,
            ),
        ] {
            assert_eq!(server(written).destination().to_string(), format!("[{place},null,null,null]"));
        }
    }

    #[test]
    fn a_server_has_exactly_one_kind() {
        for (written, key) in [
            (json!({}), None),
            (json!({"stdio": {"command": ["a"]}}), Some("stdio")),
            (json!({"stdio": {"command": ["a"]}, "rest": {}}), None),
        ] {
            assert_eq!(server(written).kind().ok().map(|kind| kind.key()), key);
        }
    }

    #[test]
    fn a_stored_secret_is_kept_only_for_the_same_address() {
        let mcp = |url| json!({"mcp": {"url": url}});
        let rest =
            |base_url: Option<&str>, document| json!({"rest": {"base_url": base_url, "document": document}});
        let (a, b) = ("http://a/", "http://b/");
        for (mut stored, mut next, is_kept) in [
            (mcp(a), mcp(a), true),
            (mcp(a), mcp(b), false),
            (mcp(a), rest(Some(a), "old"), false),
            (rest(Some(a), "old"), mcp(a), false),
            (rest(Some(a), "old"), rest(Some(a), "new"), true),
            (rest(Some(a), "old"), rest(Some(b), "old"), false),
            (rest(None, "old"), rest(None, "old"), true),
            (rest(None, "old"), rest(None, "new"), false),
        ] {
            stored["credential"] = json!({"bearer": "a stored secret"});
            next["credential"] = stored["credential"].clone();
            let (stored, mut next) = (server(stored), server(next));
            next.secrets_mut().for_each(|(_, secret)| *secret = Secret::Redacted);
            next.keep_secrets_of(&stored);
            assert_eq!(next.credential == stored.credential, is_kept, "{next:?}");
        }
    }
}
