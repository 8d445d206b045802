//! What stands in a masked value's place, such as `[EMAIL_1]`.

use std::collections::HashMap;
use std::sync::Arc;

use crate::folding::Folded;

const MAX_LABEL_BYTES: usize = 64;
const BYTES_OF_AN_ENTRY: usize = 128;

/// Gives one value one placeholder, in all the documents that are masked with it.
///
/// It holds the found values, so it has no `Debug`.
#[derive(Default)]
pub struct Placeholders {
    by_value: HashMap<String, Arc<str>>,
    /// How many each label has.
    counts: HashMap<String, usize>,
    /// What `by_value` takes.
    bytes: usize,
}

impl Placeholders {
    /// Frees the values if they take more than `max_bytes`. No placeholder is given out a second time.
    pub fn forget_past(&mut self, max_bytes: usize) {
        if self.bytes > max_bytes {
            (self.by_value, self.bytes) = (HashMap::new(), 0);
        }
    }

    pub(crate) fn of(&mut self, kind: &str, value: &str) -> Arc<str> {
        if let Some(known) = self.by_value.get(value) {
            return known.clone();
        }
        let placeholder = match usual_spelling(kind, value).filter(|usual| usual != value) {
            Some(usual) => {
                let placeholder = self.by_value.get(&usual).cloned().unwrap_or_else(|| self.next(kind));
                self.by_value.insert(usual, placeholder.clone());
                placeholder
            }
            None => self.next(kind),
        };
        self.bytes += 2 * value.len() + BYTES_OF_AN_ENTRY;
        self.by_value.insert(value.to_owned(), placeholder.clone());
        placeholder
    }

    fn next(&mut self, kind: &str) -> Arc<str> {
        // A kind may come from an outside checker, and must not bring quotes into the JSON.
        let tame = |byte: u8| if byte.is_ascii_alphanumeric() { byte.to_ascii_uppercase() } else { b'_' };
        let label = match kind {
            "" => "MASKED".to_owned(),
            _ => kind.bytes().take(MAX_LABEL_BYTES).map(|byte| char::from(tame(byte))).collect(),
        };
        let count = self.counts.entry(label.clone()).or_default();
        *count += 1;
        format!("[{label}_{count}]").into()
    }
}

/// A card's number is the same value with spaces as with dashes, and an address in any case.
fn usual_spelling(kind: &str, value: &str) -> Option<String> {
    let is_kept: fn(&char) -> bool = match kind {
        "credit_card" | "iban" | "us_ssn" | "phone" => |character| character.is_alphanumeric(),
        "email" => |_| true,
        _ => return None,
    };
    let folded = Folded::of(value);
    let plain = folded.as_ref().map_or(value, |folded| &folded.text).replace("%20", "");
    Some(plain.chars().filter(is_kept).flat_map(char::to_lowercase).collect())
}

/// The length of the placeholder at the start of `text`, if there is one whose label is only words.
pub(crate) fn placeholder_length(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"[")?.iter().take(MAX_LABEL_BYTES);
    let label = inside.take_while(|byte| byte.is_ascii_uppercase() || **byte == b'_').count();
    let number = text[1 + label..].iter().take(8).take_while(|byte| byte.is_ascii_digit()).count();
    let end = 1 + label + number;
    (label > 1 && text[label] == b'_' && number > 0 && text.get(end) == Some(&b']')).then_some(end + 1)
}
