//! Verifying the trail from within the gateway. Each run is itself a record, so every replica knows how it ended.

use std::time::Duration;

use audit::{Break, Failure, Summary, Verifier};
use chrono::{DateTime, Utc};
use model::{AuditFilter, AuditRecord, Outcome, Outcomes, When};
use serde_json::json;
use store::{Order, Store};

use super::Auditor;
use crate::error::AdminError;

const ACTION: &str = "audit.verify";
/// Bound (Audit trail): A verification that is started in the console. Each replica runs one at a time.
const LONGEST: Duration = Duration::from_secs(3600);
const FAILED_RUNS_READ: usize = 100;

impl Auditor {
    /// Starts it. Its record ends as `ok`, as `invalid` if the trail was tampered with, or as `failed`.
    pub async fn verify(&self, since: Option<DateTime<Utc>>) -> Result<(), AdminError> {
        let turn = self.verifying.clone().try_lock_owned();
        let turn = turn.map_err(|_| AdminError::Conflict("a verification is running already".into()))?;
        let intent =
            self.audit.record_intent(self.attempt.event(ACTION, json!({"since": since})), LONGEST).await;
        let receipt =
            intent.map_err(|cause| AdminError::Unavailable(format!("Nothing is verified while {cause}.")))?;
        let (store, audit, audit_signer) =
            (self.store.clone(), self.audit.clone(), self.audit_signer.clone());
        let inspecting = async move {
            audit.settle().await;
            audit::inspect(
                &store,
                Verifier::new(audit_signer.public_keys()),
                Some(&audit_signer),
                since,
                |_| {},
            )
            .await
        };
        tokio::spawn(async move {
            let (outcome, reason) = match tokio::time::timeout(LONGEST, inspecting).await {
                Ok(Ok(Summary { records, first_sequence, last_sequence, .. })) => (
                    Outcome::Ok,
                    format!(
                        "{records} records are whole, from place {first_sequence} to {last_sequence} in the chain"
                    ),
                ),
                Ok(Err(Failure::Tampered(problem))) => (Outcome::Invalid, problem),
                Ok(Err(other)) => (Outcome::Failed, other.to_string()),
                Err(_) => (Outcome::Failed, "it took over an hour; use `toolgate audit verify`".into()),
            };
            receipt.finish(outcome, Some(&reason), None);
            drop(turn);
        });
        Ok(())
    }

    /// Newest first.
    pub async fn verifications(&self, limit: usize) -> Result<Vec<AuditRecord>, AdminError> {
        let filter = self.prepare(&AuditFilter::of_action(ACTION)).await?;
        Ok(self.store.audit_records(&filter, Order::NewestFirst, None, limit).await?.0)
    }
}

/// Only a later run over the whole trail clears one, since a partial run may have passed it by.
pub(super) async fn breaks(store: &Store) -> Result<Vec<Break>, store::Error> {
    let ended_as =
        |outcome| AuditFilter { outcome: Some(Outcomes::One(outcome)), ..AuditFilter::of_action(ACTION) };
    let (failed, _) =
        store.audit_records(&ended_as(Outcome::Invalid), Order::NewestFirst, None, FAILED_RUNS_READ).await?;
    let Some(oldest) = failed.last() else { return Ok(Vec::new()) };
    let whole = AuditFilter {
        since: Some(When(AuditRecord::time_of(oldest.id))),
        detail: Some(r#""since":null"#.into()),
        ..ended_as(Outcome::Ok)
    };
    let cleared = store.audit_records(&whole, Order::NewestFirst, None, 1).await?.0.pop().map(|run| run.id);
    let mut breaks: Vec<Break> = Vec::new();
    for found in failed.iter().filter(|run| Some(run.id) > cleared).filter_map(Break::found_by) {
        if breaks.iter().all(|known| known.finding != found.finding) {
            breaks.push(found);
        }
    }
    Ok(breaks)
}
