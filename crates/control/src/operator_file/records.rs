//! The audit records of reloads and rotations. They name what changed, and never hold a secret or its digest.

use std::collections::BTreeMap;
use std::time::Duration;

use audit::{Actor, Event};
use catalog::Inputs;
use model::digest::Digest;
use model::{AuditKind, Outcome, Source};
use serde::Serialize;
use serde_json::{Value, json};
use vault::{RecordKind, Records};

use super::OperatorFile;

/// Within this time, replicas that see the same change of a file share one record.
const ROTATIONS: RecordKind =
    RecordKind { name: "rotation", lifetime: Duration::from_secs(600), limit: 10_000 };

#[derive(Serialize)]
pub struct FileChange {
    kind: String,
    name: String,
    change: &'static str,
    /// These two are given for an issuer. A resource has a record of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Value>,
}

#[derive(Serialize)]
pub struct RotatedFile {
    pub path: String,
    pub used_by: Vec<String>,
    /// Of its content before and after.
    #[serde(skip)]
    pub digests: [Option<Digest>; 2],
}

impl OperatorFile {
    /// For a reload that was asked for, whether or not it changed anything. The lists have the keys of settings.
    pub async fn record_reload(&self, changes: &[FileChange], settings: &[String], needs_restart: &[String]) {
        let mut event = Event::new(AuditKind::Admin, "file.reload", Actor::HOST);
        event.detail(&json!({"changes": changes, "settings": settings, "needs_restart": needs_restart}));
        self.audit.record(event, Outcome::Ok, "the file is in force").await;
    }

    pub async fn record_refusal(&self, why: &str) {
        self.audit
            .record(Event::new(AuditKind::Admin, "file.reload", Actor::HOST), Outcome::Invalid, why)
            .await;
    }

    /// One record for all of the files that no other replica has recorded.
    pub async fn record_rotation(&self, files: Vec<RotatedFile>) {
        let (vault, mut news) = (&self.writer.vault, Vec::new());
        let (records, mut is_store_up) = (Records::new(self.writer.store.clone(), vault.clone()), true);
        for file in files {
            // Keyed, or the database would let its readers guess at a weak password.
            let key = vault.audit_signer().keyed_digest(&json!([file.path, file.digests]).to_string());
            if is_store_up {
                match records.add(&ROTATIONS, "", &key, &()).await {
                    Ok(false) => continue,
                    added => is_store_up = added.is_ok(),
                }
            }
            news.push(file);
        }
        if !news.is_empty() {
            let mut event = Event::new(AuditKind::Admin, "file.rotate", Actor::HOST);
            event.detail(&json!({"files": news}));
            self.audit.record(event, Outcome::Ok, "the new content is in force").await;
        }
    }
}

/// What one replica has had in force from its file, against what it has now.
pub(super) fn changes_between(before: &Inputs, after: &Inputs) -> Vec<FileChange> {
    let sides = [before, after];
    let issuers =
        sides.map(|side| side.issuers.iter().map(|one| (("issuer".into(), one.name.to_string()), one)));
    let secrets =
        sides.map(|side| side.secrets.iter().map(|one| (("secret".into(), one.name.to_string()), one)));
    let resources = sides.map(|side| {
        let of_file = side.definitions.iter().filter(|(_, defined)| defined.source == Source::File);
        of_file.map(|((kind, name), defined)| ((kind.to_string(), name.clone()), &defined.resource))
    });
    let mut changes = compare(issuers, |issuer| serde_json::to_value(issuer).ok());
    changes.extend(compare(secrets, |_| None).into_iter().chain(compare(resources, |_| None)));
    changes
}

fn compare<T: PartialEq + Copy>(
    sides: [impl Iterator<Item = ((String, String), T)>; 2],
    show: impl Fn(T) -> Option<Value>,
) -> Vec<FileChange> {
    let mut pairs = BTreeMap::<_, [Option<T>; 2]>::new();
    for (side, items) in sides.into_iter().enumerate() {
        items.for_each(|(key, item)| pairs.entry(key).or_default()[side] = Some(item));
    }
    let changed = pairs.into_iter().filter(|(_, [before, after])| before != after);
    let describe = |((kind, name), [before, after]): ((String, String), [Option<T>; 2])| {
        let change = match (before, after) {
            (None, _) => "create",
            (_, None) => "delete",
            _ => "update",
        };
        FileChange { kind, name, change, before: before.and_then(&show), after: after.and_then(&show) }
    };
    changed.map(describe).collect()
}
