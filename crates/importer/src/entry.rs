//! One server of a client's file, in a form that is the same for every client.

mod fields;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use self::fields::Fields;
use crate::error::Omission;
use crate::names::quoted;
use crate::restrictions::{self, Tools};
use crate::source::Machine;
use crate::text::{Syntax, Text};

pub(crate) struct Entry {
    pub name: String,
    pub file: PathBuf,
    /// Where its client would run it.
    pub project: PathBuf,
    pub backend: Result<Backend, Omission>,
    /// Why it must not be used.
    pub off: Option<Omission>,
    pub tools: Tools,
    pub timeout: Option<Duration>,
    pub description: Option<String>,
    pub notes: Vec<String>,
}

pub(crate) enum Backend {
    Process(Process),
    Remote(Remote),
}

pub(crate) struct Process {
    pub command: Vec<Text>,
    pub env: Vec<(String, Text)>,
    pub cwd: Option<Text>,
}

pub(crate) struct Remote {
    pub url: Text,
    pub headers: Vec<(String, Text)>,
    pub sign_in: SignIn,
}

#[derive(PartialEq)]
pub(crate) enum SignIn {
    /// The client finds out from the server.
    Unknown,
    Never,
    Oauth(Box<Oauth>),
}

#[derive(Default, PartialEq)]
pub(crate) struct Oauth {
    pub client_id: Option<Text>,
    pub client_secret: Option<Text>,
    /// Those of authorization and of tokens.
    pub endpoints: Option<[String; 2]>,
    pub scopes: Vec<String>,
}

impl Entry {
    pub fn read(name: &str, definition: &Value, file: &Path, syntax: Syntax<'_>, machine: &Machine) -> Self {
        let (tools, mut off) = match Tools::of(definition) {
            Ok(tools) => (tools, None),
            Err(why) => (Tools::default(), Some(why)),
        };
        if restrictions::is_disabled(definition) {
            off = Some(Omission::Disabled(file.into()));
        }
        let mut fields = Fields::new(definition, syntax, machine, tools);
        let (backend, timeout, description) = (fields.backend(name), fields.timeout(), fields.description());
        let (tools, notes) = fields.finish();
        let (name, file, project) = (name.into(), file.into(), syntax.project.into());
        Self { name, file, project, backend, off, tools, timeout, description, notes }
    }

    pub fn title(&self) -> String {
        format!("Server {} of {}", quoted(&self.name), self.file.display())
    }

    pub fn texts(&self) -> Vec<&Text> {
        match &self.backend {
            Ok(Backend::Process(process)) => {
                process.command.iter().chain(process.env.iter().map(|(_, value)| value)).collect()
            }
            Ok(Backend::Remote(remote)) => {
                let secret = if let SignIn::Oauth(oauth) = &remote.sign_in {
                    oauth.client_secret.as_ref()
                } else {
                    None
                };
                remote.headers.iter().map(|(_, value)| value).chain([&remote.url]).chain(secret).collect()
            }
            Err(_) => Vec::new(),
        }
    }

    /// One file may list a server twice on purpose, under two names with different restrictions.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let same_pairs = |ours: &[(String, Text)], theirs: &[(String, Text)]| {
            ours.len() == theirs.len() && ours.iter().all(|pair| theirs.contains(pair))
        };
        let is_same_backend = match (&self.backend, &other.backend) {
            (Ok(Backend::Process(ours)), Ok(Backend::Process(theirs))) => {
                let is_anywhere = !ours.depends_on(&self.project) && !theirs.depends_on(&other.project);
                ours.meaning().eq(theirs.meaning())
                    && same_pairs(&ours.env, &theirs.env)
                    && ours.cwd == theirs.cwd
                    && (self.project == other.project || is_anywhere)
            }
            (Ok(Backend::Remote(ours)), Ok(Backend::Remote(theirs))) => {
                ours.url == theirs.url
                    && same_pairs(&ours.headers, &theirs.headers)
                    && ours.sign_in == theirs.sign_in
            }
            _ => false,
        };
        is_same_backend && (self.file != other.file || self.name == other.name)
    }

    pub fn merge(&mut self, other: Self) {
        self.tools.narrow(&other.tools);
        self.timeout = self.timeout.max(other.timeout);
        self.description = self.description.take().or(other.description);
        self.off = self.off.take().or(other.off);
        self.notes.extend(Vec::from_iter(other.notes.into_iter().filter(|note| !self.notes.contains(note))));
        if other.file != self.file {
            self.notes.push(format!("It is also {} in {}.", quoted(&other.name), other.file.display()));
        }
    }
}

impl Process {
    /// Its words, but for npx's promise not to ask.
    fn meaning(&self) -> impl Iterator<Item = &Text> {
        self.command.iter().filter(|word| !matches!(word.as_literal(), Some("-y" | "--yes")))
    }

    /// Whether it names something in the folder that it runs in.
    fn depends_on(&self, folder: &Path) -> bool {
        let values = self.command.iter().chain(self.env.iter().map(|(_, value)| value)).chain(&self.cwd);
        let mut paths =
            values.filter_map(|value| value.as_literal()?.rsplit('=').next()).filter(|path| !path.is_empty());
        paths.any(|path| {
            path.starts_with('.') || (Path::new(path).is_relative() && folder.join(path).exists())
        })
    }
}
