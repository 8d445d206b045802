//! The trail in the order of its chain, as the lines that an export, the sink and `verify` all work on.

use std::collections::{BTreeSet, VecDeque};
use std::mem::discriminant;

use chrono::{DateTime, SubsecRound, Utc};
use model::{AuditRecord, Outcome};
use store::{BlockRow, Error, Store};
use tokio_util::task::AbortOnDropHandle;

use crate::chain::sealer::LINKS_IN_A_BLOCK;
use crate::chain::unsealed::unsealed_links;
use crate::chain::{Link, SEALED_BYTES};
use crate::retention::erasure::{Erasures, lacks_contents};
use crate::{Erased, ExportEntry, Manifest, Note, Signed};

pub struct Reader {
    store: Store,
    manifest: Manifest,
    /// The number of the last block that was asked for.
    after: i64,
    /// How many pages load while one is used.
    ahead: usize,
    loading: VecDeque<AbortOnDropHandle<Result<Vec<ExportEntry>, Error>>>,
    opening: Vec<ExportEntry>,
    erasures: Erasures,
    /// The latest of each kind that has been given out.
    given: Vec<Erased>,
}

impl Reader {
    /// The blocks after `after`, up to `last`.
    pub fn of_blocks(store: &Store, after: i64, last: i64) -> Self {
        let (loading, opening, erasures, given) = Default::default();
        let manifest = Manifest { last, ..Manifest::default() };
        Self { store: store.clone(), manifest, after, ahead: 0, loading, opening, erasures, given }
    }

    /// All that is sealed of a period, with the checkpoints around it.
    pub async fn of_period(
        store: &Store,
        since: Option<DateTime<Utc>>,
        until: Option<DateTime<Utc>>,
    ) -> Result<Self, Error> {
        let time = Utc::now().trunc_subsecs(3);
        let mut last = store.last_block().await?.map_or(0, |block| block.number);
        if let Some(until) = until {
            let next = store.last_block_before(until).await?.map_or(0, |block| block.number) + 1;
            last = last.min(store.last_late_block(until).await?.map_or(next, |late| late.max(next)));
        }
        let erasures = Erasures::read(store).await?;
        let (pruned, erasure) = erasures.records_before.clone().unzip();
        let start = match since.max(pruned) {
            Some(time) => store.last_block_before(time).await?,
            None => None,
        };
        let after = start.as_ref().map_or(0, |block| block.number);
        let opening = erasure
            .map(Note::Erasure)
            .into_iter()
            .chain(start.map(|block| Note::Start(Signed::from(&block))));
        Ok(Self {
            manifest: Manifest { since, until, last: last.max(after), time },
            opening: opening.map(ExportEntry::from).collect(),
            ahead: 2,
            erasures,
            ..Self::of_blocks(store, after, last)
        })
    }

    /// The same, led by a line for each record that it must leave out because it is not sealed yet.
    pub async fn for_export(
        store: &Store,
        since: Option<DateTime<Utc>>,
        until: Option<DateTime<Utc>>,
    ) -> Result<Self, Error> {
        // Read first, so that a call which ends meanwhile is in the one or the other.
        let open = BTreeSet::from_iter(unsealed_links(store, None).await?.iter().map(|link| link.id));
        let mut reader = Self::of_period(store, since, until).await?;
        let running = open.into_iter().filter(|id| reader.manifest.covers(*id));
        reader.opening.extend(running.map(|id| ExportEntry::from(Note::Running(id))));
        Ok(reader)
    }

    pub fn manifest(&self) -> Manifest {
        self.manifest
    }

    /// The number of the block that it goes on from.
    pub(crate) fn place(&self) -> i64 {
        self.after
    }

    /// Some whole blocks.
    pub async fn next(&mut self) -> Result<Option<Vec<ExportEntry>>, Error> {
        while self.loading.len() <= self.ahead && self.after < self.manifest.last {
            let blocks =
                self.store.blocks(self.after, self.manifest.last, LINKS_IN_A_BLOCK * SEALED_BYTES).await?;
            self.after = blocks.last().map_or(self.manifest.last, |block| block.number);
            self.loading.push_back(AbortOnDropHandle::new(tokio::spawn(load(
                self.store.clone(),
                blocks,
                self.manifest,
            ))));
        }
        let mut lines = std::mem::take(&mut self.opening);
        let Some(loading) = self.loading.pop_front() else {
            return Ok(Some(lines).filter(|lines| !lines.is_empty()));
        };
        let page = loading.await.unwrap_or_else(|failure| std::panic::resume_unwind(failure.into_panic()))?;
        let gaps: Vec<_> = page.iter().map(|line| self.gap_in(line)).collect();
        // It may have been erased since this reading began.
        if gaps.iter().flatten().any(|(id, is_whole)| self.erasures.covering(*id, *is_whole).is_none()) {
            self.erasures = Erasures::read(&self.store).await?;
        }
        for (line, gap) in page.into_iter().zip(gaps) {
            let erasure = gap.and_then(|(id, is_whole)| self.erasures.covering(id, is_whole));
            if let Some(erasure) = erasure.filter(|erasure| !self.given.contains(&erasure.statement)) {
                self.given.retain(|given| discriminant(given) != discriminant(&erasure.statement));
                self.given.push(erasure.statement);
                lines.push(Note::Erasure(erasure.clone()).into());
            }
            lines.push(line);
        }
        Ok(Some(lines))
    }

    /// The record that something is missing of, and whether that is all of it.
    fn gap_in(&self, line: &ExportEntry) -> Option<(uuid::Uuid, bool)> {
        match line {
            ExportEntry::Record(record) => lacks_contents(record).then_some((record.id, false)),
            ExportEntry::Note(note) => match **note {
                Note::Omitted { id, .. } if self.manifest.covers(id) => Some((id, true)),
                _ => None,
            },
        }
    }
}

impl Manifest {
    /// For an export that is made at `time`, and so can't vouch for anything later.
    pub fn made_at(self, time: DateTime<Utc>) -> Self {
        Self { until: self.until.map(|until| until.min(time)), time, ..self }
    }

    pub(crate) fn covers(&self, id: uuid::Uuid) -> bool {
        let time = AuditRecord::time_of(id);
        self.since.is_none_or(|since| since <= time) && self.until.is_none_or(|until| time < until)
    }
}

async fn load(store: Store, blocks: Vec<BlockRow>, manifest: Manifest) -> Result<Vec<ExportEntry>, Error> {
    let links: Vec<_> = blocks.iter().flat_map(|block| Link::sealed(&block.entries)).collect();
    let mut records = records_of(&store, &links, &manifest, true).await?.into_iter().zip(links);
    let mut lines = Vec::new();
    for block in &blocks {
        let count = block.entries.len() / SEALED_BYTES;
        for (following, (record, Link { id, digest, .. })) in (0..count as i64).rev().zip(&mut records) {
            let sequence = block.sequence.saturating_sub(following);
            lines.push(record.map_or(Note::Omitted { id, sequence, digest }.into(), |record| {
                ExportEntry::Record(
                    AuditRecord { sequence: Some(sequence), digest: Some(digest), ..record }.into(),
                )
            }));
        }
        lines.push(Note::Checkpoint(block.into()).into());
    }
    Ok(lines)
}

/// Each link's record, as it was when the link was made.
pub(crate) async fn records_of(
    store: &Store,
    links: &[Link],
    manifest: &Manifest,
    are_sealed: bool,
) -> Result<Vec<Option<AuditRecord>>, Error> {
    let ids: Vec<_> = links.iter().map(|link| link.id).filter(|id| manifest.covers(*id)).collect();
    let mut records = store.audit_records_by_id(&ids).await?;
    // One that was sealed as `unknown` can look as if it were running only if that state was removed.
    for link in links.iter().filter(|link| are_sealed && link.due.is_some()) {
        if records.get(&link.id).is_some_and(|record| record.outcome == Outcome::Pending) {
            records.remove(&link.id);
        }
    }
    let abandoned = |record: &AuditRecord| AuditRecord {
        outcome: Outcome::Unknown,
        reason: None,
        reason_digest: None,
        reason_salt: None,
        duration_ms: None,
        result_bytes: None,
        result_digest: None,
        result: None,
        result_copy_digest: None,
        result_salt: None,
        ..record.clone()
    };
    let without_outcomes: Vec<_> =
        links.iter().map(|link| link.due.and_then(|_| records.get(&link.id).map(abandoned))).collect();
    Ok(links
        .iter()
        .zip(without_outcomes)
        .map(|(link, record)| record.or_else(|| records.remove(&link.id)))
        .collect())
}
