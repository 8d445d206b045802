//! `toolgate login`.

mod browser;
mod device;

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use discovery::Introduction;
use http::{HeaderMap, Method};
use model::{CLI_CLIENT, Name, WebUrl};
use serde_json::Value;

use super::logins::{early_end, give_up, label};
use crate::client::{
    self, Address, Client, Credential, Failure, HttpClient, Logins, Purpose, SERVER_METADATA, Tokens,
};
use crate::output::remark;

#[derive(clap::Args)]
pub struct Login {
    /// The gateway's address [default: the named login's, or TOOLGATE_URL, or the current login's]
    url: Option<String>,
    /// What to call it [default: its host and path]
    #[arg(long)]
    name: Option<Name>,
    /// For the admin API and approvals, which an agent's token never opens
    #[arg(long)]
    admin: bool,
    /// Get a code to enter in a browser anywhere. The default over SSH
    #[arg(long, group = "way")]
    device: bool,
    /// Use a browser on this machine. The default elsewhere
    #[arg(long, group = "way")]
    browser: bool,
    /// Save the API key that is on standard input
    #[arg(long, group = "way", conflicts_with_all = ["admin", "scope"])]
    with_token: bool,
    /// An OAuth scope that a rule asks for. May be repeated
    #[arg(long)]
    scope: Vec<String>,
    /// Certificate authorities to trust besides the system's, in PEM. Remembered with the login
    #[arg(long, value_name = "FILE", env = "TOOLGATE_CA_BUNDLE", hide_env_values = true)]
    ca_bundle: Option<PathBuf>,
}

impl Login {
    pub async fn run(self) -> anyhow::Result<()> {
        let (name, mut login) = self.target().await?;
        let http = HttpClient::new(login.url.clone(), login.ca_bundle.as_deref())?;
        let purpose = if self.admin { Purpose::Admin } else { Purpose::Tools };
        let (tokens, purposes) = match self.with_token {
            true => (
                Tokens { access_token: Credential::read("-".as_ref())?, ..Tokens::default() },
                vec![Purpose::Tools, Purpose::Admin],
            ),
            false => (self.sign_in(&http).await?, vec![purpose]),
        };
        login.admin_url = admin_url(&http).await?;
        let client = Client::new(http.clone(), Credential::Given(tokens.access_token.clone()));
        let client = client.with_admin_port(login.admin_url.clone(), login.ca_bundle.as_deref())?;
        let you: Introduction = client.get(if self.admin { "/admin/v1/me" } else { "/v1/me" }).await?;

        let mut held = Logins::hold().await?;
        let mut earlier = held.logins.gateways.remove(&name);
        login.tokens = purposes.into_iter().map(|purpose| (purpose, tokens.clone())).collect();
        if let Some(earlier) = earlier.as_mut().filter(|earlier| earlier.is_at(&login.url)) {
            let kept: Vec<_> =
                earlier.tokens.extract_if(.., |purpose, _| !login.tokens.contains_key(purpose)).collect();
            login.tokens.extend(kept);
        }
        held.logins.gateways.insert(name.clone(), login);
        held.logins.current = Some(name.clone());
        held.save()?;
        drop(held);
        if let Some(replaced) = earlier {
            give_up(replaced).await;
        }
        remark(&format!("Logged in at {} as {}. This login is named {name}.", http.url, label(&you)));
        if let Some(end) = tokens.ends_at {
            remark(&format!("warning: this login ends {}; you must then log in again", early_end(end)));
        }
        if ["TOOLGATE_TOKEN", "TOOLGATE_TOKEN_FILE"]
            .iter()
            .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
        {
            remark(
                "warning: a token in the environment is used in its place; unset TOOLGATE_TOKEN and TOOLGATE_TOKEN_FILE",
            );
        }
        Ok(())
    }

    /// Its name, and the login with no tokens yet.
    async fn target(&self) -> anyhow::Result<(String, client::Login)> {
        let (logins, name) = (Logins::read()?, self.name.as_ref().map(Name::as_str));
        let known_name = name.filter(|name| self.url.is_none() && logins.gateways.contains_key(*name));
        // A key must not follow the variable to another gateway than the one that is named.
        let ambient = std::env::var("TOOLGATE_URL").ok().filter(|_| known_name.is_none());
        let address = self
            .url
            .clone()
            .or(ambient)
            .filter(|url| !url.trim().is_empty())
            .map(|url| Address::parse(url.trim()))
            .transpose()?;
        let known =
            logins.find(known_name, address.as_ref())?.filter(|_| address.is_some() || name == known_name);
        let address = address.or(known.as_ref().map(|(_, login)| login.url.clone().into()));
        let address = address
            .context("give the gateway's address, as in `toolgate login https://tools.example.com`")?;
        let ca_bundle = self.ca_bundle.as_ref().map(std::path::absolute).transpose()?;
        let ca_bundle = ca_bundle.or(known.as_ref().and_then(|(_, login)| login.ca_bundle.clone()));
        let url = HttpClient::new(address, ca_bundle.as_deref())?.gateway().await?.clone();
        let known_name = known.filter(|(_, login)| login.is_at(&url)).map(|(name, _)| name);
        let name = name.map(Into::into).or(known_name).unwrap_or_else(|| name_of(&url));
        Ok((name, client::Login { url, admin_url: None, ca_bundle, tokens: [].into() }))
    }

    async fn sign_in(&self, http: &HttpClient) -> anyhow::Result<Tokens> {
        check_gateway(http).await?;
        let resource =
            format!("{}{}", http.url.without_trailing_slash(), if self.admin { "/admin" } else { "/mcp" });
        let asked = [("resource", resource.as_str()), ("scope", &self.scope.join(" "))];
        let issued = match self.device || (!self.browser && is_without_browser()) {
            true => device::sign_in(http, &asked).await,
            false => browser::sign_in(http, &asked).await,
        };
        issued.map(Into::into)
    }
}

/// It includes the path, so that a login at one gateway does not replace that at another on the same host.
fn name_of(url: &WebUrl) -> String {
    let url = url.url();
    let host = url.host_str().unwrap_or_default().replace(['[', ':', ']'], "0");
    let port = url.port().map(|port| format!("-{port}")).unwrap_or_default();
    let is_legal = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    let path = url.path().trim_end_matches('/').replace(|letter| !is_legal(letter), "-");
    format!("{host}{port}{path}")
}

async fn admin_url(http: &HttpClient) -> anyhow::Result<Option<WebUrl>> {
    let metadata: Value = http
        .json(http.send(Method::GET, server::ADMIN_METADATA, HeaderMap::new(), Bytes::new()).await?)
        .await?;
    Ok(metadata["admin_url"].as_str().map(str::parse).transpose()?)
}

/// Before anyone is sent to a browser.
async fn check_gateway(http: &HttpClient) -> anyhow::Result<()> {
    let reply = http.send(Method::GET, SERVER_METADATA, HeaderMap::new(), Bytes::new()).await?;
    if !reply.status().is_success() {
        bail!(Failure::of_problem(reply.status(), &http.read(reply).await?));
    }
    let metadata: Value = http.json(reply).await?;
    let issuer = metadata["issuer"].as_str().unwrap_or_default();
    ensure!(
        issuer == http.url.without_trailing_slash(),
        "this gateway calls itself {issuer}; log in with that address"
    );
    let is_known = http.oauth::<Value>("revoke", &[("token", "none")]).await?.is_ok();
    ensure!(
        is_known,
        "this gateway takes only clients that its operator lists; ask them to add `{CLI_CLIENT}`, or use --with-token"
    );
    Ok(())
}

fn is_without_browser() -> bool {
    let has = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    has("SSH_CONNECTION")
        || (cfg!(target_os = "linux") && !["DISPLAY", "WAYLAND_DISPLAY", "BROWSER"].into_iter().any(has))
}
