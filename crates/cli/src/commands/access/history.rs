use model::Reading;
use server::{Cleared, Page};

use crate::client::{ClientArgs, encode};
use crate::output::{print, print_json, printable, table, time};

#[derive(clap::Args)]
pub struct History {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the labels in a principal's history, with the calls that gave them
    List(Whose),
    /// Clear another principal's history. People clear their own under My access in the console
    Clear(Whose),
}

#[derive(clap::Args)]
struct Whose {
    /// Such as user:corp/00u1ab or service:ci-bot
    principal: String,
}

impl History {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.client.connect()?;
        let (Command::List(Whose { principal }) | Command::Clear(Whose { principal })) = &self.command;
        let path = format!("/admin/v1/history?principal={}", encode(principal));
        if let Command::Clear(_) = self.command {
            let cleared: Cleared = client.delete(&path).await?;
            return if self.json {
                print_json(&cleared)
            } else if cleared.cleared == 0 {
                print(printable(&format!("There was nothing to clear, since {principal} has no history.")))
            } else {
                print(printable(&format!("The history of {principal} is cleared.")))
            };
        }
        let page: Page<Reading> = client.get(&path).await?;
        let row = |one: &Reading| {
            let (tool, client) =
                (format!("{}/{}", one.server, one.tool), one.client.clone().unwrap_or_default());
            [one.label.clone(), tool, client, time(one.time), time(one.expires_at)]
        };
        if self.json {
            print_json(&page)
        } else {
            print(table(["LABEL", "TOOL", "CLIENT", "READ", "UNTIL"], page.items.iter().map(row)))
        }
    }
}
