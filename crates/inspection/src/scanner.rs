//! Running detectors and patterns over each key and value of a document.

use std::ops::Range;
use std::sync::Arc;

use crate::detectors::{Detector, Found, Selection, hidden_text, personal, secret, secret_lists, tables};
use crate::document::{Document, Value};
use crate::folding::Folded;
use crate::matches::{Match, absorb};
use crate::patterns::{self, Pattern, PatternError};

/// Finds what one guard looks for.
pub struct Scanner {
    detectors: Selection,
    patterns: Vec<Pattern>,
    /// The name of each detector.
    kinds: Vec<Arc<str>>,
}

impl Scanner {
    /// `patterns` are the operator's names and regular expressions. If one has a group named `value`, only that is
    /// the match.
    pub fn new(detectors: &[Detector], patterns: &[(&str, &str)]) -> Result<Self, PatternError> {
        Ok(Self {
            detectors: Selection::of(detectors),
            patterns: patterns::compile(patterns)?,
            kinds: Detector::EACH.iter().map(|detector| detector.as_str().into()).collect(),
        })
    }

    /// In the order of the text. No match spans two values, and two overlap only if their kinds differ.
    pub fn scan(&self, document: &Document<'_>) -> Vec<Match> {
        let mut found = self.detect(document);
        found.sort_by_key(|(detector, range)| (*detector as usize, range.start));
        found.dedup_by(|(detector, next), (kept_detector, kept)| {
            detector == kept_detector && absorb(kept, next)
        });
        let named = |(detector, range)| Match { range, kind: Arc::clone(&self.kinds[detector as usize]) };
        let mut matches = Vec::from_iter(found.into_iter().map(named));
        for pattern in &self.patterns {
            find_pattern(pattern, document, &mut matches);
        }
        matches.sort_by_key(|found| found.range.start);
        matches
    }

    fn detect(&self, document: &Document<'_>) -> Found {
        let mut found = Found::new();
        if self.detectors.is_empty() {
            return found;
        }
        let (has_secret, is_all_ascii) = (self.detectors.has(Detector::Secret), document.text().is_ascii());
        let mut lists = secret_lists::Lists::default();
        for value in document.values() {
            self.detect_in_value(&value, is_all_ascii, &mut found);
            if value.has_lines() {
                self.detect_in_cells(&value, &mut found);
            }
            if has_secret {
                lists.find_after_flags(&value, &mut found);
            }
        }
        if has_secret {
            secret_lists::find_keys_in_lines(document, &mut found);
        }
        found
    }

    /// The ranges are in the document's text.
    #[inline(always)]
    fn detect_in_value(&self, value: &Value<'_>, is_ascii: bool, found: &mut Found) {
        let first = found.len();
        if is_ascii || value.text.is_ascii() {
            self.detect_in(value.text, value, found);
        } else {
            self.detect_in_unicode(value, found);
        }
        for (_, range) in &mut found[first..] {
            *range = range.start + value.start..range.end + value.start;
        }
    }

    #[inline(never)]
    fn detect_in_cells(&self, value: &Value<'_>, found: &mut Found) {
        for (heading, range) in tables::named_cells(value.text) {
            self.detect_in_value(&value.cell(heading, range), false, found);
        }
    }

    fn detect_in_unicode(&self, value: &Value<'_>, found: &mut Found) {
        if self.detectors.has(Detector::HiddenText) {
            hidden_text::find(value.text, found);
        }
        let folded = Folded::of(value.text);
        if folded.as_ref().is_none_or(|folded| folded.has_joins) {
            self.detect_in(value.text, value, found);
        }
        if let Some(folded) = folded {
            let first = found.len();
            self.detect_in(&folded.text, value, found);
            for (_, range) in &mut found[first..] {
                *range = folded.in_original(range.clone());
            }
        }
    }

    /// `text` is that of `value`, perhaps folded.
    #[inline(always)]
    fn detect_in(&self, text: &str, value: &Value<'_>, found: &mut Found) {
        if self.detectors.has(Detector::Secret) {
            secret::find(text, value, found);
        }
        if self.detectors.has_personal() {
            personal::find(text, value, self.detectors, found);
        }
    }
}

fn find_pattern(pattern: &Pattern, document: &Document<'_>, matches: &mut Vec<Match>) {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for value in document.values() {
        pattern.find(value.text, &mut ranges);
        if !value.text.is_ascii()
            && let Some(folded) = Folded::of(value.text)
        {
            let mut plain = Vec::new();
            pattern.find(&folded.text, &mut plain);
            ranges.extend(plain.into_iter().map(|range| folded.in_original(range)));
            ranges.sort_by_key(|range| range.start);
            ranges.dedup_by(|next, kept| absorb(kept, next));
        }
        for range in ranges.drain(..) {
            let range = range.start + value.start..range.end + value.start;
            matches.push(Match { range, kind: pattern.name.clone() });
        }
    }
}
