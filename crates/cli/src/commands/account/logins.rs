//! `toolgate logout`, `whoami` and `gateways`.

use std::collections::BTreeMap;

use anyhow::Context;
use chrono::{DateTime, SubsecRound, Utc};
use discovery::Introduction;
use model::Identity;
use serde_json::{Value, json};

use crate::client::{ClientArgs, Credential, HttpClient, Login, Logins, Purpose, Tokens};
use crate::output::{print, print_json, printable, remark, table, time, word};

#[derive(clap::Args)]
pub struct Logout {
    /// Only of the admin API
    #[arg(long)]
    admin: bool,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(clap::Args)]
pub struct Whoami {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(clap::Subcommand)]
pub enum Gateways {
    /// List the saved logins
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Make one the current one
    Use {
        /// A login's name, as `toolgate gateways list` shows it
        name: String,
    },
}

impl Logout {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut held = Logins::hold().await?;
        let (address, saved) = self.client.locate()?;
        let url = address.likeliest();
        let (name, mut ended) = saved
            .with_context(|| format!("you have no login at {url}; `toolgate gateways list` shows yours"))?;
        ended.tokens.retain(|purpose, _| !self.admin || *purpose == Purpose::Admin);
        held.logins.gateways.retain(|known, login| {
            login.tokens.retain(|purpose, _| *known != name || !ended.tokens.contains_key(purpose));
            !login.tokens.is_empty()
        });
        let Logins { current, gateways } = &mut held.logins;
        current.take_if(|current| !gateways.contains_key(current));
        held.save()?;
        drop(held);
        give_up(ended).await;
        remark(&format!("Logged out of {}{url}.", if self.admin { "the admin API of " } else { "" }));
        Ok(())
    }
}

/// Ends its grants at the gateway. An API key is an admin's to revoke.
pub(super) async fn give_up(Login { url, ca_bundle, tokens, .. }: Login) {
    for Tokens { access_token, refresh_token, ends_at, .. } in tokens.values() {
        let Some(token) = refresh_token.as_deref().or(ends_at.map(|_| access_token.as_str())) else {
            continue;
        };
        let revoking = async {
            anyhow::Ok(
                HttpClient::new(url.clone(), ca_bundle.as_deref())?
                    .oauth::<Value>("revoke", &[("token", token)])
                    .await??,
            )
        };
        if let Err(error) = revoking.await {
            remark(&format!("warning: the old login is forgotten here, but was not revoked: {error}"));
        }
    }
}

pub(super) fn label(you: &Introduction) -> String {
    Identity {
        id: you.principal.clone(),
        name: you.name.clone(),
        email: you.email.clone(),
        ..Identity::default()
    }
    .label()
}

/// When and why a login that can't be renewed ends.
pub(super) fn early_end(end: DateTime<Utc>) -> String {
    format!("at {}, since the identity provider gave no refresh token", time(end))
}

/// Of the parts of a saved login that can't be renewed.
fn early_ends(credential: &Credential) -> anyhow::Result<BTreeMap<Purpose, DateTime<Utc>>> {
    let Credential::Saved(name) = credential else { return Ok(BTreeMap::new()) };
    let tokens = Logins::read()?.gateways.remove(name).into_iter().flat_map(|login| login.tokens);
    Ok(tokens.filter_map(|(purpose, tokens)| Some((purpose, tokens.ends_at?.trunc_subsecs(0)))).collect())
}

impl Whoami {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.client.connect()?;
        let (for_tools, for_admin) =
            (client.get::<Introduction>("/v1/me").await, client.get::<Introduction>("/admin/v1/me"));
        // Trying an agent's token on the admin API would leave a failed sign-in on record.
        let for_admin = match (&for_tools, &client.credential) {
            (Ok(_), Credential::Given(_) | Credential::File(_)) => None,
            _ => for_admin.await.ok(),
        };
        let admin = for_admin.as_ref().filter(|you| !you.grants.is_empty() || for_tools.is_err()).map(label);
        let token_for = for_tools.is_err().then_some("only the admin API");
        let you = for_tools.or_else(|error| for_admin.ok_or(error))?;
        let (url, ends) = (client.http.gateway().await?, early_ends(&client.credential)?);
        if self.json {
            let mut all = json!(you);
            all["login_ends_at"] = json!(ends);
            (all["url"], all["admin_login"]) = (json!(url), json!(admin));
            return print_json(&all);
        }
        let roles: Vec<_> = you.roles.iter().map(|role| role.as_str()).collect();
        let facts = [
            ("Gateway", url.to_string()),
            ("You", label(&you)),
            ("Token for", token_for.unwrap_or_default().into()),
            ("Admin API", admin.unwrap_or_default()),
            ("Groups", you.groups.join(", ")),
            ("Roles", if roles.is_empty() { "none".into() } else { roles.join(", ") }),
            ("Grants", you.grants.iter().map(word).collect::<Vec<_>>().join(", ")),
            ("Scopes", you.scopes.join(" ")),
        ];
        let ends = ends
            .iter()
            .map(|(purpose, end)| ("Login ends", format!("for {} {}", purpose.label(), early_end(*end))));
        let lines = facts
            .into_iter()
            .chain(ends)
            .filter(|(_, value)| !value.is_empty())
            .map(|(label, value)| format!("{label:<10} {value}"));
        print(printable(&lines.collect::<Vec<_>>().join("\n")))
    }
}

impl Gateways {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::List { json } => list(&Logins::read()?, json),
            Self::Use { name } => {
                let mut held = Logins::hold().await?;
                let (name, login) =
                    Logins::read()?.find(Some(&name), None)?.context("there is no such login")?;
                held.logins.current = Some(name);
                held.save()?;
                remark(&format!("Commands now go to {}.", login.url));
                Ok(())
            }
        }
    }
}

fn list(logins: &Logins, as_json: bool) -> anyhow::Result<()> {
    let all = logins.gateways.iter().map(|(name, login)| {
        (
            name,
            &login.url,
            logins.current.as_ref() == Some(name),
            login.tokens.keys().map(word).collect::<Vec<_>>(),
        )
    });
    if as_json {
        let items = all.map(
            |(name, url, current, uses)| json!({"name": name, "url": url, "current": current, "for": uses}),
        );
        return print_json(&json!({"items": Value::from_iter(items)}));
    }
    let rows = all.map(|(name, url, current, uses)| {
        [if current { "*" } else { "" }.into(), name.clone(), url.to_string(), uses.join(", ")]
    });
    print(table(["", "NAME", "ADDRESS", "FOR"], rows))
}
