//! `review` and `accept`, of a server or a skill.

use anyhow::{bail, ensure};
use control::{Review, Waiting};
use model::ResourceKind;
use server::AcceptRequest;

use crate::client::Client;
use crate::commands::resources;
use crate::output::{print, print_json, printable, word};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Show what waits for an admin, as a diff
    Review {
        /// The name of the server or the skill
        name: String,
    },
    /// Accept what waits, and print it
    Accept {
        /// The name of the server or the skill
        name: String,
        /// Accept only if what waits is still what the review with this digest showed
        #[arg(long)]
        digest: Option<String>,
        /// Accept only this item, by its name or its hash. May be repeated
        #[arg(long, value_name = "ITEM")]
        only: Vec<String>,
    },
}

impl Command {
    pub async fn run(self, client: &Client, kind: ResourceKind, as_json: bool) -> anyhow::Result<()> {
        let path = |name: &str, part: &str| format!("{}/{part}", resources::path(kind, name));
        match self {
            Self::Review { name } => {
                let review: Review = client.get(&path(&name, "review")).await?;
                if as_json {
                    print_json(&review)
                } else {
                    print(diffs(&review.items) + &next_step(kind, &name, &review))
                }
            }
            Self::Accept { name, digest, only } => {
                let review: Review = client.get(&path(&name, "review")).await?;
                ensure!(
                    digest.is_none_or(|digest| digest == review.digest),
                    "{kind} `{name}` has changed since that review; review it again"
                );
                let items = chosen(review.items, &only)?;
                let hashes = items.iter().map(|item| item.hash.clone()).collect();
                let rest: Review = client.post(&path(&name, "accept"), &AcceptRequest { hashes }).await?;
                if as_json {
                    return print_json(&serde_json::json!({"accepted": items, "waiting": rest.items}));
                }
                let more = if rest.items.is_empty() {
                    String::new()
                } else {
                    format!(" Still waiting: {}; see `toolgate {kind}s review {name}`.", rest.items.len())
                };
                print(format_args!("{}Accepted: {}.{more}", diffs(&items), items.len()))
            }
        }
    }
}

fn chosen(mut items: Vec<Waiting>, only: &[String]) -> anyhow::Result<Vec<Waiting>> {
    let is_named = |item: &Waiting, word: &String| {
        item.name == *word || (word.len() >= 12 && item.hash.starts_with(word))
    };
    if let Some(word) = only.iter().find(|word| !items.iter().any(|item| is_named(item, word))) {
        bail!("nothing named `{word}` waits");
    }
    items.retain(|item| only.is_empty() || only.iter().any(|word| is_named(item, word)));
    Ok(items)
}

fn diffs(items: &[Waiting]) -> String {
    let describe = |Waiting { kind, name, hash, is_new, diff }: &Waiting| {
        let state = if *is_new { "new" } else { "changed" };
        format!("{} {}: {state}, {}\n{diff}\n", word(kind), name.replace('\n', " "), model::clip(hash, 12))
    };
    printable(&items.iter().map(describe).collect::<String>())
}

fn next_step(kind: ResourceKind, name: &str, review: &Review) -> String {
    match review.items.len() {
        0 => format!("Nothing of {kind} {name} waits for review."),
        count => printable(&format!(
            "Waiting: {count}. An admin accepts exactly this with `toolgate {kind}s accept {name} --digest {}`.",
            review.digest
        )),
    }
}
