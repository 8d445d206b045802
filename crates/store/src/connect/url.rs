//! A `postgres://` URL, read as libpq reads it. The driver takes one host only, and skips parameters that it doesn't know.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

const DEFAULT_PORT: u16 = 5432;
const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Each stands in for a parameter that the URL lacks. The driver itself reads those for the user, password and database.
const VARIABLES: [(&str, &str); 16] = [
    ("PGAPPNAME", "application_name"),
    ("PGCHANNELBINDING", "channel_binding"),
    ("PGCONNECT_TIMEOUT", "connect_timeout"),
    ("PGGSSENCMODE", "gssencmode"),
    ("PGHOST", "host"),
    ("PGHOSTADDR", "hostaddr"),
    ("PGPORT", "port"),
    ("PGREQUIREAUTH", "require_auth"),
    ("PGREQUIREPEER", "requirepeer"),
    ("PGSERVICE", "service"),
    ("PGSSLCRL", "sslcrl"),
    ("PGSSLCRLDIR", "sslcrldir"),
    ("PGSSLMINPROTOCOLVERSION", "ssl_min_protocol_version"),
    ("PGSSLMODE", "sslmode"),
    ("PGSSLROOTCERT", "sslrootcert"),
    ("PGTARGETSESSIONATTRS", "target_session_attrs"),
];

#[derive(Clone)]
pub struct PostgresUrl {
    /// At least one, in the order in which they are tried.
    pub(super) hosts: Vec<Host>,
    /// For each address of each host.
    pub(super) connect_timeout: Duration,
    /// Whether a standby will not do.
    pub(super) needs_writes: bool,
    /// The files of the authorities, the client's certificate and its key.
    pub(super) tls_files: [Option<PathBuf>; 3],
}

#[derive(Clone)]
pub(super) struct Host {
    pub options: PgConnectOptions,
    /// From `hostaddr`.
    pub address: Option<IpAddr>,
}

/// None repeats a value, since a mistake in the URL can put a piece of the password anywhere.
#[derive(Debug, thiserror::Error)]
pub enum UrlError {
    #[error("a database URL starts with postgres://; leave it out to use SQLite")]
    Scheme,
    #[error("the database URL is unusable: {0}; in a password, percent-encode any of / ? % &")]
    Malformed(&'static str),
    #[error("the database URL's `{name}` {why}")]
    Parameter { name: String, why: &'static str },
    #[error("the database URL is unusable: {0}")]
    Unusable(Box<dyn std::error::Error + Send + Sync>),
}

type Parameters = BTreeMap<String, String>;

impl PostgresUrl {
    pub(super) fn parse(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self, UrlError> {
        let from_variables =
            VARIABLES.iter().filter_map(|(key, name)| Some(((*name).to_owned(), variable(key)?)));
        let mut given: Parameters = from_variables.collect();
        given.extend(split(url)?);
        given.retain(|_, value| !value.is_empty());

        let connect_timeout = match given.remove("connect_timeout").map(|seconds| seconds.parse::<i32>()) {
            // To libpq that is no limit, but a host that hangs must not hide the next.
            None | Some(Ok(..=0)) => DEFAULT_CONNECT_TIMEOUT,
            Some(Ok(seconds)) => Duration::from_secs(seconds.max(2).unsigned_abs().into()),
            Some(Err(_)) => return Err(refuse("connect_timeout", "must be a whole number of seconds")),
        };
        let needs_writes = match given.remove("target_session_attrs").as_deref() {
            None | Some("any") => false,
            Some("read-write" | "primary") => true,
            Some(_) => {
                return Err(refuse(
                    "target_session_attrs",
                    "must be read-write, primary or any, since the gateway writes",
                ));
            }
        };
        let (mode, trusts_system) = take_tls(&mut given)?;
        let endpoints = take_endpoints(&mut given)?;
        let name = given.remove("fallback_application_name").unwrap_or_else(|| "toolgate".into());
        given.entry("application_name".into()).or_insert(name);

        let mut common = Url::parse("postgres:///").map_err(|error| UrlError::Unusable(error.into()))?;
        for (name, value) in &given {
            if is_for_driver(name, value)? {
                common.query_pairs_mut().append_pair(name, value);
            }
        }
        let hosts = endpoints.into_iter().map(|(name, port, address)| {
            // By way of a URL, the driver also looks for this host's password in `.pgpass`.
            let mut url = common.clone();
            url.query_pairs_mut().append_pair("host", &name).append_pair("port", &port.to_string());
            let options =
                PgConnectOptions::from_url(&url).map_err(|error| UrlError::Unusable(error.into()))?;
            // A PgBouncer turns away a client that sends `extra_float_digits`.
            let options = options.host(&name).extra_float_digits(None).disable_statement_logging();
            let options = options.ssl_mode(if name.starts_with('/') { PgSslMode::Disable } else { mode });
            let options = if trusts_system { options.ssl_root_cert_from_pem(Vec::new()) } else { options };
            Ok(Host { options, address })
        });
        let tls_files = ["sslrootcert", "sslcert", "sslkey"].map(|name| {
            let in_variable =
                || variable(&format!("PG{}", name.to_uppercase())).filter(|_| name != "sslrootcert");
            given.get(name).cloned().or_else(in_variable).map(PathBuf::from)
        });
        Ok(Self { hosts: hosts.collect::<Result<_, UrlError>>()?, connect_timeout, needs_writes, tls_files })
    }

    pub fn tls_files(&self) -> impl Iterator<Item = &Path> {
        self.tls_files.iter().flatten().map(PathBuf::as_path)
    }

    /// Whether both lead to the same data, whoever connects and however.
    pub fn is_same_database(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|url| (url.to_string(), url.hosts[0].options.get_options()));
        ours == theirs
    }

    /// The driver would read the files for each connection, and so meet a renewal that is half done. One that can't be
    /// read is left to the driver, which says so if it needs it.
    pub(super) fn with_files_read(mut self) -> Self {
        let [roots, cert, key] = self.tls_files.each_ref().map(|path| std::fs::read(path.as_ref()?).ok());
        for Host { options, .. } in &mut self.hosts {
            let with_roots =
                roots.iter().cloned().fold(options.clone(), PgConnectOptions::ssl_root_cert_from_pem);
            let with_cert = cert.iter().fold(with_roots, PgConnectOptions::ssl_client_cert_from_pem);
            *options = key.iter().fold(with_cert, PgConnectOptions::ssl_client_key_from_pem);
        }
        self
    }
}

/// Never shows the password.
impl Display for PostgresUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = &self.hosts[0].options;
        let hosts = Vec::from_iter(self.hosts.iter().map(Host::to_string));
        write!(f, "{} at {}", first.get_database().unwrap_or(first.get_username()), hosts.join(","))
    }
}

impl Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.options.get_host(), self.options.get_port()) {
            (name, port) if name.contains(':') && !name.starts_with('/') => write!(f, "[{name}]:{port}"),
            (name, port) => write!(f, "{name}:{port}"),
        }
    }
}

fn refuse(name: &str, why: &'static str) -> UrlError {
    UrlError::Parameter { name: name.into(), why }
}

fn decode(text: &str) -> Result<String, UrlError> {
    let decoded = percent_decode_str(text).decode_utf8().ok().filter(|text| !text.contains('\0'));
    Ok(decoded.ok_or(UrlError::Malformed("a percent sign starts something that is not text"))?.into())
}

/// Every part of the URL as the parameter that it stands for.
fn split(url: &str) -> Result<Parameters, UrlError> {
    let rest =
        url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://")).ok_or(UrlError::Scheme)?;
    // A secret that comes from a file often ends in a line break.
    let rest = rest.trim_end();
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (account, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = account.split_once(':').unwrap_or((account, ""));
    let (names, ports): (Vec<_>, Vec<_>) = hosts.split(',').map(split_host).collect::<Result<_, _>>()?;
    let (names, ports) = (names.join(","), ports.join(","));

    let mut given = Parameters::new();
    for (name, value) in
        [("user", user), ("password", password), ("dbname", database), ("host", &names), ("port", &ports)]
    {
        if !value.is_empty() {
            given.insert(name.into(), decode(value)?);
        }
    }
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').ok_or(UrlError::Malformed("a parameter has no `=`"))?;
        let name = decode(name)?;
        let (name, value) = match (name.as_str(), value) {
            ("ssl", "true") | ("requiressl", "1") => {
                // It must not lower a stricter mode.
                given.entry("sslmode".into()).or_insert("require".into());
                continue;
            }
            // Most libraries write its spaces so.
            ("options", _) => ("options", value.replace('+', " ")),
            ("ssl-mode", _) => ("sslmode", value.into()),
            ("ssl-root-cert" | "ssl-ca", _) => ("sslrootcert", value.into()),
            ("ssl-cert", _) => ("sslcert", value.into()),
            ("ssl-key", _) => ("sslkey", value.into()),
            (name, _) if name.chars().all(|char| char.is_ascii_alphanumeric() || "_-.[]".contains(char)) => {
                (name, value.into())
            }
            _ => return Err(UrlError::Malformed("a parameter's name is no name")),
        };
        given.insert(name.into(), decode(&value)?);
    }
    Ok(given)
}

fn split_host(host: &str) -> Result<(&str, &str), UrlError> {
    let malformed = UrlError::Malformed("a host must be NAME, NAME:PORT or [IPV6]:PORT");
    let parts = match host.strip_prefix('[').map(|rest| rest.split_once(']')) {
        None => Some(host.split_once(':').unwrap_or((host, ""))),
        Some(Some((address, ""))) => Some((address, "")),
        Some(Some((address, rest))) => rest.strip_prefix(':').map(|port| (address, port)),
        Some(None) => None,
    };
    parts.filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit())).ok_or(malformed)
}

/// Each host's name, port and fixed address.
fn take_endpoints(given: &mut Parameters) -> Result<Vec<(String, u16, Option<IpAddr>)>, UrlError> {
    let [names, ports, addresses] = ["host", "port", "hostaddr"].map(|name| {
        given.remove(name).map_or(Vec::new(), |list| list.split(',').map(String::from).collect())
    });
    let count = names.len().max(addresses.len()).max(1);
    if !names.is_empty() && !addresses.is_empty() && names.len() != addresses.len() {
        return Err(refuse("hostaddr", "must have one address for each host"));
    }
    if ports.len() > 1 && ports.len() != count {
        return Err(refuse("port", "must have one port for all hosts, or one for each"));
    }
    let endpoint = |index| {
        let item = |list: &[String], index: usize| list.get(index).filter(|item| !item.is_empty()).cloned();
        let port = item(&ports, if ports.len() == 1 { 0 } else { index })
            .map_or(Ok(DEFAULT_PORT), |port| port.parse());
        let port =
            port.ok().filter(|port| *port > 0).ok_or_else(|| refuse("port", "must be from 1 to 65535"))?;
        let address = item(&addresses, index).map(|address| address.parse()).transpose();
        let address = address.map_err(|_| refuse("hostaddr", "must be an IP address"))?;
        let name = item(&names, index).or(item(&addresses, index));
        let name = name.unwrap_or_else(|| PgConnectOptions::new_without_pgpass().get_host().into());
        Ok((name.trim_matches(['[', ']']).into(), port, address))
    };
    (0..count).map(endpoint).collect()
}

/// The mode, and whether `sslrootcert` names the system's authorities.
fn take_tls(given: &mut Parameters) -> Result<(PgSslMode, bool), UrlError> {
    let mode = given.remove("sslmode").map(|mode| mode.parse::<PgSslMode>()).transpose();
    let mode = mode.map_err(|_| {
        refuse("sslmode", "must be disable, allow, prefer, require, verify-ca or verify-full")
    })?;
    // The driver trusts the system's authorities beside those in `sslrootcert`. Anyone can get a certificate from one of
    // those, so a certificate proves nothing unless the name in it is checked too.
    let mode = match (mode, given.get("sslrootcert").map(String::as_str)) {
        (None | Some(PgSslMode::VerifyFull), Some("system")) => {
            given.remove("sslrootcert");
            return Ok((PgSslMode::VerifyFull, true));
        }
        (_, Some("system")) => return Err(refuse("sslmode", "must be verify-full with sslrootcert=system")),
        (Some(PgSslMode::VerifyCa), None) => {
            return Err(refuse(
                "sslmode",
                "can be verify-ca only with a file as `sslrootcert`; use verify-full",
            ));
        }
        (Some(PgSslMode::Require | PgSslMode::VerifyCa), Some(_)) => PgSslMode::VerifyFull,
        // To the driver, `allow` means never.
        (None | Some(PgSslMode::Allow), _) => PgSslMode::Prefer,
        (Some(mode), _) => mode,
    };
    Ok((mode, false))
}

/// False for one that asks for what happens anyway, or for nothing that matters.
fn is_for_driver(name: &str, value: &str) -> Result<bool, UrlError> {
    let why = match (name, value) {
        ("user" | "password" | "dbname" | "application_name" | "options" | "sslrootcert" | "sslcert" | "sslkey", _) => {
            return Ok(true);
        }
        _ if name.starts_with("options[") && name.ends_with(']') => return Ok(true),
        // The gateway probes its server more often than these would.
        ("keepalives" | "keepalives_idle" | "keepalives_interval" | "keepalives_count" | "tcp_user_timeout", _)
        // Hints about a pooler, which the gateway finds out by itself.
        | ("pgbouncer" | "supa", _)
        | ("load_balance_hosts", "disable" | "random")
        | ("channel_binding" | "gssencmode", "disable" | "prefer")
        | ("client_encoding", "UTF8" | "utf8" | "UTF-8" | "utf-8" | "auto")
        | ("ssl_min_protocol_version", "TLSv1" | "TLSv1.1" | "TLSv1.2")
        | ("ssl_max_protocol_version", "TLSv1.3")
        | ("sslcertmode", "allow")
        | ("sslcompression" | "requiressl", "0")
        | ("sslnegotiation", "postgres")
        | ("sslsni", "1") => return Ok(false),
        ("channel_binding", _) => {
            "can only be prefer or disable; to be sure of the server, leave it out and set sslmode=verify-full"
        }
        ("passfile", _) => "is not supported; name the file in the variable PGPASSFILE",
        ("schema" | "search_path" | "currentSchema", _) => "is not supported; write options=-csearch_path%3DNAME",
        _ => "is not supported, or not with that value; leave it out",
    };
    Err(refuse(name, why))
}
