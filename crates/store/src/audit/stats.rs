use std::time::Duration;

use model::{AuditFilter, GroupBy};

use super::query::{Conditions, ERRORS, HELD, REFUSALS};
use crate::{Error, Store};

/// Times are in microseconds.
#[derive(Debug, sqlx::FromRow)]
pub struct StatsRow {
    /// By time, the seconds since 1970 at which its interval starts.
    pub key: Option<String>,
    pub calls: i64,
    pub errors: i64,
    pub refused: i64,
    pub held: i64,
    pub p50: Option<i64>,
    pub p95: Option<i64>,
    pub p99: Option<i64>,
}

impl Store {
    /// In SQL, how many events the record `e` stands for: one, unless its `detail` is that of a count.
    pub(super) fn events_in_record(&self) -> &'static str {
        match self.is_postgres() {
            true => r#"coalesce(CAST(substring(e.detail FROM '^\{"count":([0-9]+),"first":') AS bigint), 1)"#,
            false => {
                r#"CASE WHEN e.detail GLOB '{"count":*' AND e.detail GLOB '{"count":' || CAST(substr(e.detail, 10) AS integer) || ',"first":*'
                   THEN CAST(substr(e.detail, 10) AS integer) ELSE 1 END"#
            }
        }
    }

    /// In SQL, the number of events in the records that meet `test`.
    pub(super) fn events_where(&self, test: &str) -> String {
        format!("CAST(coalesce(sum({}) FILTER (WHERE {test}), 0) AS bigint)", self.events_in_record())
    }
    /// The largest groups first or, by time, the earliest.
    pub async fn audit_stats(
        &self,
        filter: &AuditFilter,
        (by, interval): (Option<GroupBy>, Duration),
        offset: usize,
        limit: usize,
    ) -> Result<Vec<StatsRow>, Error> {
        let (conditions, step) = (Conditions::new(self.parameters(), filter), interval.as_secs().max(1));
        let is_counted = if filter.action.is_none() { super::own_calls::NO_REPEAT } else { "true" };
        let seconds = if self.is_postgres() {
            "floor(date_part('epoch', e.time))::bigint"
        } else {
            "unixepoch(e.time)"
        };
        let key = match by {
            None => "CAST(NULL AS text)".into(),
            Some(GroupBy::Principal) => "e.principal".into(),
            Some(GroupBy::Server) => "e.server".into(),
            Some(GroupBy::Tool) => "coalesce(e.server || '/', '') || e.tool".into(),
            Some(GroupBy::Outcome) => {
                "coalesce(o.outcome, (SELECT 'unknown' FROM audit_open p WHERE p.id = e.id AND is_abandoned), 'pending')".into()
            }
            Some(GroupBy::Time) => format!("{seconds} / {step} * {step}"),
        };
        // Exact percentiles would sort every call. Those that agree in two digits are counted together.
        let bands: String = (1..10)
            .map(|digits| (10_i64.pow(digits + 1), 10_i64.pow(digits - 1)))
            .map(|(below, unit)| {
                format!("WHEN o.duration_us < {below} THEN o.duration_us / {unit} * {unit} ")
            })
            .collect();
        let percentiles = [50, 95, 99]
            .map(|rank| format!("min(longest) FILTER (WHERE band IS NOT NULL AND so_far * 100 >= timed * {rank}) AS p{rank}"))
            .join(", ");
        let ((on, filter), order) =
            (conditions.for_outer_join(), if by == Some(GroupBy::Time) { "" } else { "2 DESC," });
        let [calls, errors, refused, held] =
            ["true", ERRORS, REFUSALS, HELD].map(|test| self.events_where(test));
        let sql = format!(
            "WITH bands AS (
                 SELECT {key} AS label, CASE WHEN {REFUSALS} OR {HELD} THEN NULL {bands} ELSE o.duration_us END AS band,
                        {calls} AS calls, {errors} AS errors, {refused} AS refused, {held} AS held, max(o.duration_us) AS longest
                 FROM audit_events e LEFT JOIN audit_outcomes o ON {on} WHERE {filter} AND {is_counted} GROUP BY 1, 2
             ), ranked AS (
                 SELECT *, sum(calls) FILTER (WHERE band IS NOT NULL) OVER (PARTITION BY label ORDER BY band) AS so_far,
                        sum(calls) FILTER (WHERE band IS NOT NULL) OVER (PARTITION BY label) AS timed
                 FROM bands
             )
             SELECT CAST(label AS text) AS key, CAST(sum(calls) AS bigint) AS calls, CAST(sum(errors) AS bigint) AS errors,
                    CAST(sum(refused) AS bigint) AS refused, CAST(sum(held) AS bigint) AS held, {percentiles}
             FROM ranked GROUP BY label ORDER BY {order} label LIMIT {limit} OFFSET {offset}"
        );
        self.scan(&sql, &conditions.parameters).await
    }
}
