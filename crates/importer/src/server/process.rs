//! A process as `stdio`. Its secrets all go into `env`, and its arguments name them there.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use secrets::ArgumentList;
use serde_json::{Map, Value, json};

use crate::ImportedServer;
use crate::entry::Process;
use crate::error::Omission;
use crate::names::quoted;
use crate::references::{Place, References};
use crate::sensitive;
use crate::source::Machine;
use crate::text::{MARK, Text};

/// What comes before the value in `--flag=value`, `NAME=value` and `--env=NAME=value`. In `abc==`, nothing does.
static LABELS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("^(?:(-{1,2}[A-Za-z][A-Za-z0-9_.-]*)=)?(?:([A-Z][A-Z0-9_]*)=[^=])?")
        .expect("the literal is a pattern")
});

pub(super) fn write(
    process: &Process,
    place: Place<'_>,
    machine: &Machine,
    references: &mut References,
    server: &mut ImportedServer,
) -> Result<(), Omission> {
    let cwd = process.cwd.as_ref().map_or(Ok(String::new()), Text::now);
    let cwd = cwd.map_err(|variable| Omission::UnknownFolder(variable.name.clone()))?;
    let cwd = machine.resolve(&place.entry.project, cwd.as_ref());
    if !cwd.is_dir() {
        server.notes.push(format!("It runs in {}, which this machine does not have.", cwd.display()));
    }

    let mut command =
        Vec::from_iter(process.command.iter().map(|word| word.filled_from(&process.env, |_| true)));
    // The gateway would look for a relative path beside its configuration.
    if let Some(program) = command
        .first_mut()
        .filter(|program| program.marked().contains('/') && !program.marked().starts_with(MARK))
    {
        let end = program
            .marked()
            .find(MARK)
            .map_or(program.marked().len(), |at| program.marked()[..at].rfind('/').unwrap_or(at));
        let mut whole =
            Text::literal(machine.resolve(&cwd, program.marked()[..end].as_ref()).to_string_lossy());
        whole.push(program.after(end));
        *program = whole;
    }
    // First, since an argument can show that a variable is a secret.
    let arguments = arguments(&command, place, references)?;
    let mut env = Map::new();
    for (name, value) in &process.env {
        let what = &format!("the variable {}", quoted(name));
        let mut value = references.value(Place { what, name, is_variable: true, ..place }, value)?;
        if let Value::String(text) = &mut value {
            *text = escape_user_dir(text);
        }
        env.insert(name.clone(), value);
    }
    let mut references_to = |part: &Value| (!part.is_string()).then(|| variable_for(part, &mut env));
    let names =
        Vec::from_iter(arguments.iter().map(|parts| Vec::from_iter(parts.iter().map(&mut references_to))));
    let command = arguments.iter().zip(names).map(|(parts, names)| {
        let mut word = String::new();
        for (part, name) in parts.iter().zip(names) {
            let literal = part.as_str().unwrap_or_default();
            word += &escape_user_dir(&model::escape_variables(literal, |name| env.contains_key(name)));
            if let Some(name) = name {
                model::push_variable(&mut word, &name);
            }
        }
        word
    });

    let mut stdio = json!({"command": Value::from_iter(command)});
    if !env.is_empty() {
        stdio["env"] = env.into();
    }
    stdio["cwd"] = escape_user_dir(&cwd.to_string_lossy()).into();
    server.definition["stdio"] = stdio;
    if sandbox::check_support(&sandbox::Restrictions::default()).is_err() {
        server.definition["sandbox"] = "off".into();
        server
            .notes
            .push("This machine has no sandbox, so it runs unconfined, as it did under its client.".into());
    }
    Ok(())
}

fn escape_user_dir(text: &str) -> String {
    text.replace("{user_dir}", "{{user_dir}}")
}

/// The strings and references that make up each word.
fn arguments(
    command: &[Text],
    place: Place<'_>,
    references: &mut References,
) -> Result<Vec<Vec<Value>>, Omission> {
    let (mut all, mut list, mut flag) = (Vec::new(), ArgumentList::default(), "");
    let names_user = command.iter().any(|word| sensitive::is_user_flag(word.marked()));
    for (index, word) in command.iter().enumerate() {
        let marked = word.marked();
        let labels = LABELS.captures(marked);
        let [own_flag, variable] = [1, 2].map(|group| labels.as_ref().and_then(|labels| labels.get(group)));
        // A script may start with an assignment too.
        let variable = variable.filter(|_| !marked.contains(' '));
        let label = variable.or(own_flag).filter(|label| sensitive::find("", label.as_str()).is_empty());
        let is_flag = marked.starts_with("--") || (marked.starts_with('-') && marked.len() == 2);
        let name = match label {
            // In `--password=A=b`, all after the flag is the secret.
            _ if sensitive::is_secret_name(flag) && !is_flag => flag,
            _ if let Some(own) = own_flag.filter(|own| sensitive::is_secret_name(own.as_str())) => {
                own.as_str()
            }
            Some(label) => label.as_str(),
            None if is_flag => "",
            None => flag,
        };
        let start = [variable, own_flag]
            .into_iter()
            .flatten()
            .find(|label| label.as_str() == name)
            .map_or(0, |label| label.end() + 1);
        let value = word.after(start);
        let is_login = sensitive::is_login_argument(name, value.marked(), names_user);
        let is_secret = (list.secret_in(marked).is_some() || is_login) && word.as_literal().is_some();
        let what = &match name {
            "" => format!("argument {index}"),
            name => format!("the value of {}", quoted(name)),
        };
        let is_variable = variable.is_some_and(|variable| variable.as_str() == name);
        let mut parts = references.parts(Place { what, name, is_variable, is_secret, ..place }, &value)?;
        parts.insert(0, marked[..start].into());
        all.push(parts);
        flag = if is_flag && label.is_none() && !marked.contains([' ', MARK]) { marked } else { "" };
    }
    Ok(all)
}

/// The variable of the process that holds `reference`. It is added if there is none.
fn variable_for(reference: &Value, env: &mut Map<String, Value>) -> String {
    let of_file = || Path::new(reference["file"].as_str()?).file_name()?.to_str();
    let wanted = reference["env"].as_str().or_else(of_file).unwrap_or("ARGUMENT");
    let mut names =
        std::iter::once(wanted.to_owned()).chain((2..).map(|number| format!("{wanted}_{number}")));
    let name = names.find(|name| env.get(name).is_none_or(|value| value == reference)).unwrap_or_default();
    env.insert(name.clone(), reference.clone());
    name
}
