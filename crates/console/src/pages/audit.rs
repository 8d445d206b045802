//! The audit explorer.

use std::time::Duration;

use askama::Template;
use audit::{AuditStatus, Counted};
use axum::http::header::CONTENT_DISPOSITION;
use axum::response::IntoResponse;
use chrono::{DateTime, SecondsFormat, Utc};
use control::{AdminError, Auditor, Bin, Followed, Format, Position};
use model::{AuditFilter, AuditKind, AuditRecord, Counts, Outcome, Period, When};
use utoipa::IntoParams;
use uuid::Uuid;
use web::Problem;
use web::extract::from_pairs;

use super::{Reply, Visit};
use crate::chart::{Chart, Series};
use crate::{Fields, respond, show};

/// Those that the form always shows.
const MAIN_FILTERS: [&str; 8] = ["since", "until", "kind", "outcome", "principal", "server", "tool", "text"];

#[derive(Template)]
#[template(path = "audit.html")]
struct Explorer<'a> {
    filter: &'a Fields,
    /// `None` if the filter has a mistake.
    records: Option<Vec<AuditRecord>>,
    is_first_page: bool,
    /// The id to go on from.
    older: Option<String>,
    /// Where the live tail starts, if it is on.
    cursor: Option<String>,
}

/// What the live tail adds.
#[derive(Template)]
#[template(path = "audit_rows.html")]
struct Rows {
    records: Vec<AuditRecord>,
}

#[derive(Template)]
#[template(path = "histogram.html")]
struct Histogram<'a> {
    filter: &'a Fields,
    bins: Vec<Bin>,
}

#[derive(Template)]
#[template(path = "record.html")]
struct Record {
    record: AuditRecord,
    trace_link: Option<String>,
}

#[derive(Template)]
#[template(path = "verification.html")]
struct Verification {
    status: AuditStatus,
    /// Newest first.
    runs: Vec<AuditRecord>,
}

impl Explorer<'_> {
    /// Each with what it means.
    fn other_filters(&self) -> Vec<(String, String)> {
        let all = AuditFilter::into_params(|| None).into_iter();
        let named = all.map(|parameter| (parameter.name, parameter.description.unwrap_or_default()));
        named.filter(|(name, _)| !MAIN_FILTERS.contains(&name.as_str())).collect()
    }

    fn has_other_filters(&self) -> bool {
        !self.filter.without(&MAIN_FILTERS).pairs().is_empty()
    }

    fn of_last(&self, period: &Period) -> String {
        self.filter.without(&["until"]).with("since", period).query()
    }
}

impl Histogram<'_> {
    fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.bins.iter().for_each(|bin| total += bin.counts);
        total
    }

    fn chart(&self) -> Chart {
        let series = |name, class, count: fn(Counts) -> u64| Series {
            name,
            class,
            values: self.bins.iter().map(|bin| Some(count(bin.counts) as f64)).collect(),
        };
        let series = vec![
            series("Others", "first", |counts| counts.calls.saturating_sub(counts.errors + counts.refused)),
            series("Refusals", "warn", |counts| counts.refused),
            series("Errors", "bad", |counts| counts.errors),
        ];
        let narrowed = self.bins.iter().map(|bin| {
            let [since, until] =
                [bin.start, bin.end].map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true));
            format!("/console/audit?{}", self.filter.with("since", since).with("until", until).query())
        });
        let starts = Vec::from_iter(self.bins.iter().map(|bin| bin.start));
        Chart::stacked("Events over time", &starts, series, show::compact).linked(narrowed)
    }
}

impl Record {
    /// Each with its label, and the filter that finds others like it.
    fn facts(&self) -> Vec<(&'static str, &'static str, String)> {
        let record = &self.record;
        let single = [
            ("Action", "action", Some(record.action.clone())),
            ("Principal", "principal", record.principal.clone()),
            ("Name", "name", record.name.clone()),
            ("Email", "email", record.email.clone()),
            ("Client", "client", record.client.clone()),
            ("Address", "source", record.source.clone()),
            ("Door", "door", Some(record.door.to_string())),
            ("Server", "server", record.server.clone()),
            ("Tool", "tool", record.tool.clone()),
            ("Rule", "rule", record.rule.clone()),
            ("Definition", "definition_hash", record.definition_hash.map(|hash| hash.to_string())),
            ("Trace", "trace_id", record.trace_id.map(|id| id.to_string())),
            ("Result's SHA-256", "result_digest", record.result_digest.map(|digest| digest.to_string())),
        ];
        let approvers = record.approvers.iter().map(|approver| ("Approved by", "approver", approver.clone()));
        single
            .into_iter()
            .filter_map(|(label, filter, value)| Some((label, filter, value?)))
            .chain(approvers)
            .collect()
    }
}

/// What a record is about, in a few words.
fn subject(record: &AuditRecord) -> String {
    let named =
        Vec::from_iter([record.server.as_deref(), record.tool.as_deref()].into_iter().flatten()).join("/");
    let detail = record
        .detail
        .as_ref()
        .filter(|_| named.is_empty())
        .and_then(|detail| protocol::json::RawObject::parse(detail.get()).ok());
    let named = detail.and_then(|detail| detail.string("name")).map_or(named, Into::into);
    show::visible(if record.action == "tools/call" { named } else { format!("{} {named}", record.action) })
}

/// If it stands for events that have no record of their own.
fn counted(record: &AuditRecord) -> Option<Counted> {
    Counted::of(record)
}

fn verdict(run: &AuditRecord) -> &'static str {
    match run.outcome {
        Outcome::Ok => "verified",
        Outcome::Invalid => "tampered",
        Outcome::Pending => "running",
        _ => "unfinished",
    }
}

fn covered(run: &AuditRecord) -> String {
    let detail = run.detail.as_ref().and_then(|detail| protocol::json::RawObject::parse(detail.get()).ok());
    let since = detail.and_then(|detail| detail.string("since")?.parse::<model::When>().ok());
    since.map_or("The whole trail".into(), |since| format!("From {}", since.0.format("%F %R")))
}

/// Every other parameter is a filter, as the API takes them.
const OWN_PARAMETERS: [&str; 4] = ["before", "live", "cursor", "format"];
const RECORDS_ON_A_PAGE: usize = 100;
const RUNS_LISTED: usize = 10;
const CURSOR_LIFETIME: Duration = Duration::from_secs(86_400);

pub(super) async fn explorer(mut visit: Visit) -> Reply {
    let (auditor, tidy) = (visit.auditor().await?, visit.form.tidied());
    // The address is what people pass on, so it says all that is in force and nothing else.
    if tidy.pairs().is_empty() {
        return Ok(respond::redirect("/console/audit?since=24h&kind=call"));
    } else if tidy.pairs() != visit.form.pairs() {
        return Ok(respond::redirect(&format!("/console/audit?{}", tidy.query())));
    }
    let (fields, before) = (tidy.without(&OWN_PARAMETERS), tidy.get("before").parse().ok());
    let mut page = Explorer {
        filter: &fields,
        records: None,
        is_first_page: before.is_none(),
        older: None,
        cursor: None,
    };
    let finding = async {
        let filter = filter_in(&fields)?;
        // The tail starts first, so that nothing falls between it and the page.
        if tidy.given("live").is_some() {
            page.cursor = Some(follow(&visit, &auditor, None).await?.1);
        }
        Ok::<_, Problem>(auditor.records(&filter, before, RECORDS_ON_A_PAGE).await?)
    };
    let found = finding.await;
    if let Some((records, older)) = visit.note(found) {
        (page.records, page.older) = (Some(records), older.as_ref().map(Uuid::to_string));
    }
    visit.show(&page)
}

pub(super) async fn histogram(visit: Visit) -> Reply {
    let bins = visit.auditor().await?.histogram(&filter_in(&visit.form)?).await?;
    visit.show(&Histogram { filter: &visit.form, bins })
}

pub(super) async fn tail(visit: Visit) -> Reply {
    let auditor = visit.auditor().await?;
    let position = visit
        .decrypt("tail", visit.form.get("cursor"))
        .ok_or_else(|| Problem::bad_request("The tail has expired; reload the page."))?;
    let (rows, cursor) = follow(&visit, &auditor, Some(position)).await?;
    Ok(([("toolgate-cursor", cursor)], visit.show(&rows)?).into_response())
}

/// The newest first, and the cursor to go on from.
async fn follow(visit: &Visit, auditor: &Auditor, from: Option<Position>) -> Result<(Rows, String), Problem> {
    let filter = AuditFilter { since: None, ..filter_in(&visit.form)? };
    let Followed { records, mut position, has_more } =
        auditor.follow(&filter, from, RECORDS_ON_A_PAGE).await?;
    // Nobody reads faster than this, so a tail that can't keep up skips ahead, as the page says.
    if has_more && records.len() == RECORDS_ON_A_PAGE {
        position.sequence =
            auditor.status().await?.checkpoint.map_or(position.sequence, |head| head.statement.sequence);
    }
    Ok((
        Rows { records: records.into_iter().rev().collect() },
        visit.encrypt("tail", CURSOR_LIFETIME, &position),
    ))
}

pub(super) async fn export(visit: Visit) -> Reply {
    let (format, extension) =
        if visit.form.get("format") == "csv" { (Format::Csv, "csv") } else { (Format::Jsonl, "jsonl") };
    let file = web::audit_export(visit.auditor().await?, &filter_in(&visit.form)?, format).await?;
    let disposition = format!(
        "attachment; filename=\"toolgate-audit-{}.{extension}\"",
        Utc::now().format("%Y%m%dT%H%M%SZ")
    );
    Ok(respond::guarded(respond::CONSOLE_POLICY, ([(CONTENT_DISPOSITION, disposition)], file)))
}

pub(super) async fn record(visit: Visit) -> Reply {
    let auditor = visit.auditor().await?;
    let missing = || AdminError::NotFound("such record; it may have been pruned".into());
    let filter = AuditFilter {
        id: Some(visit.parameter("id").parse().map_err(|_| missing())?),
        ..AuditFilter::default()
    };
    let record = auditor.records(&filter, None, 1).await?.0.pop().ok_or_else(missing)?;
    visit.show(&Record { trace_link: auditor.trace_link(&record), record })
}

pub(super) async fn verification(visit: Visit) -> Reply {
    let auditor = visit.auditor().await?;
    visit.show(&Verification {
        status: auditor.status().await?,
        runs: auditor.verifications(RUNS_LISTED).await?,
    })
}

pub(super) async fn verify(visit: Visit) -> Reply {
    let auditor = visit.auditor().await?;
    let since =
        visit.form.given("since").map(str::parse::<When>).transpose().map_err(Problem::bad_request)?;
    auditor.verify(since.map(|since| since.0)).await?;
    visit.done("/console/verification", "The verification has started.")
}

fn filter_in(fields: &Fields) -> Result<AuditFilter, Problem> {
    let mut fields = fields.without(&OWN_PARAMETERS);
    // The pages write times in UTC, with no zone, and people paste them.
    for name in ["since", "until"] {
        if let Ok(time) = format!("{}Z", fields.get(name)).parse::<DateTime<Utc>>() {
            fields = fields.with(name, time.to_rfc3339());
        }
    }
    from_pairs(fields.pairs())
}
