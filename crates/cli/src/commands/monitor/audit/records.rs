use std::io::Write;
use std::time::Duration;

use model::{AuditRecord, clip};
use server::{FollowedPage, Page};

use super::PATH;
use super::filters::Filters;
use crate::client::{ClientArgs, Failure};
use crate::output::{harmless, print, print_json, printable, table, time};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const RETRY_PAUSE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub(super) struct Query {
    /// How many, up to 1000
    #[arg(long, default_value_t = 50)]
    limit: usize,
    /// Go on from an earlier page
    #[arg(long)]
    cursor: Option<String>,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(clap::Args)]
pub(super) struct Tail {
    /// Start after the record with this `sequence` [default: at --since, or else now]
    #[arg(long, value_name = "SEQUENCE")]
    after: Option<i64>,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    client: ClientArgs,
}

impl Query {
    pub async fn run(self, as_json: bool) -> anyhow::Result<()> {
        let cursor = crate::client::encode(&self.cursor.unwrap_or_default());
        let path = format!("{PATH}{}limit={}&cursor={cursor}", self.filters.query(), self.limit);
        let page: Page<AuditRecord> = self.client.connect()?.get(&path).await?;
        if as_json {
            return print_json(&page);
        }
        print(table(
            ["TIME", "ID", "PRINCIPAL", "WHAT", "OUTCOME", "ARGUMENTS", "RULE"],
            page.items.iter().map(row),
        ))?;
        page.items.iter().for_each(warn_of_tampering);
        page.next_cursor.inspect(|cursor| eprintln!("There are more: add --cursor={cursor}"));
        Ok(())
    }
}

impl Tail {
    /// Goes on through restarts of the gateway, until its reader has gone.
    pub async fn run(self, as_json: bool) -> anyhow::Result<()> {
        let (client, after) = (self.client.connect()?, self.after.map(|after| format!("after={after}")));
        let path = format!("{PATH}/follow{}limit=1000&", self.filters.query());
        let mut page: FollowedPage = client.get(&format!("{path}{}", after.unwrap_or_default())).await?;
        loop {
            for record in page.items.drain(..) {
                let line = if as_json {
                    serde_json::to_string(&record)?
                } else {
                    warn_of_tampering(&record);
                    printable(row(&record).join("  ").trim_end())
                };
                match writeln!(std::io::stdout(), "{}", harmless(&line)) {
                    Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => return Ok(()),
                    written => written?,
                }
            }
            tokio::time::sleep(if page.has_more { Duration::ZERO } else { POLL_INTERVAL }).await;
            match client.get(&format!("{path}cursor={}", page.next_cursor)).await {
                Ok(next) => page = next,
                Err(error) if error.downcast_ref().is_some_and(Failure::is_transient) => {
                    eprintln!("warning: {}; trying again", printable(&error.to_string()));
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
                Err(error) => return Err(error.context(format!("to go on, use --after {}", page.sequence))),
            }
        }
    }
}

fn warn_of_tampering(record: &AuditRecord) {
    if let Some(tampering) = &record.tampering {
        eprintln!("warning: {}: {}", record.id, printable(tampering));
    }
}

fn row(record: &AuditRecord) -> [String; 7] {
    let what = match (&record.server, &record.tool) {
        (Some(server), Some(tool)) if record.action == "tools/call" => format!("{server}/{tool}"),
        (server, tool) => [Some(&record.action), server.as_ref(), tool.as_ref()]
            .into_iter()
            .flatten()
            .cloned()
            .collect::<Vec<_>>()
            .join(" "),
    };
    let count = audit::Counted::of(record).map(|counted| format!(" ×{}", counted.count));
    let mark = if record.tampering.is_some() { " TAMPERED" } else { "" };
    let outcome = format!("{}{}{mark}", record.outcome, count.as_deref().unwrap_or_default());
    let said = match (&record.arguments, record.arguments_digest, &record.detail) {
        _ if count.is_some() => "(counted)",
        (Some(json), ..) | (None, None, Some(json)) => json.get(),
        (None, Some(_), _) if record.tampering.is_some() => "(missing)",
        (None, digest, _) => digest.map_or("", |_| "(erased)"),
    };
    let said = if said.len() > 80 { format!("{}…", clip(said, 80)) } else { said.to_owned() };
    let principal = record.principal.clone().unwrap_or("-".into());
    let found = record
        .findings
        .iter()
        .take(3)
        .map(|one| format!("guard:{} found {} in {}", one.guard, one.kind, one.place));
    let more = (record.findings.len() > 3).then(|| "…".into());
    let rule = Vec::from_iter(record.rule.iter().cloned().chain(found).chain(more)).join("; ");
    // A caller's text must not be able to pass for another line.
    [time(record.time), record.id.to_string(), principal, what, outcome, said, rule]
        .map(|cell| cell.replace('\n', "\\n"))
}
