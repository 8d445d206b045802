use askama::Template;
use catalog::{Health, ReviewStatus, ServerStatus};
use model::{Period, ResourceKind};
use telemetry::Figures;

use super::{Reply, Visit, reviews};
use crate::chart::{Chart, Series};
use crate::show;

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
    let ails = |status: ServerStatus| {
        status.standing != ReviewStatus::Pending && matches!(status.health, Health::Down | Health::Degraded)
    };
    let servers = admin.resources(ResourceKind::Server);
    let ailing =
        servers.iter().filter(|server| !admin.is_locked(server) && admin.status(server).is_some_and(ails));
    let tasks = visit.app.control.reports.tasks(&admin);
    visit.show(&Overview {
        overview: &overview,
        ailing: ailing.map(|server| server.resource.name()).collect(),
        crashed_tasks: tasks.iter().filter(|task| task.crashes > 0).map(|task| task.name.as_str()).collect(),
        held_back: visit
            .app
            .ingress
            .load
            .report()
            .held_back
            .into_iter()
            .map(|caller| caller.principal)
            .collect(),
        reviews: reviews::waiting(&admin).len(),
        locks: visit.app.control.locks.list(&admin).len(),
    })
}
