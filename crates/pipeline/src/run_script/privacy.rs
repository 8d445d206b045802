//! A script's record is as private as the records of the tools that its code names.

use std::collections::BTreeSet;

use audit::Privacy;
use catalog::{Scope, Snapshot};
use model::{AuditSettings, Field, Recorded, ServerAudit};
use protocol::json::ObjectWriter;

#[derive(Default)]
pub(super) struct CodePrivacy {
    /// The strictest of those servers' settings.
    audit: ServerAudit,
    marked_keys: Vec<String>,
}

impl CodePrivacy {
    pub fn of(snapshot: &Snapshot, principal: &str, code: &str) -> Self {
        let (mut privacy, mut servers) = (Self::default(), BTreeSet::new());
        for (server, tool) in tools_named_in(code) {
            let Some(catalog) = snapshot.catalogs.get(&server) else { continue };
            if let Some((_, tool)) = snapshot.tool(principal, &Scope::All, &format!("{server}__{tool}")) {
                privacy.marked_keys.extend_from_slice(&tool.schema_keys().marked);
            }
            if let Some(audit) = catalog.audit.as_ref().filter(|_| servers.insert(server)) {
                privacy.audit.redact.extend_from_slice(&audit.redact);
                if audit.arguments == Recorded::Digest {
                    privacy.audit.arguments = Recorded::Digest;
                }
            }
        }
        privacy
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

/// As `server__tool` anywhere, or as `tools.server.tool`.
fn tools_named_in(code: &str) -> BTreeSet<(String, &str)> {
    let paths = code.split(|letter: char| !letter.is_ascii_alphanumeric() && !"_-.".contains(letter));
    let names = paths.filter_map(|path| {
        path.split('.').find_map(|word| word.split_once("__")).or_else(|| {
            let mut words = path.split('.').skip_while(|word| *word != "tools").skip(1);
            Some((words.next()?, words.next().unwrap_or_default()))
        })
    });
    names.map(|(server, tool)| (server.replace('_', "-"), tool)).collect()
}
