//! A script's record is as private as the records of the tools that its code names.

use std::collections::HashSet;

use audit::Privacy;
use catalog::{ServerCatalog, Snapshot};
use model::{AuditSettings, Field, Recorded, ServerAudit};
use protocol::json::ObjectWriter;

use crate::steps::find::Subject;

#[derive(Default)]
pub(crate) struct CodePrivacy {
    /// The strictest of those servers' settings.
    audit: ServerAudit,
    marked_keys: Vec<String>,
}

impl CodePrivacy {
    pub fn of(snapshot: &Snapshot, principal: &str, code: &str) -> Self {
        // However a tool is reached, the code has its server's name and its own as words.
        let words = code.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_-".contains(letter));
        let words: HashSet<_> = words.flat_map(|word| word.splitn(2, "__")).collect();
        let servers: HashSet<_> = words.iter().map(|word| word.replace('_', "-")).collect();
        let mut privacy = Self::default();
        for catalog in servers.iter().filter_map(|server| snapshot.catalogs.get(server)) {
            privacy.add(catalog);
            for tool in &catalog.seen_by(principal).items.tools {
                if tool.exposed_name.split_once("__").is_some_and(|(_, name)| words.contains(name)) {
                    privacy.marked_keys.extend_from_slice(&tool.schema_keys().marked);
                }
            }
        }
        privacy
    }

    /// `None` unless the subject is a published script, which may pass its arguments on.
    pub fn of_published(snapshot: &Snapshot, principal: &str, subject: &Subject<'_>) -> Option<Box<Self>> {
        let tool = subject.tool?;
        let mut privacy = Self::of(snapshot, principal, &tool.binding.as_ref()?.code()?);
        privacy.add(subject.catalog);
        privacy.marked_keys.extend_from_slice(&tool.schema_keys().marked);
        privacy.audit.results = subject.catalog.audit.as_ref().is_some_and(|audit| audit.results);
        Some(privacy.into())
    }

    fn add(&mut self, catalog: &ServerCatalog) {
        let Some(audit) = &catalog.audit else { return };
        self.audit.redact.extend_from_slice(&audit.redact);
        if audit.arguments == Recorded::Digest {
            self.audit.arguments = Recorded::Digest;
        }
    }

    pub fn of_record(&self) -> Privacy<'_> {
        Privacy { server: Some(&self.audit), marked_keys: &self.marked_keys, ..Privacy::default() }
    }

    /// The JSON of the record's arguments, before they are searched for secrets as all others are.
    pub fn recorded(&self, code: &str, args: Option<&str>, settings: &AuditSettings) -> String {
        let fields = settings.redact.iter().chain(&self.audit.redact).map(Field::as_str);
        let mut json = ObjectWriter::new();
        json.string(
            "code",
            &audit::without_fields(code, fields.chain(self.marked_keys.iter().map(String::as_str))),
        );
        args.iter().for_each(|args| _ = json.raw("args", args));
        json.finish()
    }
}
