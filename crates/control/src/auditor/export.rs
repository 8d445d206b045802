//! The trail as a file, a piece at a time.

use audit::{Examiner, ExportEntry, Note, Reader, csv_records};
use chrono::{SubsecRound, TimeDelta, Utc};
use model::{AuditFilter, When};
use pipeline::check_locks;
use serde::{Deserialize, Serialize};
use serde_json::json;
use store::Order;
use utoipa::ToSchema;
use uuid::Uuid;

use super::Auditor;
use crate::error::AdminError;

const RECORDS_AT_A_TIME: usize = 1000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ExportFormat)]
pub enum Format {
    #[default]
    Jsonl,
    Csv,
}

pub struct Export {
    auditor: Auditor,
    examiner: Examiner,
    first_line: Option<Vec<u8>>,
    source: Source,
}

enum Source {
    /// In the order of the chain, with its proof.
    Chain(Box<Reader>),
    /// Oldest first, from the record after this one.
    Query(Box<AuditFilter>, Format, Option<Uuid>),
}

impl Auditor {
    /// JSON Lines with no filter but by time can be verified.
    pub async fn export(self, filter: &AuditFilter, format: Format) -> Result<Export, AdminError> {
        // Whatever another replica had signed by now is committed or void once this one has sealed.
        let time = Utc::now().trunc_subsecs(3);
        let mut filter = self.prepare(filter).await?;
        let (source, first_line) = if format == Format::Jsonl && filter.is_only_by_time() {
            let [since, until] = [filter.since, filter.until].map(|time| time.map(|time| time.0));
            let (reader, mut line) = (Reader::for_export(&self.store, since, until).await?, Vec::new());
            ExportEntry::from(Note::Export(self.audit_signer.sign(reader.manifest().made_at(time))))
                .write(&mut line);
            (Source::Chain(reader.into()), Some(line))
        } else {
            // It must end, though calls keep coming. A wrong clock may have dated records later than now.
            let latest = self.store.last_block().await?.map(|block| block.time);
            let end = latest.unwrap_or_default().max(Utc::now()) + TimeDelta::milliseconds(1);
            filter.until = Some(When(filter.until.map_or(end, |until| until.0.min(end))));
            let header = (format == Format::Csv).then(|| csv_records(true, &[]));
            (Source::Query(filter.clone().into(), format, Some(Uuid::nil())), header)
        };
        self.note("audit.export", &filter, json!({"format": format})).await?;
        Ok(Export { examiner: self.examiner(), auditor: self, first_line, source })
    }
}

impl Export {
    /// Whole lines. After an error, the export is not whole.
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, AdminError> {
        let Auditor { snapshots, audit, store, attempt, .. } = &self.auditor;
        check_locks(snapshots, audit, &attempt.caller)
            .map_err(|locked| AdminError::Forbidden(locked.to_string()))?;
        if let Some(line) = self.first_line.take() {
            return Ok(Some(line));
        }
        let lines = match &mut self.source {
            Source::Chain(reader) => {
                let mut lines = reader.next().await?;
                let records = Vec::from_iter(lines.iter_mut().flatten().filter_map(|line| match line {
                    ExportEntry::Record(record) => Some(&mut **record),
                    ExportEntry::Note(_) => None,
                }));
                self.examiner.mark(records).await?;
                lines
            }
            Source::Query(_, _, None) => None,
            Source::Query(filter, format, after) => {
                let mut records;
                (records, *after) =
                    store.audit_records(filter, Order::OldestFirst, *after, RECORDS_AT_A_TIME).await?;
                self.examiner.mark(records.iter_mut().collect()).await?;
                if *format == Format::Csv {
                    return Ok(Some(csv_records(false, &records)));
                }
                Some(records.into_iter().map(|record| ExportEntry::Record(record.into())).collect())
            }
        };
        Ok(lines.map(|lines| {
            let mut bytes = Vec::with_capacity(lines.len() * 1024);
            lines.iter().for_each(|line| line.write(&mut bytes));
            bytes
        }))
    }
}
