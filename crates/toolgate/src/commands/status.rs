use gateway::ServerStatus;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::output::{print, print_json, table, word};
use crate::client::ClientArgs;

#[derive(clap::Args)]
pub struct Status {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Serialize, Deserialize)]
struct Server {
    name: String,
    status: ServerStatus,
}

impl Status {
    pub async fn run(self) -> anyhow::Result<()> {
        let servers: Vec<Server> = self.client.connect()?.list("/admin/v1/servers").await?;
        if self.json {
            return print_json(&json!({"items": servers}));
        }
        print(table(
            ["SERVER", "HEALTH", "REVISION", "TOOLS", "SKIPPED", "LAST ERROR"],
            servers.into_iter().map(row),
        ))
    }
}

fn row(Server { name, status }: Server) -> [String; 6] {
    let failure =
        status.last_failure.map(|failure| format!("{}: {}", failure.time.format("%FT%TZ"), failure.error));
    let error = status.error.or(failure).unwrap_or_default().replace('\n', " ");
    let counts = [status.tools, status.skipped.len()].map(|count| count.to_string());
    let [tools, skipped] = counts;
    [
        name,
        word(&status.health),
        status.revision.unwrap_or_else(|| "-".into()),
        tools,
        skipped,
        model::clip(&error, 160).to_owned(),
    ]
}
