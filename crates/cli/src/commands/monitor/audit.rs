//! `toolgate audit`.

mod erase;
mod export;
mod filters;
mod records;
mod stats;
mod verify;

use audit::AuditStatus;

use crate::client::ClientArgs;
use crate::output::{print, print_json, printable, time};

const PATH: &str = "/admin/v1/audit";

#[derive(clap::Args)]
pub struct Audit {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List records, newest first
    Query(records::Query),
    /// Print records as they come, skipping none
    Tail(records::Tail),
    /// Count calls, errors and latency
    Stats(stats::Stats),
    /// Write records as JSON Lines or CSV. JSON Lines with no filter but by time can be verified
    Export(export::Export),
    /// Show the public keys, the latest checkpoint, known breaks and the sink's lag
    Status(ClientArgs),
    /// Prove the database or an export whole. Exits 1 on tampering, and 2 if it can't tell
    Verify(verify::Verify),
    /// Remove what is past its retention. Needs the database owner's connection
    Prune(erase::Prune),
    /// Remove records' arguments and results. Needs the database owner's connection
    Redact(erase::Redact),
}

impl Audit {
    pub async fn run(self) -> anyhow::Result<()> {
        match self.command {
            Command::Query(query) => query.run(self.json).await,
            Command::Tail(tail) => tail.run(self.json).await,
            Command::Stats(stats) => stats.run(self.json).await,
            Command::Export(export) => export.run().await,
            Command::Verify(verify) => verify.run(self.json).await,
            Command::Prune(prune) => prune.run(self.json).await,
            Command::Redact(redact) => redact.run(self.json).await,
            Command::Status(client) => {
                let status: AuditStatus = client.connect()?.get(&format!("{PATH}/status")).await?;
                if self.json { print_json(&status) } else { print(describe(status)) }
            }
        }
    }
}

fn describe(AuditStatus { keys, checkpoint, signed_at, sealing, sink, breaks }: AuditStatus) -> String {
    let keys = keys.iter().map(|key| format!("Key         {key}"));
    let checkpoint = checkpoint.map(|signed| signed.statement).map(|checkpoint| {
        format!(
            "Checkpoint  {}, after record {}, at {}",
            checkpoint.number,
            checkpoint.sequence,
            time(signed_at.unwrap_or(checkpoint.time))
        )
    });
    let sealing = sealing
        .error
        .map(|error| format!("Sealing     stuck, and {:.0} s behind; {error}", sealing.lag_seconds));
    let sink = sink.map(|sink| {
        let error = sink.error.map(|error| format!("; {error}")).unwrap_or_default();
        format!("Sink        {} records and {:.0} s behind{error}", sink.lag_records, sink.lag_seconds)
    });
    let breaks = breaks
        .iter()
        .map(|found| format!("Break       found at {}: {}", time(found.found_at), found.finding));
    printable(&keys.chain(checkpoint).chain(breaks).chain(sealing).chain(sink).collect::<Vec<_>>().join("\n"))
}
