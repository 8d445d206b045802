//! Secrets that only the other items of an array tell of.

use secrets::{ArgumentList, Kind};

use super::secret::is_named_secret;
use super::{Detector, Found};
use crate::document::{Document, Value};

/// Follows lists of arguments, such as `["psql", "--password", "…"]`.
#[derive(Default)]
pub(crate) struct Lists {
    /// In the document's text.
    read_to: usize,
}

impl Lists {
    /// Reads a list once, when it comes to its first flag. The ranges are in the document's text.
    #[inline(always)]
    pub fn find_after_flags(&mut self, value: &Value<'_>, found: &mut Found) {
        let is_flag = matches!(value.text.as_bytes(), [b'-', b'-' | b'A'..=b'Z' | b'a'..=b'z', ..]);
        if is_flag && value.start >= self.read_to && value.is_in_array() {
            self.read(value, found);
        }
    }

    fn read(&mut self, value: &Value<'_>, found: &mut Found) {
        let (mut list, mut flag) = (ArgumentList::default(), "");
        for item in value.row() {
            let secret = list.secret_in(item.text).map(|secret| secret.range);
            if let Some(range) = secret.filter(|range| is_named_secret(flag, &item.text[range.clone()])) {
                found.push((Detector::Secret, item.start + range.start..item.start + range.end));
            }
            (flag, self.read_to) =
                (if item.text.starts_with('-') { item.text } else { "" }, item.range().end);
        }
    }
}

/// Private keys whose lines are the items of an array, as a notebook or a file reader gives them.
pub(crate) fn find_keys_in_lines(document: &Document<'_>, found: &mut Found) {
    let text = document.text();
    if memchr::memmem::find(text.as_bytes(), b"PRIVATE KEY").is_none() {
        return;
    }
    let mut values = document.values().peekable();
    for key in secrets::find(text).into_iter().filter(|secret| secret.kind == Kind::PrivateKey) {
        while let Some(value) = values.peek().filter(|value| value.start < key.range.end) {
            let part = value.start.max(key.range.start)..value.range().end.min(key.range.end);
            if !part.is_empty() && value.is_in_array() {
                found.push((Detector::Secret, part));
            }
            if values.next_if(|value| value.range().end <= key.range.end).is_none() {
                break;
            }
        }
    }
}
