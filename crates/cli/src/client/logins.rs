//! The file of saved logins.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::Context;
use chrono::{DateTime, TimeDelta, Utc};
use config::root_keys::private_file;
use etcetera::BaseStrategy;
use model::WebUrl;
use oauth::IssuedTokens;
use serde::{Deserialize, Serialize};

use super::Address;

const FILE: &str = "logins.json";
const REFRESH_MARGIN_SECONDS: i64 = 60;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Logins {
    pub current: Option<String>,
    pub gateways: BTreeMap<String, Login>,
}

#[derive(Serialize, Deserialize)]
pub struct Login {
    pub url: WebUrl,
    /// Where the gateway says that its admin API is, if not there.
    pub admin_url: Option<WebUrl>,
    pub ca_bundle: Option<PathBuf>,
    pub tokens: BTreeMap<Purpose, Tokens>,
}

/// An agent's token is never an admin's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Tools,
    Admin,
}

/// An API key has only the first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tokens {
    pub access_token: String,
    pub refresh_token: Option<String>,
    pub refresh_at: Option<DateTime<Utc>>,
    /// Only for a sign-in that can't be renewed, since the identity provider gave no refresh token.
    pub ends_at: Option<DateTime<Utc>>,
}

/// The file, which no other command changes until this is dropped.
pub struct Held {
    pub logins: Logins,
    _lock: File,
}

fn folder() -> anyhow::Result<PathBuf> {
    Ok(etcetera::choose_base_strategy()
        .context("there is no home folder; set HOME")?
        .config_dir()
        .join("toolgate"))
}

impl Logins {
    pub fn read() -> anyhow::Result<Self> {
        let path = folder()?.join(FILE);
        match std::fs::read(&path) {
            Ok(json) => serde_json::from_slice(&json).with_context(|| {
                format!("{} is damaged; delete it and run `toolgate login`", path.display())
            }),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    pub async fn hold() -> anyhow::Result<Held> {
        let (folder, mut builder) = (folder()?, DirBuilder::new());
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let lock =
            builder.recursive(true).create(&folder).and_then(|()| File::create(folder.join("logins.lock")));
        let lock = lock.with_context(|| format!("cannot write in {}", folder.display()))?;
        let lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
        Ok(Held { logins: Self::read()?, _lock: lock })
    }

    /// The one with that name; or else one at that address; or else, with neither, the current one.
    pub fn find(
        mut self,
        name: Option<&str>,
        address: Option<&Address>,
    ) -> anyhow::Result<Option<(String, Login)>> {
        if let Some(name) = name {
            let found = self.gateways.remove_entry(name).map(Some);
            return found
                .with_context(|| format!("no login is named `{name}`; `toolgate gateways list` shows them"));
        }
        let current = self.current.and_then(|name| self.gateways.remove_entry(&name));
        let mut all = current.into_iter();
        Ok(match address {
            Some(address) => {
                all.chain(self.gateways).find(|(_, login)| address.readings().any(|url| login.is_at(url)))
            }
            None => all.next(),
        })
    }

    /// None if the name has since been given to another gateway.
    pub(super) fn tokens(&mut self, name: &str, url: &WebUrl, purpose: Purpose) -> Option<&mut Tokens> {
        self.gateways.get_mut(name).filter(|login| login.is_at(url))?.tokens.get_mut(&purpose)
    }
}

impl Held {
    pub fn save(&self) -> anyhow::Result<()> {
        let path = folder()?.join(FILE);
        let file = private_file(&path, &serde_json::to_string_pretty(&self.logins)?);
        file.and_then(|file| Ok(file.persist(&path)?))
            .map(drop)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

impl Login {
    pub fn is_at(&self, url: &WebUrl) -> bool {
        self.url.without_trailing_slash() == url.without_trailing_slash()
    }
}

impl Purpose {
    pub fn of(path: &str) -> Self {
        if path.starts_with("/admin/") { Self::Admin } else { Self::Tools }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Admin => "the admin API",
        }
    }
}

impl Tokens {
    pub(super) fn is_due(&self) -> bool {
        self.refresh_at.is_some_and(|time| time <= Utc::now())
    }
}

impl From<IssuedTokens> for Tokens {
    fn from(issued: IssuedTokens) -> Self {
        let IssuedTokens { access_token, refresh_token, expires_in, refresh_token_expires_in, .. } = issued;
        let bounded = |seconds: u64| i64::from(u32::try_from(seconds).unwrap_or(u32::MAX));
        let from_now = |seconds| Utc::now() + TimeDelta::seconds(seconds);
        let lifetime = bounded(expires_in);
        let refresh_at = Some(from_now(lifetime - REFRESH_MARGIN_SECONDS.min((lifetime + 1) / 2)));
        let ends_in = if refresh_token.is_some() { refresh_token_expires_in } else { Some(expires_in) };
        Self { access_token, refresh_token, refresh_at, ends_at: ends_in.map(bounded).map(from_now) }
    }
}
