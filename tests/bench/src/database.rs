//! The gateway's database for one benchmark, and the count of its audit records.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use url::Url;

use crate::process::Process;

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
    /// Calls that reached the stub.
    pub forwarded: usize,
    /// Those of them that have an intent, arguments and an outcome.
    pub recorded: usize,
    /// All records, so also of calls that wrk abandoned at the end of a run before they were forwarded.
    pub outcomes: Vec<(String, i64)>,
}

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

    /// Matches calls to records by serial. In totals, abandoned calls' records could hide missing ones.
    pub async fn audit_trail(&self, forwarded: &[i64]) -> anyhow::Result<AuditTrail> {
        let mut connection = PgConnection::connect(self.url.as_str()).await?;
        let outcomes = settled_outcomes(&mut connection).await?;
        let recorded: i64 = sqlx::query_scalar(
            "SELECT count(*) FROM (
                 SELECT unnest($1::bigint[])
                 INTERSECT ALL
                 SELECT (arguments::json ->> 'serial')::bigint
                 FROM audit_events JOIN audit_arguments USING (id) JOIN audit_outcomes USING (id)
                 WHERE kind = 'call'
             ) AS matched",
        )
        .bind(forwarded)
        .fetch_one(&mut connection)
        .await?;
        Ok(AuditTrail { forwarded: forwarded.len(), recorded: recorded.try_into()?, outcomes })
    }
}

async fn settled_outcomes(connection: &mut PgConnection) -> anyhow::Result<Vec<(String, i64)>> {
    let deadline = Instant::now() + OUTCOME_TIMEOUT;
    loop {
        let outcomes: Vec<(String, i64)> = sqlx::query_as(
            "SELECT coalesce(outcome, $1), count(*) FROM audit_events LEFT JOIN audit_outcomes USING (id)
             WHERE kind = 'call' GROUP BY 1 ORDER BY 2 DESC",
        )
        .bind(NO_OUTCOME)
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
        ensure!(self.forwarded > 0, "the stub saw no call from the gateway");
        let missing = self.forwarded - self.recorded;
        ensure!(missing == 0, "{missing} calls reached the stub and have no complete audit record");
        Ok(())
    }
}
