//! Finding the file, and reading it whole or for its database alone.

use std::path::{Path, PathBuf};

use model::{Mistake, Resource, Resources};

use super::{Config, Host, YamlFile};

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
}

impl ConfigArg {
    pub fn file(&self) -> anyhow::Result<YamlFile> {
        let default = Some(Path::new(DEFAULT_FILE)).filter(|path| path.exists());
        self.config.as_deref().or(default).map_or_else(|| Ok(YamlFile::default()), YamlFile::read)
    }

    /// For a job that works on the database alone, where no secret but the database's may be at hand.
    pub fn settings(&self) -> anyhow::Result<Config> {
        let file = self.file()?;
        let (host, Config { data_dir, database_url, .. }) = (Host::beside(&file), file.parse()?);
        Config { data_dir: host.path(&data_dir), database_url, ..Config::default() }.completed(&host, &file)
    }

    pub fn load(&self) -> anyhow::Result<Loaded> {
        let file = self.file()?;
        Loaded::new(&Host::beside(&file), file)
    }
}

impl Loaded {
    pub fn new(host: &Host, file: YamlFile) -> anyhow::Result<Self> {
        let (config, resources) = Config::read(host, &file)?;
        let resources =
            host.resolve(resources).and_then(Resources::checked).map_err(|mistake| file.locate(mistake))?;
        Ok(Self { file, config, resources })
    }

    pub fn take_resources(&mut self) -> Vec<Resource> {
        self.resources.drain(..).map(|(_, resource)| resource).collect()
    }

    /// What is legal but probably not meant.
    pub fn warnings(&self) -> Vec<String> {
        let mut doubts = Vec::new();
        let is_configured =
            |name: &str| self.config.issuers.iter().any(|issuer| issuer.name.as_str() == name);
        for (pointer, resource) in &self.resources {
            for (index, member) in resource.as_role().into_iter().flat_map(|role| &role.members).enumerate() {
                if let Some(issuer) = member.kind().issuer().filter(|issuer| !is_configured(issuer)) {
                    let doubt = format!("`{member}` matches nobody: this file has no issuer `{issuer}`");
                    doubts.push(Mistake::at(format!("{pointer}/members/{index}"), doubt));
                }
            }
        }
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
