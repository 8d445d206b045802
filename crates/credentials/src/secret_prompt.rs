//! Asking a user for their own API token, and reading it as people paste it.

mod destination;

use model::digest::sha256;
use model::{Server, UserSecret};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;

/// Bound (Backends): A user's own API token, or its user name.
const MAX_SECRET_BYTES: usize = 8192;

/// What a user is told before they give a token.
#[derive(Clone)]
pub struct SecretPrompt {
    pub server: String,
    /// Where the token goes, in words.
    pub destination: String,
    pub settings: UserSecret,
    /// Of all that decides where the token goes, and how.
    pub fingerprint: String,
}

/// A token that its server can be sent. For `basic`, it is the user name, a colon and the token.
pub struct PastedSecret(SecretString);

/// None of these repeats what was given.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum UnusableSecret {
    #[error("the token is empty")]
    Empty,
    #[error("the token or the user name is longer than {MAX_SECRET_BYTES} bytes")]
    TooLong,
    #[error(
        "the token has a line break or another control character in it; copy the token alone, on one line"
    )]
    Control,
    #[error("the token has a space in it, which a bearer token can't have; copy the token alone")]
    Space,
    #[error(
        "the token has a character that a header can't carry, such as a curly quote or the dots of a masked token; copy it again"
    )]
    NotAscii,
    #[error("this server needs a user name with the token")]
    NoUsername,
    #[error("a user name is one line, and has no `:`")]
    BadUsername,
    #[error("this server takes no user name")]
    UnwantedUsername,
}

impl SecretPrompt {
    pub(crate) fn new(server: &Server, settings: &UserSecret) -> Self {
        let (destination, place) = destination::destination(server);
        Self {
            server: server.name.to_string(),
            destination,
            settings: settings.clone(),
            fingerprint: hex::encode(sha256(json!([place, settings.without_help()]).to_string())),
        }
    }

    pub fn read(&self, token: &str, username: Option<&str>) -> Result<PastedSecret, UnusableSecret> {
        read(&self.settings, token, username).map(|secret| PastedSecret(secret.into()))
    }
}

impl PastedSecret {
    pub(crate) fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

fn read(settings: &UserSecret, token: &str, username: Option<&str>) -> Result<String, UnusableSecret> {
    let (mut token, mut username) = (trimmed(token), username.map(trimmed).filter(|name| !name.is_empty()));
    if token.len().max(username.map_or(0, str::len)) > MAX_SECRET_BYTES {
        return Err(UnusableSecret::TooLong);
    }
    if username.is_some() && !settings.asks_for_username() {
        return Err(UnusableSecret::UnwantedUsername);
    }
    token = unquoted(token);
    let is_key_as_username = settings.asks_for_username() && username.is_none() && token.len() > 1;
    if let Some(basic) = &settings.basic {
        username = match (basic.username.as_deref().or(username), token.split_once(':')) {
            (Some(name), _) => Some(name),
            // As curl takes them.
            (None, Some((name, password))) => {
                token = password;
                Some(name)
            }
            (None, None) => return Err(UnusableSecret::NoUsername),
        };
    }
    token = without_lead(settings, token);
    let is_bare_header = settings.basic.is_none() && settings.env.is_none();
    match username {
        // Some APIs take their key as the user name, with no password.
        _ if token.is_empty() && !is_key_as_username => Err(UnusableSecret::Empty),
        _ if token.contains(char::is_control) => Err(UnusableSecret::Control),
        _ if is_bare_header && !token.is_ascii() => Err(UnusableSecret::NotAscii),
        _ if is_bare_header && settings.header.is_none() && token.contains(' ') => Err(UnusableSecret::Space),
        Some(name) if name.contains(':') || name.contains(char::is_control) => {
            Err(UnusableSecret::BadUsername)
        }
        Some(name) => Ok(format!("{name}:{token}")),
        None => Ok(token.to_owned()),
    }
}

/// People copy a token out of an example request, with the words before it.
fn without_lead<'a>(settings: &UserSecret, token: &'a str) -> &'a str {
    let after = |text: &'a str, lead: &str| {
        let (start, rest) = text.split_at_checked(lead.trim_end().len())?;
        let is_whole = !lead.ends_with(' ') || rest.chars().next().is_none_or(char::is_whitespace);
        (start.eq_ignore_ascii_case(lead.trim_end()) && is_whole).then(|| trimmed(rest))
    };
    let name = settings.env.as_deref().or(settings.header.as_deref());
    let token = after_name(name.unwrap_or("Authorization"), token).unwrap_or(token);
    // The gateway adds no scheme then, so one that the user gives is part of the value.
    let name = name.unwrap_or_default().to_ascii_lowercase();
    let is_whole_header = match settings.env {
        Some(_) => name.ends_with("authorization") || name.ends_with("header"),
        None => name == "authorization" && settings.prefix.is_none(),
    };
    if is_whole_header {
        return token;
    }
    let prefix = settings.prefix.as_deref().and_then(|prefix| after(token, prefix));
    prefix.or_else(|| after(token, "Bearer ")).unwrap_or(token)
}

/// The value in a line of a request, a shell's profile or a client's JSON file.
fn after_name<'a>(name: &str, line: &'a str) -> Option<&'a str> {
    let line = line.strip_prefix("export ").unwrap_or(line).trim_start_matches(['"', '\'']);
    let (start, rest) = line.split_at_checked(name.len())?;
    let value = rest.trim_start_matches(['"', '\'', ' ']).strip_prefix([':', '='])?;
    start.eq_ignore_ascii_case(name).then(|| unquoted(trimmed(value)))
}

fn unquoted(text: &str) -> &str {
    let bare = text.strip_suffix([',', ';']).unwrap_or(text);
    let inside = |[open, close]: [char; 2]| {
        bare.strip_prefix(open)?.strip_suffix(close).filter(|inner| !inner.contains([open, close]))
    };
    [['"'; 2], ['\''; 2], ['`'; 2], ['“', '”']].into_iter().find_map(inside).map_or(text, trimmed)
}

/// Web pages and editors add characters that nobody sees.
fn trimmed(text: &str) -> &str {
    text.trim_matches(|character: char| {
        character.is_whitespace() || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
    })
}

#[cfg(test)]
mod tests {
    use super::UnusableSecret::*;
    use super::*;

    #[test]
    fn a_token_is_taken_as_people_paste_it() {
        let long = "x".repeat(MAX_SECRET_BYTES + 1);
        let (prefixed, fixed) =
            (r#"{"header": "Authorization", "prefix": "token "}"#, r#"{"basic": {"username": "x"}}"#);
        for (settings, token, username, expected) in [
            ("{}", "\u{feff} abc\u{a0}\r\n", None, Ok("abc")),
            ("{}", "bearer  abc", None, Ok("abc")),
            ("{}", "Authorization: Bearer abc", None, Ok("abc")),
            ("{}", "\"abc\"", None, Ok("abc")),
            ("{}", r#""Authorization": "Bearer abc","#, None, Ok("abc")),
            (r#"{"env": "T"}"#, "export T='abc='", None, Ok("abc=")),
            (r#"{"env": "T"}"#, r#"{"T": "a"}"#, None, Ok(r#"{"T": "a"}"#)),
            (r#"{"env": "AUTH_HEADER"}"#, "Bearer abc", None, Ok("Bearer abc")),
            ("{}", "Bearerabc", None, Ok("Bearerabc")),
            ("{}", "Bearer ", None, Err(Empty)),
            ("{}", "a\nb", None, Err(Control)),
            ("{}", "a b", None, Err(Space)),
            ("{}", "ghp_ab••••", None, Err(NotAscii)),
            ("{}", &long, None, Err(TooLong)),
            ("{}", "abc", Some("me"), Err(UnwantedUsername)),
            (r#"{"header": "X-Key"}"#, "x-key: a b", None, Ok("a b")),
            (r#"{"header": "Authorization"}"#, "Bearer abc", None, Ok("Bearer abc")),
            (prefixed, "Token abc", None, Ok("abc")),
            (prefixed, "tokenabc", None, Ok("tokenabc")),
            (fixed, "a:ü b", None, Ok("x:a:ü b")),
            (r#"{"basic": {}}"#, "a:b", Some(" me "), Ok("me:a:b")),
            (r#"{"basic": {}}"#, "me:abc", Some(""), Ok("me:abc")),
            (r#"{"basic": {}}"#, "key:", None, Ok("key:")),
            (r#"{"basic": {}}"#, ":", None, Err(Empty)),
            (r#"{"basic": {}}"#, "", Some("me"), Err(Empty)),
            (r#"{"basic": {}}"#, "abc", None, Err(NoUsername)),
            (r#"{"basic": {}}"#, "abc", Some("a:b"), Err(BadUsername)),
            (r#"{"env": "T"}"#, "Bearer abc\n", None, Ok("abc")),
            (r#"{"env": "T"}"#, "a\0b", None, Err(Control)),
        ] {
            let outcome = read(&serde_json::from_str(settings).unwrap(), token, username);
            assert_eq!(outcome, expected.map(String::from), "{settings} {token:?}");
        }
    }
}
