//! Finding the file, and reading it whole or for its database alone.

use std::path::{Path, PathBuf};

use model::{AuditSettings, Membership, Mistake, Name, Resource, Sink};

use crate::sources::Sources;
use crate::{Config, Host, SecretFiles, YamlFile};

const DEFAULT_FILE: &str = "toolgate.yaml";

#[derive(Clone, clap::Args)]
pub struct ConfigArg {
    /// The configuration file [default: ./toolgate.yaml, if there is one]
    #[arg(long, short, value_name = "FILE", env = "TOOLGATE_CONFIG")]
    pub config: Option<PathBuf>,
}

/// A file whose references to the host are resolved, and whose content is checked.
pub struct Loaded {
    pub file: YamlFile,
    pub config: Config,
    /// Each with its JSON Pointer in the file.
    pub resources: Vec<(String, Resource)>,
    /// What the processes of servers must not read, or must not change.
    pub private_paths: sandbox::Protected,
    sources: Sources,
}

impl ConfigArg {
    pub fn file(&self) -> anyhow::Result<YamlFile> {
        let default = Some(Path::new(DEFAULT_FILE)).filter(|path| path.exists());
        self.config.as_deref().or(default).map_or_else(|| Ok(YamlFile::default()), YamlFile::read)
    }

    /// For a job that works on the database alone, where no secret but the database's may be at hand.
    pub fn settings(&self) -> anyhow::Result<Config> {
        let file = self.file()?;
        let (host, Config { data_dir, database_url, audit, .. }) = (Host::beside(&file), file.parse()?);
        let audit = AuditSettings { sink: Sink { url: audit.sink.url, ..Sink::default() }, ..audit };
        Config { data_dir: host.path(&data_dir), database_url, audit, ..Config::default() }
            .completed(&host, &file)
    }

    /// For `serve`.
    pub fn load(&self) -> anyhow::Result<Loaded> {
        let file = self.file()?;
        let mut host = Host::beside(&file);
        host.defer_documents = true;
        Loaded::new(&host, file)
    }
}

impl Loaded {
    pub fn new(host: &Host, file: YamlFile) -> anyhow::Result<Self> {
        let (config, resources) = Config::read(host, &file)?;
        let resources = host
            .resolve(resources)
            .and_then(|resources| resources.checked(policy::check))
            .map_err(|mistake| file.locate(mistake))?;
        for (pointer, server) in
            resources.iter().filter_map(|(pointer, resource)| Some((pointer, resource.as_server()?)))
        {
            server
                .with_named_secrets(&config.secrets)
                .map_err(|mistake| file.locate(mistake.within(pointer)))?;
            if server.is_sandboxed() && !host.skip_secrets {
                sandbox::check_support(&(&server.strict_sandbox()).into()).map_err(|error| {
                    file.locate(Mistake::at(
                        pointer,
                        format!("server `{}` is refused, since {error}", server.name),
                    ))
                })?;
            }
        }
        let private_paths = config.private_paths(host, &file, &resources);
        Ok(Self { file, config, resources, private_paths, sources: host.sources.take().worth_keeping() })
    }

    /// The values that its `{file: PATH}` secrets had.
    pub fn secret_files(&self) -> &SecretFiles {
        &self.sources.secrets
    }

    /// The same text, documents and skills, whatever is on the disk now, with these values for its secret files.
    pub fn with_secret_files(&self, secrets: SecretFiles) -> anyhow::Result<Self> {
        let (mut host, mut sources) = (Host::beside(&self.file), self.sources.clone());
        sources.secrets = secrets;
        (host.is_rotating, host.sources) = (true, sources.into());
        Self::new(&host, self.file.clone())
    }

    pub fn take_resources(&mut self) -> Vec<Resource> {
        self.resources.drain(..).map(|(_, resource)| resource).collect()
    }

    /// What is legal but probably not meant.
    pub fn warnings(&self) -> Vec<String> {
        let mut doubts = Vec::new();
        let is_configured =
            |name: &str| self.config.issuers.iter().any(|issuer| issuer.name.as_str() == name);
        let has_role = |name: &Name| {
            self.resources
                .iter()
                .filter_map(|(_, resource)| resource.as_role())
                .any(|role| role.name == *name)
        };
        for (pointer, resource) in &self.resources {
            let of_role = resource.as_role().map(|role| (pointer.clone(), &role.members));
            let shares = resource.as_server().into_iter().flat_map(|server| server.access.iter().enumerate());
            for (place, members) in shares
                .map(|(index, share)| (format!("{pointer}/access/{index}"), &share.members))
                .chain(of_role)
            {
                for (index, member) in members.iter().map(Membership::member).enumerate() {
                    if let Some(issuer) = member.kind().issuer().filter(|issuer| !is_configured(issuer)) {
                        let doubt = format!("`{member}` matches nobody: this file has no issuer `{issuer}`");
                        doubts.push(Mistake::at(format!("{place}/members/{index}"), doubt));
                    }
                }
            }
            for (index, rule) in resource.as_role().into_iter().flat_map(|role| &role.rules).enumerate() {
                if let Some(by) = rule.by.as_ref().filter(|by| !has_role(by)) {
                    let doubt =
                        format!("this file has no role `{by}`; unless one is stored, nobody can approve");
                    doubts.push(Mistake::at(format!("{pointer}/rules/{index}/by"), doubt));
                }
            }
        }
        doubts.extend(self.servers_in_data_folder());
        for (index, issuer) in self.config.issuers.iter().enumerate() {
            let url = issuer.jwks_url.as_ref().unwrap_or(&issuer.url).url();
            if url.scheme() == "http" && !matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
            {
                doubts.push(Mistake::at(
                    format!("/issuers/{index}"),
                    "this issuer's keys are fetched without TLS",
                ));
            }
        }
        doubts.into_iter().map(|doubt| self.file.locate(doubt).to_string()).collect()
    }
}
