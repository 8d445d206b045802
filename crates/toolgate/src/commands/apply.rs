use std::path::PathBuf;

use gateway::{Action, Change};
use model::{Mistake, Resource, Resources};
use serde_json::Value;
use server::{Applied, ApplyRequest};
use similar::{ChangeTag, TextDiff};

use super::output::{print, print_json, printable};
use crate::client::ClientArgs;
use crate::config::{Host, YamlFile};

#[derive(clap::Args)]
pub struct Apply {
    /// A file with `servers`, `roles` and `profiles`, or - for standard input. May be repeated
    #[arg(long, short, value_name = "FILE", required = true)]
    file: Vec<PathBuf>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the changes as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: ClientArgs,
}

impl Apply {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut request = ApplyRequest { dry_run: self.dry_run, ..ApplyRequest::default() };
        for path in &self.file {
            let file = YamlFile::read(path)?;
            let resolved = Host::beside(&file).resolve(file.parse()?).and_then(Resources::checked);
            for (pointer, resource) in resolved.map_err(|mistake| file.locate(mistake))? {
                match resource {
                    Resource::Role(role) => request.roles.push(role),
                    Resource::Profile(profile) => request.profiles.push(profile),
                    // Refused here too, so that its secrets are not sent for nothing.
                    Resource::Server(server) if server.stdio.is_some() || server.command.is_some() => {
                        return Err(file.locate(Mistake::at(
                            pointer,
                            "`stdio` and `command` are honoured only in the gateway's own file",
                        )));
                    }
                    Resource::Server(mut server) => {
                        server.secrets_mut().for_each(|(_, secret)| secret.disclose());
                        request.servers.push(*server);
                    }
                }
            }
        }
        let applied: Applied = self.client.connect()?.post("/admin/v1/apply", &request).await?;
        if self.json {
            return print_json(&applied);
        }
        for change in &applied.changes {
            print(printable(&describe(change, self.dry_run)?))?;
        }
        applied.warnings.iter().for_each(|warning| eprintln!("warning: {}", printable(warning)));
        if self.dry_run {
            print("Dry run: nothing was changed.")?;
        }
        Ok(())
    }
}

fn describe(change: &Change, dry_run: bool) -> anyhow::Result<String> {
    let verb = match change.action {
        Action::Unchanged => return Ok(format!("{} {}: unchanged", change.kind, change.name)),
        Action::Create => "created",
        Action::Update => "updated",
        Action::Delete => "deleted",
    };
    let secret = if change.secret_changed { ", with another secret" } else { "" };
    if !dry_run {
        return Ok(format!("{} {}: {verb}{secret}", change.kind, change.name));
    }
    let yaml = |side: &Option<Value>| side.as_ref().map_or(Ok(String::new()), serde_saphyr::to_string);
    let (before, after) = (yaml(&change.before)?, yaml(&change.after)?);
    let mut text = format!("{} {}: would be {verb}{secret}\n", change.kind, change.name);
    for line in TextDiff::from_lines(&before, &after).iter_all_changes() {
        let sign = match line.tag() {
            ChangeTag::Equal => ' ',
            ChangeTag::Delete => '-',
            ChangeTag::Insert => '+',
        };
        text += &format!("{sign} {line}");
    }
    Ok(text)
}
