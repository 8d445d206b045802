use anyhow::{Context, bail};
use backend::StepResult;
use model::ServerName;
use serde_json::value::RawValue;
use server::ProbeRequest;

use crate::client::ClientArgs;
use crate::output::{print, print_json, printable, table, word};

#[derive(clap::Args)]
pub struct Probe {
    /// The server's name
    server: ServerName,
    /// A tool to call last, as the server names it. It really runs, needs a role, and is audited
    tool: Option<String>,
    /// The tool's arguments
    #[arg(long, value_name = "JSON", requires = "tool")]
    args: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: ClientArgs,
}

impl Probe {
    pub async fn run(self) -> anyhow::Result<()> {
        let arguments = self.args.map(RawValue::from_string).transpose().context("--args is not JSON")?;
        let path = format!("/admin/v1/servers/{}/probe", self.server);
        let probe: control::Probe =
            self.client.connect()?.post(&path, &ProbeRequest { tool: self.tool, arguments }).await?;
        if self.json {
            print_json(&probe)?;
        } else {
            let rows = probe.steps.iter().map(|step| {
                let result = if step.ok { word(&step.result).replace('_', " ") } else { "FAILED".into() };
                [word(&step.layer), result, step.detail.clone()]
            });
            print(table(["LAYER", "RESULT", "DETAIL"], rows))?;
            let has_gaps = probe.ok && probe.steps.iter().any(|step| step.result == StepResult::NotChecked);
            if has_gaps || probe.suggested_tool.is_some() {
                let tool = probe.suggested_tool.as_deref().unwrap_or("TOOL");
                print(printable(&format!(
                    "Not everything was checked. `toolgate probe {} {tool}` ends with a real call, which a role of yours must allow.",
                    self.server
                )))?;
            }
        }
        match probe.steps.iter().find(|step| !step.ok) {
            Some(step) => bail!(
                "server `{}` fails at {}. {}",
                self.server,
                word(&step.layer),
                step.advice.as_deref().unwrap_or_default()
            ),
            None => Ok(()),
        }
    }
}
