//! What a file may take from the machine that reads it: variables, secret files, documents and skills.

mod formula;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use model::{CommandBackend, Mistake, Resources, Secret, Server, ServerKindMut, StdioBackend};

use sandbox::Protected;

use crate::sources::{Sources, without_line_break};
use crate::{ReadError, YamlFile, read_text};

pub struct Host {
    folder: PathBuf,
    /// Leave `env` and `file` unread, to check a file where its secrets are not at hand.
    pub skip_secrets: bool,
    /// Let an OpenAPI file that can't be read be a fault of its server alone, for the gateway to report.
    pub defer_documents: bool,
    /// The file is in force already, and only its secrets are new.
    pub(crate) is_rotating: bool,
    pub(crate) sources: RefCell<Sources>,
    files: RefCell<Protected>,
}

impl Host {
    pub fn beside(file: &YamlFile) -> Self {
        Self {
            folder: file.folder().to_owned(),
            skip_secrets: false,
            defer_documents: false,
            is_rotating: false,
            sources: RefCell::default(),
            files: RefCell::default(),
        }
    }

    /// Says what the secrets that are read next are for.
    pub(crate) fn read_for(&self, user: String) {
        self.sources.borrow_mut().user = user;
    }

    /// Notes a file that holds a secret, whether or not it is read now.
    pub fn note_secret_file(&self, path: PathBuf) {
        self.files.borrow_mut().hidden.push(path);
    }

    /// Notes a file or a folder that holds no secret, but whose content the gateway acts on.
    pub(crate) fn note_trusted_file(&self, path: PathBuf) {
        self.files.borrow_mut().read_only.push(path);
    }

    /// All that have been read or noted.
    pub(crate) fn files(&self) -> Protected {
        self.files.borrow().clone()
    }

    pub fn path(&self, written: &Path) -> PathBuf {
        self.folder.join(written)
    }

    /// The same resources, with nothing left in them that refers to this machine.
    pub fn resolve(&self, mut resources: Resources) -> Result<Resources, Mistake> {
        for (index, server) in resources.servers.iter_mut().enumerate() {
            self.read_for(format!("server `{}`", server.name));
            self.resolve_server(server)
                .map_err(|mistake| mistake.within(format_args!("/servers/{index}")))?;
        }
        for (index, skill) in resources.skills.iter_mut().enumerate() {
            let at = |why: &str| Mistake::at(format!("/skills/{index}/path"), why);
            match skill.path.take() {
                Some(_) if !skill.files.is_empty() => {
                    return Err(at("a skill has `path` or `files`, not both"));
                }
                Some(folder) => {
                    self.note_trusted_file(self.path(&folder));
                    skill.files = self
                        .sources
                        .borrow_mut()
                        .skill(self.path(&folder))
                        .map_err(|why| at(&why.to_string()))?
                }
                None => {}
            }
        }
        Ok(resources)
    }

    pub fn reveal_setting(&self, secret: &mut Secret) -> Result<(), ReadError> {
        if matches!(secret, Secret::Redacted | Secret::Named(_)) {
            return Err(ReadError::StoredSecret);
        }
        self.reveal(secret)
    }

    fn resolve_server(&self, server: &mut Server) -> Result<(), Mistake> {
        server.headers.mark_secrets(&mut server.secret_headers, Secret::reads_secret_of_host);
        for (key, secret) in server.secrets_mut() {
            self.reveal(secret).map_err(|why| Mistake::at(format!("/{key}"), why))?;
        }
        formula::resolve_url(self, server)?;
        if let Some(model::SandboxSettings::Strict(strict)) = &mut server.sandbox {
            for (key, paths) in [("read", &mut strict.read), ("write", &mut strict.write)] {
                let Some(paths) = paths else { continue };
                self.resolve_allowed(paths)
                    .map_err(|mistake| mistake.within(format_args!("/sandbox/{key}")))?;
            }
        }
        match server.kind_mut() {
            Some(ServerKindMut::Stdio(StdioBackend { command, env, cwd, hidden })) => {
                self.resolve_process(env, hidden, cwd)
                    .and_then(|()| self.locate(command))
                    .map_err(|mistake| mistake.within("/stdio"))?;
            }
            Some(ServerKindMut::Command(command)) => {
                self.resolve_commands(command).map_err(|mistake| mistake.within("/command"))?;
            }
            Some(ServerKindMut::Rest(rest)) => {
                let (Some(path), None) = (rest.document_path(), &rest.document) else { return Ok(()) };
                let path = self.path(path.as_ref());
                self.files.borrow_mut().required.push(path.clone());
                let read = |path: &Path| match read_document_noting(path, |part| self.note_trusted_file(part))
                {
                    Err(why) if self.defer_documents => Ok(openapi::unreadable(&why.to_string())),
                    read => read.map_err(|why| Mistake::at("/rest/openapi", why)),
                };
                rest.document = Some(self.sources.borrow_mut().document(path, read)?);
                rest.openapi = None;
            }
            Some(ServerKindMut::Mcp(_) | ServerKindMut::Script(_)) | None => {}
        }
        Ok(())
    }

    fn resolve_commands(
        &self,
        CommandBackend { tools, env, cwd, hidden, .. }: &mut CommandBackend,
    ) -> Result<(), Mistake> {
        self.resolve_process(env, hidden, cwd)?;
        let search_path =
            env.get("PATH").and_then(Secret::value).map(Into::into).or_else(|| std::env::var_os("PATH"));
        for (index, tool) in tools.iter_mut().enumerate() {
            self.locate(&mut tool.run)?;
            if let Some(program) = tool
                .run
                .first()
                .filter(|program| !self.skip_secrets && !self.is_rotating && !program.contains('{'))
            {
                let missing = |_| {
                    Mistake::at(
                        format!("/tools/{index}/run"),
                        format!("there is no program `{program}` that can be run"),
                    )
                };
                which::which_in(program, search_path.as_ref(), &self.folder).map_err(missing)?;
            }
        }
        Ok(())
    }

    fn resolve_process(
        &self,
        env: &mut BTreeMap<String, Secret>,
        hidden: &mut Vec<String>,
        cwd: &mut Option<PathBuf>,
    ) -> Result<(), Mistake> {
        env.retain(|_, value| !formula::is_absent(self, value));
        for (name, value) in env {
            if value.value().is_none() {
                hidden.push(name.clone());
            }
            self.reveal_setting(value).map_err(|why| Mistake::at(format!("/env/{name}"), why))?;
        }
        *cwd = Some(self.absolute(cwd.as_deref().unwrap_or(".".as_ref()))?);
        Ok(())
    }

    fn resolve_allowed(&self, paths: &mut Vec<PathBuf>) -> Result<(), Mistake> {
        for (index, path) in
            paths.iter_mut().enumerate().filter(|(_, path)| !path.starts_with(model::USER_DIR))
        {
            let at = |problem: String| Err(Mistake::at(format!("/{index}"), problem));
            if path.as_os_str().is_empty() {
                return at("name a file or a folder".into());
            }
            *path = self.absolute(path)?;
            if !(self.skip_secrets || self.is_rotating || path.exists()) {
                return at(format!("there is no file or folder `{}`", path.display()));
            }
        }
        // A process may always use its own folder.
        paths.retain(|path| !path.starts_with(model::USER_DIR));
        Ok(())
    }

    /// Makes a program's path absolute, since it starts in another folder than the gateway's.
    fn locate(&self, command: &mut [String]) -> Result<(), Mistake> {
        if let Some(program) =
            command.first_mut().filter(|program| program.contains('/') && !program.starts_with("$("))
        {
            *program = self.absolute(program.as_ref())?.to_string_lossy().into_owned();
        }
        Ok(())
    }

    /// `{user_dir}` becomes an absolute path when a process starts.
    fn absolute(&self, written: &Path) -> Result<PathBuf, Mistake> {
        if written.starts_with(model::USER_DIR) {
            return Ok(written.into());
        }
        std::path::absolute(self.path(written)).map_err(|error| Mistake::at("", error))
    }

    fn reveal(&self, secret: &mut Secret) -> Result<(), ReadError> {
        *secret = match secret {
            _ if self.skip_secrets && secret.reads_host() => Secret::Redacted,
            Secret::Formula(written) => formula::compose(self, written)?,
            Secret::Env(name) => {
                let value = std::env::var(&name).map_err(|_| ReadError::UnsetVariable(name.clone()))?;
                Secret::Value(without_line_break(&value).into())
            }
            Secret::File(path) => {
                self.note_secret_file(self.path(path));
                self.sources.borrow_mut().secret(self.path(path))?
            }
            _ => return Ok(()),
        };
        Ok(())
    }
}

/// An OpenAPI file, with the files that it refers to.
pub fn read_document(path: &Path) -> Result<String, ReadError> {
    read_document_noting(path, drop)
}

/// `note` is given each file that the document refers to.
fn read_document_noting(path: &Path, note: impl Fn(PathBuf)) -> Result<String, ReadError> {
    let text = read_text(path, openapi::MAX_DOCUMENT_BYTES)?;
    let read = |relative: &Path| {
        let sibling = path.with_file_name(relative);
        // A folder is no part of a document, and must not become read-only.
        if !sibling.is_dir() {
            note(sibling.clone());
        }
        // Opening a pipe or a device could wait for ever.
        match sibling.is_file() {
            true => read_text(&sibling, openapi::MAX_DOCUMENT_BYTES),
            false => Err(ReadError::NoFile(sibling)),
        }
    };
    openapi::bundle(path.file_name().unwrap_or_default().as_ref(), text, |path| {
        read(path).map_err(|error| error.to_string())
    })
    .map_err(|flaw| ReadError::Document { path: path.into(), flaw: flaw.to_string() })
}
