use askama::Template;
use catalog::{Health, ReviewStatus, ServerStatus};
use chrono::Utc;
use model::{Counts, Outcome, Outcomes, Period, ResourceKind};
use telemetry::{Busiest, Figures};

use super::audit::address_time;
use super::{Reply, Visit, reviews};
use crate::chart::{Chart, Series};
use crate::{Fields, show};

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview<'a> {
    overview: &'a telemetry::Overview,
    /// The names of the servers that are down or degraded.
    ailing: Vec<&'a str>,
    crashed_tasks: Vec<&'a str>,
    /// The callers who have lately run into their share of this replica.
    held_back: Vec<String>,
    /// How many servers and skills wait for an admin.
    reviews: usize,
    locks: usize,
    /// About restrictions that match nothing.
    warnings: Vec<String>,
    totals: [Figure; 4],
    tools: Vec<Ranked>,
    callers: Vec<Ranked>,
}

struct Figure {
    label: &'static str,
    count: u64,
    /// To the records that it counts.
    link: Option<String>,
}

/// One of the busiest tools or callers.
struct Ranked {
    name: String,
    /// Unless the name is that.
    id: Option<String>,
    figures: [Figure; 4],
}

/// `records` is the filter for all of these calls, if the reader may see the trail.
fn figures(counts: Counts, records: Option<&Fields>) -> [Figure; 4] {
    let each = [
        ("Calls", counts.calls, None),
        ("Errors", counts.errors, Some(Outcomes::Errors)),
        ("Refusals", counts.refused, Some(Outcomes::Refusals)),
        ("Held", counts.held, Some(Outcomes::One(Outcome::Held))),
    ];
    each.map(|(label, count, outcomes)| {
        let link = records.filter(|_| count > 0).map(|all| {
            let filter =
                outcomes.map_or_else(|| all.clone(), |outcomes| all.with("outcome", outcomes.as_str()));
            format!("/console/audit?{}", filter.query())
        });
        Figure { label, count, link }
    })
}

impl Overview<'_> {
    fn charts(&self) -> [Chart; 4] {
        let intervals = &self.overview.intervals;
        let starts = Vec::from_iter(intervals.iter().map(|figures| figures.start));
        let series = |name, class, value: fn(&Figures) -> Option<f64>| Series {
            name,
            class,
            values: intervals.iter().map(value).collect(),
        };
        let counts = |title, series| Chart::stacked(title, &starts, series, show::compact);
        let latency = vec![
            series("p50", "first", |figures| figures.p50_ms),
            series("p95", "second", |figures| figures.p95_ms),
            series("p99", "third", |figures| figures.p99_ms),
        ];
        let failures = vec![
            series("Errors", "bad", |figures| Some(figures.counts.errors as f64)),
            series("Refusals", "warn", |figures| Some(figures.counts.refused as f64)),
        ];
        [
            counts("Calls", vec![series("Calls", "first", |figures| Some(figures.counts.calls as f64))]),
            counts("Errors and refusals", failures),
            Chart::of_lines("Latency", &starts, latency, show::duration),
            counts(
                "Tokens saved",
                vec![series("Tokens", "second", |figures| Some(figures.tokens_saved as f64))],
            ),
        ]
    }
}

pub(super) async fn overview(visit: Visit) -> Reply {
    let admin = visit.admin().await?;
    let overview = visit
        .app
        .control
        .reports
        .overview(&admin, visit.form.get("period").parse().unwrap_or_default())
        .await?;
    let held_back = visit.app.ingress.load.report().held_back;
    let mut ids = Vec::from_iter(overview.callers.iter().map(|caller| caller.name.as_str()));
    ids.extend(held_back.iter().map(|caller| caller.principal.as_str()));
    let (names, warnings) = (visit.names(ids).await, visit.app.control.reports.warnings(&admin).await);
    let ails = |status: ServerStatus| {
        status.standing != ReviewStatus::Pending && matches!(status.health, Health::Down | Health::Degraded)
    };
    let servers = admin.resources(ResourceKind::Server);
    let ailing =
        servers.iter().filter(|server| !admin.is_locked(server) && admin.status(server).is_some_and(ails));
    let tasks = visit.app.control.reports.tasks(&admin);
    let records = visit.frame.audits().then(|| {
        let [since, until] = [overview.total.start, Utc::now()].map(address_time);
        Fields::default().with("since", since).with("until", until).with("kind", "call")
    });
    let ranked = |one: &Busiest, name: String, narrow: &dyn Fn(&Fields) -> Fields| Ranked {
        id: (name != one.name).then(|| one.name.clone()),
        figures: figures(one.counts, records.as_ref().map(narrow).as_ref()),
        name,
    };
    let tool = |one: &Busiest| {
        let (server, tool) = one.name.split_once('/').unwrap_or_default();
        ranked(one, one.name.clone(), &|all| all.with("server", server).with("tool", tool))
    };
    let caller =
        |one: &Busiest| ranked(one, names.of(&one.name).to_string(), &|all| all.with("principal", &one.name));
    visit.show(&Overview {
        warnings,
        totals: figures(overview.total.counts, records.as_ref()),
        tools: overview.tools.iter().map(tool).collect(),
        callers: overview.callers.iter().map(caller).collect(),
        overview: &overview,
        ailing: ailing.map(|server| server.resource.name()).collect(),
        crashed_tasks: tasks.iter().filter(|task| task.crashes > 0).map(|task| task.name.as_str()).collect(),
        held_back: held_back.iter().map(|caller| names.of(&caller.principal).to_string()).collect(),
        reviews: reviews::waiting(&admin).len(),
        locks: visit.app.control.locks.list(&admin).len(),
    })
}
