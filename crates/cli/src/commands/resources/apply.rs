use std::path::PathBuf;

use anyhow::ensure;
use config::{Host, YamlFile};
use control::{Action, Applied, Change};
use model::{Mistake, Name, Resource, Secret};
use serde_json::Value;
use server::ApplyRequest;
use similar::{ChangeTag, TextDiff};

use super::impact;
use crate::Exit;
use crate::client::{ClientArgs, References};
use crate::confirm::Confirm;
use crate::output::{print, print_json, printable};

#[derive(clap::Args)]
pub struct Apply {
    /// A file with `servers`, `roles`, `profiles`, `skills` and `guards`, or - for standard input. May be several
    #[arg(long, short, value_name = "FILE", required = true, num_args = 1..)]
    file: Vec<PathBuf>,
    /// Put the resources in this set, which makes them read-only to anything but an apply of it
    #[arg(long, value_name = "NAME")]
    set: Option<Name>,
    /// Delete what is in the set and no longer in the files
    #[arg(long, requires = "set")]
    prune: bool,
    /// Take the resources out of whichever set they are in
    #[arg(long)]
    adopt: bool,
    /// Show what would change and for whom, and change nothing. Exits 3 if anything would
    #[arg(long)]
    dry_run: bool,
    /// Print the changes as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    confirm: Confirm,
    #[command(flatten)]
    references: References,
    #[command(flatten)]
    client: ClientArgs,
}

pub(super) const PATH: &str = "/admin/v1/apply";

fn has_secret_part(value: &Secret) -> bool {
    matches!(value, Secret::Composed { hidden, .. } if !hidden.is_empty())
}

impl Apply {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut request = ApplyRequest {
            set: self.set,
            prune: self.prune,
            adopt: self.adopt,
            dry_run: self.dry_run,
            ..ApplyRequest::default()
        };
        for path in &self.file {
            let file = YamlFile::read(path)?;
            // A step that failed earlier in a pipeline leaves just this.
            ensure!(
                !(self.prune && file.is_blank()),
                "{} is empty; to prune the whole set, write `servers: []`",
                path.display()
            );
            let resolved = Host::beside(&file)
                .resolve(file.parse()?)
                .and_then(|resources| resources.checked(policy::check));
            for (pointer, resource) in resolved.map_err(|mistake| file.locate(mistake))? {
                match resource {
                    Resource::Role(role) => request.roles.push(role),
                    Resource::Profile(profile) => request.profiles.push(profile),
                    Resource::Skill(skill) => request.skills.push(skill),
                    Resource::Guard(guard) => request.guards.push(*guard),
                    // Refused here too, so that its secrets are not sent for nothing.
                    Resource::Server(server) if server.runs_processes() => {
                        return Err(file.locate(Mistake::at(
                            pointer,
                            "`stdio` and `command` are honoured only in the gateway's own file",
                        )));
                    }
                    Resource::Server(mut server) => {
                        // The gateway gets only the values, and can't tell which of them a variable gave.
                        server.headers.mark_secrets(&mut server.secret_headers, has_secret_part);
                        server.secrets_mut().for_each(|(_, secret)| secret.disclose());
                        request.servers.push(*server);
                    }
                }
            }
        }
        let client = self.client.connect()?.citing(self.references)?;
        if (self.prune || !request.roles.is_empty() || !request.servers.is_empty())
            && !self.dry_run
            && self.confirm.will_ask()
        {
            request.dry_run = true;
            let planned: Applied = client.post(PATH, &request).await?;
            let doomed = planned.changes.iter().filter(|change| change.action == Action::Delete);
            let doomed: Vec<_> = doomed.map(|change| format!("{} {}", change.kind, change.name)).collect();
            warn(&planned.hazards);
            if !doomed.is_empty() {
                self.confirm.ask(&format!("Remove {}", doomed.join(", ")))?;
            } else if !planned.hazards.is_empty() {
                self.confirm.ask("Apply it anyway")?;
            }
            request.dry_run = false;
        }
        let applied: Applied = client.post(PATH, &request).await?;
        if self.json {
            print_json(&applied)?
        } else {
            show(&applied)?
        }
        exit_on_drift(&applied)
    }
}

pub(super) fn exit_on_drift(applied: &Applied) -> anyhow::Result<()> {
    let has_drifted =
        applied.dry_run && applied.changes.iter().any(|change| change.action != Action::Unchanged);
    if has_drifted { Err(Exit::DRIFT.into()) } else { Ok(()) }
}

pub(super) fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| eprintln!("warning: {}", printable(warning)));
}

pub(super) fn show(applied: &Applied) -> anyhow::Result<()> {
    for change in &applied.changes {
        print(printable(&describe(change, applied.dry_run)?))?;
    }
    warn(&applied.warnings);
    match &applied.impact {
        Some(impact) => print(printable(&impact::describe(impact)) + "Dry run: nothing was changed."),
        None => Ok(()),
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
