//! `toolgate demo`: a throw-away gateway in front of a small MCP server and a small REST API.

mod inventory;
mod notes;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use anyhow::Context;
use cli::{Client, Credential, HttpClient, print, table};
use config::Config;
use control::Applied;
use model::Secret;
use serde_json::{Value, json};
use server::{Key, Page};

use crate::serve::{Running, Signal, Signals, listen};

const LOOPBACK: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
const SERVICE: &str = "demo-agent";

#[derive(clap::Args)]
pub struct Demo {
    /// Where to listen [default: 127.0.0.1:8080, or a free port if that is taken]
    #[arg(long, value_name = "ADDRESS", env = "TOOLGATE_LISTEN")]
    listen: Option<SocketAddr>,
    /// Serve only the two backends, for a gateway of your own: /mcp and /openapi.yaml
    #[arg(long, requires = "listen")]
    backends: bool,
}

impl Demo {
    pub async fn run(self) -> anyhow::Result<()> {
        crate::logging::start("warn")?;
        let mut signals = Signals::listen()?;
        if let Some(address) = self.listen.filter(|_| self.backends) {
            let url = start_backend(address, notes::router(address).merge(inventory::router())).await?;
            print(format_args!(
                "An MCP server is at {url}/mcp, and a REST API's description at {url}/openapi.yaml."
            ))?;
            while signals.next().await != Signal::Stop {}
            return Ok(());
        }
        let data_dir = tempfile::tempdir()?;
        let admin_key = authn::generate_admin_key();
        let mut config = Config {
            data_dir: data_dir.path().to_owned(),
            admin_key: Some(Secret::Value(admin_key.as_str().into())),
            ..Config::default()
        };
        config.listen = self.listen.unwrap_or(config.listen);
        if !config.listen.ip().is_loopback() {
            // The demo's own backends are on loopback, which such a gateway does not reach by default.
            config.egress.allow = Some("127.0.0.1".parse().into_iter().collect());
        }
        let listener = match listen(&config).await {
            Err(_) if self.listen.is_none() => {
                config.listen.set_port(0);
                listen(&config).await?
            }
            bound => bound?,
        };
        let (gateway, _) =
            Running::start(listener, &config, Vec::new(), sandbox::Protected::default()).await?;
        tour(&gateway, &admin_key).await?;
        while signals.next().await != Signal::Stop {}
        gateway.stop().await
    }
}

async fn tour(gateway: &Running, admin_key: &str) -> anyhow::Result<()> {
    let url = &gateway.public_url;
    let http = HttpClient::new(url.clone(), None)?;
    let admin = Client::new(http.clone(), Credential::Given(admin_key.into()));
    let resources = json!({
        "servers": [
            {"name": "notes", "mcp": {"url": format!("{}/mcp", start_backend(LOOPBACK, notes::router(LOOPBACK)).await?)}},
            {"name": "inventory", "rest": {"openapi": format!("{}/openapi.yaml", start_backend(LOOPBACK, inventory::router()).await?)}},
        ],
        "roles": [{
            "name": "assistant",
            "members": [format!("service:{SERVICE}")],
            "rules": [{"allow": ["notes/*", "inventory/*"]}, {"deny": ["notes/delete_*"]}],
        }],
    });
    let _: Applied = admin.post("/admin/v1/apply", &resources).await?;
    let key: Key = admin.post("/admin/v1/keys", &json!({"service": SERVICE})).await?;
    let key = key.key.context("the gateway gave no key")?;
    print(format_args!(
        "Toolgate is at {url}, in front of an MCP server (notes) and a REST API (inventory).\n\
         The agent's role allows notes/* and inventory/*, and denies notes/delete_*.\n"
    ))?;

    let agent = Client::new(http, Credential::Given(key.clone()));
    for (name, arguments) in [
        ("notes__search_notes", json!({"query": "deploy"})),
        ("inventory__getItem", json!({"sku": "KB-01"})),
        ("notes__delete_all_notes", json!({})),
    ] {
        let params = json!({"name": name, "arguments": arguments});
        let reply: Value = agent
            .post("/mcp", &json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))
            .await?;
        let answer = match reply["error"]["message"].as_str() {
            Some(refusal) => format!("refused: {refusal}"),
            None => format!("allowed: {}", text(&reply["result"]["content"][0]["text"])),
        };
        print(format_args!("> {name} {arguments}\n  {answer}"))?;
    }

    let trail: Page<Value> = admin.get("/admin/v1/audit?kind=call").await?;
    let rows =
        trail.items.iter().rev().map(|record| {
            ["principal", "server", "tool", "outcome", "rule"].map(|field| text(&record[field]))
        });
    let records = table(["PRINCIPAL", "SERVER", "TOOL", "OUTCOME", "RULE"], rows);
    let client_config = json!({"mcpServers": {"toolgate": {
        "type": "http",
        "url": format!("{url}/mcp"),
        "headers": {"Authorization": format!("Bearer {key}")},
    }}});
    print(format_args!(
        "\nThe audit trail has all three, with the rule that decided:\n\n{records}\n\n\
         Paste this into an MCP client's configuration:\n\n{client_config:#}\n\n\
         Or give a client only the URL, and paste the key into the page that it opens.\n\n\
         To call the tools from another terminal:\n\n\
         export TOOLGATE_URL={url} TOOLGATE_TOKEN={key}\n\
         toolgate call inventory getItem --sku KB-01\n\n\
         To act as the admin there:\n\n\
         export TOOLGATE_URL={url} TOOLGATE_TOKEN={admin_key}\n\
         toolgate audit query\n\n\
         To look around, open {url}/console and sign in with either key.\n\n\
         Still serving. Ctrl-C stops the demo and removes its data."
    ))
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Returns its URL.
async fn start_backend(address: SocketAddr, router: axum::Router) -> anyhow::Result<String> {
    let listener = tokio::net::TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}"))?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, router).into_future());
    Ok(url)
}
