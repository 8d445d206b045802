//! Querying and counting the audit trail. Each reading is itself recorded.

mod access_review;
mod export;
mod following;
mod histogram;
mod verification;

use std::sync::Arc;
use std::time::Duration;

use audit::{Audit, AuditSigner, AuditStatus, Examiner};
use authn::Caller;
use catalog::Snapshots;
use chrono::{DateTime, SecondsFormat};
use model::{AuditFilter, AuditKind, AuditRecord, GroupBy, Mistake, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use store::{Order, StatsRow, Store};
use utoipa::ToSchema;
use uuid::Uuid;

pub use self::access_review::{Entitlement, ReviewQuery};
pub use self::export::{Export, Format};
pub use self::following::{Followed, Position};
pub use self::histogram::Bin;
use crate::attempt::Attempt;
use crate::error::AdminError;
use crate::heavy_work::HeavyWork;

pub struct Auditor {
    pub(crate) attempt: Attempt,
    pub(crate) store: Store,
    pub(crate) audit: Audit,
    pub(crate) audit_signer: Arc<AuditSigner>,
    pub(crate) snapshots: Snapshots,
    /// Whether the first admin key works on this replica.
    pub(crate) has_admin_key: bool,
    pub(crate) heavy_work: Arc<HeavyWork>,
    pub(crate) verifying: Arc<tokio::sync::Mutex<()>>,
}

/// One group of records. Percentiles leave out refused and held calls, and are at most a tenth too high.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Stats {
    /// The principal, server, `server/tool` or outcome, or the time at which the interval starts.
    pub key: Option<String>,
    pub calls: i64,
    /// Those that ended as `tool_error` or `failed`.
    pub errors: i64,
    /// Those that ended as `denied`, `invalid` or `limited`.
    pub refused: i64,
    /// Those that were held for approval. One that then runs is another call.
    #[serde(default)]
    pub held: i64,
    /// `errors` over `calls`.
    pub error_rate: f64,
    pub p50_ms: Option<f64>,
    pub p95_ms: Option<f64>,
    pub p99_ms: Option<f64>,
}

impl Auditor {
    pub fn caller(&self) -> &Caller {
        &self.attempt.caller
    }

    /// Newest first, with the id to go on from. All that this replica has answered so far is included.
    pub async fn records(
        &self,
        filter: &AuditFilter,
        before: Option<Uuid>,
        limit: usize,
    ) -> Result<(Vec<AuditRecord>, Option<Uuid>), AdminError> {
        let resolved = self.prepare(filter).await?;
        let mut page = self.store.audit_records(&resolved, Order::NewestFirst, before, limit).await?;
        let is_only_by_id = *filter == AuditFilter { id: filter.id, ..AuditFilter::default() };
        match filter.id.filter(|_| is_only_by_id || !page.0.is_empty()) {
            Some(id) => page.0 = Vec::from_iter(self.examiner().record(id).await?),
            None => self.examiner().mark(page.0.iter_mut().collect()).await?,
        }
        self.note("audit.query", &resolved, json!({"records": page.0.len()})).await.map(|()| page)
    }

    /// The calls that a script made, and those of the scripts among them, each script's in order. Also whether there
    /// are more. It is for a record that the auditor has just read, so it is recorded only if there are any.
    pub async fn calls_within(
        &self,
        script: &AuditRecord,
        limit: usize,
    ) -> Result<(Vec<AuditRecord>, bool), AdminError> {
        let (mut calls, mut parents, mut is_cut) = (Vec::new(), vec![script.id], false);
        while !parents.is_empty() && !is_cut {
            let room = limit - calls.len();
            let mut level = self.store.audit_calls_of(&parents, script.id, room + 1).await?;
            is_cut = level.len() > room;
            level.truncate(room);
            parents = level.iter().map(|record| record.id).collect();
            calls.append(&mut level);
        }
        if !calls.is_empty() {
            self.examiner().mark(calls.iter_mut().collect()).await?;
            let filter = AuditFilter { parent: Some(script.id), ..AuditFilter::default() };
            self.note("audit.query", &filter, json!({"records": calls.len()})).await?;
        }
        Ok((calls, is_cut))
    }

    /// Of calls, unless the filter names another kind.
    pub async fn stats(
        &self,
        filter: &AuditFilter,
        grouping: (Option<GroupBy>, Duration),
        offset: usize,
        limit: usize,
    ) -> Result<Vec<Stats>, AdminError> {
        let filter =
            AuditFilter { kind: filter.kind.or(Some(AuditKind::Call)), ..self.prepare(filter).await? };
        let rows = self.store.audit_stats(&filter, grouping, offset, limit).await?;
        self.note("audit.stats", &filter, json!({"by": grouping.0})).await?;
        Ok(rows.into_iter().map(|row| Stats::new(row, grouping.0)).collect())
    }

    /// Oldest first, over the filter's times, or else the whole trail's.
    pub async fn histogram(&self, filter: &AuditFilter) -> Result<Vec<Bin>, AdminError> {
        let filter = self.prepare(filter).await?;
        let bins = histogram::bins(&self.store, &filter).await?;
        if !bins.is_empty() {
            self.note("audit.stats", &filter, json!({"by": "time"})).await?;
        }
        Ok(bins)
    }

    pub async fn status(&self) -> Result<AuditStatus, AdminError> {
        self.audit.settle().await;
        let status = self.audit.status().await?;
        Ok(AuditStatus { breaks: verification::breaks(&self.store).await?, ..status })
    }

    /// Where its trace can be seen, if the operator has said.
    pub fn trace_link(&self, record: &AuditRecord) -> Option<String> {
        Some(self.audit.settings().trace_url.as_ref()?.of(record.trace_id?))
    }

    fn examiner(&self) -> Examiner {
        Examiner::new(self.store.clone(), self.audit_signer.clone())
    }

    async fn prepare(&self, filter: &AuditFilter) -> Result<AuditFilter, AdminError> {
        let resolved = self.resolve(filter)?;
        self.audit.settle().await;
        Ok(resolved)
    }

    /// With the keyed digest in place of the arguments in `digest_of`.
    fn resolve(&self, filter: &AuditFilter) -> Result<AuditFilter, Mistake> {
        if filter.since.zip(filter.until).is_some_and(|(since, until)| since.0 >= until.0) {
            return Err(Mistake::at(
                "",
                "`since` must be before `until`, and a date means the start of that day",
            ));
        }
        let digest = |json: &String| match protocol::json::parse_strict(json) {
            Ok(_) => Ok(self.audit_signer.keyed_digest(json)),
            Err(_)
                if json
                    .strip_prefix("sha256:")
                    .is_some_and(|hash| hash.parse::<model::Hex<32>>().is_ok()) =>
            {
                Ok(self.audit_signer.digest_of_fingerprint(&json.to_ascii_lowercase()))
            }
            Err(_) => Err(Mistake::at(
                "",
                r#"digest_of: this is not JSON; give all of a call's arguments, such as `{"amount": 5}`, or their `sha256:HEX`"#,
            )),
        };
        let mut resolved =
            AuditFilter { digest_of: filter.digest_of.as_ref().map(digest).transpose()?, ..filter.clone() };
        // Rules and statistics write a tool with its server, so people ask for it that way.
        if let (None, Some((server, tool))) =
            (&filter.server, filter.tool.as_ref().and_then(|tool| tool.split_once('/')))
            && self.snapshots.configuration().servers.contains_key(server)
        {
            (resolved.server, resolved.tool) = (Some(server.into()), Some(tool.into()));
        }
        Ok(resolved)
    }

    /// Nothing is handed out unless this succeeds.
    async fn note(&self, action: &str, filter: &AuditFilter, mut detail: Value) -> Result<(), AdminError> {
        // The text that someone looks for is as personal as the arguments are, and this record can't be erased.
        let [text, reason, in_detail] = [&filter.text, &filter.reason, &filter.detail]
            .map(|text| text.as_ref().map(|text| self.audit_signer.keyed_digest(&json!(text).to_string())));
        let mut given = json!(AuditFilter { text, reason, detail: in_detail, ..filter.clone() });
        given.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        detail["filter"] = given;
        let recording =
            self.audit.try_record(self.attempt.event(action, detail), Outcome::Ok, "the trail was read");
        recording
            .await
            .map(drop)
            .map_err(|cause| AdminError::Unavailable(format!("The trail is not shown while {cause}.")))
    }
}

impl Stats {
    fn new(
        StatsRow { key, calls, errors, refused, held, p50, p95, p99 }: StatsRow,
        by: Option<GroupBy>,
    ) -> Self {
        let start = || {
            Some(
                DateTime::from_timestamp(key.as_ref()?.parse().ok()?, 0)?
                    .to_rfc3339_opts(SecondsFormat::Secs, true),
            )
        };
        let key = if by == Some(GroupBy::Time) { start() } else { key };
        let [p50_ms, p95_ms, p99_ms] =
            [p50, p95, p99].map(|micros| micros.map(|micros| micros as f64 / 1000.0));
        Self {
            key,
            calls,
            errors,
            refused,
            held,
            error_rate: errors as f64 / calls as f64,
            p50_ms,
            p95_ms,
            p99_ms,
        }
    }
}
