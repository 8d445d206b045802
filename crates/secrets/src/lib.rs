//! Finding tokens, keys and passwords anywhere in a text, in linear time. No I/O.
//!
//! Whoever writes the text may want a command to pass for a secret, so that it is hidden. A secret therefore ends
//! where its own alphabet ends, and never takes in the syntax of a shell or of SQL.

mod assignment;
mod declarations;
mod escapes;
mod flags;
mod header;
mod logins;
mod markup;
mod names;
mod private_key;
mod programs;
mod quotes;
mod scan;
mod sql;
mod tokens;
mod value;
mod words;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use crate::escapes::Unescaped;
pub use crate::flags::ArgumentList;
pub use crate::header::header_holds_secret;
pub use crate::names::{is_qualified_secret_name, is_secret_name, may_be_secret_name};
use crate::programs::CommandLine;
use crate::quotes::Opens;
pub use crate::scan::may_hold_secret;
pub use crate::tokens::MAX_TOKEN_BYTES;
pub use crate::value::{could_be_secret, looks_like_password, only_refers_to_secret};

/// A URL in the query of another is escaped twice, and JSON may add a level.
const MAX_LEVELS_OF_ESCAPES: usize = 3;

/// What stands in a secret's place.
pub const REDACTED: &str = "[redacted]";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Secret {
    /// In bytes, on the boundaries of characters.
    pub range: Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A token in the form that this provider, such as `github`, gives out.
    Token(&'static str),
    Jwt,
    PrivateKey,
    /// What follows `Bearer`, `Basic` or the like.
    Authorization,
    /// The password beside a user's name: in a URL, in curl's `-u`, or in a login of Samba or Oracle.
    UrlPassword,
    /// Known only by the name that it is given, as in `password=…`.
    Named,
}

/// What the scan of a text has found so far.
struct Findings<'a> {
    text: &'a [u8],
    secrets: Vec<Secret>,
    /// Where the word `curl` last was.
    last_curl: Option<usize>,
    command_line: CommandLine,
    quotes: OnceCell<Vec<Opens>>,
}

impl<'a> Findings<'a> {
    fn in_text(text: &'a [u8]) -> Self {
        Self {
            text,
            secrets: Vec::new(),
            last_curl: None,
            command_line: CommandLine::default(),
            quotes: OnceCell::new(),
        }
    }

    /// Few texts need this, so the quotes are read only when it is first asked.
    fn opens(&self, quote: usize) -> Opens {
        self.quotes.get_or_init(|| quotes::read(self.text))[quote]
    }
    /// Gives the end of the range.
    fn add(&mut self, range: Range<usize>, kind: Kind) -> usize {
        let end = range.end;
        self.secrets.push(Secret { range, kind });
        end
    }
}

/// The secrets of `text`, in order. No two overlap.
pub fn find(text: &str) -> Vec<Secret> {
    let mut found = scan_through_escapes(text.as_bytes(), MAX_LEVELS_OF_ESCAPES);
    found.sort_by_key(|secret| secret.range.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
            // A form says more than a name does.
            if matches!(kept.kind, Kind::Named | Kind::Authorization) {
                kept.kind = next.kind;
            }
        }
        overlaps
    });
    found
}

fn scan_through_escapes(text: &[u8], levels: usize) -> Vec<Secret> {
    let mut found = scan::scan(text);
    if levels == 0 {
        return found;
    }
    for stretch in escapes::stretches(text) {
        let plain = Unescaped::of(&text[stretch.clone()]);
        let place = |at| stretch.start + plain.place_in_original(at);
        let behind = scan_through_escapes(&plain.text, levels - 1)
            .into_iter()
            .map(|Secret { range, kind }| Secret { range: place(range.start)..place(range.end), kind });
        found.extend(behind.filter(|secret| !is_command_after_entity(text, secret)));
    }
    found
}

/// An entity ends in `;`, after which a shell starts a command, as in `&lt;password&gt;reboot&lt;/password&gt;`.
fn is_command_after_entity(text: &[u8], Secret { range, kind }: &Secret) -> bool {
    let written = &text[range.start.saturating_sub(1)..range.end];
    matches!(kind, Kind::Named | Kind::UrlPassword | Kind::Authorization)
        && written.contains(&b';')
        && value::names_program(written)
}

/// `text` with [`REDACTED`] in place of each secret.
pub fn redact(text: &str) -> Cow<'_, str> {
    redact_ranges(text, find(text).into_iter().map(|secret| secret.range).collect(), [])
}

/// `text` with [`REDACTED`] wherever it repeats one of these secrets.
pub fn redact_known<'a, 'k>(text: &'a str, known: impl IntoIterator<Item = &'k str>) -> Cow<'a, str> {
    redact_ranges(text, Vec::new(), known)
}

/// The same, and in place of `ranges` too. They may overlap, and come in any order.
pub fn redact_ranges<'a, 'k>(
    text: &'a str,
    mut ranges: Vec<Range<usize>>,
    known: impl IntoIterator<Item = &'k str>,
) -> Cow<'a, str> {
    for secret in known.into_iter().filter(|secret| !secret.is_empty() && text.contains(secret)) {
        ranges.extend(text.match_indices(secret).map(|(at, _)| at..at + secret.len()));
    }
    ranges.sort_by_key(|range| range.start);
    match redact_bytes(text.as_bytes(), ranges) {
        Some(bytes) => String::from_utf8(bytes).expect("a secret is whole characters").into(),
        None => text.into(),
    }
}

/// `ranges` are ordered by their starts, and may overlap. `None` if there are none.
pub fn redact_bytes(bytes: &[u8], ranges: impl IntoIterator<Item = Range<usize>>) -> Option<Vec<u8>> {
    let (mut out, mut copied) = (Vec::new(), 0);
    for range in ranges {
        if range.start >= copied {
            out.extend_from_slice(&bytes[copied..range.start]);
            out.extend_from_slice(REDACTED.as_bytes());
        }
        copied = copied.max(range.end);
    }
    (!out.is_empty()).then(|| {
        out.extend_from_slice(&bytes[copied..]);
        out
    })
}

#[cfg(test)]
mod tests;
