use std::collections::BTreeSet;
use std::path::PathBuf;

use discovery::{FoundSkill, ServerEntry, SkillContent};
use model::{SKILL_MD, SkillFile};
use serde::Serialize;
use serde_json::json;

use super::folder::{Folder, Part, State};
use super::generated;
use crate::Exit;
use crate::client::Client;
use crate::output::{print, print_json, printable, remark};

const PLUGIN_PART: &str = ".claude-plugin";

#[derive(clap::Args)]
pub(super) struct Sync {
    /// Such as ~/.claude/skills or .agents/skills
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Write a Claude Code plugin, for `claude --plugin-dir DIR`
    #[arg(long)]
    plugin: bool,
}

#[derive(Serialize)]
struct Outcome {
    path: String,
    /// `installed`, `updated`, `unchanged`, `removed` or `skipped`.
    action: &'static str,
    reason: Option<String>,
}

impl Sync {
    pub async fn run(self, client: &Client, options: &str, as_json: bool) -> anyhow::Result<()> {
        let (skills, servers): (Vec<FoundSkill>, Vec<ServerEntry>) =
            (client.list("/v1/skills").await?, client.list("/v1/servers").await?);
        let gateway = client.http.gateway().await?;
        let mut folder = Folder::open(&self.folder, gateway.without_trailing_slash())?;
        let place = |name: &str| if self.plugin { format!("skills/{name}") } else { name.to_owned() };
        let mut outcomes = Vec::new();
        for skill in skills {
            let part = Part::try_from(place(skill.name.as_str()))?;
            let fetch = async || {
                Ok(client.get::<SkillContent>(&format!("/v1/skills/{}", skill.name)).await?.files.to_vec())
            };
            outcomes.push(install(&mut folder, &part, &skill.digest, fetch).await);
        }
        let manifest = json!({"name": "toolgate", "description": format!("Skills and tools from {gateway}")});
        let made = servers
            .iter()
            .map(|server| generated::skill(server, options))
            .map(|(name, text)| (place(&name), SKILL_MD, text));
        for (part, name, text) in
            made.chain(self.plugin.then(|| (PLUGIN_PART.into(), "plugin.json", format!("{manifest:#}\n"))))
        {
            let file = SkillFile::new(name.parse().map_err(anyhow::Error::msg)?, text.into(), false);
            outcomes.push(
                install(&mut folder, &part.try_into()?, &Folder::hash(&file.bytes()), async || {
                    Ok(vec![file])
                })
                .await,
            );
        }
        let wanted: BTreeSet<_> = outcomes.iter().map(|outcome| outcome.path.clone()).collect();
        for part in folder.parts().into_iter().filter(|part| !wanted.contains(part.as_str())) {
            outcomes.push(Outcome::new(&part, folder.remove(&part).map(|()| "removed")));
        }
        report(&outcomes, as_json)
    }
}

/// Fetches nothing that is there already.
async fn install(
    folder: &mut Folder,
    part: &Part,
    digest: &str,
    fetch: impl AsyncFnOnce() -> anyhow::Result<Vec<SkillFile>>,
) -> Outcome {
    let installing = async {
        let action = match folder.state(part, digest)? {
            State::Current => return Ok("unchanged"),
            State::Absent => "installed",
            State::Stale => "updated",
        };
        folder.write(part, digest, &fetch().await?).map(|()| action)
    };
    Outcome::new(part, installing.await)
}

impl Outcome {
    fn new(part: &Part, done: anyhow::Result<&'static str>) -> Self {
        let path = part.as_str().to_owned();
        match done {
            Ok(action) => Self { path, action, reason: None },
            Err(error) => Self { path, action: "skipped", reason: Some(format!("{error:#}")) },
        }
    }
}

fn report(outcomes: &[Outcome], as_json: bool) -> anyhow::Result<()> {
    if as_json {
        print_json(&json!({"items": outcomes}))?;
    }
    for Outcome { path, action, reason } in outcomes {
        match reason {
            Some(reason) => remark(&format!("warning: {path} is skipped: {reason}")),
            None if !as_json => print(printable(&format!("{path}: {action}")))?,
            None => {}
        }
    }
    if outcomes.is_empty() {
        remark("No role of yours allows a skill or a tool, so there is nothing to install.");
    }
    if outcomes.iter().any(|outcome| outcome.reason.is_some()) { Err(Exit(1).into()) } else { Ok(()) }
}
