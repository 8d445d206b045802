use model::{GroupBy, Interval};
use server::Page;

use super::PATH;
use super::filters::Filters;
use crate::client::{ClientArgs, encode};
use crate::output::{millis, print, print_json, table};

#[derive(clap::Args)]
pub(super) struct Stats {
    /// principal, server, tool, outcome or time
    #[arg(long, value_name = "FIELD", default_value = "tool")]
    by: GroupBy,
    /// For --by time
    #[arg(long, value_name = "TIME", default_value = "1h")]
    interval: Interval,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    client: ClientArgs,
}

impl Stats {
    pub async fn run(self, as_json: bool) -> anyhow::Result<()> {
        let path = format!(
            "{PATH}/stats{}by={}&interval={}",
            self.filters.query(),
            self.by,
            encode(self.interval.as_str())
        );
        let items: Vec<control::Stats> = self.client.connect()?.list(&path).await?;
        if as_json {
            return print_json(&Page { items, next_cursor: None });
        }
        let by = self.by.as_str().to_uppercase();
        print(table(
            [&by, "CALLS", "ERRORS", "ERROR RATE", "REFUSED", "HELD", "P50 MS", "P95 MS", "P99 MS"],
            items.into_iter().map(row),
        ))
    }
}

fn row(stats: control::Stats) -> [String; 9] {
    let [calls, errors, refused, held] =
        [stats.calls, stats.errors, stats.refused, stats.held].map(|count| count.to_string());
    let [p50, p95, p99] = [stats.p50_ms, stats.p95_ms, stats.p99_ms].map(millis);
    let key = stats.key.map_or("-".into(), |key| key.replace('\n', "\\n"));
    [key, calls, errors, format!("{:.1}%", stats.error_rate * 100.0), refused, held, p50, p95, p99]
}
