use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use catalog::Preview;
use config::{Host, YamlFile};
use control::{Action, Applied};
use model::{Name, ResourceKind, Resources, Selector, Server, ServerName, WebUrl};
use serde_json::json;
use server::ApplyRequest;

use super::{history, inspect, review};
use crate::client::{Client, ClientArgs, References};
use crate::commands::monitor::status;
use crate::commands::resources;
use crate::output::{print, print_json, printable, table};

#[derive(clap::Args)]
pub struct Servers {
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
    /// Publish an MCP server or a REST API
    Add(Box<Add>),
    /// List the servers that you look after, with their health
    List,
    #[command(flatten)]
    One(resources::Command),
    #[command(flatten)]
    Review(review::Command),
    #[command(flatten)]
    History(history::Command),
    /// Import OpenAPI files, with no gateway, and report tools made and skipped, size and time
    Inspect {
        /// Files, or folders of them
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("backend").required(true))]
struct Add {
    /// What to call it. Its tools are then named NAME__TOOL
    name: ServerName,
    /// The path or URL of its OpenAPI or Swagger document
    #[arg(long, value_name = "DOCUMENT", group = "backend")]
    openapi: Option<String>,
    /// Its MCP endpoint
    #[arg(long, value_name = "URL", group = "backend")]
    mcp: Option<WebUrl>,
    /// Where its requests go, if not where the document says
    #[arg(long, value_name = "URL", conflicts_with = "mcp")]
    base_url: Option<WebUrl>,
    /// The variable that holds its bearer token
    #[arg(long, value_name = "VARIABLE")]
    bearer_env: Option<String>,
    /// The operator's named secret that is its bearer token
    #[arg(long, value_name = "NAME", conflicts_with = "bearer_env")]
    bearer_secret: Option<Name>,
    /// A header for every request, as 'X-Tenant: acme' or 'X-Api-Key: {env: VARIABLE}'. May be repeated
    #[arg(long, value_name = "NAME: VALUE")]
    header: Vec<String>,
    /// List it in the MCP registry, which only an admin may do
    #[arg(long)]
    registry: bool,
    /// Have each user give their own API token. The text tells them how to get one
    #[arg(long, value_name = "HELP", conflicts_with_all = ["bearer_env", "bearer_secret"])]
    user_secret: Option<String>,
    /// The header that carries each user's token [default: a bearer token]
    #[arg(long, value_name = "NAME", requires = "user_secret")]
    user_secret_header: Option<String>,
    /// The role that answers for it [default: a publisher's own]
    #[arg(long, value_name = "ROLE")]
    owner: Option<Name>,
    /// Offer only tools that match, such as tag=issues or method=GET,path=/repos/*. May be repeated
    #[arg(long, value_name = "SELECTOR", value_parser = selector)]
    include: Vec<Selector>,
    /// Leave out tools that match, such as id=delete*. May be repeated
    #[arg(long, value_name = "SELECTOR", value_parser = selector)]
    exclude: Vec<Selector>,
    /// Withhold each new or changed tool until an admin accepts it [default: only for a publisher]
    #[arg(long)]
    pin: bool,
    /// What it is for
    #[arg(long)]
    description: Option<String>,
    /// Show its tools, their size in tokens and whatever would be skipped, and add nothing
    #[arg(long)]
    dry_run: bool,
}

fn selector(text: &str) -> anyhow::Result<Selector> {
    let pairs = text
        .split(',')
        .map(|pair| pair.split_once('=').context("write KEY=PATTERN, with the key id, tag, path or method"));
    Ok(serde_json::from_value(pairs.collect::<Result<_, _>>()?)?)
}

impl Servers {
    pub async fn run(self) -> anyhow::Result<()> {
        let connect = || self.client.connect()?.citing(self.references);
        match self.command {
            Command::Add(add) => add.run(connect, self.json).await,
            Command::List => status::list_servers(&connect()?, self.json).await,
            Command::Review(command) => command.run(&connect()?, ResourceKind::Server, self.json).await,
            Command::History(command) => command.run(&connect()?, self.json).await,
            Command::Inspect { paths } => inspect::run(&paths, self.json),
            Command::One(command) => command.run(&connect()?, ResourceKind::Server, self.json).await,
        }
    }
}

impl Add {
    async fn run(
        self,
        connect: impl FnOnce() -> anyhow::Result<Client>,
        as_json: bool,
    ) -> anyhow::Result<()> {
        let server = self.server()?;
        if self.dry_run {
            let preview = match server.is_self_described() {
                true => Preview::offline(&server, catalog::DEFAULT_NAME_LENGTH)
                    .map_err(|why| anyhow!(why.message))?,
                false => connect()?.post("/admin/v1/preview", &server).await?,
            };
            return if as_json { print_json(&preview) } else { show(&preview) };
        }
        let (client, name) = (connect()?, &self.name);
        let mut request = ApplyRequest { servers: vec![server], dry_run: true, ..ApplyRequest::default() };
        let planned: Applied = client.post("/admin/v1/apply", &request).await?;
        let is_new = planned.changes.iter().all(|change| change.action != Action::Update);
        ensure!(
            is_new,
            "server `{name}` exists already; change it with `toolgate apply`, or remove it first"
        );
        request.dry_run = false;
        let applied: Applied = client.post("/admin/v1/apply", &request).await?;
        let added: serde_json::Value = client.get(&format!("/admin/v1/servers/{name}")).await?;
        applied.warnings.iter().for_each(|warning| eprintln!("warning: {}", printable(warning)));
        if as_json {
            return print_json(&json!({"name": name, "status": added["status"]}));
        }
        print(format_args!(
            "server {name}: added, with {} tools. Nobody can use them until a role allows \"{name}/*\", or its own `access` does.",
            added["status"]["tools"]
        ))
    }

    /// As `apply` would send it.
    fn server(&self) -> anyhow::Result<Server> {
        let mut written = json!({
            "name": self.name,
            "description": self.description,
            "mcp": self.mcp.as_ref().map(|url| json!({"url": url})),
            "rest": self.openapi.as_ref().map(|document| json!({"openapi": document, "base_url": self.base_url})),
            "owner": self.owner,
            "pin": self.pin.then_some(true),
            "credential": self.bearer_env.as_ref().map(|variable| json!({"bearer": {"env": variable}}))
                .or(self.bearer_secret.as_ref().map(|name| json!({"bearer": {"secret": name}}))),
            "exclude": self.exclude,
            "registry": self.registry,
        });
        if let Some(help) = &self.user_secret {
            written["credential"] = json!({"user_secret": {"help": help, "header": self.user_secret_header}});
        }
        if !self.include.is_empty() {
            written["include"] = json!(self.include);
        }
        let headers = model::Headers::from_lines(self.header.iter().map(String::as_str))
            .map_err(|mistake| anyhow!("--header: {}", mistake.message))?;
        let server = Server { headers, ..serde_json::from_value(written)? };
        let resources = Resources { servers: vec![server], ..Resources::default() };
        let mut resolved = Host::beside(&YamlFile::default())
            .resolve(resources)
            .map_err(|mistake| anyhow!(mistake.message))?;
        let mut server = resolved.servers.pop().context("there is one server")?;
        server.check().map_err(|mistake| anyhow!(mistake.message))?;
        server.secrets_mut().for_each(|(_, secret)| secret.disclose());
        Ok(server)
    }
}

fn show(preview: &Preview) -> anyhow::Result<()> {
    let rows = preview.tools.iter().map(|tool| {
        let definition: serde_json::Value = serde_json::from_str(tool.definition.get()).unwrap_or_default();
        let first_line =
            definition["description"].as_str().and_then(|text| text.lines().next()).unwrap_or_default();
        [tool.name.clone(), tool.tokens.to_string(), model::clip(first_line, 80).to_owned()]
    });
    print(table(["TOOL", "TOKENS", "DESCRIPTION"], rows))?;
    for tool in &preview.skipped {
        print(printable(&format!("skipped {}: {}", tool.name, tool.reason)))?;
    }
    let tokens: usize = preview.tools.iter().map(|tool| tool.tokens).sum();
    print(format_args!(
        "{} tools in about {tokens} tokens, {} skipped. Dry run: nothing was added.",
        preview.tools.len(),
        preview.skipped.len()
    ))
}
