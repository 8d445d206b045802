use control::LockRequest;
use model::{Lock, LockKind};
use serde_json::json;
use server::Locked;

use crate::client::{ClientArgs, References, encode};
use crate::confirm::Confirm;
use crate::output::{print, print_json, printable, table, time};

const PATH: &str = "/admin/v1/locks";

#[derive(clap::Args)]
pub struct Locks {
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
    /// Stop something at once, running calls and open streams included
    #[command(visible_alias = "create")]
    Add {
        /// server, tool, principal, client or writes
        kind: LockKind,
        /// Such as git, git/push, user:corp/00u1ab, or an OAuth client's or a key's id. None for writes
        target: Option<String>,
        /// Why, for other admins and the audit trail
        #[arg(long)]
        reason: Option<String>,
    },
    /// List the locks in force
    List,
    /// Lift a lock
    #[command(visible_alias = "lift")]
    Remove {
        /// As `toolgate locks list` shows it
        id: String,
        #[command(flatten)]
        confirm: Confirm,
    },
}

impl Locks {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.client.connect()?.citing(self.references)?;
        let (value, text) = match self.command {
            Command::Add { kind, target, reason } => {
                let locked: Locked = client.post(PATH, &LockRequest { kind, target, reason }).await?;
                let Locked { lock, warning } = &locked;
                warning
                    .iter()
                    .for_each(|doubt| eprintln!("warning: it may stop nothing: {}", printable(doubt)));
                (
                    json!(locked),
                    printable(&format!(
                        "In force: {lock}. Lift it with `toolgate locks remove {}`.",
                        lock.id
                    )),
                )
            }
            Command::List => {
                let locks: Vec<Lock> = client.list(PATH).await?;
                (
                    json!({"items": locks}),
                    table(["ID", "KIND", "TARGET", "SINCE", "BY", "REASON"], locks.into_iter().map(row)),
                )
            }
            Command::Remove { id, confirm } => {
                confirm.ask(&format!("Lift lock {id}"))?;
                let standing: Vec<Lock> = client.list(PATH).await?;
                let () = client.delete(&format!("{PATH}/{}", encode(&id))).await?;
                let lifted = standing.iter().find(|lock| lock.id == id);
                if let Some(others) = lifted.and_then(|lifted| control::still_locked(lifted, &standing)) {
                    eprintln!("warning: {}", printable(&others));
                }
                (json!({"id": id, "removed": true}), printable(&format!("Lock {id} is lifted.")))
            }
        };
        if self.json { print_json(&value) } else { print(text) }
    }
}

fn row(Lock { id, kind, target, reason, created_by, created_at }: Lock) -> [String; 6] {
    [
        id,
        kind.to_string(),
        target.unwrap_or_default(),
        time(created_at),
        created_by,
        reason.unwrap_or_default(),
    ]
}
