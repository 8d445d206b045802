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
    pub values: BTreeSet<KnownValue>,
}

impl Notes {
    pub(crate) fn add(&mut self, mut finding: Finding) {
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
