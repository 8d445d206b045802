//! Whole records, by their ids.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use model::{AuditRecord, Hex, Outcome};
use serde_json::value::RawValue;
use sqlx::{AssertSqlSafe, Row};
use uuid::Uuid;

use crate::sql::{bound, in_turn};
use crate::{Error, QUERY_TIMEOUT, Store, on_pool};

const COLUMNS: &str = "e.id, e.time, e.kind, e.action, e.door, e.principal, e.name, e.email, e.groups, e.client, e.source,
    e.server, e.tool, e.definition_hash, e.rule, e.approvers, a.arguments, e.arguments_bytes, e.arguments_digest, a.salt,
    coalesce(o.outcome, (SELECT 'unknown' FROM audit_open p WHERE p.id = e.id AND is_abandoned), 'pending'),
    coalesce(w.reason, o.reason), o.duration_us, o.result_bytes, o.result_digest, r.result, o.result_copy_digest, r.salt,
    e.trace_id, e.detail, o.reason_digest, w.salt";

type Unreadable = Box<dyn std::error::Error>;

/// By position, which is several times as quick as by name.
macro_rules! record_in {
    ($row:expr) => {
        (|| -> Result<AuditRecord, Unreadable> {
            let row = $row;
            Ok(AuditRecord {
                id: row.try_get(0)?,
                time: row.try_get::<DateTime<Utc>, _>(1)?,
                kind: row.try_get::<&str, _>(2)?.parse()?,
                action: row.try_get(3)?,
                door: row.try_get::<&str, _>(4)?.parse()?,
                principal: row.try_get(5)?,
                name: row.try_get(6)?,
                email: row.try_get(7)?,
                groups: list(row.try_get(8)?)?,
                client: row.try_get(9)?,
                source: row.try_get(10)?,
                server: row.try_get(11)?,
                tool: row.try_get(12)?,
                definition_hash: hex(row.try_get(13)?)?,
                rule: row.try_get(14)?,
                approvers: list(row.try_get(15)?)?,
                arguments: json(row.try_get(16)?)?,
                arguments_bytes: row.try_get(17)?,
                arguments_digest: hex(row.try_get(18)?)?,
                arguments_salt: hex(row.try_get(19)?)?,
                outcome: row.try_get::<&str, _>(20)?.parse::<Outcome>()?,
                reason: row.try_get(21)?,
                duration_ms: row.try_get::<Option<i64>, _>(22)?.map(|micros| micros as f64 / 1000.0),
                result_bytes: row.try_get(23)?,
                result_digest: hex(row.try_get(24)?)?,
                result: json(row.try_get(25)?)?,
                result_copy_digest: hex(row.try_get(26)?)?,
                result_salt: hex(row.try_get(27)?)?,
                trace_id: hex(row.try_get(28)?)?,
                detail: json(row.try_get(29)?)?,
                reason_digest: hex(row.try_get(30)?)?,
                reason_salt: hex(row.try_get(31)?)?,
                sequence: None,
                digest: None,
            }
            .with_reason_in_detail())
        })()
    };
}

impl Store {
    /// One that is not there, or that no gateway could have written, is left out.
    pub async fn audit_records_by_id(&self, ids: &[Uuid]) -> Result<HashMap<Uuid, AuditRecord>, Error> {
        let Some((low, high)) = ids.iter().min().zip(ids.iter().max()) else { return Ok(HashMap::new()) };
        let mut parameters = self.parameters();
        let mut sql = format!("SELECT {COLUMNS} FROM {} AS wanted", parameters.ids(ids));
        for (table, name) in
            [("events", "e"), ("outcomes", "o"), ("arguments", "a"), ("results", "r"), ("reasons", "w")]
        {
            // The limit makes PostgreSQL look each one up, whatever it believes of the tables' sizes, and the
            // bounds spare it every other week's partitions.
            sql += &match self.is_postgres() {
                true => format!(
                    " LEFT JOIN LATERAL (SELECT * FROM audit_{table} WHERE id = wanted.id AND id BETWEEN '{low}' AND '{high}' LIMIT 1) {name} ON true"
                ),
                false => format!(" LEFT JOIN audit_{table} {name} ON {name}.id = wanted.id"),
            };
        }
        let store = self.clone();
        let loading = async move {
            on_pool!(store, store.longest_query(), |pool| {
                let mut transaction = pool.transaction().await?;
                let rows = bound!(sqlx::query(AssertSqlSafe(sql.as_str())), parameters)
                    .persistent(!store.is_postgres())
                    .fetch_all(&mut *transaction)
                    .await?;
                transaction.commit().await?;
                let records = rows.iter().filter_map(|row| record_in!(row).ok());
                Ok(records.map(|record| (record.id, record)).collect())
            })
        };
        in_turn(&self.lookups, QUERY_TIMEOUT, loading).await
    }
}

fn list(json: Option<&str>) -> serde_json::Result<Vec<String>> {
    json.map_or(Ok(Vec::new()), serde_json::from_str)
}

fn hex<const N: usize>(bytes: Option<&[u8]>) -> Result<Option<Hex<N>>, Unreadable> {
    Ok(bytes.map(TryInto::try_into).transpose()?.map(Hex))
}

fn json(text: Option<String>) -> serde_json::Result<Option<Box<RawValue>>> {
    text.map(RawValue::from_string).transpose()
}
