//! Writes calls through the gateway's own queue, writer and sealer.

use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Context;
use audit::{Actor, Audit, Event, Privacy};
use fastrand::Rng;
use model::{AuditKind, AuditMode, AuditSettings, Door, Identity, ItemKind, Outcome};
use store::{Location, Store};
use url::Url;
use vault::{MasterKey, Vault};

const PRINCIPALS: f64 = 1000.0;
const TOOLS: f64 = 1000.0;

pub async fn fill(postgres: &Url, calls: u64) -> anyhow::Result<()> {
    let store = Store::open(&Location::postgres(postgres.as_str())?).await?;
    if store.last_block().await?.is_some() {
        return Ok(());
    }
    let keys = Box::new(|| Ok(MasterKey::parse_all(super::MASTER_KEY)?));
    let vault = Vault::unlock(keys, &store).await?.context("the database is another gateway's")?;
    let settings = AuditSettings { mode: AuditMode::Buffered, ..AuditSettings::default() };
    let (audit, mut random) = (
        Audit::start(store, vault.audit_signer().clone(), settings, None, &supervisor::Supervisor::default()),
        Rng::with_seed(1),
    );
    for serial in 0..calls {
        let event = call(&audit, &mut random, serial, serial < calls / 10);
        match random.u32(..100_000) {
            0 => _ = audit.try_record(event, Outcome::Limited, "the rate limit of 10/s is reached").await?,
            1..2000 => {
                audit.try_record(event, Outcome::Denied, "no rule of the caller's roles allows it").await?;
            }
            die => {
                let outcome = if die < 5000 { Outcome::ToolError } else { Outcome::Ok };
                let receipt = audit.record_intent(event, Duration::from_secs(3600)).await?;
                receipt.finish(
                    outcome,
                    None,
                    Some(&format!(r#"{{"content":[{{"type":"text","text":"{serial}"}}]}}"#)),
                );
            }
        }
        // Without a wait, the queue would fill and refuse while PostgreSQL is busy with a checkpoint.
        if serial % 10_000 == 0 {
            while audit.flush().await.is_err() {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
        if serial % 1_000_000 == 0 {
            eprintln!("{serial} of {calls} calls are written");
        }
        tokio::task::consume_budget().await;
    }
    audit.settle().await;
    Ok(())
}

/// A few principals and tools have most of the calls, and one principal is busy only at the start.
fn call(audit: &Audit, random: &mut Rng, serial: u64, is_early: bool) -> Event {
    let [user, tool] = [PRINCIPALS, TOOLS].map(|count| count.powf(random.f64()) as u32);
    let subject = if is_early && random.bool() { "early".into() } else { format!("u{user}") };
    let identity = Identity {
        id: format!("user:corp/{subject}"),
        name: Some(format!("User {user}")),
        email: Some(format!("{subject}@example.com")),
        groups: vec!["group:corp/eng".into(), format!("group:corp/team-{}", user % 50)],
        client: Some("https://agent.example.com/client.json".into()),
        ..Identity::default()
    };
    let actor = Actor {
        identity: Some(&identity),
        source: Ipv4Addr::from(0x0a00_0000 + user).into(),
        door: Door::Mcp,
    };
    let (mut event, server) = (Event::new(AuditKind::Call, "tools/call", actor), format!("s{}", tool % 10));
    event.server(&server).tool(ItemKind::Tool.named(&format!("tool_{tool}")), Some([tool as u8; 32]));
    event.rule(Some(&format!("developer#1 allow {server}/*"))).trace_id(random.u128(..).to_be_bytes());
    // Weeks of calls are written in minutes, which no allowance for refusals would cover.
    event.never_counted();
    let text: String = (0..140).map(|_| random.alphabetic()).collect();
    let arguments = format!(r#"{{"serial":{serial},"repository":"team/project","query":"{text}"}}"#);
    audit.describe_arguments(&mut event, &arguments, true, Privacy::default());
    event
}
