use std::collections::BTreeSet;

use inspection::KnownValue;
use model::{Finding, Name};

/// Bound (Guards): Places in one record's `findings`. Further ones are counted under their part and `/…`.
const MAX_PLACES: usize = 100;
/// Past this, only an outside checker's kinds can still differ.
const MAX_FINDINGS: usize = 3 * MAX_PLACES;

/// What the guards have seen of one call so far.
#[derive(Default)]
pub struct Notes {
    pub findings: Vec<Finding>,
    /// The label of each guard in shadow mode that would have acted.
    pub shadow: Vec<String>,
    /// What the findings add to the caller's history.
    pub labels: BTreeSet<Name>,
    /// What an enforced guard keeps out of the record.
    pub values: BTreeSet<String>,
    /// Those of them that a checker has found.
    pub(crate) named: BTreeSet<KnownValue>,
    /// Every checker has answered on the arguments or the URI.
    pub(crate) is_checked: bool,
    /// The server's records keep only a digest of the content, so no place has its keys.
    pub hides_keys: bool,
}

impl Notes {
    /// A checker may find a value in a key that an earlier finding's place has.
    pub(crate) fn hide_named_in_places(&mut self) {
        let could_be_in_key = |value: &&KnownValue| !value.text.contains([' ', '/']);
        for mut finding in std::mem::take(&mut self.findings) {
            let keys = finding.place.split_once('/').map_or("", |(_, keys)| keys);
            let shown = Vec::from_iter(
                self.named.iter().filter(could_be_in_key).filter(|value| keys.contains(&value.text)),
            );
            let steps = finding.place.split('/').enumerate().map(|(depth, step)| {
                if depth > 0 && shown.iter().any(|value| step.contains(&value.text)) { "?" } else { step }
            });
            finding.place = Vec::from_iter(steps).join("/");
            self.add(finding);
        }
    }

    pub(crate) fn add(&mut self, mut finding: Finding) {
        if let Some(end) = finding.place.find('/').filter(|_| self.hides_keys) {
            finding.place.truncate(end);
        }
        loop {
            let is_same = |other: &&mut Finding| {
                (&other.guard, &other.kind, &other.place, other.action)
                    == (&finding.guard, &finding.kind, &finding.place, finding.action)
            };
            if let Some(same) = self.findings.iter_mut().find(is_same) {
                return same.count += finding.count;
            }
            let elsewhere = format!("{}/…", finding.place.split('/').next().unwrap_or_default());
            match self.findings.len() {
                MAX_PLACES.. if finding.place != elsewhere => finding.place = elsewhere,
                MAX_FINDINGS.. if finding.kind != "other" => finding.kind = "other".into(),
                _ => return self.findings.push(finding),
            }
        }
    }
}
