//! One audit record.

use askama::Template;
use chrono::TimeDelta;
use control::AdminError;
use model::{AuditFilter, AuditRecord};

use super::calls::{self, Calls};
use super::filters::label_of;
use super::{counted, outcome, subject};
use crate::visit::{Reply, Visit};
use crate::{Fields, show};

#[derive(Template)]
#[template(path = "record.html")]
struct Record {
    record: AuditRecord,
    facts: Vec<Fact>,
    /// Those that it made, if it is a script's.
    calls: Calls,
    trace_link: Option<String>,
    /// The list that led here.
    list: String,
}

struct Fact {
    label: &'static str,
    value: String,
    /// Of a person or a client, where the value is its id.
    name: Option<String>,
    /// To other records with that value.
    link: String,
}

impl Record {
    /// Of `run_script`, in lines and not as one JSON string.
    fn code(&self) -> Option<String> {
        let arguments = self.record.arguments.as_ref().filter(|_| calls::is_run_script(&self.record))?;
        Some(protocol::json::RawObject::parse(arguments.get()).ok()?.string("code")?.into())
    }

    /// The titles of what it once had.
    fn lost(&self) -> Vec<&'static str> {
        let record = &self.record;
        let parts = [
            ("Arguments", record.arguments_digest.is_some() && record.arguments.is_none()),
            ("Result", record.result_copy_digest.is_some() && record.result.is_none()),
            ("Reason", record.reason_digest.is_some() && record.reason.is_none()),
        ];
        parts.into_iter().filter(|(_, is_lost)| *is_lost).map(|(title, _)| title).collect()
    }
}

fn facts(record: &AuditRecord, name_of: impl Fn(&str) -> String) -> Vec<Fact> {
    let single = [
        ("action", Some(record.action.clone())),
        ("name", record.name.clone()),
        ("email", record.email.clone()),
        ("principal", record.principal.clone()),
        ("client", record.client.clone()),
        ("source", record.source.clone()),
        ("door", Some(record.door.to_string())),
        ("server", record.server.clone()),
        ("tool", record.tool.clone()),
        ("rule", record.rule.clone()),
        ("definition_hash", record.definition_hash.map(|hash| hash.to_string())),
        ("trace_id", record.trace_id.map(|id| id.to_string())),
        ("result_digest", record.result_digest.map(|digest| digest.to_string())),
    ];
    let approvers = record.approvers.iter().map(|approver| ("approver", Some(approver.clone())));
    let day_before = AuditRecord::time_of(record.id) - TimeDelta::days(1);
    let since = Fields::default().with("since", day_before.format("%F"));
    let fact = |(field, value): (&str, Option<String>)| {
        let value = value.filter(|_| record.can_read(field))?;
        Some(Fact {
            label: label_of(field)?,
            name: matches!(field, "client" | "approver")
                .then(|| name_of(&value))
                .filter(|name| *name != value),
            link: format!("/console/audit?{}", since.with(field, &value).query()),
            value,
        })
    };
    let shadow = record.shadow.iter().map(|label| ("shadow", Some(label.clone())));
    single.into_iter().chain(approvers).chain(shadow).filter_map(fact).collect()
}

pub async fn record(visit: Visit) -> Reply {
    let auditor = visit.auditor().await?;
    let missing = || AdminError::NotFound("such record; it may have been pruned".into());
    let filter = AuditFilter {
        id: Some(
            visit
                .parameter("id")
                .parse()
                .map_err(|_| AdminError::NotFound("such record: that is not a record's id".into()))?,
        ),
        ..AuditFilter::default()
    };
    let record = auditor.records(&filter, None, 1).await?.0.pop().ok_or_else(missing)?;
    let ids = Vec::from_iter(record.approvers.iter().chain(&record.client).map(String::as_str));
    let names = visit.names(ids).await;
    let list = match visit.form.query() {
        query if query.is_empty() => "/console/audit".into(),
        query => format!("/console/audit?{query}"),
    };
    let facts = facts(&record, |id| names.of(id).to_string());
    let calls = Calls::of(&auditor, &record).await?;
    visit.show(&Record { trace_link: auditor.trace_link(&record), facts, calls, record, list })
}
