//! A person's own clients, accounts and calls.

use askama::Template;
use control::{AdminError, Names, OwnCall, PersonalServer};
use model::{Grant, McpClient, Reading, Route};
use oauth::OauthGrant;

use super::{Reply, Visit};
use crate::{respond, show};

const RECENT_CALLS: usize = 25;
const CLIENTS_ON_A_PAGE: usize = 100;
const TOKEN_VARIABLE: &str = "TOOLGATE_TOKEN";

#[derive(Template)]
#[template(path = "me.html")]
struct Me<'a> {
    servers: Vec<PersonalServer>,
    grants: crate::Paged<OauthGrant>,
    names: Names,
    public_url: &'a str,
    /// The id of the grant that is this session.
    session: &'a str,
    calls: Vec<OwnCall>,
    history: Vec<Reading>,
}

#[derive(Template)]
#[template(path = "connect.html")]
struct Connect<'a> {
    url: &'a str,
    /// `None` for the command line and plain HTTP.
    client: Option<McpClient>,
}

impl Me<'_> {
    /// What a client may reach.
    fn reach(&self, grant: &OauthGrant) -> String {
        let path = grant.resource.strip_prefix(self.public_url).unwrap_or(&grant.resource);
        match authn::Audience::at(path) {
            Some(authn::Audience::AllTools) => "All of your tools".into(),
            Some(authn::Audience::Server(name)) => format!("Your tools on {name}"),
            Some(authn::Audience::Profile(name)) => format!("Your tools in the profile {name}"),
            Some(authn::Audience::Admin) => "The admin API".into(),
            None if path == "/console" => "The console".into(),
            None => path.into(),
        }
    }

    fn powers(&self, grants: &[Grant]) -> String {
        let in_words = |grant: &Grant| match grant {
            Grant::Admin => "administer the gateway",
            Grant::Publish => "publish servers and skills",
            Grant::Audit => "read the audit trail",
        };
        show::sentence(Vec::from_iter(grants.iter().map(in_words)).join(", "))
    }
}

impl Connect<'_> {
    fn signing_in(&self, client: &McpClient) -> String {
        let arguments = ["stdio", "--url", self.url].map(String::from);
        match client.needs_stdio() {
            true => client.configuration(&Route::Stdio { command: "toolgate", arguments: &arguments }),
            false => self.over_http(*client, None),
        }
    }

    fn with_key(&self, client: &McpClient) -> String {
        self.over_http(*client, Some(TOKEN_VARIABLE))
    }

    fn over_http(&self, client: McpClient, token_variable: Option<&str>) -> String {
        client.configuration(&Route::Http { url: &format!("{}{}", self.url, client.path()), token_variable })
    }
}

pub(super) async fn home(visit: Visit) -> Reply {
    Ok(respond::redirect(if visit.frame.is_admin() { "/console/overview" } else { "/console/catalog" }))
}

pub(super) async fn connect(visit: Visit) -> Reply {
    let client = visit.form.given("client").map_or(Some(McpClient::ClaudeCode), |name| name.parse().ok());
    visit.show(&Connect { url: &visit.app.ingress.public_url, client })
}

pub(super) async fn me(visit: Visit) -> Reply {
    let (accounts, caller) = (&visit.app.control.accounts, &visit.caller);
    let grants = crate::Paged::of(accounts.own_grants(caller).await?, CLIENTS_ON_A_PAGE, &visit.form);
    let calls = accounts.own_calls(caller, RECENT_CALLS).await?;
    let mut clients = Vec::from_iter(grants.items.iter().map(|grant| grant.client_id.as_str()));
    clients.extend(calls.iter().filter_map(|call| call.client.as_deref()));
    let history = visit.app.control.history.own(caller).await?;
    clients.extend(history.iter().filter_map(|read| read.client.as_deref()));
    let names = visit.names(clients).await;
    visit.show(&Me {
        servers: accounts.personal_servers(caller).await?,
        grants,
        calls,
        history,
        names,
        public_url: &visit.app.ingress.public_url,
        session: caller.principal.grant().unwrap_or_default(),
    })
}

pub(super) async fn revoke(visit: Visit) -> Reply {
    match visit.app.control.accounts.revoke_own_grant(&visit.caller, visit.parameter("id")).await? {
        true => visit.done("/console/me", "The client is signed out, and can no longer act as you."),
        false => Err(AdminError::NotFound("such client of yours".into()).into()),
    }
}

pub(super) async fn clear_history(visit: Visit) -> Reply {
    visit.app.control.history.clear_own(&visit.caller).await?;
    visit.done("/console/me", "Your history is cleared.")
}

pub(super) async fn disconnect(visit: Visit) -> Reply {
    let server = visit.parameter("server");
    match visit.app.control.accounts.disconnect_own(&visit.caller, server).await? {
        true => visit.done("/console/me", format_args!("Your account at `{server}` is disconnected.")),
        false => Err(AdminError::NotFound("such connection of yours".into()).into()),
    }
}
