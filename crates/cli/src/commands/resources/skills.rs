//! `toolgate skills`.

mod folder;
mod generated;
mod publish;
mod sync;

use catalog::SkillStatus;
use control::SkillVersion;
use discovery::FoundSkill;
use model::{ResourceKind, SkillName, one_line};
use serde_json::{Value, json};

use super::review;
use crate::client::{Client, ClientArgs, References};
use crate::commands::resources;
use crate::output::{print, print_json, table, time};

#[derive(clap::Args)]
pub struct Skills {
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
    /// Install the skills that you may use, and one for each server that teaches an agent this command line
    Sync(sync::Sync),
    /// List the skills that you may use
    List {
        /// List those that you look after instead, with their state
        #[arg(long)]
        managed: bool,
    },
    /// Upload a folder with a SKILL.md, as a new skill or a new version
    Publish(publish::Publish),
    /// List every version that has been in force, newest first
    History {
        /// The skill's name
        name: SkillName,
    },
    /// Publish an earlier version's files again
    Rollback {
        /// The skill's name
        name: SkillName,
        /// The version to go back to, as `toolgate skills history` shows it
        version: i64,
    },
    #[command(flatten)]
    Review(review::Command),
    #[command(flatten)]
    One(resources::Command),
}

impl Skills {
    pub async fn run(self) -> anyhow::Result<()> {
        let options = self.client.repeated()?.join(" ");
        let client = self.client.connect()?.citing(self.references)?;
        match self.command {
            Command::Sync(sync) => sync.run(&client, &options, self.json).await,
            Command::List { managed: false } => list(&client, self.json).await,
            Command::List { managed: true } => list_managed(&client, self.json).await,
            Command::Publish(publish) => publish.run(&client, self.json).await,
            Command::History { name } => history(&client, &name, self.json).await,
            Command::Rollback { name, version } => {
                publish::roll_back(&client, &name, version, self.json).await
            }
            Command::Review(command) => command.run(&client, ResourceKind::Skill, self.json).await,
            Command::One(command) => command.run(&client, ResourceKind::Skill, self.json).await,
        }
    }
}

fn number(version: Option<i64>) -> String {
    version.map_or("-".into(), |version| version.to_string())
}

async fn list(client: &Client, as_json: bool) -> anyhow::Result<()> {
    let items: Vec<FoundSkill> = client.list("/v1/skills").await?;
    if as_json {
        return print_json(&json!({"items": items}));
    }
    let row = |skill: FoundSkill| {
        [skill.name.to_string(), number(skill.version), one_line(&skill.description, 120)]
    };
    print(table(["SKILL", "VERSION", "ABOUT"], items.into_iter().map(row)))
}

async fn list_managed(client: &Client, as_json: bool) -> anyhow::Result<()> {
    let items: Vec<Value> = client.list("/admin/v1/skills").await?;
    if as_json {
        return print_json(&json!({"items": items}));
    }
    let row = |mut skill: Value| {
        let status: SkillStatus = serde_json::from_value(skill["status"].take())?;
        let [name, owner] = ["name", "owner"].map(|key| skill[key].as_str().unwrap_or_default().to_owned());
        Ok([
            name,
            owner,
            number(status.version),
            if status.waiting { "yes" } else { "no" }.into(),
            one_line(&status.description, 80),
        ])
    };
    let rows = items.into_iter().map(row).collect::<anyhow::Result<Vec<_>>>()?;
    print(table(["SKILL", "OWNER", "VERSION", "WAITING", "ABOUT"], rows))
}

async fn history(client: &Client, name: &SkillName, as_json: bool) -> anyhow::Result<()> {
    let items: Vec<SkillVersion> = client.list(&format!("/admin/v1/skills/{name}/history")).await?;
    if as_json {
        return print_json(&json!({"items": items}));
    }
    let row = |one: SkillVersion| {
        let (by, current) = (
            one.accepted_by.unwrap_or("the operator's file".into()),
            if one.is_current { "yes" } else { "no" },
        );
        [
            one.version.to_string(),
            time(one.accepted_at),
            by,
            one.files.to_string(),
            model::clip(&one.digest, 12).into(),
            current.into(),
        ]
    };
    print(table(["VERSION", "ACCEPTED", "BY", "FILES", "DIGEST", "CURRENT"], items.into_iter().map(row)))
}
