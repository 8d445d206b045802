//! Programs as tools. Each call is one process, with no shell in between.

mod arguments;

use std::io::ErrorKind;
use std::process::ExitStatus;
use std::sync::Arc;

use admission::Holder;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use credentials::DiscoveredAs;
use definitions::defaults::as_declared;
use model::{CommandBackend, CommandTool, Piece, Server, WebUrl};
use policy::Permit;
use protocol::json::{ObjectWriter, RawObject, on_one_line};
use protocol::{Arguments, ToolResult};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWriteExt};

use self::arguments::argument_vector;
use super::Setup;
use super::child::{Launch, Spawner};
use crate::call::{Call, Reply};
use crate::connector::Connector;
use crate::credential::Credential;
use crate::curation::{CuratedListing, Curation};
use crate::failure::{Failure, Report};
use crate::listing::{About, Binding, ListedTool, Listing};
use crate::probe::{Probe, Step};
use crate::receiving::{self, Output};
use crate::resilience::Deadline;

const DEFAULT_MAX_OUTPUT_BYTES: u32 = 4 * 1024 * 1024;
/// Bound (Backends): A command's standard error in its result. The rest is cut, and the cut is marked.
const MAX_ERROR_BYTES: usize = 4096;

pub(crate) struct CommandConnector {
    server: Arc<Server>,
    settings: CommandBackend,
    spawner: Spawner,
    /// It only hides the secrets of `env` in the output.
    credential: Arc<Credential>,
}

pub(super) fn describe(server: &Server, settings: &CommandBackend) -> CuratedListing {
    let tools = settings.tools.iter().filter_map(|CommandTool { name, description, input_schema, annotations, .. }| {
        let definition = json!({"name": name, "description": description, "inputSchema": input_schema, "annotations": annotations});
        Some(ListedTool { relies_on_gateway: true, ..ListedTool::new(to_raw_value(&definition).ok()?, None) })
    });
    Curation::new(server).finish(Listing { tools: tools.collect(), ..Listing::default() })
}

impl Connector for CommandConnector {
    fn lists_with_credential(&self) -> bool {
        false
    }

    async fn list(&self, _: DiscoveredAs, _: &Arc<Credential>) -> Result<CuratedListing, Failure> {
        self.spawner.find_method().await;
        Ok(describe(&self.server, &self.settings))
    }

    async fn call(
        &self,
        permit: &Permit<'_>,
        call: &Call<'_>,
        _: &Arc<Credential>,
        deadline: &mut Deadline,
    ) -> Result<Reply, Failure> {
        call.note_sent();
        deadline
            .bound(Box::pin(self.run(permit.item().name, permit.arguments().text(), &call.caller.id)))
            .await
            .map(Reply::Tool)
    }

    /// Nothing runs between calls, so there is nothing to try.
    async fn probe(&self, _: &mut Probe<'_>) -> Result<(), Step> {
        Ok(())
    }

    fn peer<'a>(&'a self, _: &'a About) -> Option<&'a WebUrl> {
        None
    }
    /// Gives each argument that `run` uses its declared default, if the caller left it out.
    fn add_defaults(&self, name: &str, arguments: &mut Arguments<'_>) {
        let Some(tool) = self.settings.tools.iter().find(|tool| tool.name == name) else { return };
        for piece in tool.run.iter().flat_map(|element| Piece::all_in(element)) {
            if let Piece::Argument(name) = piece
                && let property = &tool.input_schema["properties"][name]
                && !property["default"].is_null()
            {
                arguments.or_replace_null(name, &as_declared(&property["default"], &[property]));
            }
        }
    }

    fn sends_as_text(&self, name: &str, _: Option<&Binding>, argument: &str, value: &Value) -> bool {
        let mut run = self.settings.tools.iter().filter(|tool| tool.name == name).flat_map(|tool| &tool.run);
        !value.is_object() && run.any(|element| Piece::all_in(element).contains(&Piece::Argument(argument)))
    }
}

impl CommandConnector {
    pub fn new(settings: &CommandBackend, setup: &Setup<'_>) -> Self {
        Self {
            server: setup.server.clone(),
            settings: settings.clone(),
            spawner: setup.spawner.clone(),
            credential: setup.credential.clone(),
        }
    }

    /// Dropping the future kills the process and all that it started.
    async fn run(&self, name: &str, arguments: &str, principal: &str) -> Result<ToolResult, Failure> {
        let tool = self.settings.tools.iter().find(|tool| tool.name == name);
        let (tool, program) = tool
            .and_then(|tool| Some((tool, tool.run.first()?)))
            .ok_or_else(|| Failure::Unusable("it has no such program".into()))?;
        let cannot_start = |error| Failure::Spawn(format!("cannot start `{program}`: {error}"));
        let workspace =
            self.spawner.workspace(self.spawner.owner(Some(principal))).await.map_err(cannot_start)?;
        let launch = Launch {
            written: &tool.run,
            arguments: argument_vector(tool, arguments, &workspace.user_dir())
                .map_err(Failure::bad_arguments)?,
            env: &self.settings.env,
            hidden: &self.settings.hidden,
        };
        let mut group = self.spawner.spawn(workspace, launch).await.map_err(|error| match error.kind() {
            ErrorKind::ArgumentListTooLong | ErrorKind::InvalidInput => {
                Failure::BadArguments(format!("they can't be given to a program: {error}"))
            }
            _ => cannot_start(error),
        })?;
        let (stdin, stdout, stderr) =
            (group.leader.stdin.take(), group.leader.stdout.take(), group.leader.stderr.take());
        let feeding = async {
            if let Some(mut stdin) = stdin.filter(|_| tool.stdin.is_some()) {
                // A program need not read its input.
                _ = stdin.write_all((on_one_line(arguments) + "\n").as_bytes()).await;
            }
            Ok(())
        };
        // The group goes with its leader, since a straggler would hold the output open.
        let waiting = async move {
            let status = tokio::select! {
                status = group.leader.wait() => status.map_err(Failure::broken),
                () = group.workspace.revoked() => Err(Failure::broken("its caller's processes were ended")),
            };
            let exceeded = group.exceeded();
            drop(group);
            exceeded.map_or(status, |bound| Err(Failure::unusable(bound)))
        };
        let ((), status, stdout, stderr) =
            tokio::try_join!(feeding, waiting, self.read(stdout), self.read(stderr))?;
        let (server, size) = (Holder::new(self.server.name.as_str()), stdout.len() + stderr.len());
        let result = receiving::room(server).read(size, || self.to_result(status, stdout, stderr)).await?;
        admission::hold_result(server, result.size()).await?;
        Ok(result)
    }

    fn to_result(&self, status: ExitStatus, stdout: Bytes, stderr: Bytes) -> Result<ToolResult, Failure> {
        let [stdout, stderr] = [stdout, stderr].map(|output| self.credential.hide_in(output));

        let said = String::from_utf8_lossy(stderr.trim_ascii_end());
        let cut = if said.len() > MAX_ERROR_BYTES { " [cut]" } else { "" };
        let said = [crate::excerpt::excerpt(&said, MAX_ERROR_BYTES - cut.len()), cut].concat();
        let text = std::str::from_utf8(&stdout).ok();
        let output = text.map_or_else(|| binary_blocks(&stdout), ToolResult::text_block);
        if !status.success() {
            let report = Report::Exit(status);
            let cause =
                ToolResult::text_block(format!("The command failed with {report}.\n{said}").trim_end());
            // A linter, `diff` or `grep` fails with its findings on standard output.
            let content =
                if stdout.is_empty() { format!("[{cause}]") } else { format!("[{cause},{output}]") };
            let json = ObjectWriter::new().raw("content", &content).raw("isError", "true").finish();
            let result = ToolResult::new(&RawObject::parse(&json).map_err(Failure::unusable)?);
            return Err(Failure::Reported(report, Box::new(result)));
        }
        let structure = text.and_then(crate::non_finite::as_json).filter(|json| json.starts_with(['{', '[']));
        let mut result = ToolResult::success(&output, structure.as_deref());
        if !said.is_empty() {
            result.add_notice(crate::STDERR_META, &format!("Standard error:\n{said}"));
        }
        Ok(result)
    }

    async fn read(&self, stream: Option<impl AsyncRead + Unpin>) -> Result<Bytes, Failure> {
        let Some(stream) = stream else { return Ok(Bytes::new()) };
        let limit = self.settings.max_output_bytes.unwrap_or(DEFAULT_MAX_OUTPUT_BYTES) as usize;
        let reading = Output::new(stream, Holder::new(self.server.name.as_str()), limit).until(None).await;
        match reading {
            Err(Failure::Transport(egress::Error::TooLarge(exceeded))) if exceeded == limit => {
                Err(Failure::Unusable(format!(
                    "the command wrote more than `max_output_bytes` ({limit}), and was killed"
                )))
            }
            other => other.map(Option::unwrap_or_default),
        }
    }
}

/// As text, output that is not UTF-8 loses bytes, so the exact ones go with it.
fn binary_blocks(bytes: &[u8]) -> String {
    let note =
        "The output is not UTF-8, so its text has \u{fffd} for some bytes. The embedded resource is exact.";
    let exact = json!({"uri": "toolgate:output", "mimeType": "application/octet-stream", "blob": STANDARD.encode(bytes)});
    let blocks = [
        ToolResult::text_block(&String::from_utf8_lossy(bytes)),
        ToolResult::text_block(note),
        json!({"type": "resource", "resource": exact}).to_string(),
    ];
    blocks.join(",")
}
