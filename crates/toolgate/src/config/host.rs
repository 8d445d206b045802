//! What a file may take from the machine that reads it: variables, secret files and documents.

use std::io::Read;
use std::path::{Path, PathBuf};

use model::{Mistake, Resources, Secret, Server, StdioBackend};

use super::YamlFile;

const MAX_SECRET_BYTES: usize = 64 * 1024;

pub struct Host {
    folder: PathBuf,
    /// Leave `env` and `file` unread, to check a file where its secrets are not at hand.
    pub skip_secrets: bool,
}

impl Host {
    pub fn beside(file: &YamlFile) -> Self {
        Self { folder: file.folder().to_owned(), skip_secrets: false }
    }

    pub fn path(&self, written: &Path) -> PathBuf {
        self.folder.join(written)
    }

    /// The same resources, with nothing left in them that refers to this machine.
    pub fn resolve(&self, mut resources: Resources) -> Result<Resources, Mistake> {
        for (index, server) in resources.servers.iter_mut().enumerate() {
            self.resolve_server(server)
                .map_err(|mistake| mistake.within(format_args!("/servers/{index}")))?;
        }
        Ok(resources)
    }

    pub fn reveal_setting(&self, secret: &mut Secret) -> Result<(), String> {
        if *secret == Secret::Redacted {
            return Err("write the value, {env: NAME} or {file: PATH}".into());
        }
        self.reveal(secret)
    }

    fn resolve_server(&self, server: &mut Server) -> Result<(), Mistake> {
        if let Some(secret) = server.secret_mut() {
            self.reveal(secret).map_err(|why| Mistake::at("/credential", why))?;
        }
        if let Some(stdio) = &mut server.stdio {
            self.resolve_process(stdio).map_err(|mistake| mistake.within("/stdio"))?;
        }
        if let Some(rest) = &mut server.rest
            && let (Some(path), None) = (rest.document_path(), &rest.document)
        {
            let text = read_text(&self.path(path.as_ref()), openapi::MAX_DOCUMENT_BYTES);
            rest.document = Some(text.map_err(|why| Mistake::at("/rest/openapi", why))?);
            rest.openapi = None;
        }
        Ok(())
    }

    fn resolve_process(&self, stdio: &mut StdioBackend) -> Result<(), Mistake> {
        for (name, value) in &mut stdio.env {
            if value.value().is_none() {
                stdio.hidden.push(name.clone());
            }
            self.reveal_setting(value).map_err(|why| Mistake::at(format!("/env/{name}"), why))?;
        }
        // Absolute, since the program starts in another folder than the gateway's.
        let absolute =
            |path: &Path| std::path::absolute(self.path(path)).map_err(|error| Mistake::at("", error));
        if let Some(program) = stdio.command.first_mut().filter(|program| program.contains('/')) {
            *program = absolute(program.as_ref())?.to_string_lossy().into_owned();
        }
        stdio.cwd = Some(absolute(stdio.cwd.as_deref().unwrap_or(".".as_ref()))?);
        Ok(())
    }

    fn reveal(&self, secret: &mut Secret) -> Result<(), String> {
        let value = match secret {
            Secret::Env(_) | Secret::File(_) if self.skip_secrets => {
                *secret = Secret::Redacted;
                return Ok(());
            }
            Secret::Env(name) => {
                std::env::var(&name).map_err(|_| format!("the environment variable {name} is not set"))?
            }
            Secret::File(path) => read_text(&self.path(path), MAX_SECRET_BYTES)?,
            _ => return Ok(()),
        };
        // Editors and `echo` end a file with a line break that is no part of the secret.
        *secret = Secret::Value(value.trim_end_matches(['\r', '\n']).into());
        Ok(())
    }
}

/// A file's text, by its byte-order mark if it has one and else as UTF-8. `-` is standard input.
pub(super) fn read_text(path: &Path, limit: usize) -> Result<String, String> {
    let unreadable = |cause: &dyn std::fmt::Display| format!("cannot read {}: {cause}", path.display());
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => Box::new(std::fs::File::open(path).map_err(|error| unreadable(&error))?),
    };
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|error| unreadable(&error))?;
    if bytes.len() > limit {
        return Err(unreadable(&format_args!("it is larger than the limit of {limit} bytes")));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(unreadable(&"it is not UTF-8 text; save it as UTF-8")),
    }
}
