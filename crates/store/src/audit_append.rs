use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use model::{AuditKind, Door, Outcome};
use sqlx::postgres::PgBindIterExt;
use sqlx::{ConnectOptions, Connection, PgConnection, SqliteConnection};
use uuid::Uuid;

use crate::{Error, Pool, Store, within};

/// The intent of an event. No text here may hold U+0000, which PostgreSQL refuses.
#[derive(Debug)]
pub struct EventRow {
    pub id: Uuid,
    pub time: DateTime<Utc>,
    pub due: Option<DateTime<Utc>>,
    pub kind: AuditKind,
    pub action: &'static str,
    pub door: Door,
    pub principal: Option<String>,
    pub name: Option<String>,
    pub email: Option<String>,
    pub groups: Option<String>,
    pub client: Option<String>,
    pub source: Option<String>,
    pub server: Option<String>,
    pub tool: Option<String>,
    pub definition_hash: Option<[u8; 32]>,
    pub rule: Option<Arc<str>>,
    pub trace_id: Option<[u8; 16]>,
    pub detail: Option<String>,
    pub arguments: Option<String>,
    pub arguments_bytes: Option<i64>,
}

#[derive(Debug)]
pub struct OutcomeRow {
    pub id: Uuid,
    pub outcome: Outcome,
    pub reason: Option<String>,
    pub duration_us: Option<i64>,
    pub result_bytes: Option<i64>,
}

/// Rows that commit together. Appending a batch twice is harmless, so one in doubt can be sent again.
#[derive(Debug, Default)]
pub struct AuditBatch {
    pub events: Vec<EventRow>,
    pub outcomes: Vec<OutcomeRow>,
}

/// A connection kept for the audit trail alone, so that no query can hold up a call.
pub struct AuditAppender {
    store: Store,
    link: Option<Link>,
}

enum Link {
    Postgres(PgConnection),
    Sqlite(SqliteConnection),
}

impl AuditAppender {
    pub fn new(store: Store) -> Self {
        Self { store, link: None }
    }

    /// After a failure the connection is dropped, and the next batch opens another.
    pub async fn append(&mut self, batch: &AuditBatch, timeout: Duration) -> Result<(), Error> {
        within(timeout, async {
            let mut link = match (self.link.take(), &self.store.pool) {
                (Some(link), _) => link,
                (None, Pool::Postgres(pool)) => Link::Postgres(pool.connect_options().connect().await?),
                (None, Pool::Sqlite(pool)) => Link::Sqlite(pool.connect_options().connect().await?),
            };
            match &mut link {
                Link::Postgres(connection) => connection.append(batch).await?,
                Link::Sqlite(connection) => {
                    let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await?;
                    transaction.append(batch).await?;
                    transaction.commit().await?;
                }
            }
            self.link = Some(link);
            Ok(())
        })
        .await
    }
}

pub(crate) trait Append {
    async fn append(&mut self, batch: &AuditBatch) -> Result<(), sqlx::Error>;
}

impl Append for PgConnection {
    /// One statement, so one round trip and one commit, whatever the size of the batch.
    async fn append(&mut self, AuditBatch { events, outcomes }: &AuditBatch) -> Result<(), sqlx::Error> {
        let statement = sqlx::query(
            "WITH events AS (
                 INSERT INTO audit_events (id, time, due, kind, action, door, principal, groups, client, source,
                                           server, tool, definition_hash, rule, trace_id, detail, arguments_bytes,
                                           name, email)
                 SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17,
                                      $24, $25)
                 ON CONFLICT DO NOTHING
             ), arguments AS (
                 INSERT INTO audit_arguments (id, arguments)
                 SELECT * FROM unnest($1, $18) AS given (id, arguments) WHERE arguments IS NOT NULL
                 ON CONFLICT DO NOTHING
             )
             INSERT INTO audit_outcomes (id, outcome, reason, duration_us, result_bytes)
             SELECT * FROM unnest($19, $20, $21, $22, $23)
             ON CONFLICT DO NOTHING",
        )
        .bind(events.iter().map(|event| event.id).bind_iter())
        .bind(events.iter().map(|event| event.time).bind_iter())
        .bind(events.iter().map(|event| event.due).bind_iter())
        .bind(events.iter().map(|event| event.kind.as_str()).bind_iter())
        .bind(events.iter().map(|event| event.action).bind_iter())
        .bind(events.iter().map(|event| event.door.as_str()).bind_iter())
        .bind(events.iter().map(|event| event.principal.as_deref()).bind_iter())
        .bind(events.iter().map(|event| event.groups.as_deref()).bind_iter())
        .bind(events.iter().map(|event| event.client.as_deref()).bind_iter())
        .bind(events.iter().map(|event| event.source.as_deref()).bind_iter())
        .bind(events.iter().map(|event| event.server.as_deref()).bind_iter())
        .bind(events.iter().map(|event| event.tool.as_deref()).bind_iter())
        .bind(events.iter().map(|event| event.definition_hash).bind_iter())
        .bind(events.iter().map(|event| event.rule.as_deref()).bind_iter())
        .bind(events.iter().map(|event| event.trace_id).bind_iter())
        .bind(events.iter().map(|event| event.detail.as_deref()).bind_iter())
        .bind(events.iter().map(|event| event.arguments_bytes).bind_iter())
        .bind(events.iter().map(|event| event.arguments.as_deref()).bind_iter())
        .bind(outcomes.iter().map(|outcome| outcome.id).bind_iter())
        .bind(outcomes.iter().map(|outcome| outcome.outcome.as_str()).bind_iter())
        .bind(outcomes.iter().map(|outcome| outcome.reason.as_deref()).bind_iter())
        .bind(outcomes.iter().map(|outcome| outcome.duration_us).bind_iter())
        .bind(outcomes.iter().map(|outcome| outcome.result_bytes).bind_iter())
.bind(events.iter().map(|event| event.name.as_deref()).bind_iter())
.bind(events.iter().map(|event| event.email.as_deref()).bind_iter());
        statement.execute(self).await.map(drop)
    }
}

impl Append for SqliteConnection {
    async fn append(&mut self, AuditBatch { events, outcomes }: &AuditBatch) -> Result<(), sqlx::Error> {
        for event in events {
            sqlx::query(
                "INSERT INTO audit_events (id, time, due, kind, action, door, principal, groups, client, source,
                                           server, tool, definition_hash, rule, trace_id, detail, arguments_bytes,
                                           name, email)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)
                 ON CONFLICT DO NOTHING",
            )
            .bind(event.id)
            .bind(event.time)
            .bind(event.due)
            .bind(event.kind.as_str())
            .bind(event.action)
            .bind(event.door.as_str())
            .bind(&event.principal)
            .bind(&event.groups)
            .bind(&event.client)
            .bind(&event.source)
            .bind(&event.server)
            .bind(&event.tool)
            .bind(event.definition_hash.as_ref().map(|hash| hash.as_slice()))
            .bind(event.rule.as_deref())
            .bind(event.trace_id.as_ref().map(|id| id.as_slice()))
            .bind(&event.detail)
            .bind(event.arguments_bytes)
.bind(&event.name)
.bind(&event.email)
            .execute(&mut *self)
            .await?;
            if let Some(arguments) = &event.arguments {
                sqlx::query(
                    "INSERT INTO audit_arguments (id, arguments) VALUES ($1, $2) ON CONFLICT DO NOTHING",
                )
                .bind(event.id)
                .bind(arguments)
                .execute(&mut *self)
                .await?;
            }
        }
        for outcome in outcomes {
            sqlx::query(
                "INSERT INTO audit_outcomes (id, outcome, reason, duration_us, result_bytes)
                 VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING",
            )
            .bind(outcome.id)
            .bind(outcome.outcome.as_str())
            .bind(&outcome.reason)
            .bind(outcome.duration_us)
            .bind(outcome.result_bytes)
            .execute(&mut *self)
            .await?;
        }
        Ok(())
    }
}
