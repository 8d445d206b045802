//! Reading JSON into a tree that holds none of its secrets. Nothing is cut before they are found.

use std::borrow::Cow;
use std::collections::HashSet;

use protocol::json::{MAX_DEPTH, plain, quote};
use secrets::{
    ArgumentList, Kind, REDACTED, Secret, could_be_secret, is_qualified_secret_name, is_secret_name,
    looks_like_password,
};
use serde_json::value::RawValue;

use super::declared::{DeclaredKeys, Place};
use super::marks;
use super::tokens::{Tokens, text_of};
use super::tree::{Node, Value};

/// As many as sound arguments can have. Each takes many times the bytes of its text.
const MAX_VALUES: usize = 1_000_000;
/// JSON within a string is read again, and so is JSON within that. Deeper down it is taken as plain text.
const MAX_LEVELS_OF_STRINGS: usize = 4;
/// Of a key, only so much counts towards a path.
const MAX_NAME_BYTES: usize = 256;
/// A larger object under a key that only looks secret keeps its keys.
const MAX_SUSPECT_BYTES: usize = 8192;
/// Replacing a shorter one wherever it appears would garble the text, and give it away.
pub(super) const SHORTEST_REMEMBERED: usize = 4;
pub(super) const MAX_REMEMBERED: usize = 64;

/// Who chose the keys, which says how far one that is named like a secret is believed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum KeyNames {
    /// Only one that the schema declares is believed, or a caller could hide anything under `x_token`.
    OfCaller,
    OfBackend,
    Ignored,
}

#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Secrecy {
    #[default]
    Plain,
    /// It is hidden if it looks like a password.
    Doubtful,
    /// It is hidden if it could be a secret.
    Suspect,
    Secret,
}

#[derive(Clone, Copy, Default)]
struct Position<'s> {
    place: Place<'s>,
    secrecy: Secrecy,
    depth: usize,
    levels_of_strings: usize,
}

pub(super) struct Reader<'r> {
    key_names: KeyNames,
    /// The keys, or the ends of paths, that the operator or the schema marks.
    marks: &'r [&'r str],
    known_secrets: &'r [String],
    hides: fn(Kind, usize) -> bool,
    /// Of the value at hand, folded, with a dot before each key. It is kept only if there are marks.
    path: String,
    found_secrets: Vec<String>,
    counts: Counts,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    values: usize,
    redactions: usize,
    /// Keys and values under a suspect key that are no secrets.
    cleared: usize,
    /// Stretches that are too deep, or past the limit of values.
    unread: usize,
}

impl<'r> Reader<'r> {
    pub fn new(key_names: KeyNames, marks: &'r [&'r str], known_secrets: &'r [String]) -> Self {
        let (path, found_secrets, counts) = Default::default();
        Self { key_names, marks, known_secrets, hides: |_, _| true, path, found_secrets, counts }
    }

    /// Of the secrets within strings, by their kind and length.
    pub fn hiding_only(self, hides: fn(Kind, usize) -> bool) -> Self {
        Self { hides, ..self }
    }

    /// `json` has JSON's syntax.
    pub fn read<'a>(&mut self, json: &'a str, declared: Option<&DeclaredKeys>) -> Node<'a> {
        self.value(&mut Tokens(json), Position { place: Place::root(declared), ..Position::default() })
    }

    pub fn has_redacted(&self) -> bool {
        self.counts.redactions > 0
    }

    /// Whether the tree has a mark in place of something that no sound arguments have.
    pub fn has_cut(&self) -> bool {
        self.counts.unread > 0
    }

    pub fn into_secrets(self) -> Vec<String> {
        self.found_secrets
    }

    fn value<'a>(&mut self, tokens: &mut Tokens<'a>, at: Position<'_>) -> Node<'a> {
        self.counts.values += 1;
        let (first, start, before) = (tokens.peek(), tokens.0, self.counts);
        let value = match first {
            Some(b't' | b'f' | b'n') => Value::Literal(tokens.take_value()),
            _ if at.secrecy == Secrecy::Secret => self.redacted(&text_of(tokens.take_value())),
            Some(b'{' | b'[') if at.depth >= MAX_DEPTH => self.unread(tokens.take_value()),
            Some(b'{' | b'[') => {
                let inner = Position { depth: at.depth + 1, ..at };
                let value = match first {
                    Some(b'{') => Value::Object(self.members(tokens, inner)),
                    _ => Value::Array(self.items(tokens, inner)),
                };
                let json = &start[..start.len() - tokens.0.len()];
                let is_secret = at.secrecy == Secrecy::Suspect
                    && self.counts.cleared == before.cleared
                    && json.len() <= MAX_SUSPECT_BYTES;
                if is_secret { self.redacted("") } else { value }
            }
            _ => self.scalar(tokens.take_value(), at, None),
        };
        Node::new(value)
    }

    fn items<'a>(&mut self, tokens: &mut Tokens<'a>, at: Position<'_>) -> Vec<Node<'a>> {
        let (mut items, mut arguments) = (Vec::new(), ArgumentList::default());
        while tokens.has_next() {
            let is_argument = matches!(tokens.peek(), Some(b'"' | b'-' | b'0'..=b'9'));
            items.push(match self.counts.values < MAX_VALUES {
                true if is_argument => {
                    self.counts.values += 1;
                    Node::new(self.scalar(tokens.take_value(), at, Some(&mut arguments)))
                }
                true => self.value(tokens, at),
                false => Node::new(self.unread(tokens.take_rest())),
            });
        }
        items
    }

    fn members<'a>(&mut self, tokens: &mut Tokens<'a>, at: Position<'_>) -> Vec<Node<'a>> {
        let (mut members, outer) = (Vec::new(), self.path.len());
        // Headers and variables come as `{"name": …, "value": …}`, in either order.
        let (mut by_name, mut early_value, mut redacted_keys) = (Secrecy::Plain, None, Vec::new());
        while tokens.has_next() {
            if self.counts.values >= MAX_VALUES {
                let rest = Node::new(self.unread(tokens.take_rest()));
                members.push(Node { key: Some("…[cut rest]…".into()), ..rest });
                break;
            }
            let key = text_of(tokens.take_value());
            tokens.skip_mark();
            let is_string = tokens.peek() == Some(b'"');
            let is_one_of = |names: &[&str]| names.iter().any(|name| key.eq_ignore_ascii_case(name));
            if is_string && is_one_of(&["name", "key"]) {
                by_name = self.secrecy_of(&text_of(Tokens(tokens.0).take_value()), Place::default());
                self.path.truncate(outer);
            }
            let mut secrecy = self.secrecy_of(&key, at.place);
            if is_one_of(&["value"]) && by_name > secrecy {
                secrecy = by_name;
            } else if is_one_of(&["value"]) && is_string && by_name == Secrecy::Plain {
                early_value = Some((members.len(), Tokens(tokens.0)));
            }
            let secrecy = if at.secrecy > secrecy { at.secrecy } else { secrecy };
            let node = self.value(tokens, Position { place: at.place.member(&key), secrecy, ..at });
            self.path.truncate(outer);

            self.counts.cleared += usize::from(at.secrecy == Secrecy::Suspect && !could_be_secret(&key));
            let shown = self.without_secrets(&key, None);
            redacted_keys.extend(shown.is_some().then_some(members.len()));
            members.push(Node { key: Some(self.escaped(shown.map_or(key, Cow::Owned), at)), ..node });
        }
        if let Some((place, mut tokens)) = early_value.filter(|_| by_name > Secrecy::Plain) {
            let node = self.value(&mut tokens, Position { secrecy: by_name, ..at });
            if matches!(&node.value, Value::Text(text) if text == REDACTED) {
                members[place] = Node { key: members[place].key.take(), ..node };
            }
        }
        number_twins(&mut members, &redacted_keys);
        members
    }

    /// Adds the key to the path.
    fn secrecy_of(&mut self, key: &str, place: Place<'_>) -> Secrecy {
        let name = &key[key.floor_char_boundary(key.len().saturating_sub(MAX_NAME_BYTES))..];
        if !self.marks.is_empty() {
            self.path.extend(['.'].into_iter().chain(folded(name)));
        }
        let is_marked = |mark: &&str| {
            let mut rest = self.path.chars().rev();
            folded(mark).rev().chain(['.']).all(|letter| rest.next() == Some(letter))
        };
        match self.key_names {
            _ if self.marks.iter().any(is_marked) => Secrecy::Secret,
            KeyNames::Ignored => Secrecy::Plain,
            _ if !is_secret_name(name) => {
                if is_variable(name) && is_qualified_secret_name(name) {
                    Secrecy::Doubtful
                } else {
                    Secrecy::Plain
                }
            }
            KeyNames::OfCaller if !place.declares(key) => Secrecy::Suspect,
            _ => Secrecy::Secret,
        }
    }

    /// `arguments` follows the list that it is an item of.
    fn scalar<'a>(
        &mut self,
        token: &'a str,
        at: Position<'_>,
        arguments: Option<&mut ArgumentList>,
    ) -> Value<'a> {
        let text = text_of(token);
        let after_flag = arguments.and_then(|arguments| arguments.secret_in(&text));
        if at.secrecy == Secrecy::Doubtful && looks_like_password(&text) {
            return self.redacted(&text);
        }
        if at.secrecy == Secrecy::Suspect {
            if could_be_secret(&text) {
                return self.redacted(&text);
            }
            self.counts.cleared += 1;
        }
        match self.json_within(&text, at).unwrap_or_else(|| self.without_secrets(&text, after_flag)) {
            None if !token.starts_with('"') => Value::Literal(token),
            shown => Value::Text(self.escaped(shown.map_or(text, Cow::Owned), at)),
        }
    }

    /// Models and tools often send JSON as a string. Gives `Some(None)` for JSON that holds no secret.
    fn json_within(&mut self, text: &str, at: Position<'_>) -> Option<Option<String>> {
        if at.levels_of_strings == MAX_LEVELS_OF_STRINGS || !text.trim_ascii_start().starts_with(['{', '[']) {
            return None;
        }
        serde_json::from_str::<&RawValue>(text).ok()?;
        let before = self.counts;
        let within = Position { place: Place::default(), levels_of_strings: at.levels_of_strings + 1, ..at };
        let tree = self.value(&mut Tokens(text), within);
        let is_whole = self.counts.unread == before.unread;
        (self.counts.values, self.counts.unread) = (before.values, before.unread);
        is_whole.then(|| (self.counts.redactions > before.redactions).then(|| tree.to_json()))
    }

    /// `None` if it has none.
    fn without_secrets(&mut self, text: &str, after_flag: Option<Secret>) -> Option<String> {
        let mut ranges = Vec::new();
        for secret in secrets::find(text).into_iter().chain(after_flag) {
            if (self.hides)(secret.kind, secret.range.len()) {
                self.remember(&text[secret.range.clone()]);
                ranges.push(secret.range);
            }
        }
        let Cow::Owned(shown) =
            secrets::redact_ranges(text, ranges, self.known_secrets.iter().map(String::as_str))
        else {
            return None;
        };
        self.counts.redactions += 1;
        Some(shown)
    }

    /// JSON within a string is escaped as a part of that string, and nothing that an approver sees is cut.
    fn escaped<'a>(&self, text: Cow<'a, str>, at: Position<'_>) -> Cow<'a, str> {
        if at.levels_of_strings == 0 && self.key_names != KeyNames::Ignored {
            marks::escaped(text)
        } else {
            text
        }
    }

    fn unread(&mut self, json: &str) -> Value<'static> {
        self.counts.unread += 1;
        self.counts.cleared += 1;
        Value::Text(marks::of_text(json.len()).into())
    }

    fn redacted(&mut self, secret: &str) -> Value<'static> {
        self.counts.redactions += 1;
        self.remember(secret);
        Value::Text(REDACTED.into())
    }

    fn remember(&mut self, secret: &str) {
        if (SHORTEST_REMEMBERED..4096).contains(&secret.len()) && self.found_secrets.len() < MAX_REMEMBERED {
            let escaped = quote(secret);
            self.found_secrets.extend([secret.to_owned(), escaped[1..escaped.len() - 1].to_owned()]);
            self.found_secrets.dedup();
            let whole = serde_json::from_str::<serde_json::Value>(secret).unwrap_or_default();
            let parts = whole.as_object().into_iter().flat_map(|members| members.values());
            parts
                .chain(whole.as_array().into_iter().flatten())
                .for_each(|part| self.remember(&plain(&part.to_string())));
        }
    }
}

/// Redacting can make two keys the same, and a reader of JSON would then drop one of them.
fn number_twins(members: &mut [Node<'_>], redacted_keys: &[usize]) {
    if redacted_keys.is_empty() {
        return;
    }
    let redacted: Vec<_> = redacted_keys.iter().filter_map(|place| members[*place].key.take()).collect();
    let mut taken: HashSet<_> = members.iter().filter_map(|member| member.key.clone()).collect();
    let mut number = 1;
    for (place, key) in redacted_keys.iter().zip(redacted) {
        let mut unique = key.clone();
        while !taken.insert(unique.clone()) {
            number += 1;
            unique = format!("{key} ({number})").into();
        }
        members[*place].key = Some(unique);
    }
}

/// Such as `DB_PASSWORD_PROD`. A key such as `token_created_by` is a field of some record.
fn is_variable(key: &str) -> bool {
    !key.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// Case, spaces, `_` and `-` make no difference to a key.
pub(super) fn folded(key: &str) -> impl DoubleEndedIterator<Item = char> {
    key.chars().filter(|letter| !matches!(letter, '_' | '-' | ' ')).flat_map(char::to_lowercase)
}
