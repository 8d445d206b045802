use chrono::{DateTime, Utc};
use model::{AuditFilter, AuditRecord, Counts};

use super::query::{Conditions, ERRORS, HELD, REFUSALS};
use crate::sql::Value;
use crate::{Error, Store};

impl Store {
    /// The matching events between each of `edges` and the next, which replace the filter's own times.
    ///
    /// Each count is one range of an index. Grouping by time would join every event to its outcome.
    pub async fn audit_histogram(
        &self,
        filter: &AuditFilter,
        edges: &[DateTime<Utc>],
    ) -> Result<Vec<Counts>, Error> {
        let mut conditions =
            Conditions::new(self.parameters(), &AuditFilter { since: None, until: None, ..filter.clone() });
        let ids: Vec<_> = edges
            .iter()
            .map(|edge| conditions.parameters.add(Value::Id(AuditRecord::first_id_at(*edge))))
            .collect();
        let bins: Vec<_> = ids.windows(2).map(|ends| format!("({}, {})", ends[0], ends[1])).collect();
        let events = self.events_where("true");
        let count = |outcomes: Option<&str>| {
            let (tables, names) = conditions.tables(true, outcomes.is_some());
            let ranges: String =
                names.iter().map(|table| format!(" AND {table}.id >= low AND {table}.id < high")).collect();
            let outcomes =
                outcomes.map(|test| format!(" AND o.outcome <> 'ok' AND {test}")).unwrap_or_default();
            format!("(SELECT {events} FROM {tables} WHERE {}{ranges}{outcomes})", conditions.sql(names))
        };
        let counts = [None, Some(ERRORS), Some(REFUSALS), Some(HELD)].map(count).join(", ");
        let sql = format!(
            "WITH bins (low, high) AS (VALUES {}) SELECT {counts} FROM bins ORDER BY low",
            bins.join(", ")
        );
        let rows: Vec<(i64, i64, i64, i64)> = self.scan(&sql, &conditions.parameters).await?;
        let counts = |(calls, errors, refused, held)| Counts {
            calls: calls as u64,
            errors: errors as u64,
            refused: refused as u64,
            held: held as u64,
        };
        Ok(rows.into_iter().map(counts).collect())
    }
}
