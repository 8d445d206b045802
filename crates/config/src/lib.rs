//! The operator's file.

mod env_file;
mod environment;
mod error;
mod files;
mod host;
mod loading;
mod outline;
mod private_paths;
mod reloading;
pub mod root_keys;
mod schema;
mod skill_folder;
mod sources;
mod yaml;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow};
use model::{
    AddressRange, ApprovalSettings, AuditSettings, DiscoverySettings, EgressSettings, Interval, Issuer,
    Mistake, NamedSecret, OauthSettings, Profile, Rate, Resources, ResultSettings, Role, SearchSettings,
    Secret, Server, Skill, WebUrl,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::env_file::read_env_file;
pub use self::error::ReadError;
pub use self::files::{read_bytes, read_text};
pub use self::host::{Host, read_document};
pub use self::loading::{ConfigArg, Loaded};
pub use self::schema::json_schema;
pub use self::skill_folder::read_skill;
pub use self::sources::{SecretFiles, read_secret};
pub use self::yaml::YamlFile;

const SQLITE_FILE: &str = "toolgate.db";

/// A Toolgate configuration file. Every key is optional.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The gateway listens on this IP address and port. Port 0 takes any free port. The default is `127.0.0.1:8080`.
    #[schema(value_type = String)]
    pub listen: SocketAddr,
    /// If this second address and port is set, the admin API and the console are served only there.
    #[schema(value_type = Option<String>)]
    pub admin_listen: Option<SocketAddr>,
    /// People reach `admin_listen` at this URL, which may have a path. The default is `public_url` with the port of `admin_listen`.
    pub admin_url: Option<WebUrl>,
    /// The gateway serves Prometheus metrics on this address and port, and asks for no token there.
    #[schema(value_type = Option<String>)]
    pub metrics_listen: Option<SocketAddr>,
    /// Clients reach the gateway at this URL, which may have a path, and the audiences of tokens start with it. The default is
    /// the address in `listen`.
    pub public_url: Option<WebUrl>,
    /// This folder holds the SQLite file, generated keys and any downloaded search model. The default is `.toolgate`.
    #[schema(value_type = String)]
    pub data_dir: PathBuf,
    /// The gateway uses the PostgreSQL database at this `postgres://` URL. The default is SQLite in `data_dir`.
    pub database_url: Option<Secret>,
    /// This is the first admin key, of at least 32 characters. The value `disabled` retires the key, even if its environment
    /// variable is set. The default is a key generated into `data_dir`.
    pub admin_key: Option<Secret>,
    #[serde(deserialize_with = "model::or_empty")]
    pub tls: TlsSettings,
    #[serde(deserialize_with = "model::or_empty")]
    pub egress: EgressSettings,
    #[serde(deserialize_with = "model::or_empty")]
    pub audit: AuditSettings,
    #[serde(deserialize_with = "model::or_empty")]
    pub approvals: ApprovalSettings,
    #[serde(deserialize_with = "model::or_empty")]
    pub oauth: OauthSettings,
    #[serde(deserialize_with = "model::or_empty")]
    pub discovery: DiscoverySettings,
    #[serde(deserialize_with = "model::or_empty")]
    pub search: SearchSettings,
    #[serde(deserialize_with = "model::or_empty")]
    pub results: ResultSettings,
    #[serde(deserialize_with = "model::or_empty")]
    pub scripts: model::ScriptSettings,
    #[serde(deserialize_with = "model::or_empty")]
    pub history: model::HistorySettings,
    #[serde(deserialize_with = "model::or_empty")]
    pub registry: model::RegistrySettings,
    /// The gateway accepts these names in the `Host` header, besides the host of `public_url` and loopback.
    #[serde(deserialize_with = "model::or_empty")]
    pub allowed_hosts: Vec<String>,
    /// Web pages at these origins may call the gateway, besides the gateway's own pages.
    #[serde(deserialize_with = "model::or_empty")]
    pub allowed_origins: Vec<WebUrl>,
    /// The gateway believes the `X-Forwarded-For` header of requests that come from these addresses.
    #[serde(deserialize_with = "model::or_empty")]
    pub trusted_proxies: Vec<AddressRange>,
    /// One address may send this many requests without a valid token. The default is `600/min`.
    pub anonymous_rate: Rate,
    /// The gateway lists each server's tools again at this interval. The default is `1m`.
    pub catalog_refresh: Option<Interval>,
    /// An MCP request, the body of a call or a form in the console may have this many bytes. The value is at least 1024. The
    /// default is `16777216`.
    pub max_request_bytes: usize,
    /// Each replica serves this many MCP requests and calls at once. Further requests get 503. The default is `10000`.
    pub max_concurrent_requests: usize,
    /// The gateway keeps its memory within this many bytes. The value is at least 134217728 (128 MiB). The default is the
    /// cgroup's limit, or else 1 GiB.
    pub memory_limit_bytes: Option<usize>,
    /// A client has this long to send a request, and to take each part of a reply. The default is `60s`.
    pub client_timeout: Option<Interval>,
    #[serde(deserialize_with = "model::or_empty")]
    pub shutdown: ShutdownSettings,
    /// A tool's name on `/mcp` has at most this many characters. The value is from 43 to 128. The default is `48`.
    pub tool_name_length: usize,
    /// The gateway accepts tokens from these identity providers.
    #[serde(deserialize_with = "model::or_empty")]
    pub issuers: Vec<Issuer>,
    /// Servers can refer to these secrets by name, as `{secret: NAME}`.
    #[serde(deserialize_with = "model::or_empty")]
    pub secrets: Vec<NamedSecret>,
    /// The gateway offers the tools of these servers.
    #[serde(deserialize_with = "model::or_empty")]
    pub servers: Vec<Server>,
    /// These roles say who may call which tools, and who may run the gateway.
    #[serde(deserialize_with = "model::or_empty")]
    pub roles: Vec<Role>,
    /// Each profile is a further MCP endpoint that shows a selection of the tools.
    #[serde(deserialize_with = "model::or_empty")]
    pub profiles: Vec<Profile>,
    /// The gateway offers these skills to agents.
    #[serde(deserialize_with = "model::or_empty")]
    pub skills: Vec<Skill>,
    /// These guards inspect what passes between callers and servers.
    #[serde(deserialize_with = "model::or_empty")]
    pub guards: Vec<model::Guard>,
}

/// With a certificate and a key, the gateway serves HTTPS. It reads both files again when they change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TlsSettings {
    /// This PEM file holds the certificate chain.
    #[schema(value_type = Option<String>)]
    pub cert: Option<PathBuf>,
    /// This PEM file holds the private key.
    #[schema(value_type = Option<String>)]
    pub key: Option<PathBuf>,
}

impl TlsSettings {
    /// The chain and the key.
    pub fn files(&self) -> Option<[PathBuf; 2]> {
        Some([self.cert.clone()?, self.key.clone()?])
    }
}

/// These settings say how the gateway stops on SIGTERM or SIGINT.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ShutdownSettings {
    /// The gateway goes on serving for this long after it reports that it is not ready, so that load balancers can notice. The
    /// default is no delay.
    delay: Option<Interval>,
    /// After the delay, running calls have this long to finish. The default is `25s`.
    timeout: Option<Interval>,
}

impl ShutdownSettings {
    pub fn delay(&self) -> Duration {
        self.delay.as_ref().map_or(Duration::ZERO, Interval::duration)
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.as_ref().map_or(Duration::from_secs(25), Interval::duration)
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            admin_listen: None,
            admin_url: None,
            metrics_listen: None,
            public_url: None,
            data_dir: ".toolgate".into(),
            database_url: None,
            admin_key: None,
            tls: TlsSettings::default(),
            egress: EgressSettings::default(),
            audit: AuditSettings::default(),
            approvals: ApprovalSettings::default(),
            oauth: OauthSettings::default(),
            discovery: DiscoverySettings::default(),
            search: SearchSettings::default(),
            results: ResultSettings::default(),
            scripts: model::ScriptSettings::default(),
            history: model::HistorySettings::default(),
            registry: model::RegistrySettings::default(),
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            trusted_proxies: Vec::new(),
            anonymous_rate: "600/min".parse().expect("the literal is a rate"),
            catalog_refresh: None,
            max_request_bytes: 16 * 1024 * 1024,
            max_concurrent_requests: 10_000,
            memory_limit_bytes: None,
            client_timeout: None,
            shutdown: ShutdownSettings::default(),
            tool_name_length: catalog::DEFAULT_NAME_LENGTH,
            issuers: Vec::new(),
            secrets: Vec::new(),
            servers: Vec::new(),
            roles: Vec::new(),
            profiles: Vec::new(),
            skills: Vec::new(),
            guards: Vec::new(),
        }
    }
}

impl Config {
    /// The settings, with the environment laid over them, and the file's resources as they are written.
    pub fn read(host: &Host, file: &YamlFile) -> anyhow::Result<(Self, Resources)> {
        let mut config: Self = file.parse()?;
        let paths = [&mut config.tls.cert, &mut config.tls.key, &mut config.egress.ca_bundle];
        let assertions = config
            .issuers
            .iter_mut()
            .filter_map(|issuer| Some(&mut issuer.login.as_mut()?.client_assertion_file));
        for path in paths.into_iter().chain(assertions).flatten().chain([&mut config.data_dir]) {
            *path = host.path(path);
        }
        if let (Some(model), None) = (&mut config.search.model, &config.search.url)
            && let Ok(folder) = host.path(model.as_ref()).canonicalize()
        {
            *model = folder.to_string_lossy().into_owned();
        }
        config.note_secret_files(host);
        // Read first, since `disabled` wins over the variable. A failure counts only if this is the one in force.
        host.read_for("admin_key".into());
        _ = config.admin_key.as_mut().filter(|_| !host.skip_secrets).map(|key| host.reveal_setting(key));
        let mut config = config.completed(host, file)?;
        let resources = Resources {
            servers: config.servers.split_off(0),
            roles: config.roles.split_off(0),
            profiles: config.profiles.split_off(0),
            skills: config.skills.split_off(0),
            guards: config.guards.split_off(0),
        };
        Ok((config, resources))
    }

    fn completed(mut self, host: &Host, file: &YamlFile) -> anyhow::Result<Self> {
        environment::overlay(&mut self)?;
        self.resolve_and_check(host)
            .map_err(|mistake| environment::blame(&mistake).unwrap_or_else(|| file.locate(mistake)))?;
        Ok(self)
    }

    fn resolve_and_check(&mut self, host: &Host) -> Result<(), Mistake> {
        for (user, (pointer, secret)) in self.users_of_secrets().into_iter().zip(self.all_secrets()) {
            host.read_for(user);
            host.reveal_setting(secret).map_err(|why| Mistake::at(pointer, why))?;
        }
        if let Some(url) = self.database_url.as_ref().and_then(Secret::value) {
            store::Location::postgres(url).map_err(|why| Mistake::at("/database_url", why))?;
        }
        let is_weak = |key: &str| {
            key != "disabled"
                && (key.len() < authn::MIN_ADMIN_KEY_LENGTH
                    || !key.bytes().all(|byte| byte.is_ascii_graphic()))
        };
        if self.admin_key.as_ref().and_then(Secret::value).is_some_and(is_weak) {
            let needed = format!(
                "an admin key is at least {} ASCII characters with no space, or `disabled`",
                authn::MIN_ADMIN_KEY_LENGTH
            );
            return Err(Mistake::at("/admin_key", needed));
        }
        for (pointer, url) in [("/public_url", &self.public_url), ("/admin_url", &self.admin_url)] {
            if let Some(Err(error)) = url.as_ref().map(|url| model::BaseUrl::new(&url.url())) {
                return Err(Mistake::at(pointer, error.to_string()));
            }
        }
        if self.admin_url.is_some() && self.admin_listen.is_none() {
            return Err(Mistake::at("/admin_url", "`admin_url` needs `admin_listen`"));
        }
        if self.tls.cert.is_some() != self.tls.key.is_some() {
            return Err(Mistake::at("/tls", "`tls` needs both `cert` and `key`"));
        }
        if !(catalog::MIN_NAME_LENGTH..=128).contains(&self.tool_name_length) {
            return Err(Mistake::at(
                "/tool_name_length",
                format!("it must be from {} to 128", catalog::MIN_NAME_LENGTH),
            ));
        }
        if self.max_request_bytes < 1024 {
            return Err(Mistake::at("/max_request_bytes", "it must be at least 1024"));
        }
        if self.max_concurrent_requests == 0 {
            return Err(Mistake::at("/max_concurrent_requests", "it must be at least 1"));
        }
        if self.memory_limit_bytes.is_some_and(|bytes| bytes < 128 * 1024 * 1024) {
            return Err(Mistake::at(
                "/memory_limit_bytes",
                "it must be at least 134217728, which is 128 MiB",
            ));
        }
        egress::check_proxy(&self.egress).map_err(|why| Mistake::at("/egress/proxy", why))?;
        self.search.check().map_err(|mistake| mistake.within("/search"))?;
        self.scripts.check().map_err(|mistake| mistake.within("/scripts"))?;
        self.registry.check().map_err(|mistake| mistake.within("/registry"))?;
        self.audit.check().map_err(|mistake| mistake.within("/audit"))?;
        self.approvals.check().map_err(|mistake| mistake.within("/approvals"))?;
        NamedSecret::check_all(&self.secrets).map_err(|mistake| mistake.within("/secrets"))?;
        self.oauth.check().map_err(|mistake| mistake.within("/oauth"))?;
        Issuer::check_all(&self.issuers).map_err(|mistake| mistake.within("/issuers"))
    }

    /// Every secret among the settings, with its place.
    fn all_secrets(&mut self) -> Vec<(String, &mut Secret)> {
        let mut all = vec![
            ("/database_url".to_owned(), self.database_url.as_mut()),
            ("/admin_key".to_owned(), self.admin_key.as_mut()),
            ("/egress/proxy".to_owned(), self.egress.proxy.as_mut()),
            ("/search/api_key".to_owned(), self.search.api_key.as_mut()),
            ("/audit/sink/token".to_owned(), self.audit.sink.token.as_mut()),
            ("/approvals/webhook/url".to_owned(), self.approvals.webhook.url.as_mut()),
            ("/approvals/webhook/secret".to_owned(), self.approvals.webhook.secret.as_mut()),
        ];
        for (index, named) in self.secrets.iter_mut().enumerate() {
            all.push((format!("/secrets/{index}/value"), Some(&mut named.value)));
        }
        for (index, client) in self.oauth.clients.iter_mut().enumerate() {
            all.push((format!("/oauth/clients/{index}/secret"), client.secret.as_mut()));
        }
        for (index, Issuer { login, introspection, .. }) in self.issuers.iter_mut().enumerate() {
            let place = |section| format!("/issuers/{index}/{section}/client_secret");
            all.push((place("login"), login.as_mut().and_then(|login| login.client_secret.as_mut())));
            all.push((
                place("introspection"),
                introspection.as_mut().map(|introspection| &mut introspection.client_secret),
            ));
        }
        all.into_iter().filter_map(|(pointer, secret)| Some((pointer, secret?))).collect()
    }

    pub async fn open_store(&self) -> anyhow::Result<store::Store> {
        if self.database_url.is_none() {
            self.data_file(SQLITE_FILE)?;
        }
        Ok(store::Store::open(&self.database()?).await?)
    }

    pub fn database(&self) -> anyhow::Result<store::Location> {
        match self.database_url.as_ref().and_then(Secret::value) {
            Some(url) => store::Location::postgres(url).map_err(|why| anyhow!(why)),
            None => Ok(store::Location::Sqlite(self.data_dir.join(SQLITE_FILE))),
        }
    }

    /// The path of a file in `data_dir`, which is made, for its owner alone, if it is missing.
    pub fn data_file(&self, name: &str) -> anyhow::Result<PathBuf> {
        let mut builder = std::fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(&self.data_dir);
        created.with_context(|| format!("cannot create the data folder {}", self.data_dir.display()))?;
        // The default folder is often in a project's repository, and it holds the keys.
        let ignored = self.data_dir.join(".gitignore");
        if self.data_dir.ends_with(".toolgate")
            && self.data_dir.with_file_name(".git").exists()
            && !ignored.exists()
        {
            _ = std::fs::write(ignored, "*\n");
        }
        Ok(self.data_dir.join(name))
    }
}
