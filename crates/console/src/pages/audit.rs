//! The list of audit records, with its histogram, its live tail and its export.

mod calls;
mod filters;
mod record;
mod verification;

use std::time::Duration;

use askama::Template;
use audit::Counted;
use axum::http::header::CONTENT_DISPOSITION;
use axum::response::IntoResponse;
use chrono::Utc;
use control::{Auditor, Bin, Followed, Format, Position};
use model::{AuditFilter, AuditKind, AuditRecord, Counts, Identity, Outcome, Outcomes, Period};
use uuid::Uuid;
use web::Problem;

pub(super) use self::filters::address_time;
use self::filters::{Filter, MAIN_FILTERS, filter_in};
pub(super) use self::record::record;
pub(super) use self::verification::{verification, verify};
use super::{Reply, Visit};
use crate::chart::{Chart, Series};
use crate::{Fields, respond, show};

const RECORDS_ON_A_PAGE: usize = 100;
/// As many as a live page keeps.
const RECORDS_IN_A_TAIL: usize = 500;
const CURSOR_LIFETIME: Duration = Duration::from_secs(86_400);

#[derive(Template)]
#[template(path = "audit.html")]
struct Explorer<'a> {
    /// With the time from which a relative period counts.
    filter: &'a Fields,
    /// The page's whole query, to which a record's page leads back.
    list: String,
    /// In words, if it is fixed.
    period: Option<String>,
    ends_in_the_future: bool,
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
    list: String,
}

#[derive(Template)]
#[template(path = "histogram.html")]
struct Histogram<'a> {
    filter: &'a Fields,
    bins: Vec<Bin>,
}

impl Explorer<'_> {
    fn other_filters(&self) -> &'static [Filter] {
        &filters::FILTERS[MAIN_FILTERS..]
    }

    fn has_other_filters(&self) -> bool {
        self.other_filters().iter().any(|filter| self.filter.given(filter.name).is_some())
    }

    /// Each with its label.
    fn outcomes(&self) -> Vec<(&'static str, String)> {
        let label = |outcomes| match outcomes {
            Outcomes::One(outcome) => outcome.as_str().replace('_', " "),
            Outcomes::Errors => "any error".into(),
            Outcomes::Refusals => "any refusal".into(),
        };
        Outcomes::each().map(|outcomes| (outcomes.as_str(), label(outcomes))).collect()
    }

    fn of_last(&self, period: &Period) -> String {
        self.filter.without(&["until", "at"]).with("since", period).query()
    }
}

impl Histogram<'_> {
    fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.bins.iter().for_each(|bin| total += bin.counts);
        total
    }

    /// The list of those among the records that ended so. A filter's own outcome is at least as narrow.
    fn only(&self, outcome: &str) -> String {
        let outcome = self.filter.given("outcome").unwrap_or(outcome);
        format!("/console/audit?{}", self.filter.with("outcome", outcome).query())
    }

    fn chart(&self) -> Chart {
        let series = |name, class, count: fn(Counts) -> u64| Series {
            name,
            class,
            values: self.bins.iter().map(|bin| Some(count(bin.counts) as f64)).collect(),
        };
        let series = vec![
            series("Others", "first", |counts| {
                counts.calls.saturating_sub(counts.errors + counts.refused + counts.held)
            }),
            series("Held", "third", |counts| counts.held),
            series("Refusals", "warn", |counts| counts.refused),
            series("Errors", "bad", |counts| counts.errors),
        ];
        let narrowed = self.bins.iter().map(|bin| {
            let [since, until] = [bin.start, bin.end].map(address_time);
            let filter = self.filter.without(&["at"]).with("since", since).with("until", until);
            format!("/console/audit?{}", filter.query())
        });
        let starts = Vec::from_iter(self.bins.iter().map(|bin| bin.start));
        Chart::stacked("Events over time", &starts, series, show::compact).linked(narrowed)
    }
}

/// What a record is about, in a few words.
fn subject(record: &AuditRecord) -> String {
    if !record.can_read("action") {
        return "Unreadable record".into();
    }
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

/// Only what the record itself says, since that is what the filter by principal finds.
fn who(record: &AuditRecord) -> Vec<String> {
    let identity = Identity { name: record.name.clone(), email: record.email.clone(), ..Identity::default() };
    let person = Vec::from_iter(identity.readable_names());
    if person.is_empty() { record.principal.iter().map(show::visible).collect() } else { person }
}

/// If it stands for events that have no record of their own.
fn counted(record: &AuditRecord) -> Option<Counted> {
    Counted::of(record)
}

/// Whether it ended in a way that can be shown.
fn outcome(record: &AuditRecord) -> Option<Outcome> {
    record.can_read("outcome").then_some(record.outcome)
}

pub(super) async fn explorer(mut visit: Visit) -> Reply {
    let (auditor, tidy) = (visit.auditor().await?, visit.form.tidied());
    // The address is what people pass on, so it says all that is in force and nothing else.
    let address = match tidy.pairs() {
        [] => filters::with_fixed_period(&Fields::parse(b"since=24h&kind=call")),
        pairs if pairs == visit.form.pairs() => filters::with_fixed_period(&tidy),
        _ => tidy,
    };
    if address.pairs() != visit.form.pairs() {
        return Ok(respond::redirect(&format!("/console/audit?{}", address.query())));
    }
    let (fields, before) = (address.without(&filters::VIEW_PARAMETERS), address.get("before").parse().ok());
    let mut page = Explorer {
        filter: &fields,
        list: address.query(),
        period: None,
        ends_in_the_future: false,
        records: None,
        is_first_page: before.is_none(),
        older: None,
        cursor: None,
    };
    let finding = async {
        let filter = filter_in(&fields)?;
        page.period = fields.given("at").and_then(|_| filters::period_in_words(&filter));
        page.ends_in_the_future = filters::ends_in_the_future(&filter);
        // The tail starts first, so that nothing falls between it and the page.
        if address.given("live").is_some() {
            page.cursor =
                Some(visit.encrypt("tail", CURSOR_LIFETIME, &follow(&visit, &auditor, None).await?.position));
        }
        Ok::<_, Problem>(auditor.records(&filter, before, RECORDS_ON_A_PAGE).await?)
    };
    let found = finding.await.map_err(filters::labelled);
    if let Some((records, older)) = visit.note(found) {
        (page.records, page.older) = (Some(records), older.as_ref().map(Uuid::to_string));
    }
    visit.show(&page)
}

pub(super) async fn histogram(visit: Visit) -> Reply {
    let bins = visit.auditor().await?.histogram(&filter_in(&visit.form)?).await?;
    visit.show(&Histogram { filter: &visit.form, bins })
}

/// It skips nothing. When more wait than one reply holds, `toolgate-more` has the page ask again at once.
pub(super) async fn tail(visit: Visit) -> Reply {
    let auditor = visit.auditor().await?;
    let from: Position = visit
        .decrypt("tail", visit.form.get("cursor"))
        .ok_or_else(|| Problem::bad_request("The tail has expired; reload the page."))?;
    let start = from.sequence;
    let Followed { records, position, has_more } = follow(&visit, &auditor, Some(from)).await?;
    let headers = [
        ("toolgate-cursor", visit.encrypt("tail", CURSOR_LIFETIME, &position)),
        ("toolgate-more", (has_more && position.sequence > start).to_string()),
    ];
    let rows = Rows { records, list: visit.form.without(&["cursor"]).query() };
    Ok((headers, visit.show(&rows)?).into_response())
}

async fn follow(visit: &Visit, auditor: &Auditor, from: Option<Position>) -> Result<Followed, Problem> {
    let filter = AuditFilter { since: None, ..filter_in(&visit.form)? };
    Ok(auditor.follow(&filter, from, RECORDS_IN_A_TAIL).await?)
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
