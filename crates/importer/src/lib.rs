//! Turns the files of MCP clients into a configuration. It reads files and variables, and contacts nobody.
//!
//! `source` finds the files, `reading` makes an `Entry` of each server in them, `server` writes an entry as the gateway
//! takes it, and `yaml` prints the whole. A secret stops at `references`: nothing after it holds one.

mod document;
mod entry;
mod error;
mod home;
mod launcher;
mod names;
mod reading;
mod references;
mod restrictions;
mod sensitive;
mod server;
mod source;
mod text;
mod yaml;

use std::path::{Path, PathBuf};

use model::{ADMIN_SERVICE, WebUrl};
use serde_json::{Value, json};

use self::entry::Entry;
pub use self::error::ImportError;
use self::references::References;
pub use self::references::SecretFile;
use self::source::{Machine, Source};

/// The service that the starter role is for.
pub const AGENT_SERVICE: &str = "my-agent";
const DEFAULT_PORT: u16 = 8080;
const HOME_NOTE: &str = "Each caller's processes get their own home folder. If a server needs yours, as for ~/.aws, set HOME in its `env`.";

pub struct Import {
    /// The files that named a server.
    files: Vec<PathBuf>,
    pub servers: Vec<ImportedServer>,
    /// What concerns no imported server, such as the servers that were left out.
    notes: Vec<String>,
    /// The configuration refers to these, and the caller must write them.
    pub secret_files: Vec<SecretFile>,
}

pub struct ImportedServer {
    name: String,
    definition: Value,
    notes: Vec<String>,
    /// Set if the client's file does not say whether the server wants its users to sign in.
    may_need_sign_in: bool,
}

impl Import {
    /// Reads `files`, or else those that the clients on this machine use. A secret in them becomes a reference to a
    /// file in `secrets_folder`, or else to a variable.
    pub fn read(files: &[PathBuf], secrets_folder: Option<&Path>) -> Result<Self, ImportError> {
        let machine = Machine::this()?;
        let sources = match files {
            [] => machine.find(),
            _ => files.iter().map(|path| Source::at(path, &machine)).collect(),
        };
        let reading::Found { entries, files, mut notes } =
            reading::all(&sources, files.is_empty(), &machine)?;
        let (entries, disabled): (Vec<_>, Vec<_>) =
            entries.into_iter().partition(|entry| entry.off.is_none());
        let leave_out =
            |entry: &Entry, why: &dyn std::fmt::Display| format!("{} is left out: {why}.", entry.title());
        notes.extend(disabled.iter().filter_map(|entry| Some(leave_out(entry, entry.off.as_ref()?))));

        let names = names::for_servers(&Vec::from_iter(entries.iter().map(|entry| entry.name.as_str())));
        let mut references = References::new(secrets_folder.map(|folder| machine.absolute(folder)), &entries);
        // A first round learns the secrets, so that one is not printed where nothing marks it as a secret.
        let mut trial = references.clone();
        for (entry, name) in entries.iter().zip(&names) {
            _ = server::convert(entry, name, &machine, &mut trial);
        }
        references.learn_from(&trial);

        let mut servers = Vec::new();
        for (entry, name) in entries.iter().zip(&names) {
            let mut attempt = references.clone();
            match server::convert(entry, name, &machine, &mut attempt) {
                Ok(server) => {
                    servers.push(server);
                    references = attempt;
                }
                Err(why) => notes.push(leave_out(entry, &why)),
            }
        }
        if servers.iter().any(|server| server.definition.get("stdio").is_some()) {
            notes.push(HOME_NOTE.into());
        }
        Ok(Self { files, servers, notes, secret_files: references.into_files() })
    }

    /// All that the user should know. The configuration's comments say the same.
    pub fn notes(&self) -> Vec<String> {
        let of_servers = self
            .servers
            .iter()
            .flat_map(|server| server.notes.iter().map(move |note| format!("{}: {note}", server.name)));
        let files = self.files.iter().map(|file| format!("Read {}.", file.display()));
        files.chain(of_servers).chain(self.notes.iter().cloned()).collect()
    }

    pub fn yaml(&self) -> String {
        let mut yaml = yaml::Writer::default();
        for file in &self.files {
            yaml.comment(0, &format!("Imported from {}", file.display()));
        }
        self.notes.iter().for_each(|note| yaml.comment(0, note));
        if let Some(port) = self.other_port() {
            yaml.comment(0, &format!("One of the servers is at port {DEFAULT_PORT}."));
            yaml.line(&format!("listen: 127.0.0.1:{port}"));
        }
        if self.servers.is_empty() {
            yaml.line("servers: []");
            return yaml.finish();
        }
        yaml.line("servers:");
        for server in &self.servers {
            server.notes.iter().for_each(|note| yaml.comment(2, note));
            yaml.item(&server.definition);
        }
        yaml.line("roles:");
        yaml.comment(2, &format!("`toolgate keys create {AGENT_SERVICE}` makes a key that has this role."));
        // Only an admin can make such a key, so the role gives nothing to anyone who could not take it.
        yaml.item(&json!({
            "name": "imported",
            "members": [format!("service:{AGENT_SERVICE}"), format!("service:{ADMIN_SERVICE}")],
            "rules": [{"allow": Vec::from_iter(self.servers.iter().map(|server| format!("{}/*", server.name)))}],
        }));
        yaml.finish()
    }

    /// A port for the gateway, if a server on this machine has the default one.
    fn other_port(&self) -> Option<u16> {
        let urls = self.servers.iter().filter_map(ImportedServer::url).map(|url| url.url());
        let local = urls
            .filter(|url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "0.0.0.0" | "[::1]")));
        let taken = Vec::from_iter(local.filter_map(|url| url.port()));
        (DEFAULT_PORT..u16::MAX).find(|port| !taken.contains(port)).filter(|port| *port != DEFAULT_PORT)
    }
}

impl ImportedServer {
    fn url(&self) -> Option<WebUrl> {
        self.definition["mcp"]["url"].as_str()?.parse().ok()
    }

    /// Where to ask whether the server wants its users to sign in, if only the server can say. It holds no secret.
    pub fn url_to_ask(&self) -> Option<WebUrl> {
        self.url().filter(|_| self.may_need_sign_in)
    }

    /// Takes the answer from [`Self::url_to_ask`], or `None` if there is none.
    pub fn set_needs_sign_in(&mut self, needs_sign_in: Option<bool>) {
        match needs_sign_in {
            Some(true) => {
                self.definition["credential"] = json!({"user_oauth": {}});
                self.notes.push(server::SIGN_IN_NOTE.into());
            }
            None if self.may_need_sign_in => {
                self.notes
                    .push("If this server has you sign in, add `credential: {user_oauth: {}}` to it.".into());
            }
            Some(false) | None => {}
        }
    }
}
