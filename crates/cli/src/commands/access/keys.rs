use anyhow::ensure;
use chrono::Utc;
use control::KeyRequest;
use model::{Interval, Name};
use serde_json::json;
use server::Key;

use crate::client::ClientArgs;
use crate::confirm::Confirm;
use crate::output::{print, print_json, table, time};

const PATH: &str = "/admin/v1/keys";

#[derive(clap::Args)]
pub struct Keys {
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
    /// Make a key and print it, this once. Roles name its holder service:SERVICE
    Create {
        /// The name of the service that will hold it, such as ci-bot
        service: Name,
        /// How long it works, such as 12h or 365d [default: 90d]
        #[arg(long, value_name = "TIME")]
        expires_in: Option<Interval>,
        /// What it is for
        #[arg(long)]
        description: Option<String>,
    },
    /// List all keys
    List,
    /// Make a key stop working
    Revoke {
        /// As `toolgate keys list` shows it
        id: String,
        #[command(flatten)]
        confirm: Confirm,
    },
}

impl Keys {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.client.connect()?;
        match self.command {
            Command::Create { service, expires_in, description } => {
                let key: Key = client.post(PATH, &KeyRequest { service, description, expires_in }).await?;
                if self.json {
                    return print_json(&key);
                }
                eprintln!(
                    "Key {} for service:{} expires at {}. It is shown only now:",
                    key.id,
                    key.service,
                    time(key.expires_at)
                );
                print(key.key.unwrap_or_default())
            }
            Command::List => {
                let keys: Vec<Key> = client.list(PATH).await?;
                if self.json {
                    return print_json(&json!({"items": keys}));
                }
                print(table(["ID", "SERVICE", "STATE", "EXPIRES", "DESCRIPTION"], keys.into_iter().map(row)))
            }
            Command::Revoke { id, confirm } => {
                ensure!(
                    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric()),
                    "give the key's id, as `toolgate keys list` shows it"
                );
                confirm.ask(&format!("Revoke key {id}"))?;
                let () = client.delete(&format!("{PATH}/{id}")).await?;
                if self.json {
                    print_json(&json!({"id": id, "revoked": true}))
                } else {
                    print(format_args!("Key {id} is revoked."))
                }
            }
        }
    }
}

fn row(key: Key) -> [String; 5] {
    let state = match key.revoked_at {
        Some(_) => "revoked",
        None if key.expires_at <= Utc::now() => "expired",
        None if key.locked => "locked",
        None => "active",
    };
    [key.id, key.service, state.to_owned(), time(key.expires_at), key.description.unwrap_or_default()]
}
