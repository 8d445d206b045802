use model::{Counts, Period};
use server::Page;
use telemetry::{Busiest, Figures};

use super::status::Warning;

use crate::client::ClientArgs;
use crate::output::{millis, print, print_json, printable, table};

#[derive(clap::Args)]
pub struct Overview {
    /// 1h, 24h, 7d or 30d
    #[arg(long, default_value_t)]
    period: Period,
    /// Print JSON, which has each interval too
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: ClientArgs,
}

impl Overview {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.client.connect()?;
        let overview: telemetry::Overview =
            client.get(&format!("/admin/v1/overview?period={}", self.period)).await?;
        let warnings: Page<Warning> = client.get("/admin/v1/warnings").await?;
        warnings.items.iter().for_each(|warning| eprintln!("warning: {}", printable(&warning.message)));
        if self.json {
            return print_json(&overview);
        }
        let Figures { counts, p50_ms, p95_ms, p99_ms, tokens_saved, .. } = overview.total;
        let ([calls, errors, refused, held], [p50, p95, p99]) =
            (cells(counts), [p50_ms, p95_ms, p99_ms].map(millis));
        let header = ["CALLS", "ERRORS", "REFUSED", "HELD", "P50 MS", "P95 MS", "P99 MS", "TOKENS SAVED"];
        print(table(header, [[calls, errors, refused, held, p50, p95, p99, tokens_saved.to_string()]]))?;
        for (title, busiest) in [("TOOL", overview.tools), ("CALLER", overview.callers)] {
            let row = |Busiest { name, counts }| {
                let [calls, errors, refused, held] = cells(counts);
                [name.replace('\n', "\\n"), calls, errors, refused, held]
            };
            print(format_args!(
                "\n{}",
                table([title, "CALLS", "ERRORS", "REFUSED", "HELD"], busiest.into_iter().map(row))
            ))?;
        }
        Ok(())
    }
}

fn cells(Counts { calls, errors, refused, held }: Counts) -> [String; 4] {
    [calls, errors, refused, held].map(|count| count.to_string())
}
