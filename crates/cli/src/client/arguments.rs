use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::{Address, Client, Credential, HttpClient, Login, Logins};

const DEFAULT_URL: &str = "http://127.0.0.1:8080";

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct ClientArgs {
    /// A saved login, in place of an address and a token
    #[arg(long, global = true, value_name = "NAME")]
    gateway: Option<String>,
    /// The gateway's address [default: the current login's, or else http://127.0.0.1:8080]
    #[arg(long, global = true, env = "TOOLGATE_URL", hide_env_values = true)]
    url: Option<String>,
    /// An API key or a token. Prefer the variable: other users can see a command's arguments
    #[arg(long, global = true, env = "TOOLGATE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// A file with a token, read again for each request
    #[arg(long, global = true, value_name = "FILE", env = "TOOLGATE_TOKEN_FILE", hide_env_values = true)]
    token_file: Option<String>,
    /// Certificate authorities to trust besides the system's, in PEM
    #[arg(long, global = true, value_name = "FILE", env = "TOOLGATE_CA_BUNDLE", hide_env_values = true)]
    ca_bundle: Option<PathBuf>,
}

/// Where a change comes from, for its audit records.
#[derive(clap::Args)]
pub struct References {
    /// The commit that this comes from, for the audit trail
    #[arg(long, global = true, value_name = "ID")]
    pub(super) commit: Option<String>,
    /// The ticket that asks for this, for the audit trail
    #[arg(long, global = true, value_name = "ID")]
    pub(super) ticket: Option<String>,
}

impl ClientArgs {
    /// The gateway's address, with its saved login and that login's name if it has one.
    pub fn locate(&self) -> anyhow::Result<(Address, Option<(String, Login)>)> {
        let others = [
            (&self.url, "TOOLGATE_URL"),
            (&self.token, "TOOLGATE_TOKEN"),
            (&self.token_file, "TOOLGATE_TOKEN_FILE"),
        ];
        let is_typed = |(value, variable): &(&Option<String>, &str)| **value != std::env::var(variable).ok();
        ensure!(
            self.gateway.is_none() || !others.iter().any(is_typed),
            "--gateway has its own address and token; give no other"
        );
        let url = given(&self.url).filter(|_| self.gateway.is_none()).map(Address::parse).transpose()?;
        let saved = match Logins::read() {
            // A pipeline that says all it needs depends on no file.
            Err(_) if url.is_some() && given(&self.token).or(given(&self.token_file)).is_some() => None,
            logins => logins?.find(self.gateway.as_deref(), url.as_ref())?,
        };
        let url = saved.as_ref().map(|(_, login)| login.url.clone().into()).or(url);
        Ok((url.map_or_else(|| Address::parse(DEFAULT_URL), Ok)?, saved))
    }

    /// The options that take another command to the same gateway.
    pub fn repeated(&self) -> anyhow::Result<[String; 2]> {
        Ok(match &self.gateway {
            Some(name) => ["--gateway".into(), name.clone()],
            None => ["--url".into(), self.locate()?.0.longest().to_string()],
        })
    }

    pub fn ca_bundle(&self) -> Option<&Path> {
        self.ca_bundle.as_deref()
    }

    pub fn connect(self) -> anyhow::Result<Client> {
        let (url, saved) = self.locate()?;
        let ca_bundle =
            self.ca_bundle.clone().or(saved.as_ref().and_then(|(_, login)| login.ca_bundle.clone()));
        // A token from the environment is meant for some other gateway than the one that is named.
        let [token, file] =
            [&self.token, &self.token_file].map(|text| given(text).filter(|_| self.gateway.is_none()));
        ensure!(
            token.is_none() || file.is_none(),
            "both TOOLGATE_TOKEN and TOOLGATE_TOKEN_FILE are given; keep one"
        );
        let admin_url = saved.as_ref().and_then(|(_, login)| login.admin_url.clone());
        let credential = (token.map(|token| Credential::Given(token.into())))
            .or(file.map(|file| Credential::File(file.into())))
            .or(saved.map(|(name, _)| Credential::Saved(name)));
        let http = HttpClient::new(url, ca_bundle.as_deref()).context("cannot set up HTTPS")?;
        Client::new(http, credential.unwrap_or(Credential::None))
            .with_admin_port(admin_url, ca_bundle.as_deref())
    }
}

/// An empty variable counts as unset.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}
