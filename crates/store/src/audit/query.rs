//! Finding records by a filter.

use model::{AuditFilter, AuditKind, AuditRecord, Outcome, Outcomes};
use uuid::Uuid;

use super::text::{contains_in_any_case, equals_in_any_case, stored_forms};

use crate::sql::{Parameters, Value};
use crate::{Error, Store};

pub(super) const ERRORS: &str = "o.outcome IN ('tool_error', 'failed')";
pub(super) const REFUSALS: &str = "o.outcome IN ('denied', 'invalid', 'limited')";
pub(super) const HELD: &str = "o.outcome = 'held'";

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    NewestFirst,
    OldestFirst,
}

/// A filter in SQL, over `audit_events e` and `audit_outcomes o`.
pub(super) struct Conditions {
    pub parameters: Parameters,
    on_events: Vec<String>,
    on_outcomes: Vec<String>,
    /// Each follows an id.
    on_id: Vec<String>,
    /// The first column of the index that gives the records in order.
    leader: Option<&'static str>,
}

impl Store {
    /// A page of whole events, from the one that follows `after`. Also the id to go on from, if the page is full.
    pub async fn audit_records(
        &self,
        filter: &AuditFilter,
        order: Order,
        after: Option<Uuid>,
        limit: usize,
    ) -> Result<(Vec<AuditRecord>, Option<Uuid>), Error> {
        let mut conditions = Conditions::new(self.parameters(), filter);
        let (comparison, direction) = if order == Order::NewestFirst { ("<", "DESC") } else { (">", "ASC") };
        after.inspect(|after| conditions.compare_id(comparison, *after));
        let leader = conditions.leader.map(|column| format!("{column} {direction},")).unwrap_or_default();
        let tail = format!("ORDER BY {leader} 1 {direction} LIMIT {}", limit + 1);
        let mut ids = self.matching_ids(&conditions, &tail).await?;
        let next = ids.get(limit).and(ids.get(limit.saturating_sub(1))).copied();
        ids.truncate(limit);
        let mut records = self.audit_records_by_id(&ids).await?;
        Ok((ids.iter().filter_map(|id| records.remove(id)).collect(), next))
    }

    /// The oldest records whose parent is one of these. None is older than `earliest`, which spares other weeks.
    pub async fn audit_calls_of(
        &self,
        parents: &[Uuid],
        earliest: Uuid,
        limit: usize,
    ) -> Result<Vec<AuditRecord>, Error> {
        let mut conditions = Conditions::new(self.parameters(), &AuditFilter::default());
        conditions.compare_id(">=", AuditRecord::first_id_at(AuditRecord::time_of(earliest)));
        let among = format!("e.parent IS NOT NULL AND e.parent IN {}", conditions.parameters.ids(parents));
        conditions.on_events.push(among);
        // By parent first, or PostgreSQL may walk all later records in the hope of a match.
        let ids = self.matching_ids(&conditions, &format!("ORDER BY e.parent, 1 LIMIT {limit}")).await?;
        let mut records = self.audit_records_by_id(&ids).await?;
        Ok(ids.iter().filter_map(|id| records.remove(id)).collect())
    }

    pub async fn audit_ids_among(&self, filter: &AuditFilter, ids: &[Uuid]) -> Result<Vec<Uuid>, Error> {
        let mut conditions = Conditions::new(self.parameters(), filter);
        let among = format!("IN {}", conditions.parameters.ids(ids));
        conditions.on_id.push(among);
        self.matching_ids(&conditions, "").await
    }

    async fn matching_ids(&self, conditions: &Conditions, tail: &str) -> Result<Vec<Uuid>, Error> {
        let (tables, names) = conditions.tables(false, false);
        let sql = format!("SELECT {}.id FROM {tables} WHERE {} {tail}", names[0], conditions.sql(names));
        Ok(self.scan(&sql, &conditions.parameters).await?.into_iter().map(|(id,)| id).collect())
    }
}

impl Conditions {
    pub fn new(parameters: Parameters, filter: &AuditFilter) -> Self {
        let (on_events, on_outcomes, on_id) = Default::default();
        let mut all = Self { parameters, on_events, on_outcomes, on_id, leader: None };
        let bounds = [(">=", filter.since), ("<", filter.until)]
            .map(|(comparison, time)| (comparison, time.map(|time| AuditRecord::first_id_at(time.0))));
        for (comparison, id) in bounds.into_iter().chain([("=", filter.id)]) {
            id.inspect(|id| all.compare_id(comparison, *id));
        }
        all.add_event_fields(filter);
        all.add_texts(filter);
        all.add_outcome_fields(filter);
        all.add_observations(filter);
        all
    }

    /// The fewest that the conditions need, and their aliases.
    pub fn tables(
        &self,
        needs_events: bool,
        needs_outcomes: bool,
    ) -> (&'static str, &'static [&'static str]) {
        match (needs_events || !self.on_events.is_empty(), needs_outcomes || !self.on_outcomes.is_empty()) {
            (_, false) => ("audit_events e", &["e"]),
            (false, true) => ("audit_outcomes o", &["o"]),
            (true, true) => ("audit_events e JOIN audit_outcomes o ON o.id = e.id", &["e", "o"]),
        }
    }

    /// Bounds on the id go on each of the tables, so that each skips the partitions outside them.
    pub fn sql(&self, tables: &[&str]) -> String {
        let on_ids =
            tables.iter().flat_map(|table| self.on_id.iter().map(move |test| format!("{table}.id {test}")));
        let all = on_ids.chain(self.on_events.iter().chain(&self.on_outcomes).cloned());
        all.fold("true".to_owned(), |sql, condition| format!("{sql} AND {condition}"))
    }

    fn compare_id(&mut self, comparison: &str, id: Uuid) {
        self.on_id.push(format!("{comparison} {}", self.parameters.add(Value::Id(id))));
    }

    /// Given `=`, PostgreSQL may walk the ids in order and hope to meet a match soon, which for a caller who was
    /// busy long ago reads the whole trail. Given `= ANY` and that column in the order, it takes the index.
    fn equals(&mut self, column: &'static str, value: &str, may_lead: bool) -> String {
        if may_lead && self.leader.is_none() && self.parameters.is_postgres {
            self.leader = Some(column);
            return format!("{column} = ANY (ARRAY[{value}])");
        }
        format!("{column} = {value}")
    }

    fn add_event_fields(&mut self, filter: &AuditFilter) {
        // A rare outcome or kind has an index too, and then only the planner knows which is better.
        let is_rare_kind = filter.kind.is_some_and(|kind| kind != AuditKind::Call);
        let is_usual_outcome = filter.outcome.is_none_or(|outcome| outcome == Outcomes::One(Outcome::Ok));
        let may_lead = is_usual_outcome && !is_rare_kind;
        let is_id = |text: &&str| text.starts_with("user:") || text.starts_with("service:");
        const SERVICE_NAME: &str = "(CASE WHEN e.principal LIKE 'service:%' THEN substr(e.principal, 9) END)";
        if let Some(parent) = filter.parent.map(|id| self.parameters.add(Value::Id(id))) {
            let condition = self.equals("e.parent", &parent, may_lead);
            self.on_events.extend([condition, "e.parent IS NOT NULL".into()]);
        }
        let principal = filter.principal.as_deref();
        for (column, text, is_indexed) in [
            ("e.principal", principal.filter(is_id), true),
            ("e.tool", filter.tool.as_deref(), true),
            ("e.server", filter.server.as_deref(), true),
            ("e.client", filter.client.as_deref(), false),
            ("e.source", filter.source.as_deref(), false),
            ("e.door", filter.door.map(model::Door::as_str), false),
        ] {
            if let Some(value) = text.map(|text| self.parameters.text(text)) {
                let condition = self.equals(column, &value, is_indexed && may_lead);
                self.on_events.push(condition);
            }
        }
        for (columns, text) in [
            (&["e.email", "e.name", SERVICE_NAME][..], principal.filter(|text| !is_id(text))),
            (&["e.name"], filter.name.as_deref()),
            (&["e.email"], filter.email.as_deref()),
        ] {
            self.on_events.extend(text.map(|text| equals_in_any_case(&mut self.parameters, columns, text)));
        }
        // Keywords are written out, not bound, so that the planner can use the partial indexes.
        if let Some(kind) = filter.kind {
            let condition = self.equals("e.kind", &format!("'{kind}'"), is_rare_kind && is_usual_outcome);
            self.on_events
                .extend([condition].into_iter().chain(is_rare_kind.then(|| "e.kind <> 'call'".into())));
        }
        let hashes =
            [filter.definition_hash.map(|hash| hash.0.to_vec()), filter.trace_id.map(|id| id.0.to_vec())];
        for (column, bytes) in ["e.definition_hash", "e.trace_id"].into_iter().zip(hashes) {
            self.on_events.extend(
                bytes.map(|bytes| format!("{column} = {}", self.parameters.add(Value::Bytes(bytes)))),
            );
        }
    }

    fn add_texts(&mut self, filter: &AuditFilter) {
        for (column, text) in [("e.action", &filter.action), ("e.rule", &filter.rule)] {
            let Some(text) = text else { continue };
            // A rule ends in a pattern, which may itself end in `*`; its start matches it all the same.
            let value = self.parameters.text(text.strip_suffix('*').unwrap_or(text));
            self.on_events.push(match text.ends_with('*') {
                true => format!("substr({column}, 1, length({value})) = {value}"),
                false => format!("{column} = {value}"),
            });
        }
        let find = if self.parameters.is_postgres { "strpos" } else { "instr" };
        for (column, item) in [("e.groups", &filter.group), ("e.approvers", &filter.approver)] {
            let quoted =
                item.as_deref().map(|item| self.parameters.text(&serde_json::Value::from(item).to_string()));
            self.on_events.extend(quoted.map(|quoted| format!("{find}({column}, {quoted}) > 0")));
        }
        let mut has = |column: &str, text: &str| {
            let forms = stored_forms(text);
            let tests = forms.iter().map(|form| contains_in_any_case(&mut self.parameters, column, form));
            format!("({})", tests.collect::<Vec<_>>().join(" OR "))
        };
        self.on_events.extend(filter.detail.as_ref().map(|text| has("e.detail", text)));
        self.on_outcomes.extend(filter.reason.as_ref().map(|text| {
            // A page shows a reason as a sentence.
            let text = text.strip_suffix('.').filter(|rest| !rest.is_empty()).unwrap_or(text);
            let (lasting, erasable) = (has("o.reason", text), has("w.reason", text));
            format!("({lasting} OR o.reason_digest IS NOT NULL AND EXISTS (SELECT 1 FROM audit_reasons w WHERE w.id = o.id AND {erasable}))")
        }));
        for test in
            [&filter.text, &filter.digest_of].into_iter().flatten().map(|text| has("a.arguments", text))
        {
            self.on_events
                .push(format!("EXISTS (SELECT 1 FROM audit_arguments a WHERE a.id = e.id AND {test})"));
        }
    }

    /// Within JSON's strings a quote is escaped, so no place can pass for one of these members.
    fn add_observations(&mut self, filter: &AuditFilter) {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let named = |text: &Option<String>| text.clone().filter(|text| text != "*");
        let members = [("guard", named(&filter.guard)), ("kind", named(&filter.finding))];
        let members =
            members.iter().filter_map(|(key, text)| Some(format!(r#""{key}":{}"#, quoted(text.as_ref()?))));
        // A label's first word names its rule or guard.
        let label = named(&filter.shadow).map(|text| match text.contains(' ') {
            true => quoted(&text),
            false => quoted(&(text + " ")).trim_end_matches('"').to_owned(),
        });
        let find = if self.parameters.is_postgres { "strpos" } else { "instr" };
        for (column, is_asked, text) in [
            (
                "o.findings",
                filter.guard.is_some() || filter.finding.is_some(),
                Vec::from_iter(members).join(","),
            ),
            ("o.shadow", filter.shadow.is_some(), label.unwrap_or_default()),
        ] {
            self.on_outcomes.extend(is_asked.then(|| format!("{column} IS NOT NULL")));
            self.on_outcomes.extend(
                (!text.is_empty()).then(|| format!("{find}({column}, {}) > 0", self.parameters.text(&text))),
            );
        }
    }

    fn add_outcome_fields(&mut self, filter: &AuditFilter) {
        match filter.outcome {
            Some(Outcomes::One(outcome @ (Outcome::Pending | Outcome::Unknown))) => {
                self.on_events.push(format!(
                    "e.id IN (SELECT id FROM audit_open WHERE is_abandoned = {})
                 AND NOT EXISTS (SELECT 1 FROM audit_outcomes late WHERE late.id = e.id)",
                    outcome == Outcome::Unknown
                ))
            }
            Some(Outcomes::One(Outcome::Ok)) => self.on_outcomes.push("o.outcome = 'ok'".into()),
            Some(Outcomes::Errors) => {
                self.on_outcomes.extend([ERRORS, "o.outcome <> 'ok'"].map(String::from))
            }
            Some(Outcomes::Refusals) => {
                self.on_outcomes.extend([REFUSALS, "o.outcome <> 'ok'"].map(String::from))
            }
            Some(Outcomes::One(outcome)) => {
                let condition = self.equals("o.outcome", &format!("'{outcome}'"), self.on_events.is_empty());
                self.on_outcomes.extend([condition, "o.outcome <> 'ok'".into()]);
            }
            None => {}
        }
        let shortest = filter.min_duration.as_ref().map(|shortest| shortest.duration().as_micros() as i64);
        for (test, value) in [
            ("o.duration_us >=", shortest.map(Value::Number)),
            ("o.result_bytes >=", filter.min_result_bytes.map(Value::Number)),
            ("o.result_digest =", filter.result_digest.map(|digest| Value::Bytes(digest.0.to_vec()))),
        ] {
            self.on_outcomes.extend(value.map(|value| format!("{test} {}", self.parameters.add(value))));
        }
    }

    /// For a join that keeps the events which have no outcome: its `ON`, and its `WHERE`.
    pub fn for_outer_join(&self) -> (String, String) {
        let on =
            self.on_id.iter().fold("o.id = e.id".to_owned(), |sql, test| format!("{sql} AND o.id {test}"));
        (on, self.sql(&["e"]))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sql_of(is_postgres: bool, filter: serde_json::Value) -> (String, Vec<Value>) {
        let conditions =
            Conditions::new(Parameters::new(is_postgres), &serde_json::from_value(filter).unwrap());
        let (tables, names) = conditions.tables(false, false);
        (format!("{tables} WHERE {}", conditions.sql(names)), conditions.parameters.values)
    }

    #[test]
    fn a_filter_reads_only_the_tables_that_it_needs() {
        for (is_postgres, filter, expected) in [
            (false, json!({}), "audit_events e WHERE true"),
            (false, json!({"tool": "a"}), "audit_events e WHERE true AND e.tool = $1"),
            (true, json!({"tool": "a"}), "audit_events e WHERE true AND e.tool = ANY (ARRAY[$1])"),
            (false, json!({"principal": "user:a/B"}), "audit_events e WHERE true AND e.principal = $1"),
            (true, json!({"outcome": "ok"}), "audit_outcomes o WHERE true AND o.outcome = 'ok'"),
            (
                false,
                json!({"action": "key.*"}),
                "audit_events e WHERE true AND substr(e.action, 1, length($1)) = $1",
            ),
            (
                true,
                json!({"since": "2027-01-31", "tool": "a", "outcome": "denied"}),
                "audit_events e JOIN audit_outcomes o ON o.id = e.id WHERE true AND e.id >= $1 AND o.id >= $1 \
                 AND e.tool = $2 AND o.outcome = 'denied' AND o.outcome <> 'ok'",
            ),
        ] {
            assert_eq!(sql_of(is_postgres, filter).0, expected);
        }
    }

    #[test]
    fn a_callers_text_is_bound_and_never_written_into_the_statement() {
        for key in
            ["principal", "server", "tool", "email", "action", "rule", "group", "detail", "reason", "text"]
        {
            for is_postgres in [true, false] {
                let (sql, values) = sql_of(is_postgres, json!({key: "o'brien"}));
                assert!(!sql.contains("brien"), "{sql}");
                assert!(matches!(&values[0], Value::Text(text) if text.contains("o'brien")), "{key}");
            }
        }
    }
}
