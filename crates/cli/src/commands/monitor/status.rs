use catalog::ServerStatus;
use discovery::{ContextReport, EndpointCost, Introduction, Ranking, SearchStatus};
use model::Grant;
use serde::{Deserialize, Serialize};
use serde_json::json;
use server::Page;
use supervisor::TaskStatus;
use web::{HeldBack, LoadReport};

use crate::client::{Client, ClientArgs};
use crate::output::{on_plain_lines, print, print_json, printable, remark, table, word};

const HEADER: [&str; 10] = [
    "SERVER",
    "HEALTH",
    "REVISION",
    "TOOLS",
    "WITHHELD",
    "SKIPPED",
    "TOKENS",
    "SAVED",
    "LAST ERROR",
    "PINNED",
];

const MAX_CELL_BYTES: usize = 160;

#[derive(clap::Args)]
pub struct Status {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(Serialize, Deserialize)]
struct Server {
    name: String,
    status: ServerStatus,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Warning {
    pub message: String,
}

impl Status {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.client.connect()?;
        let servers: Vec<Server> = client.list("/admin/v1/servers").await?;
        let you: Introduction = client.get("/admin/v1/me").await?;
        if !you.grants.contains(&Grant::Admin) {
            if self.json { print_json(&json!({"items": servers})) } else { print_servers(servers) }?;
            remark(
                "These are the servers that you look after. The rest of the status needs the `admin` grant.",
            );
            return Ok(());
        }
        let ContextReport { endpoints, search } = client.get("/admin/v1/context").await?;
        let Page::<TaskStatus> { items: tasks, .. } = client.get("/admin/v1/tasks").await?;
        let Page::<Warning> { items: warnings, .. } = client.get("/admin/v1/warnings").await?;
        let load: LoadReport = client.get("/admin/v1/load").await?;
        let mut connected = std::collections::BTreeMap::<String, usize>::new();
        let connections = client.list::<credentials::Connection>("/admin/v1/connections").await?;
        for connection in connections.into_iter().filter(|connection| !connection.outdated) {
            *connected.entry(connection.server).or_default() += 1;
        }
        if self.json {
            return print_json(
                &json!({"items": servers, "endpoints": endpoints, "search": search, "tasks": tasks, "warnings": warnings, "load": load, "connections": connected}),
            );
        }
        print_servers(servers)?;
        if !connected.is_empty() {
            let counts = Vec::from_iter(connected.iter().map(|(server, count)| format!("{server} {count}")));
            print(format!("Users who have connected their own account: {}.\n", counts.join(", ")))?;
        }
        for Warning { message } in warnings {
            print(format!("Warning: {}\n", printable(&message)))?;
        }
        print(
            table(
                ["ENDPOINT", "DISCOVERY", "TOOLS", "TOKENS", "LISTED", "SAVED"],
                endpoints.into_iter().map(cost_row),
            ) + "\n",
        )?;
        print(printable(&describe(search)))?;
        describe_load(&load).iter().try_for_each(|line| print(printable(line)))?;
        describe_tasks(&tasks).iter().try_for_each(|line| print(printable(line)))
    }
}

fn print_servers(servers: Vec<Server>) -> anyhow::Result<()> {
    let long_errors: Vec<_> = servers.iter().filter_map(long_error).collect();
    let sandboxes = String::from_iter(servers.iter().filter_map(describe_sandbox));
    print(table(HEADER, servers.into_iter().map(row)) + "\n")?;
    long_errors.into_iter().chain(Some(sandboxes).filter(|lines| !lines.is_empty())).try_for_each(print)
}

pub(crate) async fn list_servers(client: &Client, as_json: bool) -> anyhow::Result<()> {
    let servers: Vec<Server> = client.list("/admin/v1/servers").await?;
    if as_json {
        print_json(&json!({"items": servers}))
    } else {
        print(table(HEADER, servers.into_iter().map(row)))
    }
}

fn cost_row(cost: EndpointCost) -> [String; 6] {
    let [tools, tokens, listed, saved] =
        [cost.tools, cost.tokens, cost.tokens_listed, cost.tokens_saved].map(|count| count.to_string());
    [cost.path, cost.discovery.to_string(), tools, tokens, listed, saved]
}

fn describe(search: SearchStatus) -> String {
    match search {
        SearchStatus { model: None, .. } => "Search ranks by keywords.".into(),
        SearchStatus { model: Some(model), ranking: Ranking::Hybrid, .. } => {
            format!("Search ranks by keywords and {model}.")
        }
        SearchStatus { error: Some(error), .. } => {
            format!("Search ranks by keywords, since the model fails: {error}")
        }
        SearchStatus { pending, .. } => {
            format!("Search ranks by keywords until the model is ready; tools to embed: {pending}.")
        }
    }
}

fn describe_sandbox(Server { name, status }: &Server) -> Option<String> {
    Some(printable(&format!("The sandbox of `{name}`: {}.", status.sandbox.as_ref()?)) + "\n")
}

fn describe_load(load: &LoadReport) -> Vec<String> {
    let used: usize = load.memory.iter().map(|part| part.used_bytes).sum();
    let summary = format!(
        "Requests: {} of {}. They hold {} MiB, within a memory limit of {} MiB.",
        load.requests,
        load.max_concurrent_requests,
        used >> 20,
        load.memory_limit_bytes >> 20
    );
    let callers = load.held_back.iter().map(|HeldBack { principal, refused, waited, last_at, requests, bytes }| {
        format!(
            "{principal} ran into its share, last at {} (refused: {refused}, waited: {waited}). It holds {requests} requests and {} MiB.",
            last_at.format("%FT%TZ"),
            bytes >> 20
        )
    });
    [summary].into_iter().chain(callers).collect()
}

fn describe_tasks(tasks: &[TaskStatus]) -> Vec<String> {
    let crashed = tasks.iter().filter_map(|task| {
        let (error, time) = (task.last_crash.as_ref()?, task.last_crash_at?.format("%FT%TZ"));
        Some(format!(
            "The background task `{}` crashed at {time} (crashes so far: {}): {error}",
            task.name, task.crashes
        ))
    });
    let running = tasks.iter().filter(|task| task.running).count();
    [format!("{running} of {} background tasks are running.", tasks.len())]
        .into_iter()
        .chain(crashed)
        .collect()
}

/// The whole of an error that its cell can't hold, such as one with a process's standard error.
fn long_error(Server { name, status }: &Server) -> Option<String> {
    let error = status.last_error()?;
    (error.len() > MAX_CELL_BYTES || error.contains('\n')).then(|| {
        let lines: String =
            error.lines().map(|line| format!("  {}\n", printable(&on_plain_lines(line)))).collect();
        format!("The last error of `{name}`:\n{lines}")
    })
}

fn row(Server { name, status }: Server) -> [String; 10] {
    let error = status.last_error().unwrap_or_default().replace('\n', " ");
    let counts = [status.tools, status.withheld, status.skipped.len(), status.tokens, status.tokens_saved]
        .map(|count| count.to_string());
    let [tools, withheld, skipped, tokens, saved] = counts;
    [
        name,
        word(&status.state).replace('_', " "),
        status.revision.unwrap_or_else(|| "-".into()),
        tools,
        withheld,
        skipped,
        tokens,
        saved,
        model::abridge(&error, MAX_CELL_BYTES, "…"),
        if status.pinned { "yes" } else { "no" }.into(),
    ]
}
