//! The gateway's database for one benchmark, and the count of its audit records.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use url::Url;

use crate::process::Process;
use crate::tool;

/// Outcomes are written after the reply, so the last few may still be on their way.
const OUTCOME_TIMEOUT: Duration = Duration::from_secs(10);
const NO_OUTCOME: &str = "without an outcome";

pub struct Database {
    pub url: Url,
    pub version: String,
    pub postmaster: Process,
    name: String,
    cluster: PgConnection,
}

pub struct AuditTrail {
    /// Calls that reached the stub, for either server.
    pub forwarded: Tally,
    /// Calls sent to the stalled server, most of which never left the gateway.
    pub stalled: Tally,
    /// Each server's records, so also of calls that wrk abandoned before they were forwarded.
    pub outcomes: Vec<(&'static str, Outcomes)>,
}

pub struct Tally {
    pub calls: usize,
    /// Those of them that have an intent, arguments and an outcome.
    pub recorded: usize,
}

/// How many records have each outcome.
pub type Outcomes = Vec<(String, i64)>;

impl Database {
    pub async fn create(url: &Url) -> anyhow::Result<Self> {
        ensure!(url.host_str() == Some("127.0.0.1"), "PostgreSQL must be on 127.0.0.1");
        let mut cluster = PgConnection::connect(url.as_str()).await.context("cannot reach PostgreSQL")?;
        let (pid, version, is_durable): (i32, String, bool) = sqlx::query_as(
            "SELECT pg_backend_pid(), split_part(current_setting('server_version'), ' ', 1),
                    current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off'",
        )
        .fetch_one(&mut cluster)
        .await?;
        ensure!(is_durable, "PostgreSQL must run with fsync and synchronous_commit on");
        let backend = Process(pid.try_into()?);
        let is_visible = backend.name().is_ok_and(|name| name.starts_with("post"));
        ensure!(is_visible, "PostgreSQL's processes are not in /proc, so its CPU can't be measured");

        let name = format!("bench_{}", std::process::id());
        sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut cluster).await?;
        let mut url = url.clone();
        url.set_path(&name);
        Ok(Self { url, version, postmaster: backend.parent()?, name, cluster })
    }

    pub async fn remove(mut self) -> anyhow::Result<()> {
        let statement = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut self.cluster).await?;
        Ok(())
    }

    pub async fn wait_for_outcomes(&self, server: &str) -> anyhow::Result<()> {
        settled_outcomes(&mut PgConnection::connect(self.url.as_str()).await?, server).await.map(drop)
    }

    pub async fn audit_trail(&self, forwarded: &[i64], stalled: &[i64]) -> anyhow::Result<AuditTrail> {
        let mut connection = PgConnection::connect(self.url.as_str()).await?;
        let mut outcomes = Vec::new();
        for server in [tool::SERVER, tool::STALLED_SERVER] {
            outcomes.push((server, settled_outcomes(&mut connection, server).await?));
        }
        let forwarded = tally(&mut connection, forwarded).await?;
        Ok(AuditTrail { forwarded, stalled: tally(&mut connection, stalled).await?, outcomes })
    }
}

/// Matches calls to records by serial. In totals, abandoned calls' records could hide missing ones.
async fn tally(connection: &mut PgConnection, serials: &[i64]) -> anyhow::Result<Tally> {
    let recorded: i64 = sqlx::query_scalar(
        "SELECT count(*) FROM (
             SELECT unnest($1::bigint[])
             INTERSECT ALL
             SELECT (arguments::json ->> 'serial')::bigint
             FROM audit_events JOIN audit_arguments USING (id) JOIN audit_outcomes USING (id)
             WHERE kind = 'call'
         ) AS matched",
    )
    .bind(serials)
    .fetch_one(connection)
    .await?;
    Ok(Tally { calls: serials.len(), recorded: recorded.try_into()? })
}

async fn settled_outcomes(connection: &mut PgConnection, server: &str) -> anyhow::Result<Outcomes> {
    let deadline = Instant::now() + OUTCOME_TIMEOUT;
    loop {
        let outcomes: Outcomes = sqlx::query_as(
            "SELECT coalesce(outcome, $1), count(*) FROM audit_events LEFT JOIN audit_outcomes USING (id)
             WHERE kind = 'call' AND server = $2 GROUP BY 1 ORDER BY 2 DESC",
        )
        .bind(NO_OUTCOME)
        .bind(server)
        .fetch_all(&mut *connection)
        .await?;
        if outcomes.iter().all(|(outcome, _)| outcome != NO_OUTCOME) || Instant::now() > deadline {
            return Ok(outcomes);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

impl AuditTrail {
    pub fn check(&self) -> anyhow::Result<()> {
        for (tally, what) in
            [(&self.forwarded, "reached the stub"), (&self.stalled, "went to the stalled server")]
        {
            ensure!(tally.calls > 0, "no call {what}");
            let missing = tally.calls - tally.recorded;
            ensure!(missing == 0, "{missing} calls {what} and have no complete audit record");
        }
        Ok(())
    }
}
