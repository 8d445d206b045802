//! Following the trail in the order of its chain, in which no record can appear behind a reader.

use audit::{ExportEntry, Note, Reader};
use chrono::{DateTime, TimeDelta, Utc};
use model::digest::sha256;
use model::{AuditFilter, AuditRecord, Mistake};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Auditor;
use crate::error::AdminError;

/// A record for each request would feed the follower its own requests for ever.
const RECORDED_EVERY: TimeDelta = TimeDelta::hours(1);
/// Of the chain, for one request whose filter matches little.
const MAX_PAGES: usize = 20;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Position {
    /// Of the last record that was passed.
    pub sequence: i64,
    /// When this reading was last recorded, and a hash of its filter then.
    recorded: Option<(DateTime<Utc>, String)>,
}

pub struct Followed {
    pub records: Vec<AuditRecord>,
    pub position: Position,
    pub has_more: bool,
}

impl Position {
    pub fn after(sequence: i64) -> Self {
        Self { sequence, recorded: None }
    }
}

impl Auditor {
    /// Without a position, from `since`, or else from now.
    pub async fn follow(
        &self,
        filter: &AuditFilter,
        from: Option<Position>,
        limit: usize,
    ) -> Result<Followed, AdminError> {
        let (store, is_new) = (&self.store, from.as_ref().is_none_or(|from| from.recorded.is_none()));
        let filter = if is_new { self.prepare(filter).await? } else { self.resolve(filter)? };
        let head = store.last_block().await?;
        let mut position = match (from, filter.since) {
            (Some(position), _)
                if is_new && position.sequence > head.as_ref().map_or(0, |block| block.sequence) =>
            {
                return Err(
                    Mistake::at("", "`after` is past the end of the trail; was a backup restored?").into()
                );
            }
            (Some(position), _) => position,
            (None, Some(since)) => {
                Position::after(store.last_block_before(since.0).await?.map_or(0, |block| block.sequence))
            }
            (None, None) => Position::after(head.as_ref().map_or(0, |block| block.sequence)),
        };
        // A time such as `5m` moves with each request.
        let hash = hex::encode(
            &sha256(json!(AuditFilter { since: None, until: None, ..filter.clone() }).to_string())[..8],
        );
        if position
            .recorded
            .as_ref()
            .is_none_or(|(time, of)| *of != hash || *time + RECORDED_EVERY < Utc::now())
        {
            self.note("audit.follow", &filter, json!({"after": position.sequence})).await?;
            position.recorded = Some((Utc::now(), hash));
        }

        let mut records = Vec::new();
        if let Some((first, head)) = store.block_after_record(position.sequence).await?.zip(head.as_ref()) {
            let mut reader = Reader::of_blocks(store, first - 1, head.number);
            for _ in 0..MAX_PAGES {
                let Some(lines) = reader.next().await? else { break };
                self.take_matching(lines, &filter, &mut position, &mut records).await?;
                if records.len() >= limit {
                    records.truncate(limit);
                    position.sequence =
                        records.last().and_then(|record| record.sequence).unwrap_or(position.sequence);
                    break;
                }
            }
        }
        self.examiner().mark(records.iter_mut().collect()).await?;
        Ok(Followed {
            has_more: head.is_some_and(|head| head.sequence > position.sequence),
            records,
            position,
        })
    }

    async fn take_matching(
        &self,
        lines: Vec<ExportEntry>,
        filter: &AuditFilter,
        position: &mut Position,
        taken: &mut Vec<AuditRecord>,
    ) -> Result<(), store::Error> {
        let mut records = Vec::new();
        for line in lines {
            match line {
                ExportEntry::Record(record) => {
                    records.extend((record.sequence > Some(position.sequence)).then_some(*record))
                }
                ExportEntry::Note(ref note) if let Note::Checkpoint(checkpoint) = &**note => {
                    position.sequence = position.sequence.max(checkpoint.statement.sequence);
                }
                ExportEntry::Note(_) => {}
            }
        }
        if *filter != AuditFilter::default() && !records.is_empty() {
            let ids: Vec<_> = records.iter().map(|record| record.id).collect();
            let matching = self.store.audit_ids_among(filter, &ids).await?;
            records.retain(|record| matching.contains(&record.id));
        }
        taken.extend(records);
        Ok(())
    }
}
