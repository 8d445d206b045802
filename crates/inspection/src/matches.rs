//! What a detector, a pattern or an outside checker has found.

use std::ops::Range;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    /// Bytes of [`Document::text`](crate::Document::text).
    pub range: Range<usize>,
    /// Such as `email`. It names the placeholder.
    pub kind: Arc<str>,
}

/// The parts of `text` that `matches` cover: in order, apart, and on the boundaries of characters. Matches that
/// overlap become one, which has the kind of the first.
pub(crate) fn covered<'m>(text: &str, matches: &'m [Match]) -> Vec<(Range<usize>, &'m str)> {
    let within = matches.iter().filter(|found| found.range.start < found.range.end.min(text.len()));
    let mut parts = Vec::from_iter(within.map(|Match { range, kind }| {
        (text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end), &**kind)
    }));
    parts.sort_by_key(|(range, _)| (range.start, usize::MAX - range.end));
    parts.dedup_by(|(next, _), (kept, _)| absorb(kept, next));
    parts
}

/// Extends `kept` over `next`, which starts no earlier, if they overlap.
pub(crate) fn absorb(kept: &mut Range<usize>, next: &Range<usize>) -> bool {
    let overlaps = next.start < kept.end;
    if overlaps {
        kept.end = kept.end.max(next.end);
    }
    overlaps
}
