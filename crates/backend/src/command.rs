//! Programs as tools. Each call is one process, with no shell in between.

use std::io::ErrorKind;
use std::sync::Arc;

use bytes::Bytes;
use model::{CommandTool, Piece, clip};
use protocol::ToolResult;
use protocol::json::{RawObject, items, on_one_line, plain};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use crate::child::ProcessGroup;
use crate::credential::Credential;
use crate::failure::Failure;
use crate::{ListedTool, Listing};

const DEFAULT_MAX_OUTPUT_BYTES: u32 = 4 * 1024 * 1024;
const MAX_ERROR_BYTES: usize = 4096;

pub(crate) struct CommandBackend {
    pub settings: model::CommandBackend,
    pub credential: Arc<Credential>,
}

pub(crate) fn list(settings: &model::CommandBackend) -> Listing {
    let tools = settings.tools.iter().filter_map(|CommandTool { name, description, input_schema, annotations, .. }| {
        let definition = json!({"name": name, "description": description, "inputSchema": input_schema, "annotations": annotations});
        Some(ListedTool::new(to_raw_value(&definition).ok()?, None))
    });
    Listing { tools: tools.collect(), ..Listing::default() }
}

impl CommandBackend {
    /// Dropping the future kills the process and all that it started.
    pub async fn call(&self, name: &str, arguments: &str) -> Result<ToolResult, Failure> {
        let tool = self.settings.tools.iter().find(|tool| tool.name == name);
        let (tool, program) = tool
            .and_then(|tool| Some((tool, tool.run.first()?)))
            .ok_or_else(|| Failure::Unusable("it has no such program".into()))?;
        let vector = argument_vector(tool, arguments).map_err(Failure::BadArguments)?;
        let mut group =
            ProcessGroup::spawn(program, &vector, &self.settings.env, self.settings.cwd.as_deref()).map_err(
                |error| match error.kind() {
                    ErrorKind::ArgumentListTooLong | ErrorKind::InvalidInput => {
                        Failure::BadArguments(format!("they can't be given to a program: {error}"))
                    }
                    _ => Failure::Spawn(format!("cannot start `{program}`: {error}")),
                },
            )?;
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
        let waiting =
            async move { group.leader.wait().await.map_err(Failure::broken).inspect(|_| drop(group)) };
        let ((), status, stdout, stderr) =
            tokio::try_join!(feeding, waiting, self.read(stdout), self.read(stderr))?;

        let text = String::from_utf8_lossy(&stdout);
        if !status.success() {
            let said = if stderr.trim_ascii().is_empty() { text } else { String::from_utf8_lossy(&stderr) };
            let ending = status.code().map_or_else(|| status.to_string(), |code| format!("exit code {code}"));
            return Ok(ToolResult::error(
                format!("The command failed with {ending}.\n{}", clip(&said, MAX_ERROR_BYTES)).trim_end(),
                None,
            ));
        }
        let structure = serde_json::from_str::<&RawValue>(&text)
            .ok()
            .map(RawValue::get)
            .filter(|json| json.starts_with(['{', '[']));
        Ok(ToolResult::success(&ToolResult::text_block(&text), structure))
    }

    async fn read(&self, stream: Option<impl AsyncRead + Unpin>) -> Result<Bytes, Failure> {
        let (limit, mut bytes) =
            (u64::from(self.settings.max_output_bytes.unwrap_or(DEFAULT_MAX_OUTPUT_BYTES)), Vec::new());
        if let Some(stream) = stream {
            stream.take(limit + 1).read_to_end(&mut bytes).await.map_err(Failure::broken)?;
        }
        if bytes.len() as u64 > limit {
            return Err(Failure::Unusable(format!(
                "the command wrote more than `max_output_bytes` ({limit}), and was killed"
            )));
        }
        Ok(self.credential.hide_in(bytes.into()))
    }
}

/// An element is left out if an argument in it is absent, and repeated for each item of an array.
fn argument_vector(tool: &CommandTool, arguments: &str) -> Result<Vec<String>, String> {
    let arguments = RawObject::parse(arguments).map_err(|error| error.to_string())?;
    let starts_with_value =
        |element: &String| matches!(Piece::all_in(element).first(), Some(Piece::Argument(_)));
    let (mut vector, mut takes_flags, mut left_a_gap) = (Vec::new(), true, false);
    for (index, element) in tool.run.iter().enumerate().skip(1) {
        let pieces = Piece::all_in(element);
        let mut spellings = vec![String::new()];
        for piece in &pieces {
            let values = match piece {
                Piece::Text(text) => vec![text.to_string()],
                Piece::Argument(name) => {
                    let default = tool.input_schema["properties"][name]["default"].to_string();
                    words(arguments.get(name).filter(|json| *json != "null").unwrap_or(&default))
                }
            };
            if spellings.len() > 1 && values.len() > 1 {
                return Err(format!("`{element}` can take only one list"));
            }
            spellings = spellings
                .iter()
                .flat_map(|start| values.iter().map(move |value| format!("{start}{value}")))
                .collect();
        }
        if let Some(Piece::Argument(name)) = pieces.first()
            && takes_flags
            && spellings.iter().any(|spelling| spelling.starts_with('-'))
        {
            return Err(format!("`{name}` can't start with `-`, since the program would take it for a flag"));
        }
        // A `--` protects nothing if an option before it lacks its value and takes it instead, or if more
        // of a command follows it, as in `env -- sort {path}`.
        takes_flags &= element != "--" || left_a_gap || !tool.run[index + 1..].iter().all(starts_with_value);
        left_a_gap = spellings.is_empty()
            && (left_a_gap || (starts_with_value(element) && tool.run[index - 1].starts_with('-')));
        vector.extend(spellings);
    }
    Ok(vector)
}

fn words(json: &str) -> Vec<String> {
    items(json).unwrap_or_else(|| vec![json]).into_iter().filter(|item| *item != "null").map(plain).collect()
}
