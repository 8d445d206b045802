//! `toolgate call`: servers, then tools, then flags, each fetched only when it is asked for.

mod flags;
mod help;
pub(super) mod outcome;

use anyhow::Context;
use bytes::Bytes;
use discovery::{Described, ServerEntry, ServerTools};
use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue, Method};
use serde_json::json;

use self::flags::Asked;
use crate::Misuse;
use crate::client::{Client, ClientArgs, Failure, encode};
use crate::output::{print, print_json, remark};

const MAX_INPUT_BYTES: usize = 64 * 1024 * 1024;

#[derive(clap::Args)]
#[command(override_usage = "toolgate call [OPTIONS] [SERVER [TOOL [FLAGS | - | @FILE]]]")]
pub struct Call {
    /// Everything after the tool is the tool's own, so options go before the server
    #[arg(value_name = "SERVER TOOL FLAGS", trailing_var_arg = true)]
    words: Vec<String>,
    /// Print the whole MCP result, and a refusal as JSON
    #[arg(long)]
    json: bool,
    /// Run the tool at most once for this key, so that the command is safe to repeat
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<HeaderValue>,
    #[command(flatten)]
    client: ClientArgs,
}

impl Call {
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, mut words) = (self.client.connect()?, self.words);
        // As rules write it, or as MCP does.
        let first = words.first().cloned().unwrap_or_default();
        if let Some((server, tool)) = first.split_once('/').or(first.split_once("__")) {
            words.splice(..1, [server.to_owned(), tool.to_owned()]);
        }
        if words.iter().take(2).any(String::is_empty) {
            return Err(Misuse(
                "a server's or a tool's name is empty; `toolgate call` lists the servers".into(),
            )
            .into());
        }
        match words.as_slice() {
            [] => servers(&client, self.json).await,
            [server, tool, rest @ ..] if !tool.starts_with("--") && tool != "-h" => {
                let path = format!("/v1/tools/{}/{}", encode(server), encode(tool));
                let mut call = ToolCall { client, path, key: self.idempotency_key, as_json: self.json };
                let outcome = call.run(rest).await;
                match outcome.as_ref().map_err(|error| error.downcast_ref()) {
                    Err(Some(failure @ Failure::Refused { problem, .. }))
                        if call.as_json && problem.is_object() =>
                    {
                        remark(&problem.to_string());
                        Err(crate::Exit(failure.exit_code()).into())
                    }
                    _ => outcome,
                }
            }
            [server, rest @ ..] => tools(&client, server, rest, self.json).await,
        }
    }
}

async fn servers(client: &Client, as_json: bool) -> anyhow::Result<()> {
    let items: Vec<ServerEntry> = client.list("/v1/servers").await?;
    if as_json { print_json(&json!({"items": items})) } else { print(help::servers(items)) }
}

async fn tools(client: &Client, server: &str, rest: &[String], as_json: bool) -> anyhow::Result<()> {
    if let Some(word) = rest.iter().find(|word| !["--help", "-h", "--json"].contains(&word.as_str())) {
        return Err(Misuse(format!(
            "name a tool before `{word}`; toolgate's own options go before the server"
        ))
        .into());
    }
    let tools: ServerTools = client.get(&format!("/v1/servers/{}", encode(server))).await?;
    if as_json || rest.iter().any(|word| word == "--json") {
        print_json(&tools)
    } else {
        print(help::tools(tools))
    }
}

struct ToolCall {
    client: Client,
    path: String,
    key: Option<HeaderValue>,
    as_json: bool,
}

impl ToolCall {
    async fn run(&mut self, words: &[String]) -> anyhow::Result<()> {
        // JSON needs no schema.
        if let [word] = words
            && let Some(json) = flags::whole_input(word)
        {
            return outcome::show(
                &self.send(json.map_err(|error| Misuse(error.to_string()))?).await?,
                self.as_json,
            );
        }
        let tool: Described = match self.client.get(&self.path).await {
            Ok(tool) => tool,
            // The call itself is refused too, with the true reason on record, and says if the tool is locked.
            Err(error)
                if !words.iter().any(|word| word == "--help" || word == "-h")
                    && is_refused_as("unknown_tool", &error) =>
            {
                return self.refused(error).await;
            }
            Err(error) => return Err(error),
        };
        let schema =
            serde_json::from_str(tool.input_schema.get()).context("the tool's schema is unusable")?;
        let (asked, wants_json) = flags::read(&schema, words).map_err(|problem| {
            Misuse(format!("{problem}; see `toolgate call {} {} --help`", tool.server, tool.name))
        })?;
        self.as_json |= wants_json;
        match asked {
            Asked::Help if self.as_json => print_json(&tool),
            Asked::Help => print(help::tool(&tool, &schema)),
            Asked::Call(arguments) => outcome::show(&self.send(arguments).await?, self.as_json),
        }
    }

    async fn send(&self, arguments: String) -> anyhow::Result<String> {
        let mut headers = HeaderMap::from_iter(self.key.clone().map(|key| (server::IDEMPOTENCY_KEY, key)));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let calling = async {
            let reply = self.client.request(Method::POST, &self.path, headers, arguments.into()).await?;
            outcome::receive(&self.client.http, reply).await
        };
        tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c() => {
                remark("Stopped waiting. The call goes on at the gateway, and its outcome is recorded.");
                Err(crate::Exit::INTERRUPTED.into())
            }
            result = calling => result,
        }
    }

    /// Without a schema the flags can't become arguments, so the call goes with none, and can't run even if the tool
    /// has just appeared.
    async fn refused(&self, unknown: anyhow::Error) -> anyhow::Result<()> {
        let path = format!("{}?arguments=omitted", self.path);
        let refusal = self.client.request(Method::POST, &path, HeaderMap::new(), Bytes::new()).await.err();
        Err(refusal.filter(|refusal| !is_refused_as("invalid_arguments", refusal)).unwrap_or(unknown))
    }
}

fn is_refused_as(kind: &str, error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(Failure::Refused { problem, .. }) if problem["kind"] == kind)
}
