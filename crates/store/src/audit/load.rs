//! Whole records, by their ids.

use std::collections::HashMap;
use std::str::FromStr;

use model::{AuditRecord, Hex};
use serde_json::value::{RawValue, to_raw_value};
use sqlx::{AssertSqlSafe, Row};
use uuid::Uuid;

use crate::sql::{bound, in_turn};
use crate::{Error, QUERY_TIMEOUT, Store, on_pool};

const COLUMNS: &str = "e.id, e.time, e.kind, e.action, e.door, e.principal, e.name, e.email, e.groups, e.client, e.source,
    e.server, e.tool, e.definition_hash, e.rule, e.approvers, a.arguments, e.arguments_bytes, e.arguments_digest, a.salt,
    coalesce(o.outcome, (SELECT 'unknown' FROM audit_open p WHERE p.id = e.id AND is_abandoned), 'pending'),
    coalesce(w.reason, o.reason), o.duration_us, o.result_bytes, o.result_digest, r.result, o.result_copy_digest, r.salt,
    e.trace_id, e.detail, o.reason_digest, w.salt, e.parent, o.findings, o.shadow";

/// The names of the fields of one record that could not be read.
#[derive(Default)]
struct Unreadable(Vec<String>);

/// By position, which is several times as quick as by name.
macro_rules! record_in {
    ($row:expr, $id:expr) => {{
        let (row, blank, mut fields) = ($row, AuditRecord::blank($id), Unreadable::default());
        AuditRecord {
            time: fields.value("time", row.try_get(1)).unwrap_or(blank.time),
            kind: fields.word("kind", row.try_get(2)).unwrap_or(blank.kind),
            action: fields.value("action", row.try_get(3)).unwrap_or_default(),
            door: fields.word("door", row.try_get(4)).unwrap_or(blank.door),
            principal: fields.value("principal", row.try_get(5)),
            name: fields.value("name", row.try_get(6)),
            email: fields.value("email", row.try_get(7)),
            groups: fields.list("groups", row.try_get(8)),
            client: fields.value("client", row.try_get(9)),
            source: fields.value("source", row.try_get(10)),
            server: fields.value("server", row.try_get(11)),
            tool: fields.value("tool", row.try_get(12)),
            definition_hash: fields.hex("definition_hash", row.try_get(13)),
            rule: fields.value("rule", row.try_get(14)),
            approvers: fields.list("approvers", row.try_get(15)),
            arguments: fields.json("arguments", row.try_get(16)),
            arguments_bytes: fields.value("arguments_bytes", row.try_get(17)),
            arguments_digest: fields.hex("arguments_digest", row.try_get(18)),
            arguments_salt: fields.hex("arguments_salt", row.try_get(19)),
            outcome: fields.word("outcome", row.try_get(20)).unwrap_or(blank.outcome),
            reason: fields.value("reason", row.try_get(21)),
            duration_ms: fields
                .value("duration_ms", row.try_get(22))
                .map(|micros: i64| micros as f64 / 1000.0),
            result_bytes: fields.value("result_bytes", row.try_get(23)),
            result_digest: fields.hex("result_digest", row.try_get(24)),
            result: fields.json("result", row.try_get(25)),
            result_copy_digest: fields.hex("result_copy_digest", row.try_get(26)),
            result_salt: fields.hex("result_salt", row.try_get(27)),
            trace_id: fields.hex("trace_id", row.try_get(28)),
            detail: fields.json("detail", row.try_get(29)),
            reason_digest: fields.hex("reason_digest", row.try_get(30)),
            reason_salt: fields.hex("reason_salt", row.try_get(31)),
            parent: fields.value("parent", row.try_get(32)),
            findings: fields.list("findings", row.try_get(33)),
            shadow: fields.list("shadow", row.try_get(34)),
            unreadable: fields.0,
            ..blank
        }
        .with_reason_in_detail()
    }};
}

impl Store {
    /// One that is not there is left out. One that no gateway could have written names its `unreadable` fields.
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
                let records = rows.iter().filter_map(|row| Some(record_in!(row, row.try_get(0).ok()?)));
                Ok(records.map(|record| (record.id, record)).collect())
            })
        };
        in_turn(&self.lookups, QUERY_TIMEOUT, loading).await
    }
}

type Column<T> = sqlx::Result<Option<T>>;

impl Unreadable {
    fn note<T, E>(&mut self, field: &str, read: Result<T, E>) -> Option<T> {
        read.inspect_err(|_| self.0.push(field.into())).ok()
    }

    fn value<T>(&mut self, field: &str, column: Column<T>) -> Option<T> {
        self.note(field, column)?
    }

    fn word<T: FromStr>(&mut self, field: &str, column: Column<&str>) -> Option<T> {
        let word = self.value(field, column)?;
        self.note(field, word.parse())
    }

    fn list<T: serde::de::DeserializeOwned>(&mut self, field: &str, column: Column<&str>) -> Vec<T> {
        let json = self.value(field, column);
        json.and_then(|json| self.note(field, serde_json::from_str(json))).unwrap_or_default()
    }

    fn hex<const N: usize>(&mut self, field: &str, column: Column<&[u8]>) -> Option<Hex<N>> {
        let bytes = self.value(field, column)?;
        self.note(field, bytes.try_into()).map(Hex)
    }

    /// Other text is kept as a string. So is JSON with a line break, which would split a line of an export.
    fn json(&mut self, field: &str, column: Column<&str>) -> Option<Box<RawValue>> {
        let text = self.value(field, column)?;
        let json = RawValue::from_string(text.to_owned()).ok().filter(|_| !text.contains('\n'));
        self.note(field, json.ok_or(())).or_else(|| to_raw_value(text).ok())
    }
}
