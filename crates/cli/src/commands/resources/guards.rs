use model::ResourceKind;
use serde_json::{Value, json};

use crate::client::{Client, ClientArgs, References};
use crate::commands::resources;
use crate::output::{print, print_json, table};

#[derive(clap::Args)]
pub struct Guards {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    references: References,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List them. `toolgate apply` makes one
    List,
    #[command(flatten)]
    One(resources::Command),
}

impl Guards {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.client.connect()?.citing(self.references)?;
        match self.command {
            Command::List => list(&client, self.json).await,
            Command::One(command) => command.run(&client, ResourceKind::Guard, self.json).await,
        }
    }
}

async fn list(client: &Client, as_json: bool) -> anyhow::Result<()> {
    let items: Vec<Value> = client.list("/admin/v1/guards").await?;
    if as_json {
        return print_json(&json!({"items": items}));
    }
    let row = |mut item: Value| {
        let source = item["source"].as_str().unwrap_or_default().to_owned();
        item.as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|key, _| !server::READ_ONLY_FIELDS.contains(&key.as_str())));
        let guard: model::Guard = serde_json::from_value(item)?;
        let tools = Vec::from_iter(guard.covered().iter().map(ToString::to_string)).join(", ");
        let directions = Vec::from_iter(guard.directions().iter().map(ToString::to_string)).join(", ");
        let (action, mode) = (guard.action.to_string(), guard.mode.to_string());
        anyhow::Ok([
            guard.name.to_string(),
            model::one_line(&tools, 60),
            directions,
            guard.looks_for().join(", "),
            action,
            mode,
            source,
        ])
    };
    let rows = items.into_iter().map(row).collect::<anyhow::Result<Vec<_>>>()?;
    print(table(["NAME", "TOOLS", "INSPECTS", "LOOKS FOR", "ACTION", "MODE", "SOURCE"], rows))
}
