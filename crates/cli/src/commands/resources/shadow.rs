use control::{Applied, Enforcement, ShadowEntry};
use model::Interval;
use server::Page;

use super::apply;
use crate::client::{ClientArgs, References, encode};
use crate::output::{print, print_json, table, time};

const PATH: &str = "/admin/v1/shadow";

#[derive(clap::Args)]
pub struct Shadow {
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
    /// List each rule and guard in shadow mode, with how many calls it would have acted on, and whose
    List {
        /// How far back to count
        #[arg(long, default_value = "7d")]
        period: Interval,
    },
    /// Take one out of shadow mode
    Enforce {
        /// As `list` shows it: ROLE#NUMBER or guard:NAME
        id: String,
    },
}

impl Shadow {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.client.connect()?.citing(self.references)?;
        match self.command {
            Command::List { period } => {
                let page: Page<ShadowEntry> =
                    client.get(&format!("{PATH}?period={}", encode(&period.to_string()))).await?;
                if self.json { print_json(&page) } else { print(describe(&page.items)) }
            }
            Command::Enforce { id } => {
                let applied: Applied =
                    client.post(&format!("{PATH}/enforce"), &Enforcement { id, etag: None }).await?;
                if self.json { print_json(&applied) } else { apply::show(&applied) }
            }
        }
    }
}

fn describe(entries: &[ShadowEntry]) -> String {
    if entries.is_empty() {
        return "Nothing is in shadow mode.".into();
    }
    let row = |entry: &ShadowEntry| {
        let tools = model::one_line(&entry.tools.join(", "), 60);
        [entry.id.clone(), entry.effect.clone(), tools, entry.calls.to_string(), entry.principals.to_string()]
    };
    let mut text = table(["ID", "WOULD", "TOOLS", "CALLS", "CALLERS"], entries.iter().map(row));
    let callers = Vec::from_iter(entries.iter().flat_map(|entry| {
        let named = entry.callers.iter().map(|caller| {
            let name = caller.name.clone().unwrap_or_default();
            [entry.id.clone(), caller.principal.clone(), name, caller.calls.to_string(), time(caller.last_at)]
        });
        let others = Some(entry.principals - entry.callers.len()).filter(|others| *others > 0);
        named.chain(others.map(|others| {
            [entry.id.clone(), format!("and {others} more"), String::new(), String::new(), String::new()]
        }))
    }));
    if !callers.is_empty() {
        text += &format!("\n\n{}", table(["ID", "CALLER", "NAME", "CALLS", "LAST"], callers));
    }
    text
}
