//! An entry as one of the configuration's `servers`.

mod process;
mod remote;

use config::{Host, YamlFile};
use model::{Mistake, Resources, Server};
use serde_json::{Value, json};

use crate::ImportedServer;
use crate::entry::{Backend, Entry};
use crate::error::Omission;
use crate::names::quoted;
use crate::references::{Place, References};
use crate::source::Machine;

pub(crate) const SIGN_IN_NOTE: &str =
    "It has its users sign in. Each gets a link for that at their first call.";
const LONGEST_TIMEOUT_SECONDS: u64 = 3600;

pub(crate) fn convert(
    entry: &Entry,
    name: &str,
    machine: &Machine,
    references: &mut References,
) -> Result<ImportedServer, Omission> {
    let mut server = ImportedServer {
        name: name.into(),
        definition: json!({"name": name}),
        notes: Vec::new(),
        may_need_sign_in: false,
    };
    server.notes.extend((entry.name != name).then(|| format!("It was called {}.", quoted(&entry.name))));
    if let Some(description) = &entry.description {
        server.definition["description"] = description.as_str().into();
    }
    let place = Place { entry, server: name, what: "", name: "", is_variable: false, is_secret: false };
    match entry.backend.as_ref().map_err(Omission::clone)? {
        Backend::Process(process) => process::write(process, place, machine, references, &mut server)?,
        Backend::Remote(remote) => remote::write(remote, place, references, &mut server)?,
    }
    let selectors = |names: &[String]| Value::from_iter(names.iter().map(|name| json!({"id": name})));
    match entry.tools.include.as_deref() {
        Some([]) => return Err(Omission::NoTools),
        Some(names) => server.definition["include"] = selectors(names),
        None => {}
    }
    if !entry.tools.exclude.is_empty() {
        server.definition["exclude"] = selectors(&entry.tools.exclude);
    }
    if let Some(seconds) = entry.timeout.map(|timeout| (timeout.as_secs_f64().ceil() as u64).max(1)) {
        server.definition["timeout"] = format!("{}s", seconds.min(LONGEST_TIMEOUT_SECONDS)).into();
        server.notes.extend(
            (seconds > LONGEST_TIMEOUT_SECONDS).then(|| "Its timeout is cut to the limit of an hour.".into()),
        );
    }
    check(&server.definition).map_err(Omission::Invalid)?;
    server.notes.extend(references.take_notes().into_iter().chain(entry.notes.iter().cloned()));
    Ok(server)
}

/// As `toolgate check --skip-secrets` would, so that one odd server can't spoil the file.
fn check(definition: &Value) -> Result<(), Mistake> {
    let mut host = Host::beside(&YamlFile::default());
    host.skip_secrets = true;
    let resources =
        Resources { servers: vec![model::read_json::<Server>(definition)?], ..Resources::default() };
    host.resolve(resources)?.servers.iter().try_for_each(Server::check)
}
