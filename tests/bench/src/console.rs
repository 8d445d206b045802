//! The console's pages, with 10,000 tools and a million audit records from the last few minutes.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use chrono::{DurationRound, Utc};
use http::Method;
use model::Period;
use serde_json::{Value, json};
use store::{Location, Store};
use url::Url;

use crate::client::Request;
use crate::database::Database;
use crate::proxy::Proxy;
use crate::stub::Stub;
use crate::tool;
use crate::trail::{ADMIN_KEY, Rig, fill};

const SERVERS: usize = 100;
const CALLS: u64 = 1_000_000;
const REPLICAS: u128 = 3;
const RUNS: usize = 20;
/// Each with something that it must show. The last three are the parts that a page fetches once it is shown.
const PAGES: [(&str, &str); 21] = [
    ("/catalog", "s99"),
    ("/catalog?q=create+issue", "tool_"),
    ("/catalog/s7", "tool_99"),
    ("/catalog/s7/tool_7", "repository"),
    ("/connect", "mcpServers"),
    ("/me", "this session"),
    ("/approvals", "Nothing waits"),
    ("/servers", "s99"),
    ("/servers/s1", "tool_99"),
    ("/overview", "name_1"),
    ("/reviews", "Nothing waits"),
    ("/roles", "all"),
    ("/keys", "Make a key"),
    ("/audit?since=24h&kind=call", "Older"),
    ("/audit?since=24h&kind=call&outcome=denied", "Older"),
    ("/audit?since=24h&kind=call&principal=user%3Acorp%2Fearly", "Older"),
    ("/audit?since=24h&kind=call&text=no-such-text", "No record matches"),
    ("/verification", "Records sealed"),
    ("/audit/histogram?since=24h&kind=call", "1,000,000 records"),
    ("/audit/histogram?since=24h&kind=call&principal=user%3Acorp%2Fu9", "Click a bar"),
    ("/servers/s1/usage", "tool_1"),
];

pub async fn measure(postgres: &Url, binary: &Path) -> anyhow::Result<()> {
    let (stub, database) = (Stub::start().await?, Database::create(postgres).await?);
    fill::fill(&database.url, CALLS).await?;
    fill_overview(&database.url).await?;
    let rig = Rig { binary, postgres: &database.url, folder: tempfile::tempdir()? };
    let config = json!({
        "servers": tool::rest_servers(SERVERS, &format!("http://127.0.0.1:{}", stub.port)),
        "roles": [{"name": "all", "members": ["service:admin"], "rules": [{"allow": ["*/*"]}]}],
    });
    std::fs::write(rig.folder.path().join("toolgate.yaml"), config.to_string())?;
    let gateway = Proxy::serving(rig.command(0, &["serve"]), rig.folder.path()).await?;
    // By then the catalogs are stored, and autovacuum has been over the new rows.
    tokio::time::sleep(Duration::from_secs(90)).await;

    let cookie = sign_in(gateway.port).await?;
    println!("| Below `/console` | Median | Slowest |\n|---|---|---|");
    for (path, expected) in PAGES {
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let started = Instant::now();
            let mut page = send(gateway.port, Method::GET, &format!("/console{path}"), &cookie, "").await?;
            // The list of records first fixes its period in the address.
            if let Some(location) = page.headers().get("location").cloned() {
                page = send(gateway.port, Method::GET, location.to_str()?, &cookie, "").await?;
            }
            times.push(started.elapsed().as_secs_f64() * 1000.0);
            ensure!(page.body().contains(expected), "{path} does not show `{expected}`");
        }
        times.sort_by(f64::total_cmp);
        println!("| `{path}` | {:.0} ms | {:.0} ms |", times[RUNS / 2], times[RUNS - 1]);
    }
    drop(gateway);
    database.remove().await
}

/// As much as a day on a few busy replicas leaves.
async fn fill_overview(postgres: &Url) -> anyhow::Result<()> {
    let store = Store::open(&Location::postgres(postgres.as_str())?).await?;
    let counts = json!({"calls": 100, "errors": 3, "refused": 2});
    let names: Value = (0..100).map(|index| (format!("name_{index}"), counts.clone())).collect();
    let bands: Value = (60..160).map(|band| (band.to_string(), 1)).collect();
    let tally = json!({"counts": counts, "bands": bands, "tools": names, "callers": names}).to_string();
    let (length, count) = Period::Day.intervals();
    let latest = Utc::now().duration_trunc(length)?;
    let rows = Vec::from_iter((0..count).map(|back| (Period::Day, latest - length * back, tally.clone())));
    for replica in 0..REPLICAS {
        store.save_activity(uuid::Uuid::from_u128(replica), &rows).await?;
    }
    Ok(())
}

/// The session's cookie.
async fn sign_in(port: u16) -> anyhow::Result<String> {
    let cookie = |reply: &http::Response<String>| {
        let header = reply.headers().get("set-cookie").context("there is no cookie")?;
        anyhow::Ok(header.to_str()?.split(';').next().unwrap_or_default().to_owned())
    };
    let page = send(port, Method::GET, "/console/sign-in", "", "").await?;
    let ticket = page.body().split("name=\"ticket\" value=\"").nth(1).and_then(|rest| rest.split('"').next());
    let form = format!("key={ADMIN_KEY}&ticket={}", ticket.context("there is no form")?);
    cookie(&send(port, Method::POST, "/oauth/consent", &cookie(&page)?, &form).await?)
}

async fn send(
    port: u16,
    method: Method,
    path: &str,
    cookie: &str,
    body: &str,
) -> anyhow::Result<http::Response<String>> {
    Request { endpoint: port.into(), headers: vec![("Cookie", cookie.into())], body: body.into() }
        .exchange_at(method, path)
        .await
}
