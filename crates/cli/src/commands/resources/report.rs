//! `toolgate roles report`.

use chrono::NaiveDate;
use control::{Entitlement, ReviewQuery};
use model::{Interval, Name};
use server::Page;

use crate::client::Client;
use crate::output::{print, print_json, table, time};

#[derive(clap::Args)]
pub(super) struct Report {
    /// A day in UTC, such as 2026-01-31 [default: today]
    #[arg(long, value_name = "DATE", value_parser = day)]
    at: Option<NaiveDate>,
    /// Only this role
    #[arg(long)]
    role: Option<Name>,
    /// How far back to look for the last use [default: 90d]
    #[arg(long, value_name = "TIME")]
    lookback: Option<Interval>,
    /// How to print it
    #[arg(long, default_value = "table", value_parser = ["table", "csv"])]
    format: String,
}

fn day(text: &str) -> Result<NaiveDate, model::ParseError> {
    text.parse().map(|model::When(time)| time.date_naive())
}

impl Report {
    pub async fn run(self, client: &Client, as_json: bool) -> anyhow::Result<()> {
        let query = serde_urlencoded::to_string(ReviewQuery {
            at: self.at,
            role: self.role,
            lookback: self.lookback,
        })?;
        let page: Page<Entitlement> = client.get(&format!("/admin/v1/access-review?{query}")).await?;
        match self.format.as_str() {
            _ if as_json => print_json(&page),
            "csv" => print(
                String::from_utf8(audit::csv_rows(&Entitlement::COLUMNS, true, &page.items))?
                    .trim_end_matches('\n'),
            ),
            _ => print(table(
                ["MEMBER", "ROLE", "EFFECT", "TARGET", "TERMS", "GRANTED BY", "GRANTED", "ENDS", "LAST USED"],
                page.items.into_iter().map(row),
            )),
        }
    }
}

fn row(one: Entitlement) -> [String; 9] {
    let [granted, ends, used] = [one.granted_at, one.ends_at, one.last_used_at].map(|at| at.map(time));
    let [terms, by, granted, ends, used] =
        [one.terms, one.granted_by, granted, ends, used].map(|cell| cell.unwrap_or("-".into()));
    [one.member, one.role, one.effect, one.target, terms, by, granted, ends, used]
        .map(|cell| cell.replace('\n', " "))
}
