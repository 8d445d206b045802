//! Checking the lines of a trail one by one, in constant memory. No I/O.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use model::{AuditRecord, Hex};
use serde::Serialize;
use serde_json::value::RawValue;
use uuid::Uuid;

use crate::chain::digest::{self, Digest};
use crate::chain::sealer::LINKS_IN_A_BLOCK;
use crate::chain::statement::Statement;
use crate::chain::{Link, next_hash};
use crate::retention::erasure::lacks_contents;
use crate::{Checkpoint, Erased, ExportEntry, Manifest, Note, PublicKey, Signed};

const NO_PROOF: Failure =
    Failure::Inconclusive("this has no proof: export as JSON Lines, with no filter but --since and --until");

pub(crate) const LOST_CONTENTS: &str =
    "has lost its arguments, result or reason, and no erasure accounts for that";

#[derive(Debug, thiserror::Error)]
#[error("is missing or unreadable in these fields: {0}")]
pub(crate) struct UnreadableFields(String);

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// It names the first bad record.
    #[error("{0}")]
    Tampered(String),
    #[error("{0}")]
    Inconclusive(&'static str),
    #[error(transparent)]
    Store(#[from] store::Error),
}

/// What was found whole.
#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub records: u64,
    /// Of these, how many have had their arguments erased.
    pub erased: u64,
    /// The first and the last place in the chain.
    pub first_sequence: i64,
    pub last_sequence: i64,
    pub since: Option<DateTime<Utc>>,
    /// For an export, this is never later than `exported_at`.
    pub until: Option<DateTime<Utc>>,
    pub exported_at: Option<DateTime<Utc>>,
    pub pruned_before: Option<DateTime<Utc>>,
    pub last_checkpoint_at: Option<DateTime<Utc>>,
    /// How many of the checkpoints from outside were met.
    pub witnessed: usize,
    /// Records that are too new for the chain.
    pub unsealed: usize,
}

pub struct Verifier {
    keys: Vec<PublicKey>,
    /// By number. Each is removed when it is met.
    outside: BTreeMap<i64, Vec<Checkpoint>>,
    has_outside: bool,
    manifest: Option<Manifest>,
    checkpoint: Checkpoint,
    /// Since that checkpoint.
    links: Vec<Link>,
    arguments_before: Option<DateTime<Utc>>,
    arguments_of: Option<Uuid>,
    summary: Summary,
}

impl Verifier {
    pub fn new(keys: Vec<PublicKey>) -> Self {
        Self {
            keys,
            outside: BTreeMap::new(),
            has_outside: false,
            manifest: None,
            checkpoint: Checkpoint::ORIGIN,
            links: Vec::new(),
            arguments_before: None,
            arguments_of: None,
            summary: Summary { first_sequence: 1, ..Summary::default() },
        }
    }

    /// A checkpoint that was kept elsewhere, which the trail must still lead through.
    pub fn witness(&mut self, checkpoint: &Signed<Checkpoint>) -> Result<(), Failure> {
        let checkpoint =
            self.signed(checkpoint, || format!("outside checkpoint {}", checkpoint.statement.number))?;
        self.outside.entry(checkpoint.number).or_default().push(checkpoint);
        self.has_outside = true;
        Ok(())
    }

    /// For lines that come straight from the database, and so need no signed manifest.
    pub(crate) fn expect(&mut self, manifest: Manifest) {
        self.manifest = Some(manifest);
    }

    pub fn records(&self) -> u64 {
        self.summary.records
    }

    pub fn check(&mut self, line: &ExportEntry) -> Result<(), Failure> {
        let note = match line {
            ExportEntry::Record(record) => return self.check_record(record),
            ExportEntry::Note(note) => &**note,
        };
        match (note, self.manifest) {
            (Note::Export(manifest), None) => {
                let manifest = self.signed(manifest, || "the export's first line".into())?;
                (self.manifest, self.summary.exported_at) = (Some(manifest), Some(manifest.time));
            }
            (Note::Export(_), _) => return Err(self.at_next("follows the start of another export")),
            (_, None) => return Err(unproven()),
            (Note::Start(start), Some(manifest)) => self.start_at(start, manifest)?,
            (Note::Checkpoint(checkpoint), _) => self.check_checkpoint(checkpoint)?,
            (Note::Erasure(erasure), _) => match self
                .signed(erasure, || format!("the erasure before record {}", self.next_sequence()))?
            {
                Erased::ArgumentsOf(id) => self.arguments_of = Some(id),
                Erased::ArgumentsBefore(time) => {
                    self.arguments_before = self.arguments_before.max(Some(time))
                }
                Erased::RecordsBefore(time) => {
                    self.summary.pruned_before = self.summary.pruned_before.max(Some(time))
                }
            },
            (Note::Running(_), _) => self.summary.unsealed += 1,
            (&Note::Omitted { id, sequence, digest }, Some(manifest)) => {
                self.add_link(id, Some(sequence), digest)?;
                if manifest.covers(id) && !is_before(id, self.summary.pruned_before) {
                    return Err(bad(
                        sequence,
                        id,
                        "is missing or unreadable, and no pruning accounts for it",
                    ));
                }
            }
        }
        Ok(())
    }

    /// For a line that is no record and no note.
    pub fn unreadable(&self, why: &serde_json::Error) -> Failure {
        self.manifest.map_or(NO_PROOF, |_| self.at_next(&format!("can't be read: {why}")))
    }

    pub fn finish(self) -> Result<Summary, Failure> {
        let manifest = self.manifest.ok_or_else(unproven)?;
        if self.checkpoint.number != manifest.last || !self.links.is_empty() {
            let sequence = self.checkpoint.sequence + 1;
            return Err(Failure::Tampered(format!(
                "the end is cut off: no checkpoint covers record {sequence} or later"
            )));
        }
        let later = self.outside.range(manifest.last + 1..).flat_map(|(_, all)| all);
        let mut expected =
            later.filter(|outside| outside.time < manifest.until.unwrap_or(manifest.time).min(manifest.time));
        if let Some(outside) = expected.next_back() {
            return Err(Failure::Tampered(format!(
                "the end is cut off: record {} is missing, since the trail ends at checkpoint {}, and outside checkpoint {} covers {} records",
                self.next_sequence(),
                manifest.last,
                outside.number,
                outside.sequence
            )));
        }
        if self.has_outside && self.summary.witnessed == 0 {
            return Err(Failure::Inconclusive(
                "the trail is whole, but none of the outside checkpoints is from its period",
            ));
        }
        let (Manifest { since, until, .. }, Checkpoint { number, sequence, time, .. }) =
            (manifest, self.checkpoint);
        Ok(Summary {
            since,
            until: until.into_iter().chain(self.summary.exported_at).min(),
            last_sequence: sequence,
            last_checkpoint_at: (number > 0).then_some(time),
            ..self.summary
        })
    }

    fn start_at(&mut self, start: &Signed<Checkpoint>, manifest: Manifest) -> Result<(), Failure> {
        let start = self.signed(start, || format!("checkpoint {}", start.statement.number))?;
        let is_first = self.checkpoint.number == 0 && self.links.is_empty();
        if !is_first || Some(start.time) >= manifest.since.max(self.summary.pruned_before) {
            return Err(self.at_next(&format!(
                "is missing, with all up to {}, and no pruning accounts for them",
                start.sequence
            )));
        }
        self.summary.first_sequence = start.sequence + 1;
        self.reach(start)
    }

    fn check_record(&mut self, record: &AuditRecord) -> Result<(), Failure> {
        self.manifest.ok_or_else(|| if record.sequence.is_some() { unproven() } else { NO_PROOF })?;
        let (id, sequence, digest) = (record.id, self.next_sequence(), digest::of_record(record));
        self.add_link(id, record.sequence, digest)?;
        check_readable(record).map_err(|problem| bad(sequence, id, &problem.to_string()))?;
        if record.digest != Some(digest) {
            return Err(bad(sequence, id, "was edited"));
        }
        check_contents(record).map_err(|problem| bad(sequence, id, problem))?;
        if lacks_contents(record) {
            if self.arguments_of != Some(id)
                && !is_before(id, self.arguments_before.max(self.summary.pruned_before))
            {
                return Err(bad(sequence, id, LOST_CONTENTS));
            }
            self.summary.erased += 1;
        }
        // The chain does not cover the mark, so it could otherwise be added to a sound record.
        if record.tampering.is_some() {
            return Err(bad(sequence, id, "is marked as tampered with"));
        }
        self.summary.records += 1;
        Ok(())
    }

    fn add_link(&mut self, id: Uuid, sequence: Option<i64>, digest: Digest) -> Result<(), Failure> {
        if sequence != Some(self.next_sequence()) || self.links.len() == LINKS_IN_A_BLOCK {
            let found = sequence.map_or("no number".into(), |sequence| format!("number {sequence}"));
            return Err(
                self.at_next(&format!("is missing or out of place: in its place is {id}, with {found}"))
            );
        }
        self.links.push(Link { id, digest, due: None });
        Ok(())
    }

    fn check_checkpoint(&mut self, signed: &Signed<Checkpoint>) -> Result<(), Failure> {
        let (first, Checkpoint { number, sequence, hash, .. }) =
            (self.checkpoint.sequence + 1, signed.statement);
        let checkpoint =
            self.signed(signed, || format!("checkpoint {number}, for the records from {first} on,"))?;
        if sequence >= self.next_sequence() {
            return Err(self.at_next("is missing"));
        }
        if number != self.checkpoint.number + 1 || hash != next_hash(self.checkpoint.hash, &self.links) {
            let id = self.links.first().map(|link| format!(" ({})", link.id)).unwrap_or_default();
            return Err(Failure::Tampered(format!(
                "record {first}{id} or one of those up to checkpoint {number} was edited, inserted, moved or removed"
            )));
        }
        self.links.clear();
        self.reach(checkpoint)
    }

    fn reach(&mut self, checkpoint: Checkpoint) -> Result<(), Failure> {
        let outside = self.outside.remove(&checkpoint.number).unwrap_or_default();
        if outside.iter().any(|outside| outside.hash != checkpoint.hash) {
            return Err(Failure::Tampered(format!(
                "the trail was cut off and continued: checkpoint {}, at record {}, is not the one that was kept outside",
                checkpoint.number, checkpoint.sequence
            )));
        }
        self.summary.witnessed += usize::from(!outside.is_empty());
        self.checkpoint = checkpoint;
        Ok(())
    }

    fn signed<T: Statement + Copy>(
        &self,
        signed: &Signed<T>,
        what: impl FnOnce() -> String,
    ) -> Result<T, Failure> {
        match signed.is_signed_by(&self.keys) {
            true => Ok(signed.statement),
            false if self.keys.contains(&signed.key) => {
                Err(Failure::Tampered(format!("{} was edited", what())))
            }
            false => Err(Failure::Tampered(format!(
                "{} is signed by {}, which is not among the keys",
                what(),
                signed.key
            ))),
        }
    }

    fn next_sequence(&self) -> i64 {
        self.checkpoint.sequence + self.links.len() as i64 + 1
    }

    fn at_next(&self, problem: &str) -> Failure {
        Failure::Tampered(format!("record {} {problem}", self.next_sequence()))
    }
}

/// A stand-in may equal what the field once had, so the digest alone would not tell.
pub(crate) fn check_readable(record: &AuditRecord) -> Result<(), UnreadableFields> {
    if record.unreadable.is_empty() { Ok(()) } else { Err(UnreadableFields(record.unreadable.join(", "))) }
}

/// Whether the arguments, the result and an erasable reason, where they are there, are those that the record has the digests of.
pub(crate) fn check_contents(record: &AuditRecord) -> Result<(), &'static str> {
    let matches = |text: Option<&str>, salt: Option<Hex<16>>, digest| {
        text.is_none_or(|text| salt.is_some_and(|salt| Some(digest::salted(&salt, text)) == digest))
    };
    if record.reason_digest.is_some()
        && !matches(record.reason.as_deref(), record.reason_salt, record.reason_digest)
    {
        return Err("has had its reason edited");
    }
    if !matches(
        record.arguments.as_deref().map(RawValue::get),
        record.arguments_salt,
        record.arguments_digest,
    ) {
        return Err("has had its arguments edited");
    }
    matches(record.result.as_deref().map(RawValue::get), record.result_salt, record.result_copy_digest)
        .then_some(())
        .ok_or("has had its result edited")
}

fn is_before(id: Uuid, cut: Option<DateTime<Utc>>) -> bool {
    Some(AuditRecord::time_of(id)) < cut
}

fn bad(sequence: i64, id: Uuid, problem: &str) -> Failure {
    Failure::Tampered(format!("record {sequence} ({id}) {problem}"))
}

fn unproven() -> Failure {
    Failure::Tampered("it does not start with a signed `export` line, as every whole export does".into())
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};

    use super::*;

    /// Release 0.1 signed the end that was asked for.
    #[test]
    fn an_export_that_claims_a_later_end_covers_the_time_until_it_was_made() {
        let (time, later) = (DateTime::from_timestamp(1000, 0).unwrap(), DateTime::from_timestamp(2000, 0));
        let statement = Manifest { since: None, until: later, last: 0, time };
        let pair = Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap();
        let key = Hex(pair.public_key().as_ref().try_into().unwrap());
        let signature = Hex(pair.sign(statement.text().as_bytes()).as_ref().try_into().unwrap());
        let mut verifier = Verifier::new(vec![key]);
        verifier.check(&Note::Export(Signed { statement, key, signature }).into()).unwrap();
        assert_eq!(verifier.finish().unwrap().until, Some(time));
    }
}
