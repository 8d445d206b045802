//! `toolgate grants` and `toolgate connections`.

use std::io::IsTerminal;

use anyhow::{Context, ensure};
use credentials::Connection;
use http::{HeaderMap, Method};
use oauth::OauthGrant;
use serde_json::json;
use server::Revoked;

use crate::client::{ClientArgs, encode};
use crate::confirm::Confirm;
use crate::output::{print, print_json, table, time};

#[derive(clap::Args)]
pub struct Grants {
    #[command(subcommand)]
    command: GrantsCommand,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(clap::Subcommand)]
enum GrantsCommand {
    /// List the grants in force
    List {
        /// Such as user:corp/00u1ab [default: everyone]
        principal: Option<String>,
    },
    /// End grants, with their tokens and open streams
    Revoke {
        /// A principal, for all of theirs, or one grant's id
        #[arg(value_name = "PRINCIPAL_OR_ID")]
        which: String,
        #[command(flatten)]
        confirm: Confirm,
    },
}

#[derive(clap::Args)]
pub struct Connections {
    #[command(subcommand)]
    command: ConnectionsCommand,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    client: ClientArgs,
}

#[derive(clap::Subcommand)]
enum ConnectionsCommand {
    /// List the accounts that users have connected
    List {
        /// Such as user:corp/00u1ab [default: everyone]
        principal: Option<String>,
    },
    /// Store the calling service's own API token for a server. It is read from standard input, or asked for
    Set {
        /// The name of a server with `user_secret`
        server: model::ServerName,
        /// The user name that goes with the token, if the server asks for one
        #[arg(long)]
        username: Option<String>,
    },
    /// Disconnect a user's account at one server, or at all
    Remove {
        /// The user, such as user:corp/00u1ab
        principal: String,
        /// The server's name [default: every server]
        server: Option<String>,
        #[command(flatten)]
        confirm: Confirm,
    },
}

impl Grants {
    pub async fn run(self) -> anyhow::Result<()> {
        const PATH: &str = "/admin/v1/grants";
        let client = self.client.connect()?;
        match self.command {
            GrantsCommand::List { principal } => {
                let grants: Vec<OauthGrant> = client.list(&of(PATH, principal.as_deref())).await?;
                if self.json {
                    return print_json(&json!({"items": grants}));
                }
                let row = |grant: OauthGrant| {
                    let client = grant.client_name.unwrap_or(grant.client_id);
                    [
                        grant.id,
                        grant.principal,
                        person(grant.name, grant.email),
                        client,
                        grant.resource,
                        time(grant.expires_at),
                    ]
                };
                print(table(
                    ["ID", "PRINCIPAL", "NAME", "CLIENT", "RESOURCE", "EXPIRES"],
                    grants.into_iter().map(row),
                ))
            }
            GrantsCommand::Revoke { which, confirm } => {
                ensure!(
                    !which.is_empty() && !which.starts_with('.'),
                    "give a principal or an id, as `toolgate grants list` shows them"
                );
                confirm.ask(&format!("Revoke the grants of {which}"))?;
                let revoked = match which.contains(':') {
                    true => client.delete(&of(PATH, Some(&which))).await?,
                    false => client
                        .delete(&format!("{PATH}/{}", encode(&which)))
                        .await
                        .map(|()| Revoked { revoked: 1 })?,
                };
                if self.json {
                    print_json(&revoked)
                } else {
                    print(format_args!("Grants revoked: {}.", revoked.revoked))
                }
            }
        }
    }
}

impl Connections {
    pub async fn run(self) -> anyhow::Result<()> {
        const PATH: &str = "/admin/v1/connections";
        let client = self.client.connect()?;
        match self.command {
            ConnectionsCommand::List { principal } => {
                let connections: Vec<Connection> = client.list(&of(PATH, principal.as_deref())).await?;
                if self.json {
                    return print_json(&json!({"items": connections}));
                }
                let row = |one: Connection| {
                    let since = time(one.created_at) + if one.outdated { " (no longer sent)" } else { "" };
                    [one.principal, person(one.name, one.email), one.server, since]
                };
                print(table(["PRINCIPAL", "NAME", "SERVER", "CONNECTED"], connections.into_iter().map(row)))
            }
            ConnectionsCommand::Set { server, username } => {
                let secret = match std::io::stdin().is_terminal() {
                    true => rpassword::prompt_password(format!("Your token for {server}: "))?,
                    false => config::read_text("-".as_ref(), 64 * 1024)?,
                };
                let (path, body) =
                    (format!("/v1/connections/{server}"), json!({"secret": secret, "username": username}));
                let reply =
                    client.request(Method::PUT, &path, HeaderMap::new(), body.to_string().into()).await?;
                let stored: Connection = client.http.json(reply).await?;
                if self.json {
                    print_json(&stored)
                } else {
                    print(format_args!("The token of {} for {server} is stored.", stored.principal))
                }
            }
            ConnectionsCommand::Remove { principal, server: None, confirm } => {
                confirm.ask(&format!("Disconnect {principal} from every server"))?;
                let removed: Revoked = client.delete(&of(PATH, Some(&principal))).await?;
                if self.json {
                    print_json(&removed)
                } else {
                    print(format_args!("Connections removed: {}.", removed.revoked))
                }
            }
            ConnectionsCommand::Remove { principal, server: Some(server), confirm } => {
                let theirs: Vec<Connection> = client.list(&of(PATH, Some(&principal))).await?;
                let found = theirs.into_iter().find(|connection| connection.server == server);
                let connection =
                    found.with_context(|| format!("{principal} has no connection to `{server}`"))?;
                confirm.ask(&format!("Disconnect {principal} from {server}"))?;
                let () = client.delete(&format!("{PATH}/{}", connection.id)).await?;
                if self.json {
                    print_json(&connection)
                } else {
                    print(format_args!("{principal} is disconnected from {server}."))
                }
            }
        }
    }
}

fn of(path: &str, principal: Option<&str>) -> String {
    principal.map_or_else(|| path.to_owned(), |principal| format!("{path}?principal={}", encode(principal)))
}

fn person(name: Option<String>, email: Option<String>) -> String {
    name.into_iter().chain(email.map(|email| format!("<{email}>"))).collect::<Vec<_>>().join(" ")
}
