use chrono::{DateTime, Utc};

use crate::{Error, Store};

/// A repeat of an idempotency key has a record, but no tool ran.
pub(super) const NO_REPEAT: &str = "e.action <> 'tools/repeat'";

#[derive(Debug, sqlx::FromRow)]
pub struct OwnCallRow {
    pub time: DateTime<Utc>,
    pub server: Option<String>,
    pub tool: Option<String>,
    pub client: Option<String>,
    pub outcome: String,
    pub duration_us: Option<i64>,
    /// More than one if they were counted together.
    pub calls: i64,
}

impl Store {
    /// Newest first. A denied or invalid call is among them only if its tool is one of `shown`, as `SERVER/TOOL`.
    pub async fn own_calls(
        &self,
        principal: &str,
        shown: &[String],
        limit: usize,
    ) -> Result<Vec<OwnCallRow>, Error> {
        let mut parameters = self.parameters();
        let shown = serde_json::Value::from_iter(shown.iter().map(|tool| tool.replace('\0', "\u{fffd}")));
        let (principal, shown) = (parameters.text(principal), parameters.text(&shown.to_string()));
        // `= ANY` makes PostgreSQL take the principal's index, and not walk the whole trail in order.
        let (is_theirs, shown) = match self.is_postgres() {
            true => {
                (format!("ANY (ARRAY[{principal}])"), format!("jsonb_array_elements_text({shown}::jsonb)"))
            }
            false => (principal, format!("value FROM json_each({shown})")),
        };
        let calls = self.events_in_record();
        let sql = format!(
            "SELECT e.time, e.server, e.tool, e.client, o.duration_us, {calls} AS calls,
                    coalesce(o.outcome, (SELECT 'unknown' FROM audit_open p WHERE p.id = e.id AND is_abandoned), 'pending') AS outcome
             FROM audit_events e LEFT JOIN audit_outcomes o ON o.id = e.id
             WHERE e.principal = {is_theirs} AND e.kind = 'call' AND {NO_REPEAT}
               AND (coalesce(o.outcome, '') NOT IN ('denied', 'invalid') OR (e.server || '/' || e.tool) IN (SELECT {shown}))
             ORDER BY e.principal DESC, e.id DESC LIMIT {limit}"
        );
        self.scan(&sql, &parameters).await
    }
}
