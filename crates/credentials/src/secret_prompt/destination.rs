//! What decides where a user's token ends up. A token is sent only while that is as it was when the token was given.
//!
//! Nothing else may count, such as a shared secret or the folder of a replica's file, or everyone's token would stop
//! working when that changes.

use std::path::Path;

use model::{Server, ServerKind, StdioBackend};
use serde_json::{Value, json};
use url::{Position, Url};

/// A header or a variable whose name ends so may tell the backend, or a proxy before it, where to send a request on.
const ADDRESS_ENDINGS: [&str; 10] =
    ["address", "domain", "endpoint", "host", "hostname", "server", "site", "upstream", "uri", "url"];

/// In words for the user, and as a value to compare.
pub(super) fn destination(server: &Server) -> (String, Value) {
    let kind = server.kind().ok();
    if let Some(ServerKind::Stdio(stdio)) = kind {
        return of_process(stdio);
    }
    // A query may hold a secret of the operator's.
    let words = server.url().map(|url| url.url()[..Position::AfterPath].to_owned());
    // Only the origin is shown of a URL that comes from a variable, but its path counts too.
    let path = server.mcp.as_ref().map(|mcp| {
        let plain = mcp.url.without_secrets().filter(|plain| !plain.is_empty());
        let bases = String::from_iter(mcp.url.hidden_parts().into_iter().filter_map(address_in));
        bases + &plain.unwrap_or_else(|| mcp.url.exposed().url().path().to_owned())
    });
    let addresses = server.headers.values().filter_map(|(name, value)| {
        let name = name.to_ascii_lowercase();
        let is_named_so = names_an_address(&name);
        Some((name, address_in(value).or_else(|| is_named_so.then(|| value.to_owned()))?))
    });
    let mut addresses = Vec::from_iter(addresses);
    addresses.sort();
    let kind = kind.map(|kind| (kind.key(), kind.document_location()));
    (words.unwrap_or_default(), json!([server.url(), path, kind, addresses]))
}

/// Any argument or variable may be the address to which the program sends the token.
fn of_process(stdio: &StdioBackend) -> (String, Value) {
    let variables = stdio.env.iter().filter_map(|(name, value)| {
        // Whatever its name, what comes from `env` or `file` may be rotated. The text around that may not.
        if stdio.hidden.contains(name) && !names_an_address(name) {
            return Some((
                name,
                value.without_hidden_parts() + &address_in(value.value()?).unwrap_or_default(),
            ));
        }
        let value = value.value()?;
        let is_secret = secrets::is_secret_name(name)
            || secrets::is_qualified_secret_name(name)
            || name.to_ascii_lowercase().ends_with("_key");
        Some((name, address_in(value).or_else(|| (!is_secret).then(|| value.to_owned()))?))
    });
    let program = stdio.command.first().and_then(|program| Path::new(program).file_name());
    let program = program.unwrap_or_default().to_string_lossy();
    let words = format!("Your own process of {program}, on the gateway's host");
    (words, json!([program, stdio.command.get(1..), Vec::from_iter(variables)]))
}

fn names_an_address(name: &str) -> bool {
    ADDRESS_ENDINGS.iter().any(|ending| name.to_ascii_lowercase().ends_with(ending))
}

/// A URL without its password and its query, which may be rotated.
fn address_in(value: &str) -> Option<String> {
    let url = Url::parse(value).ok().filter(Url::has_host)?;
    Some(format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_of_a_base_from_a_variable_counts() {
        let of = |base: &str| {
            let mut server: Server =
                serde_json::from_str(r#"{"name": "a", "mcp": {"url": "http://a/"}}"#).unwrap();
            let url =
                model::Secret::Composed { value: format!("{base}/mcp").into(), hidden: vec![base.into()] };
            server.mcp.as_mut().unwrap().url.resolve(&url).unwrap();
            destination(&server).1
        };
        assert_ne!(of("http://a/one"), of("http://a/two"));
    }

    #[test]
    fn a_token_outlasts_only_the_changes_that_cannot_move_it() {
        let of = |text: &str| destination(&serde_json::from_str(text).unwrap()).1;
        let remote = r#"{"name": "a", "mcp": {"url": "http://a/mcp"}, "headers": {"X-Version": "v1",
            "X-Api-Key": "key1", "X-Jira": "https://jira1/?sig=sig1", "X-Forwarded-Host": "host1"}}"#;
        let process = r#"{"name": "a", "stdio": {"command": ["/release1/run1", "arg1"], "cwd": "/folder1",
            "env": {"CLIENT_SECRET": "key1", "API": "host1", "CACHE": "redis://me:pass1@cache1"}}}"#;
        for (server, harmless, moving) in [
            (remote, &["v1", "key1", "sig1"][..], &["/mcp", "jira1", "host1"][..]),
            (process, &["release1", "folder1", "key1", "pass1"], &["run1", "arg1", "host1", "cache1"]),
        ] {
            for part in harmless.iter().chain(moving) {
                let changed = server.replace(part, &format!("{part}2"));
                assert_eq!(of(server) == of(&changed), harmless.contains(part), "{part}");
            }
        }
    }
}
