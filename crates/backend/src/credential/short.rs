//! Hiding secrets that are short enough to occur by chance. The more ordinary one looks, the more evidence it takes.

use std::ops::Range;

use memchr::memmem::Finder;
use protocol::json::quote;
use secrets::{REDACTED, is_secret_name, redact_bytes};

use super::redaction::{MAX_LEVELS_OF_STRINGS, is_json, token_end};
use crate::non_finite;

const MIN_DISTINCT_BYTES: usize = 3;
const MIN_WORD_BYTES: usize = 4;
/// Settings that come from the environment often have these values.
const LITERALS: [&str; 4] = ["true", "false", "null", "none"];
/// A credential follows these after a mere space.
const SCHEMES: [&str; 4] = ["bearer", "basic", "token", "apikey"];
/// How far before a value its name is looked for.
const LABEL_BYTES: usize = 128;

#[derive(Default)]
pub(super) struct ShortSecrets {
    spellings: Vec<(Finder<'static>, Kind)>,
    /// What they are sent as: headers, parameters, variables or users.
    names: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Such as `hunter2`. It is hidden wherever it is a whole token.
    Distinct,
    /// Such as `admin` or `1234`. It is hidden as a whole word in data.
    Word,
    /// Such as `1` or `true`. It is hidden only after its name: marks elsewhere would spoil the reply and give it away.
    Common,
}

/// What a text, or a value in JSON, is a part of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    Data,
    /// Definitions, and the protocol's own words.
    Structure,
    /// A JSON-RPC message.
    Message,
    /// Its `error`.
    Error,
    /// Its `result` or `params`.
    Body,
    Meta,
}

impl Scope {
    fn of_member(self, key: &str) -> Self {
        match (self, key) {
            (Self::Message, "jsonrpc" | "id" | "method") | (Self::Error, "code") => Self::Structure,
            (Self::Message, "result" | "params") => Self::Body,
            (Self::Message, "error") => Self::Error,
            (Self::Body, "text" | "structuredContent" | "data" | "message" | "statusMessage" | "values") => {
                Self::Data
            }
            (Self::Body, "tools" | "prompts" | "resources" | "resourceTemplates" | "requestedSchema") => {
                Self::Structure
            }
            (Self::Body, "_meta") => Self::Meta,
            (Self::Meta, _) if key == "progressToken" || key.starts_with("io.modelcontextprotocol") => {
                Self::Structure
            }
            (Self::Message | Self::Error | Self::Meta, _) => Self::Data,
            (Self::Data | Self::Structure | Self::Body, _) => self,
        }
    }

    fn is_data(self) -> bool {
        !matches!(self, Self::Structure | Self::Body)
    }
}

impl ShortSecrets {
    pub fn new<'a>(spellings: &[String], names: impl IntoIterator<Item = &'a str>) -> Self {
        let spellings = spellings.iter().filter(|spelling| !spelling.trim().is_empty());
        let spellings = Vec::from_iter(spellings.map(|text| (Finder::new(text).into_owned(), kind_of(text))));
        let names =
            names.into_iter().filter(|name| !name.is_empty() && !spellings.is_empty()).map(folded).collect();
        Self { spellings, names }
    }

    pub fn extend(&mut self, other: &Self) {
        self.spellings.extend_from_slice(&other.spellings);
        self.names.extend_from_slice(&other.names);
    }

    /// `None` if there is nothing to hide.
    pub fn redact(&self, text: &[u8], scope: Scope) -> Option<Vec<u8>> {
        self.redact_within(text, scope, MAX_LEVELS_OF_STRINGS)
    }

    fn redact_within(&self, text: &[u8], scope: Scope, levels: usize) -> Option<Vec<u8>> {
        let mut found = Vec::new();
        // Any few bytes turn up in an image sooner or later.
        let is_binary = std::cell::LazyCell::new(|| text.contains(&0) && std::str::from_utf8(text).is_err());
        for (spelling, kind) in &self.spellings {
            let is_enough = *kind == Kind::Distinct || (*kind == Kind::Word && scope.is_data());
            let ranges = spelling.find_iter(text).map(|start| start..start + spelling.needle().len());
            found.extend(
                ranges
                    .filter(|range| is_whole(text, range, *kind))
                    .filter(|range| (is_enough && !*is_binary) || self.follows_name(&text[..range.start]))
                    .map(|range| (range, *kind)),
            );
        }
        found.sort_by_key(|(range, _)| range.start);
        if found.is_empty() || levels == 0 || !is_json_or_nearly(text, scope) {
            return redact_bytes(text, found.into_iter().map(|(range, _)| range));
        }
        self.redact_json(text, scope, &found, levels)
    }

    fn redact_json(
        &self,
        json: &[u8],
        mut scope: Scope,
        mut found: &[(Range<usize>, Kind)],
        levels: usize,
    ) -> Option<Vec<u8>> {
        let (mut out, mut copied, mut token, mut parents) = (Vec::new(), 0, 0..0, Vec::new());
        while !found.is_empty() {
            token = token.end..token_end(json, token.end);
            let (text, within);
            (text, (within, found)) = (
                &json[token.clone()],
                found.split_at(found.iter().take_while(|(range, _)| range.start < token.end).count()),
            );
            let is_string = matches!(text, [b'"', .., b'"']);
            let value = if is_string { token.start + 1..token.end - 1 } else { token.clone() };
            let is_key = is_string && json[token.end..].trim_ascii_start().starts_with(b":");
            match text {
                b"{" | b"[" => parents.push(scope),
                b"}" | b"]" => scope = parents.pop().unwrap_or(scope),
                _ if is_key => {
                    let key = String::from_utf8_lossy(&json[value.clone()]);
                    scope = parents.last().map_or(scope, |parent| parent.of_member(&key));
                }
                _ => {}
            }
            let is_data = scope.is_data() && !is_key;
            let is_secret =
                within.iter().any(|(range, kind)| *range == value && (is_data || *kind == Kind::Distinct));
            let shown = if is_secret && (is_string || matches!(text, [b'-' | b'0'..=b'9', ..])) {
                Some(REDACTED.into())
            } else if is_string && !within.is_empty() {
                let string = serde_json::from_slice::<String>(text);
                let string = string.as_ref().map_or(&json[value], |string| string.as_bytes());
                self.redact_within(string, if is_data { Scope::Data } else { Scope::Structure }, levels - 1)
            } else {
                None
            };
            if let Some(shown) = shown {
                out.extend_from_slice(&json[copied..token.start]);
                out.extend_from_slice(quote(&String::from_utf8_lossy(&shown)).as_bytes());
                copied = token.end;
            }
        }
        (copied > 0).then(|| {
            out.extend_from_slice(&json[copied..]);
            out
        })
    }

    /// As in `Bearer …`, `?key=…`, `"X-Key": ["…"]`, `<token>…` or `password: …`.
    fn follows_name(&self, before: &[u8]) -> bool {
        let mut before = &before[before.len().saturating_sub(LABEL_BYTES)..];
        let (mut is_assigned, mut is_spaced) = (false, false);
        loop {
            before = match before {
                [rest @ .., b':' | b'=' | b'>'] | [rest @ .., b'%', b'3', b'A' | b'a' | b'D' | b'd'] => {
                    is_assigned = true;
                    rest
                }
                [rest @ .., b' ' | b'+'] | [rest @ .., b'%', b'2', b'0'] => {
                    is_spaced = true;
                    rest
                }
                [rest @ .., b'"' | b'\'' | b'\\' | b'[' | b'\t'] => rest,
                _ => break,
            };
        }
        let word = before
            .iter()
            .rev()
            .take_while(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
            .count();
        if word == 0 || !(is_assigned || is_spaced) {
            return false;
        }
        let text = folded(&String::from_utf8_lossy(before));
        let ends_in = |name: &str| text.strip_suffix(name).is_some_and(|rest| !ends_in_word(rest.as_bytes()));
        match is_assigned {
            true => self.names.iter().any(|name| ends_in(name)) || is_secret_name(&text[text.len() - word..]),
            false => SCHEMES.into_iter().any(ends_in),
        }
    }
}

fn kind_of(secret: &str) -> Kind {
    let has_letter = secret.chars().any(char::is_alphabetic);
    let has_other =
        secret.chars().any(|character| !character.is_alphabetic() && !"-._/ ".contains(character));
    match secret.len() {
        MIN_DISTINCT_BYTES.. if has_letter && has_other => Kind::Distinct,
        MIN_WORD_BYTES.. if !LITERALS.contains(&folded(secret).as_str()) => Kind::Word,
        _ => Kind::Common,
    }
}

/// CGI and its heirs write the header `X-Key` as `HTTP_X_KEY`.
fn folded(name: &str) -> String {
    name.to_ascii_lowercase().replace('_', "-")
}

/// A flawed message is still read, so its structure must stay too.
fn is_json_or_nearly(text: &[u8], scope: Scope) -> bool {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii_start();
    matches!(text, [b'{' | b'[', ..])
        && (scope == Scope::Message
            || is_json(text)
            || std::str::from_utf8(text).ok().and_then(non_finite::as_json).is_some())
}

/// Whether it is no part of a longer word. An ordinary one is also no part of `my-test`, `test.py` or `1234.5`.
fn is_whole(text: &[u8], range: &Range<usize>, kind: Kind) -> bool {
    let (mut before, mut after) = (&text[..range.start], &text[range.end..]);
    if kind != Kind::Distinct {
        if let [rest @ .., b'-' | b'_' | b'.'] = before {
            before = rest;
        }
        if let [b'-' | b'_' | b'.', rest @ ..] = after {
            after = rest;
        }
    }
    !ends_in_word(before)
        && !after.first().is_some_and(|byte| byte.is_ascii_alphanumeric() || starts_letter(*byte))
}

/// The last letter of an escape such as `\n`, `%20` or a terminal's color is no part of a word.
fn ends_in_word(text: &[u8]) -> bool {
    match text {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'\\', b'u', _, _, _, _] | [] => false,
        [.., b'%', high, low] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => false,
        [.., b'[', b'0'..=b'9', b'm'] | [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] => false,
        [.., lead, _] if starts_letter(*lead) => true,
        [.., last] => last.is_ascii_alphanumeric(),
    }
}

/// Of the alphabets that take two bytes in UTF-8. Scripts that take more may write no space around a word.
fn starts_letter(byte: u8) -> bool {
    matches!(byte, 0xc3..=0xdf)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What must be hidden is between `«` and `»`. Between `‹` and `›`, it must become a string too.
    #[track_caller]
    fn check(secret: &str, scope: Scope, marked: &str) {
        let reply = marked.replace(['«', '»', '‹', '›'], "");
        let expected = marked
            .replace(&format!("«{secret}»"), REDACTED)
            .replace(&format!("‹{secret}›"), &quote(REDACTED));
        let shown = ShortSecrets::new(&[secret.into()], ["X-Key", "pin"]).redact(reply.as_bytes(), scope);
        assert_eq!(shown.map_or(reply, |shown| String::from_utf8(shown).unwrap()), expected);
    }

    #[test]
    fn a_whole_token_is_hidden() {
        check("hunter2", Scope::Data, "«hunter2» hunter22 ahunter2 a_«hunter2». %20«hunter2» 密码«hunter2»");
        check("hunter2", Scope::Data, r#"{"«hunter2»":["a\n«hunter2»","{\"a\":\"«hunter2»\"}"]}"#);
        check("test", Scope::Data, "bad key «test». latest tests test.py my-test testé \x1b[31m«test»");
        check("test", Scope::Data, r#"{"test":"«test»","n":NaN}"#);
        check("1234", Scope::Data, r#"{"a":‹1234›,"b":[12345,1234.5,0.1234,"«1234»","1234-01"]}"#);
    }

    #[test]
    fn a_very_short_one_is_hidden_only_after_its_name() {
        check(
            "1",
            Scope::Data,
            "1 of 1, Bearer «1», /a?pin=«1»&page=1&spin=1 pin=12 HTTP_X_KEY=«1» password: «1»",
        );
        check("ab", Scope::Data, r#"{"ab":"ab","x-key":["«ab»"],"text":"{\"X-Key\": \"«ab»\"}"}"#);
        check("true", Scope::Data, r#"{"pin":true,"a":"it is true","env":"PIN=«true»"}"#);
        check("", Scope::Data, "pin= ");
    }

    #[test]
    fn the_protocol_keeps_its_words_and_ids() {
        for (secret, message) in [
            ("text", r#"{"id":1,"result":{"content":[{"type":"text","text":"a «text»"},{"type":"text"}]}}"#),
            ("1234", r#"[{"result":{"structuredContent":{"id":‹1234›}},"id":1234},{"id":1234}]"#),
            ("1234", r#"{"method":"m","params":{"progressToken":1234,"message":"«1234»"}}"#),
            ("1234", r#"{"id":1234,"error":{"code":1234,"message":"no «1234»"}}"#),
            ("string", r#"{"result":{"tools":[{"inputSchema":{"properties":{"text":{"type":"string"}}}}]}}"#),
            ("hunter2", r#"{"result":{"tools":[{"description":"Uses «hunter2»"}]}}"#),
            ("admin", r#"{"detail":"«admin» is wrong"}"#),
            ("admin", "«admin» is wrong"),
        ] {
            check(secret, Scope::Message, message);
        }
        check("query", Scope::Structure, "in: query\nurl: /a?pin=«query»");
    }

    #[test]
    fn binary_data_stays() {
        assert_eq!(ShortSecrets::new(&["data".into()], []).redact(b"\0\xffdata\0", Scope::Data), None);
    }
}
