//! Adding records to the trail.

mod postgres;
mod sqlite;

use std::sync::{Arc, Weak};
use std::time::Duration;

use model::{AuditRecord, Hex, Observations, Outcome};
use serde_json::value::RawValue;
use sqlx::{ConnectOptions, Connection, PgConnection, SqliteConnection};
use uuid::Uuid;

use super::StampedRow;
use crate::connect::Server;
use crate::{Error, Pool, Store, within};

/// What PostgreSQL says of a row that has no partition.
const CHECK_VIOLATION: &str = "23514";

#[derive(Debug)]
pub struct OutcomeRow {
    pub id: Uuid,
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    pub duration_us: Option<i64>,
    pub result_bytes: Option<i64>,
    pub result_digest: Option<Hex<32>>,
    pub result: Option<Box<Content>>,
    pub observations: Option<Box<Observations>>,
}

#[derive(Debug)]
pub enum Reason {
    /// The gateway's own words, which stay as long as the record.
    Lasting(String),
    /// It may quote the arguments, and so is erased with them.
    Erasable { text: String, salt: Hex<16>, digest: Hex<32> },
}

impl OutcomeRow {
    pub fn lasting_reason(&self) -> Option<&str> {
        if let Some(Reason::Lasting(text)) = &self.reason { Some(text) } else { None }
    }

    pub fn reason_digest(&self) -> Option<&Hex<32>> {
        if let Some(Reason::Erasable { digest, .. }) = &self.reason { Some(digest) } else { None }
    }

    fn erasable_reason(&self) -> Option<(&Hex<16>, &str)> {
        if let Some(Reason::Erasable { salt, text, .. }) = &self.reason { Some((salt, text)) } else { None }
    }
}

/// JSON that can be erased, salt and all.
#[derive(Debug)]
pub struct Content {
    pub json: Box<RawValue>,
    pub salt: Hex<16>,
    pub digest: Hex<32>,
}

/// Rows that commit together. Appending a batch twice is harmless, so one in doubt can be sent again. No text
/// here may hold U+0000, which PostgreSQL refuses.
#[derive(Debug, Default)]
pub struct AuditBatch {
    /// Only their intents are written.
    pub events: Vec<AuditRecord>,
    pub outcomes: Vec<OutcomeRow>,
    pub unsealed: StampedRow,
}

impl AuditBatch {
    pub fn is_empty(&self) -> bool {
        self.events.is_empty() && self.outcomes.is_empty()
    }
}

/// A connection kept for the audit trail alone, so that no query can hold up a call.
pub struct AuditAppender {
    store: Store,
    link: Option<Link>,
    /// The last batch may have been committed all the same, and comes again.
    has_failed: bool,
}

enum Link {
    /// While no record comes, it must not keep a replaced server's pool open.
    Postgres(PgConnection, Weak<Server>),
    Sqlite(SqliteConnection),
}

impl AuditAppender {
    pub fn new(store: Store) -> Self {
        Self { store, link: None, has_failed: false }
    }

    /// After a failure the connection is dropped, and the next batch opens another.
    pub async fn append(&mut self, batch: &AuditBatch, timeout: Duration) -> Result<(), Error> {
        let outcome = self.try_append(batch, timeout).await;
        self.has_failed = outcome.is_err();
        // Weeks are added ahead of time, so this is after a long outage, or a jump of the clock.
        if outcome.as_ref().is_err_and(|error| error.has_code(CHECK_VIOLATION)) {
            let ids =
                batch.events.iter().map(|event| event.id).chain(batch.outcomes.iter().map(|row| row.id));
            self.store.add_weeks_of(ids.map(AuditRecord::time_of).collect(), timeout).await?;
        }
        outcome
    }

    async fn try_append(&mut self, batch: &AuditBatch, timeout: Duration) -> Result<(), Error> {
        within(timeout, async {
            self.link = Some(match &self.store.pool {
                Pool::Postgres(primary) => {
                    let server = primary.server().await?;
                    let current = Arc::downgrade(&server);
                    let mut connection = match self.link.take() {
                        Some(Link::Postgres(connection, own)) if own.ptr_eq(&current) => connection,
                        _ => server.run(server.connect()).await?,
                    };
                    match self.has_failed {
                        true => {
                            server.run(postgres::append(&mut connection, batch, postgres::ANY_BATCH)).await?
                        }
                        false => server.run(connection.append(batch)).await?,
                    }
                    Link::Postgres(connection, current)
                }
                Pool::Sqlite(pool, _) => {
                    let mut connection = match self.link.take() {
                        Some(Link::Sqlite(connection)) => connection,
                        _ => pool.connect_options().connect().await?,
                    };
                    let mut transaction = connection.begin_with("BEGIN IMMEDIATE").await?;
                    transaction.append(batch).await?;
                    transaction.commit().await?;
                    Link::Sqlite(connection)
                }
            });
            Ok(())
        })
        .await
    }
}

pub(crate) trait Append {
    async fn append(&mut self, batch: &AuditBatch) -> Result<(), sqlx::Error>;
}

/// Binds the columns of `audit_events`, in order.
macro_rules! bind_event {
    ($query:expr, $each:ident) => {
        $query
            .bind($each!(|event| event.id))
            .bind($each!(|event| event.time))
            .bind($each!(|event| event.arguments_bytes))
            .bind($each!(|event| event.kind.as_str()))
            .bind($each!(|event| event.action.as_str()))
            .bind($each!(|event| event.door.as_str()))
            .bind($each!(|event| event.principal.as_deref()))
            .bind($each!(|event| event.name.as_deref()))
            .bind($each!(|event| event.email.as_deref()))
            .bind($each!(|event| list(&event.groups)))
            .bind($each!(|event| event.client.as_deref()))
            .bind($each!(|event| event.source.as_deref()))
            .bind($each!(|event| event.server.as_deref()))
            .bind($each!(|event| event.tool.as_deref()))
            .bind($each!(|event| bytes(&event.definition_hash)))
            .bind($each!(|event| event.rule.as_deref()))
            .bind($each!(|event| list(&event.approvers)))
            .bind($each!(|event| bytes(&event.arguments_digest)))
            .bind($each!(|event| bytes(&event.trace_id)))
            .bind($each!(|event| json(&event.detail)))
            .bind($each!(|event| event.parent))
    };
}

/// Binds the columns of `audit_outcomes`, in order.
macro_rules! bind_outcome {
    ($query:expr, $each:ident) => {
        $query
            .bind($each!(|row| row.id))
            .bind($each!(|row| row.duration_us))
            .bind($each!(|row| row.result_bytes))
            .bind($each!(|row| row.outcome.as_str()))
            .bind($each!(|row| row.lasting_reason()))
            .bind($each!(|row| bytes(&row.result_digest)))
            .bind($each!(|row| row.result.as_ref().map(|result| &result.digest.0[..])))
            .bind($each!(|row| row.reason_digest().map(|digest| &digest.0[..])))
            .bind($each!(|row| row.observations.as_ref().and_then(|noted| list(&noted.findings))))
            .bind($each!(|row| row.observations.as_ref().and_then(|noted| list(&noted.shadow))))
    };
}

use {bind_event, bind_outcome};

fn list(items: &[impl serde::Serialize]) -> Option<String> {
    (!items.is_empty()).then(|| serde_json::to_string(items).unwrap_or_default())
}

fn bytes<const N: usize>(hex: &Option<Hex<N>>) -> Option<&[u8]> {
    hex.as_ref().map(|hex| &hex.0[..])
}

fn json(value: &Option<Box<RawValue>>) -> Option<&str> {
    value.as_deref().map(RawValue::get)
}
