//! `toolgate servers history` and `usage`.

use control::{Pin, Usage};
use model::{Interval, ServerName};
use server::Page;

use crate::client::{Client, encode};
use crate::output::{print, print_json, table, time, word};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List every definition that was ever accepted, newest first
    History {
        /// The server's name
        name: ServerName,
    },
    /// Count the calls of each tool
    Usage {
        /// The server's name
        name: ServerName,
        /// How far back
        #[arg(long, value_name = "TIME", default_value = "24h")]
        period: Interval,
    },
}

impl Command {
    pub async fn run(self, client: &Client, as_json: bool) -> anyhow::Result<()> {
        let path = |name: &ServerName, part: &str| format!("/admin/v1/servers/{name}/{part}");
        match self {
            Self::History { name } => {
                let items: Vec<Pin> = client.list(&path(&name, "history")).await?;
                match as_json {
                    true => print_json(&Page { items, next_cursor: None }),
                    false => print(table(
                        ["ACCEPTED", "BY", "KIND", "NAME", "HASH", "CURRENT"],
                        items.into_iter().map(pin_row),
                    )),
                }
            }
            Self::Usage { name, period } => {
                let items: Vec<Usage> =
                    client.list(&path(&name, &format!("usage?period={}", encode(period.as_str())))).await?;
                match as_json {
                    true => print_json(&Page { items, next_cursor: None }),
                    false => print(table(
                        ["TOOL", "CALLS", "ERRORS", "REFUSED", "CALLERS", "LAST CALL"],
                        items.into_iter().map(usage_row),
                    )),
                }
            }
        }
    }
}

fn pin_row(Pin { acceptance, hash, is_current, .. }: Pin) -> [String; 6] {
    let by = acceptance.accepted_by.unwrap_or("the operator's file".into());
    let current = if is_current { "yes" } else { "no" };
    [
        time(acceptance.accepted_at),
        by,
        word(&acceptance.kind),
        acceptance.name,
        model::clip(&hash, 12).into(),
        current.into(),
    ]
}

fn usage_row(usage: Usage) -> [String; 6] {
    let [calls, errors, refused, callers] =
        [usage.calls, usage.errors, usage.refused, usage.callers].map(|count| count.to_string());
    [usage.tool, calls, errors, refused, callers, time(usage.last_called_at)]
}
