//! Partitions, and removing what is old or must be erased. All but adding a week needs the owner's rights.

use std::time::Duration;

use chrono::{DateTime, Days, NaiveDate, NaiveTime, Utc, Weekday};
use model::AuditRecord;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection};
use uuid::Uuid;

use super::Append;
use crate::{AuditBatch, Error, Pool, QUERY_TIMEOUT, SCAN_TIMEOUT, Store, on_pool, within};

const CONTENTS: [&str; 3] = ["audit_arguments", "audit_results", "audit_reasons"];
/// Events go first, so that a record is either whole or gone.
const ALL: [&str; 5] = ["audit_events", "audit_outcomes", CONTENTS[0], CONTENTS[1], CONTENTS[2]];
const ROWS_AT_A_TIME: i64 = 5000;
const LOCK_NOT_AVAILABLE: &str = "55P03";
const LOCK_ATTEMPTS: usize = 120;

fn tables(only_contents: bool) -> &'static [&'static str] {
    if only_contents { &CONTENTS } else { &ALL }
}

impl Store {
    /// This one and the next.
    pub async fn add_weeks(&self) -> Result<(), Error> {
        // Each new index is synced to disk by itself, which can take long on a busy one.
        self.add_weeks_of(vec![Utc::now(), Utc::now() + Days::new(7)], SCAN_TIMEOUT).await
    }

    pub(super) async fn add_weeks_of(
        &self,
        times: Vec<DateTime<Utc>>,
        timeout: Duration,
    ) -> Result<(), Error> {
        let Pool::Postgres(primary) = &self.pool else { return Ok(()) };
        let server = primary.server().await?;
        let weeks = "SELECT audit_add_week(week) FROM (SELECT DISTINCT date_trunc('week', unnest($1), 'UTC') AS week) AS weeks";
        within(timeout, server.run(sqlx::query(weeks).bind(times).execute(&server.pool))).await.map(drop)
    }

    /// The latest time up to `time` before which all can be removed without deleting row by row on PostgreSQL.
    pub fn cheapest_cut(&self, time: DateTime<Utc>) -> DateTime<Utc> {
        let monday = time.date_naive().week(Weekday::Mon).first_day();
        if self.is_postgres() { monday.and_time(NaiveTime::MIN).and_utc() } else { time }
    }

    /// The role's name on PostgreSQL, and whether it has the owner's rights.
    pub async fn database_role(&self) -> Result<(Option<String>, bool), Error> {
        let Pool::Postgres(primary) = &self.pool else { return Ok((None, true)) };
        let server = primary.server().await?;
        let sql = "SELECT current_user::text, pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'audit_events'::regclass";
        within(QUERY_TIMEOUT, server.run(sqlx::query_as(sql).fetch_one(&server.pool))).await
    }

    pub async fn has_audit_before(&self, time: DateTime<Utc>, only_contents: bool) -> Result<bool, Error> {
        let tests = tables(only_contents)
            .iter()
            .map(|table| format!("coalesce((SELECT id < $1 FROM {table} ORDER BY id LIMIT 1), false)"));
        let sql = format!("SELECT {}", tests.collect::<Vec<_>>().join(" OR "));
        let first = AuditRecord::first_id_at(time);
        on_pool!(self, |pool| sqlx::query_scalar(AssertSqlSafe(sql.as_str()))
            .bind(first)
            .fetch_one(pool)
            .await)
    }

    /// Removes one record's arguments, result and erasable reason, and commits the record of that.
    pub async fn erase_contents(&self, id: Uuid, record: &AuditBatch) -> Result<(), Error> {
        on_pool!(self, |pool| {
            let mut transaction = pool.transaction().await?;
            for table in CONTENTS {
                let sql = format!("DELETE FROM {table} WHERE id = $1");
                sqlx::query(AssertSqlSafe(sql)).bind(id).execute(&mut *transaction).await?;
            }
            transaction.append(record).await?;
            transaction.commit().await
        })
    }

    /// On SQLite, earlier copies of erased pages are in the write-ahead log until it is emptied.
    pub async fn empty_log(&self) -> Result<(), Error> {
        let Pool::Sqlite(pool, _) = &self.pool else { return Ok(()) };
        // Calls queue behind the wait for readers, so it gives way to a long query and tries again.
        let options = pool.connect_options().as_ref().clone().busy_timeout(Duration::from_millis(100));
        let mut connection = within(QUERY_TIMEOUT, options.connect()).await?;
        for _ in 0..LOCK_ATTEMPTS {
            let emptying = sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)").fetch_one(&mut connection);
            let is_busy: bool = within(SCAN_TIMEOUT, emptying).await?;
            if !is_busy {
                return Ok(connection.close().await?);
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
        Err(Error::Refused(
            "what was erased is still in SQLite's write-ahead log, since another program keeps reading; run this again",
        ))
    }

    /// In small steps, none of which holds up calls for long. Run again, it finishes what was interrupted.
    pub async fn remove_audit_before(&self, time: DateTime<Utc>, only_contents: bool) -> Result<(), Error> {
        let first = AuditRecord::first_id_at(time);
        for table in tables(only_contents) {
            self.drop_weeks_before(table, time).await?;
            self.delete_before(table, first).await?;
        }
        if only_contents {
            return Ok(());
        }
        self.delete_before("audit_open", first).await?;
        // The last of the old blocks stays, as the checkpoint from which the rest is verified.
        let Some(start) = self.last_block_before(time).await? else { return Ok(()) };
        let sql = "DELETE FROM audit_blocks WHERE number < $1 AND number < (SELECT min(number) FROM audit_blocks) + 1000";
        while on_pool!(self, |pool| Ok(sqlx::query(sql)
            .bind(start.number)
            .execute(pool)
            .await?
            .rows_affected()))?
            > 0
        {}
        Ok(())
    }

    async fn delete_before(&self, table: &str, first_kept: Uuid) -> Result<(), Error> {
        let find =
            format!("SELECT id FROM {table} WHERE id < $1 ORDER BY id LIMIT 1 OFFSET {ROWS_AT_A_TIME}");
        let delete = format!("DELETE FROM {table} WHERE id < $1");
        while on_pool!(self, SCAN_TIMEOUT, |pool| {
            let step: Option<Uuid> = sqlx::query_scalar(AssertSqlSafe(find.as_str()))
                .bind(first_kept)
                .fetch_optional(pool)
                .await?;
            let deleting = sqlx::query(AssertSqlSafe(delete.as_str())).bind(step.unwrap_or(first_kept));
            let mut transaction = pool.transaction().await?;
            deleting.persistent(false).execute(&mut *transaction).await?;
            transaction.commit().await.map(|()| step.is_some())
        })? {
            // On SQLite, this is the gateway's turn to write.
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    }

    async fn drop_weeks_before(&self, table: &str, time: DateTime<Utc>) -> Result<(), Error> {
        let Pool::Postgres(primary) = &self.pool else { return Ok(()) };
        let server = primary.server().await?;
        let listing = sqlx::query_scalar(
            "SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = $1::regclass",
        );
        let partitions: Vec<String> =
            within(QUERY_TIMEOUT, server.run(listing.bind(table).fetch_all(&server.pool))).await?;
        let is_over = |name: &&String| {
            let monday =
                name.rsplit('_').next().and_then(|day| NaiveDate::parse_from_str(day, "%Y%m%d").ok());
            monday.is_some_and(|monday| monday + Days::new(7) <= time.date_naive())
        };
        for partition in partitions.iter().filter(is_over) {
            // Calls queue behind the wait for the lock, so it gives way to a long query and tries again.
            let sql = format!("SET LOCAL lock_timeout = '100ms'; DROP TABLE IF EXISTS {partition}");
            for attempt in 1.. {
                let dropping = sqlx::raw_sql(AssertSqlSafe(sql.as_str())).execute(&server.pool);
                match within(SCAN_TIMEOUT, server.run(dropping)).await {
                    Err(error) if error.has_code(LOCK_NOT_AVAILABLE) && attempt < LOCK_ATTEMPTS => {
                        tokio::time::sleep(Duration::from_secs(1)).await;
                    }
                    outcome => {
                        outcome?;
                        break;
                    }
                }
            }
        }
        Ok(())
    }
}
