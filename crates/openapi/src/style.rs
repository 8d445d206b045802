//! A value in one of OpenAPI's parameter styles. Values stay JSON text until here, so no number is rounded.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use protocol::json::{RawNode, RawObject, RawTree, items, plain};

use crate::ArgumentProblem;
use crate::operation::{Field, Style};

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// A long key before many short values would otherwise turn megabytes into terabytes.
///
/// Bound (REST APIs): The names repeated before the values of a query or form, however large the arguments are.
const MAX_NAME_BYTES: usize = 32 * 1024 * 1024;
/// Bound (REST APIs): The allowance of bytes of repeated names, for each byte of the arguments.
const NAME_BYTES_FOR_A_BYTE: usize = 32;
/// Bound (REST APIs): The names repeated before the values of a query or form, besides the allowance for the arguments' size.
const FREE_NAME_BYTES: usize = 64 * 1024;

/// The bytes that the names before the values may take, for so many bytes of JSON.
pub(crate) fn room_for_names(json_bytes: usize) -> usize {
    MAX_NAME_BYTES.min(FREE_NAME_BYTES + json_bytes * NAME_BYTES_FOR_A_BYTE)
}

pub(crate) fn encode(text: &str) -> String {
    utf8_percent_encode(text, ALL_BUT_UNRESERVED).to_string()
}

/// For a path parameter that spans segments.
pub(crate) fn encode_segments(text: &str) -> String {
    encode(text).replace("%2F", "/")
}

/// `allowReserved` in a path. `?`, `#` and `;` would end the path or the segment, so they are still encoded.
pub(crate) fn encode_reserved_in_path(text: &str) -> String {
    encode_but(text, "/:@!$&'()*+,=")
}

/// `allowReserved` in a query. `&`, `;`, `=`, `+` and `#` would change which parameters there are, or the value.
pub(crate) fn encode_reserved_in_query(text: &str) -> String {
    encode_but(text, "/?:@!$'()*,")
}

/// `%` is never kept: the API would read `%70rod` as `prod`, which no rule has seen.
fn encode_but(text: &str, kept: &str) -> String {
    let mut encoded = String::with_capacity(text.len());
    for character in text.chars() {
        match kept.contains(character) {
            true => encoded.push(character),
            false => {
                encoded.extend(utf8_percent_encode(character.encode_utf8(&mut [0; 4]), ALL_BUT_UNRESERVED))
            }
        }
    }
    encoded
}

fn members(json: &str) -> Option<Vec<(String, &str)>> {
    let object = RawObject::parse(json).ok()?;
    Some(
        object
            .iter()
            .filter(|(_, value)| *value != "null")
            .map(|(key, value)| (key.to_owned(), value))
            .collect(),
    )
}

impl Field {
    /// For a query, a form or cookies: names and values, each escaped by `escape`.
    pub fn pairs(&self, json: &str, escape: fn(&str) -> String) -> Vec<(String, String)> {
        let name = escape(&self.name);
        let value = |json: &str| escape(&plain(json));
        match (self.style, items(json), members(json)) {
            (Style::Json, ..) => vec![(name, escape(json))],
            (Style::DeepObject, ..) => {
                let mut pairs = Vec::new();
                self.each_scalar(json, &mut |path, leaf| pairs.push((escape(path), value(leaf))));
                pairs
            }
            (Style::Plain, _, Some(_)) | (_, None, None) => vec![(name, value(json))],
            (_, Some(items), _) if self.explode => {
                items.into_iter().map(|item| (name.clone(), value(item))).collect()
            }
            (_, _, Some(members)) if self.explode => {
                members.into_iter().map(|(key, member)| (escape(&key), value(member))).collect()
            }
            _ => Some(self.words(json, escape))
                .filter(|words| !words.is_empty())
                .map(|words| (name, words.join(&self.delimiter(escape))))
                .into_iter()
                .collect(),
        }
    }

    /// Takes the names that [`Self::pairs`] would repeat out of `room`.
    pub fn check_names(&self, json: &str, room: &mut usize) -> Result<(), ArgumentProblem> {
        let mut bytes = 0;
        match self.style {
            Style::DeepObject => self.each_scalar(json, &mut |path, _| bytes += path.len()),
            Style::Json | Style::Simple | Style::Label => {}
            _ if self.explode && json.starts_with('[') => {
                bytes = items(json).map_or(0, |items| items.len() * self.name.len())
            }
            _ => {}
        }
        *room = room.checked_sub(bytes).ok_or(ArgumentProblem::TooManyNames)?;
        Ok(())
    }

    fn each_scalar(&self, json: &str, visit: &mut dyn FnMut(&str, &str)) {
        if let Ok(tree) = RawTree::parse(json) {
            flatten(&mut self.name.clone(), tree.root(), visit);
        }
    }

    /// For a path or a header.
    pub fn text(&self, json: &str, escape: fn(&str) -> String) -> String {
        let assigned = |(name, value): (String, String)| {
            if value.is_empty() && self.style == Style::Matrix { name } else { format!("{name}={value}") }
        };
        let words = match self.style {
            Style::Json => return escape(json),
            Style::Matrix => {
                return self
                    .pairs(json, escape)
                    .into_iter()
                    .map(|pair| format!(";{}", assigned(pair)))
                    .collect();
            }
            _ if self.explode && json.starts_with('{') => {
                self.pairs(json, escape).into_iter().map(assigned).collect()
            }
            _ => self.words(json, escape),
        };
        match self.style {
            Style::Label => format!(".{}", words.join(if self.explode { "." } else { "," })),
            _ => words.join(&self.delimiter(escape)),
        }
    }

    /// Refuses a list that the API would read with more items than it has, such as `["dev,prod"]` in a header.
    pub fn check_items(&self, json: &str, escape: fn(&str) -> String) -> Result<(), ArgumentProblem> {
        let separator = match self.style {
            Style::Json | Style::DeepObject => return Ok(()),
            Style::Plain if json.starts_with('{') => return Ok(()),
            Style::Label if self.explode => ".".into(),
            style if self.explode && style != Style::Simple => return Ok(()),
            _ => self.delimiter(escape),
        };
        if json.starts_with(['[', '{'])
            && self.words(json, escape).iter().any(|word| word.contains(&separator))
        {
            return Err(ArgumentProblem::Separator(
                percent_decode_str(&separator).decode_utf8_lossy().into(),
            ));
        }
        Ok(())
    }

    /// Servers drop the white space around a header's value and its items, and so would read ` prod` as `prod`.
    pub fn check_unpadded(&self, json: &str) -> Result<(), ArgumentProblem> {
        let is_padded = |word: &String| word.trim() != word;
        if self.style != Style::Json && self.words(json, str::to_owned).iter().any(is_padded) {
            return Err(ArgumentProblem::Padded);
        }
        Ok(())
    }

    /// A scalar, an array's items, or an object's keys and values in turn.
    fn words(&self, json: &str, escape: fn(&str) -> String) -> Vec<String> {
        let words = match (items(json), members(json)) {
            (Some(items), _) => items.into_iter().map(plain).collect(),
            (_, Some(members)) => {
                members.into_iter().flat_map(|(key, member)| [key, plain(member)]).collect()
            }
            _ => vec![plain(json)],
        };
        words.iter().map(|word| escape(word)).collect()
    }

    fn delimiter(&self, escape: fn(&str) -> String) -> String {
        match self.style {
            Style::SpaceDelimited => escape(" "),
            Style::PipeDelimited => escape("|"),
            Style::TabDelimited => escape("\t"),
            _ => ",".into(),
        }
    }
}

/// Each scalar within a value, named as in `a[b][0]`.
fn flatten(path: &mut String, node: RawNode<'_, '_>, visit: &mut dyn FnMut(&str, &str)) {
    let is_sent = |child: &RawNode<'_, '_>| child.text() != "null";
    let children = match (node.members(), node.items()) {
        (Some(members), _) => Vec::from_iter(members.into_iter().filter(|(_, child)| is_sent(child))),
        (_, Some(items)) => {
            items.filter(is_sent).enumerate().map(|(index, item)| (index.to_string().into(), item)).collect()
        }
        _ => return visit(path, node.text()),
    };
    let outer = path.len();
    for (key, child) in children {
        path.extend(["[", &key, "]"]);
        flatten(path, child, visit);
        path.truncate(outer);
    }
}
