//! Whether the trail is whole, as far as anyone has looked.

use askama::Template;
use audit::{AuditStatus, Break};
use model::{AuditRecord, Outcome, When};
use web::Problem;

use crate::show;
use crate::visit::{Reply, Visit};

const RUNS_LISTED: usize = 10;

#[derive(Template)]
#[template(path = "verification.html")]
struct Verification {
    status: AuditStatus,
    /// Newest first.
    runs: Vec<AuditRecord>,
}

impl Verification {
    /// A known break outranks whatever a later run says of a part of the trail.
    fn is_broken_despite_last_run(&self) -> bool {
        !self.status.breaks.is_empty() && self.runs.first().is_none_or(|run| run.outcome != Outcome::Invalid)
    }
}

fn verdict(run: &AuditRecord) -> &'static str {
    match run.outcome {
        Outcome::Ok => "verified",
        Outcome::Invalid => "tampered",
        Outcome::Pending => "running",
        _ => "unfinished",
    }
}

/// Where it began, unless it was of the whole trail.
fn start(run: &AuditRecord) -> Option<String> {
    let detail = protocol::json::RawObject::parse(run.detail.as_ref()?.get()).ok()?;
    Some(detail.string("since")?.parse::<When>().ok()?.0.format("%F %R").to_string())
}

fn bad_record(run: &AuditRecord) -> Option<uuid::Uuid> {
    Break::found_by(run)?.record
}

pub async fn verification(visit: Visit) -> Reply {
    let auditor = visit.auditor().await?;
    // In this order, a run that ends meanwhile is among the breaks.
    let runs = auditor.verifications(RUNS_LISTED).await?;
    visit.show(&Verification { status: auditor.status().await?, runs })
}

pub async fn verify(visit: Visit) -> Reply {
    let auditor = visit.auditor().await?;
    let since =
        visit.form.given("since").map(str::parse::<When>).transpose().map_err(Problem::bad_request)?;
    auditor.verify(since.map(|since| since.0)).await?;
    visit.done("/console/verification", "The verification has started.")
}
