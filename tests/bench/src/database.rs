//! The gateway's database for one benchmark, and the count of its audit records.

use std::time::Instant;

use anyhow::{Context, ensure};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use url::Url;

use crate::process::Process;
use crate::report;

const COMMITS: i32 = 2_000;

pub struct Database {
    pub url: Url,
    pub version: String,
    pub postmaster: Process,
    name: String,
    cluster: PgConnection,
}

pub struct AuditTrail {
    /// Calls that reached the stub, for any server.
    pub forwarded: Tally,
    /// Calls sent to the stalled server, most of which never left the gateway.
    pub stalled: Tally,
}

pub struct Tally {
    pub calls: usize,
    /// Those of them that have an intent, arguments and an outcome.
    pub recorded: usize,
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

        let name = format!("bench_{}", uuid::Uuid::now_v7().simple());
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

    /// The median time of a commit of one small row.
    pub async fn commit_us(&self) -> anyhow::Result<f64> {
        let mut connection = PgConnection::connect(self.url.as_str()).await?;
        sqlx::query("CREATE TABLE IF NOT EXISTS commits (number integer)").execute(&mut connection).await?;
        let mut times = Vec::new();
        for number in 0..COMMITS {
            let started = Instant::now();
            sqlx::query("INSERT INTO commits VALUES ($1)").bind(number).execute(&mut connection).await?;
            times.push(started.elapsed().as_secs_f64() * 1e6);
        }
        Ok(report::median(times))
    }

    /// On disk, with the indexes.
    pub async fn trail_bytes(&self) -> anyhow::Result<i64> {
        let sizes = "SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class WHERE relkind = 'r' AND relname LIKE 'audit%'";
        Ok(sqlx::query_scalar(sizes).fetch_one(&mut PgConnection::connect(self.url.as_str()).await?).await?)
    }

    /// Once every gateway has stopped.
    pub async fn audit_trail(&self, forwarded: &[i64], stalled: &[i64]) -> anyhow::Result<AuditTrail> {
        let mut connection = PgConnection::connect(self.url.as_str()).await?;
        let forwarded = tally(&mut connection, forwarded).await?;
        Ok(AuditTrail { forwarded, stalled: tally(&mut connection, stalled).await? })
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

impl AuditTrail {
    pub fn check(&self) -> anyhow::Result<()> {
        for (tally, what) in
            [(&self.forwarded, "reached the stub"), (&self.stalled, "went to the stalled server")]
        {
            let missing = tally.calls - tally.recorded;
            ensure!(missing == 0, "{missing} calls {what} and have no complete audit record");
        }
        Ok(())
    }
}
