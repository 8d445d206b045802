use anyhow::Context;
use control::{Basis, CitedGuard, CitedRule, Explanation, Question, Reach};
use model::{NO_SERVER, Name, ResourceKind};
use serde_json::value::RawValue;

use super::report::Report;
use crate::client::{ClientArgs, References, encode};
use crate::commands::resources;
use crate::output::{print, print_json, printable, table, word};

#[derive(clap::Args)]
pub struct Roles {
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
    /// Say what a call would get, and by which rule
    Explain(Box<Explain>),
    /// Say who can reach a tool
    WhoCan {
        /// As rules write it, such as git/push or skill:triage
        #[arg(value_name = "SERVER/TOOL", value_parser = tool)]
        tool: (String, String),
    },
    /// Say who could reach what on one day, who granted it, and when it was last used. Needs the `audit` grant
    Report(Report),
}

#[derive(clap::Args)]
struct Explain {
    /// Such as user:corp/00u1ab, service:ci-bot or group:corp/eng, or a user's email or name
    principal: String,
    /// As rules write it, such as git/push or skill:triage
    #[arg(value_name = "SERVER/TOOL", value_parser = tool)]
    tool: (String, String),
    /// The call's arguments
    #[arg(long, value_name = "JSON")]
    args: Option<String>,
    /// Suppose this group, in place of those in the user's latest token. May be repeated
    #[arg(long)]
    group: Option<Vec<String>>,
    /// Suppose these claims
    #[arg(long, value_name = "JSON")]
    claims: Option<String>,
    /// Suppose this OAuth client
    #[arg(long = "client", value_name = "ID")]
    client_id: Option<String>,
    /// Suppose this scope. May be repeated
    #[arg(long)]
    scope: Option<Vec<String>>,
    /// Suppose these labels in the history, with commas between. Give '' for an empty history
    #[arg(long, value_delimiter = ',')]
    labels: Option<Vec<String>>,
}

fn tool(text: &str) -> anyhow::Result<(String, String)> {
    let parts = text.split_once('/').filter(|(server, tool)| !server.is_empty() && !tool.is_empty());
    parts
        .or(text.starts_with("skill:").then_some((NO_SERVER, text)))
        .map(|(server, tool)| (server.into(), tool.into()))
        .context("write it as rules do, such as git/push or skill:triage")
}

impl Roles {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.client.connect()?.citing(self.references)?;
        match self.command {
            Command::List => resources::list(&client, ResourceKind::Role, self.json).await,
            Command::One(command) => command.run(&client, ResourceKind::Role, self.json).await,
            Command::Explain(explain) => {
                let explanation: Explanation = client.post("/admin/v1/explain", &explain.question()?).await?;
                if self.json { print_json(&explanation) } else { print(describe(&explanation)) }
            }
            Command::Report(report) => report.run(&client, self.json).await,
            Command::WhoCan { tool: (server, tool) } => {
                let reach: Reach = client
                    .get(&format!("/admin/v1/who-can?server={}&tool={}", encode(&server), encode(&tool)))
                    .await?;
                if self.json {
                    return print_json(&reach);
                }
                reach.obstacle.inspect(|obstacle| eprintln!("warning: {}", printable(obstacle)));
                let rows = reach.items.into_iter().map(|who| {
                    [
                        who.principal,
                        who.name.unwrap_or_default(),
                        word(&who.decision),
                        who.rule.unwrap_or(who.reason),
                    ]
                });
                print(table(["WHO", "NAME", "DECISION", "BY"], rows) + &rules(&reach.rules))
            }
        }
    }
}

impl Explain {
    fn question(self) -> anyhow::Result<Question> {
        let Self { principal, tool: (server, tool), args, group, claims, client_id, scope, labels } = self;
        Ok(Question {
            principal,
            server,
            tool,
            arguments: args.map(RawValue::from_string).transpose().context("--args is not JSON")?,
            claims: claims
                .as_deref()
                .map(serde_json::from_str)
                .transpose()
                .context("--claims is not a JSON object")?,
            groups: group,
            client: client_id,
            scopes: scope,
            labels: labels.map(|labels| {
                labels.iter().map(|label| label.trim().to_owned()).filter(|label| !label.is_empty()).collect()
            }),
        })
    }
}

fn describe(explanation: &Explanation) -> String {
    let Explanation { decision, reason, rule, roles, groups, basis, .. } = explanation;
    let mut text = format!("{}: {reason}\n", word(decision));
    text.extend(rule.iter().map(|rule| format!("Rule: {rule}\n")));
    text.extend(explanation.findings.iter().map(|found| {
        format!(
            "Found: {} `{}` at {}, by the guard {} ({})\n",
            found.count, found.kind, found.place, found.guard, found.action
        )
    }));
    text.extend(explanation.shadow.iter().map(|label| format!("In shadow mode, would act: {label}\n")));
    let roles: Vec<_> = roles.iter().map(Name::as_str).collect();
    text += &format!("Roles: {}", if roles.is_empty() { "none".into() } else { roles.join(", ") });
    text += &match basis {
        Basis::LatestToken => format!(
            "\nGroups and claims not given here are those of the user's latest token. Groups: {}",
            groups.join(", ")
        ),
        Basis::NameAlone if explanation.principal.starts_with("user:") => {
            "\nThe gateway has not seen this user lately; give their groups with --group.".into()
        }
        Basis::NameAlone | Basis::Given => String::new(),
    };
    printable(&text) + &rules(&explanation.rules) + &guards(&explanation.guards)
}

fn guards(guards: &[CitedGuard]) -> String {
    let rows = guards.iter().map(|CitedGuard { name, inspect, looks_for, action, mode }| {
        let directions = Vec::from_iter(inspect.iter().map(ToString::to_string)).join(", ");
        [name.to_string(), directions, looks_for.join(", "), action.to_string(), mode.to_string()]
    });
    if guards.is_empty() {
        String::new()
    } else {
        format!("\n\n{}", table(["GUARD", "INSPECTS", "LOOKS FOR", "ACTION", "MODE"], rows))
    }
}

fn rules(rules: &[CitedRule]) -> String {
    let rows = rules.iter().map(|CitedRule { rule, when, by, scopes, .. }| {
        let needs = by
            .iter()
            .map(|role| format!("approval by {role}"))
            .chain(scopes.iter().map(|scope| format!("scope {scope}")));
        [
            rule.clone(),
            when.as_deref().unwrap_or_default().trim().into(),
            needs.collect::<Vec<_>>().join(", "),
        ]
    });
    if rules.is_empty() { String::new() } else { format!("\n\n{}", table(["RULE", "WHEN", "NEEDS"], rows)) }
}
