//! Writes values for the configuration, with a reference in the place of each secret and each variable.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::entry::Entry;
use crate::error::Omission;
use crate::names::{quoted, variable_name};
use crate::sensitive::{find, is_named_secret, is_secret_name, is_setting_name};
use crate::text::{MARK, Origin, Part, Text, Variable};

/// Shells set a variable of such a name, or the gateway or every process would act on it.
const RESERVED: [&str; 14] = [
    "HOME", "HOST", "HOSTNAME", "LANG", "LOGNAME", "NAME", "PATH", "PORT", "PWD", "SHELL", "TERM", "TMPDIR",
    "USER", "USERNAME",
];
const RESERVED_STARTS: [&str; 8] = ["TOOLGATE_", "OTEL_", "PG", "SSL_", "NODE_", "NPM_", "UV_", "PIP_"];

/// A secret that a client's file held, and the file that the configuration expects it in.
pub struct SecretFile {
    pub path: PathBuf,
    pub value: String,
}

/// Where a value stood.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub entry: &'a Entry,
    /// The server's new name.
    pub server: &'a str,
    /// In words, such as ``the header `X-Key` ``.
    pub what: &'a str,
    /// The variable, flag, header or parameter that it is the value of.
    pub name: &'a str,
    /// Whether `name` is a variable's, which a reference should keep.
    pub is_variable: bool,
    /// Whether the place alone makes it a secret.
    pub is_secret: bool,
}

#[derive(Clone)]
struct Taken {
    name: String,
    server: String,
    /// The name that it had in the client's file.
    written_as: String,
    value: String,
}

#[derive(Clone)]
pub(crate) struct References {
    folder: Option<PathBuf>,
    /// The variables that have a meaning already.
    used: BTreeSet<String>,
    secrets: Vec<Taken>,
    /// Secrets that are too distinct to be anywhere by chance.
    known: Vec<String>,
    /// The variable for each input of each file.
    prompts: Vec<(PathBuf, String, String)>,
    notes: Vec<String>,
}

impl References {
    pub fn new(folder: Option<PathBuf>, entries: &[Entry]) -> Self {
        let mut texts = Vec::from_iter(entries.iter().flat_map(Entry::texts));
        let mut used = BTreeSet::new();
        while let Some(text) = texts.pop() {
            for variable in text.variables() {
                texts.extend(&variable.default);
                if matches!(variable.origin, Origin::Environment | Origin::Optional) {
                    used.insert(variable.name.clone());
                }
            }
        }
        Self { folder, used, secrets: Vec::new(), known: Vec::new(), prompts: Vec::new(), notes: Vec::new() }
    }

    pub fn learn_from(&mut self, other: &Self) {
        let values = other.secrets.iter().map(|secret| secret.value.clone());
        self.known = values.filter(|value| secrets::looks_like_password(value)).collect();
    }

    /// What the user must know of the references that were made since the last time.
    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.notes)
    }

    pub fn into_files(self) -> Vec<SecretFile> {
        let Some(folder) = self.folder else { return Vec::new() };
        self.secrets
            .into_iter()
            .map(|taken| SecretFile { path: folder.join(taken.name), value: taken.value })
            .collect()
    }

    /// A string, a reference, or a `join` of both.
    pub fn value(&mut self, place: Place<'_>, text: &Text) -> Result<Value, Omission> {
        let mut parts = self.parts(place, text)?;
        Ok(match parts.len() {
            _ if parts.iter().all(Value::is_string) => {
                parts.iter().filter_map(Value::as_str).collect::<String>().into()
            }
            1 => parts.remove(0),
            _ => json!({"join": parts}),
        })
    }

    /// The strings and references that make up `text`.
    pub fn parts(&mut self, place: Place<'_>, text: &Text) -> Result<Vec<Value>, Omission> {
        if let Some(literal) = text.as_literal() {
            return Ok(vec![self.literal(place, literal)]);
        }
        let marked = text.marked();
        let found = find(place.name, marked);
        let is_named = place.is_secret || is_secret_name(place.name);
        // In a connection string, the password is found by its place, and the rest is no secret.
        let is_bare = is_named && !marked.contains("://") && !marked.contains('=') && !marked.contains("\0/");
        let mut parts = Vec::new();
        for (range, part) in text.parts() {
            let mut overlaps = found
                .iter()
                .filter_map(|secret| marked.get(secret.start.max(range.start)..secret.end.min(range.end)));
            parts.push(match part {
                Part::Literal(literal) => {
                    let is_label = range.start == 0 && literal.ends_with([' ', ':']);
                    let has_word = |text: &str| text.contains(char::is_alphanumeric);
                    match overlaps.any(has_word)
                        || (is_bare && !is_label && has_word(literal))
                        || self.is_known(literal)
                    {
                        true => self.secret(
                            Place {
                                what: &format!("the fixed part of {}", place.what),
                                is_variable: false,
                                ..place
                            },
                            literal,
                        ),
                        false => literal.into(),
                    }
                }
                Part::Variable(variable) => {
                    let is_secret = is_bare || overlaps.any(|text| text.contains(MARK));
                    let (before, after) = (&marked[..range.start], &marked[range.end..]);
                    let is_address = before.ends_with("://") || (before.is_empty() && after.starts_with('/'));
                    self.variable(
                        Place { is_secret, ..place },
                        variable,
                        is_address || (!is_named && is_setting_name(place.name)),
                    )?
                }
            });
        }
        Ok(parts)
    }

    fn is_known(&self, literal: &str) -> bool {
        self.known.iter().any(|secret| literal.contains(secret))
    }

    fn literal(&mut self, place: Place<'_>, literal: &str) -> Value {
        let was_secret = |taken: &Taken| {
            taken.server == place.server && taken.written_as == place.name && taken.value == literal
        };
        let is_secret = place.is_secret
            || is_named_secret(place.name, literal)
            || !find(place.name, literal).is_empty()
            || self.is_known(literal)
            || self.secrets.iter().any(was_secret);
        if is_secret && !literal.is_empty() { self.secret(place, literal) } else { literal.into() }
    }

    fn secret(&mut self, place: Place<'_>, value: &str) -> Value {
        let wanted = variable_name(place.name);
        let is_same =
            |taken: &&Taken| taken.value == value && (taken.server == place.server || taken.name == wanted);
        let name = match self.secrets.iter().find(is_same) {
            Some(taken) => taken.name.clone(),
            None => {
                // A variable that the user's shell has for something else would be read without a word.
                let is_free = place.is_variable && std::env::var(&wanted).ok().is_none_or(|set| set == value);
                let name =
                    self.allocate(place, if place.name.is_empty() { "SECRET" } else { place.name }, is_free);
                let (server, written_as) = (place.server.into(), place.name.into());
                self.secrets.push(Taken { name: name.clone(), server, written_as, value: value.into() });
                name
            }
        };
        let origin = format!("{} in {}", place.what, place.entry.file.display());
        match self.folder.as_ref().map(|folder| folder.join(&name)) {
            Some(path) => {
                self.note(format!("The secret from {origin} is in {}.", path.display()));
                json!({"file": path.to_string_lossy()})
            }
            None => {
                self.note(format!("Set {name} to the secret from {origin}, or import with --secrets-dir."));
                json!({"env": name})
            }
        }
    }

    /// A variable that means nothing else: `name` itself if it may be, or else one that starts with the server's name.
    fn allocate(&mut self, place: Place<'_>, name: &str, may_keep: bool) -> String {
        let is_reserved = |name: &str| {
            RESERVED.contains(&name)
                || name.ends_with("_PROXY")
                || RESERVED_STARTS.iter().any(|start| name.starts_with(start))
        };
        let own = variable_name(&format!("{}_{name}", place.server));
        let own = if is_reserved(&own) { format!("MCP_{own}") } else { own };
        let kept = Some(variable_name(name)).filter(|name| may_keep && !is_reserved(name));
        let mut candidates =
            kept.into_iter().chain([own.clone()]).chain((2..).map(|number| format!("{own}_{number}")));
        candidates.find(|name| self.used.insert(name.clone())).unwrap_or_default()
    }

    fn variable(
        &mut self,
        place: Place<'_>,
        variable: &Variable,
        is_in_setting: bool,
    ) -> Result<Value, Omission> {
        let Variable { name, origin, default } = variable;
        let is_secret =
            place.is_secret || is_secret_name(name) || *origin == Origin::Prompt { is_password: true };
        let mut reference = match origin {
            Origin::Written(value) => {
                let what = &format!("the variable {}", quoted(name));
                return Ok(self.literal(Place { what, name, is_variable: true, ..place }, value));
            }
            Origin::Environment | Origin::Optional if name.starts_with("TOOLGATE_") => {
                return Err(Omission::GatewayVariable(name.clone()));
            }
            Origin::Environment => {
                if default.is_none() {
                    self.note(format!("The gateway needs the variable {name}."));
                }
                json!({"env": name})
            }
            Origin::Optional => json!({"env": name, "optional": true}),
            Origin::EnvFile(path) => json!({"env": name, "env_file": path.to_string_lossy()}),
            Origin::Prompt { .. } => {
                let name = self.prompt(place, name);
                if default.is_none() {
                    self.note(format!("Set {name} to what the editor supplied for {}.", place.what));
                }
                json!({"env": name})
            }
        };
        let mut has_plain_default = false;
        if let Some(default) = default {
            let (what, name) = (&format!("the default of {name}"), &format!("{name}_DEFAULT"));
            let is_secret =
                is_secret && default.as_literal().is_none_or(|default| is_named_secret("secret", default));
            reference["default"] =
                self.value(Place { what, name, is_variable: true, is_secret, ..place }, default)?;
            has_plain_default = reference["default"].as_str().is_some_and(|default| !default.is_empty());
        }
        // The gateway blanks a secret out of replies, which would spoil those that name a folder or a host.
        let is_url = name.ends_with("URL") || name.ends_with("URI");
        let is_plain_input = *origin == Origin::Prompt { is_password: false } && !is_url;
        if !is_secret
            && (has_plain_default || is_plain_input || is_setting_name(name) || (is_in_setting && !is_url))
        {
            reference["visible"] = true.into();
        }
        Ok(reference)
    }

    fn prompt(&mut self, place: Place<'_>, input: &str) -> String {
        let file = &place.entry.file;
        if let Some((.., name)) = self.prompts.iter().find(|(of, id, _)| of == file && id == input) {
            return name.clone();
        }
        let name = self.allocate(place, input, true);
        self.prompts.push((file.clone(), input.into(), name.clone()));
        name
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
