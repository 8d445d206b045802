use chrono::{DateTime, Utc};
use model::{AuditFilter, AuditKind, When};

use super::query::{Conditions, ERRORS, HELD, REFUSALS};
use crate::{Error, Store};

#[derive(Debug, sqlx::FromRow)]
pub struct UsageRow {
    pub tool: String,
    pub calls: i64,
    pub errors: i64,
    pub refused: i64,
    pub callers: i64,
    pub last_called_at: DateTime<Utc>,
}

/// The latest of the calls that agree in the other fields.
#[derive(Debug, sqlx::FromRow)]
pub struct LastUse {
    pub principal: String,
    /// JSON.
    pub groups: Option<String>,
    pub server: String,
    pub tool: String,
    pub rule: String,
    pub time: DateTime<Utc>,
}

/// One principal's calls on which the same rules and guards would have acted, but for shadow mode.
#[derive(Debug, sqlx::FromRow)]
pub struct ShadowRow {
    /// The JSON list of their labels.
    pub shadow: String,
    pub principal: String,
    pub calls: i64,
    pub last_at: DateTime<Utc>,
}

impl Store {
    pub async fn shadowed_calls(&self, since: DateTime<Utc>) -> Result<Vec<ShadowRow>, Error> {
        let filter =
            AuditFilter { shadow: Some("*".into()), since: Some(When(since)), ..AuditFilter::default() };
        let conditions = Conditions::new(self.parameters(), &filter);
        let (tables, names) = conditions.tables(true, true);
        let sql = format!(
            "SELECT o.shadow, coalesce(e.principal, '') AS principal, count(*) AS calls, max(e.time) AS last_at
             FROM {tables} WHERE {} GROUP BY 1, 2",
            conditions.sql(names)
        );
        self.scan(&sql, &conditions.parameters).await
    }

    /// For each of a server's tools that was called, by name. A name that a caller made up is left out.
    pub async fn usage(&self, server: &str, since: DateTime<Utc>) -> Result<Vec<UsageRow>, Error> {
        let (server, action) = (Some(server.into()), Some("tools/call".into()));
        let conditions = Conditions::new(
            self.parameters(),
            &AuditFilter { server, action, since: Some(When(since)), ..AuditFilter::default() },
        );
        let (on, filter) = conditions.for_outer_join();
        let [calls, errors, refused] = ["true", ERRORS, REFUSALS].map(|test| self.events_where(test));
        let sql = format!(
            "SELECT e.tool, {calls} AS calls, {errors} AS errors, {refused} AS refused,
                    count(DISTINCT e.principal) AS callers, max(e.time) AS last_called_at
             FROM audit_events e LEFT JOIN audit_outcomes o ON {on}
             WHERE {filter} AND e.definition_hash IS NOT NULL GROUP BY e.tool ORDER BY e.tool"
        );
        self.scan(&sql, &conditions.parameters).await
    }

    /// Of the calls that were let through.
    pub async fn last_uses(&self, since: DateTime<Utc>, until: DateTime<Utc>) -> Result<Vec<LastUse>, Error> {
        let [since, until] = [since, until].map(When).map(Some);
        let conditions = Conditions::new(
            self.parameters(),
            &AuditFilter { kind: Some(AuditKind::Call), since, until, ..AuditFilter::default() },
        );
        let (on, filter) = conditions.for_outer_join();
        let sql = format!(
            "SELECT e.principal, e.groups, coalesce(e.server, '') AS server, e.tool, e.rule, max(e.time) AS time
             FROM audit_events e LEFT JOIN audit_outcomes o ON {on} AND o.outcome <> 'ok' AND ({REFUSALS} OR {HELD})
             WHERE {filter} AND o.id IS NULL AND e.rule IS NOT NULL AND e.tool IS NOT NULL GROUP BY 1, 2, 3, 4, 5"
        );
        self.scan(&sql, &conditions.parameters).await
    }
}
