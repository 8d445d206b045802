use model::{Issuer, Name, ServerName};

use crate::AuthError;

/// What a request is addressed to, and so what its token must have been issued for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience<'a> {
    /// `/mcp`
    AllTools,
    /// `/mcp/servers/{name}`
    Server(&'a str),
    /// `/mcp/profiles/{name}`
    Profile(&'a str),
    Admin,
}

impl<'a> Audience<'a> {
    /// The inverse of [`Audience::path`].
    pub fn at(path: &'a str) -> Option<Self> {
        match (path, path.rsplit_once('/')?) {
            ("/mcp", _) => Some(Self::AllTools),
            ("/admin", _) => Some(Self::Admin),
            (_, ("/mcp/servers", name)) => name.parse::<ServerName>().is_ok().then_some(Self::Server(name)),
            (_, ("/mcp/profiles", name)) => name.parse::<Name>().is_ok().then_some(Self::Profile(name)),
            _ => None,
        }
    }

    /// The path that, after the public URL, names this resource.
    pub fn path(self) -> String {
        match self {
            Self::AllTools => "/mcp".into(),
            Self::Server(name) => format!("/mcp/servers/{name}"),
            Self::Profile(name) => format!("/mcp/profiles/{name}"),
            Self::Admin => "/admin".into(),
        }
    }
}

/// What one token was issued for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Audiences {
    all_tools: bool,
    servers: Vec<String>,
    profiles: Vec<String>,
    admin: bool,
}

impl Audiences {
    pub fn only(audience: Audience<'_>) -> Self {
        match audience {
            Audience::AllTools => Self { all_tools: true, ..Self::default() },
            Audience::Server(name) => Self { servers: vec![name.to_owned()], ..Self::default() },
            Audience::Profile(name) => Self { profiles: vec![name.to_owned()], ..Self::default() },
            Audience::Admin => Self { admin: true, ..Self::default() },
        }
    }

    pub fn new<'a>(claimed: impl Iterator<Item = &'a str>, issuer: &Issuer, public_url: &str) -> Self {
        let mut audiences = Self::default();
        for audience in claimed.map(|audience| audience.trim_end_matches('/')) {
            let is_in =
                |listed: &[String]| listed.iter().any(|entry| entry.trim_end_matches('/') == audience);
            let path = audience.strip_prefix(public_url).unwrap_or_default();
            audiences.all_tools |= path == "/mcp" || is_in(&issuer.audiences);
            audiences.servers.extend(path.strip_prefix("/mcp/servers/").map(str::to_owned));
            audiences.profiles.extend(path.strip_prefix("/mcp/profiles/").map(str::to_owned));
            audiences.admin |= is_in(&issuer.admin_audiences);
        }
        audiences
    }

    /// Whether it is admitted wherever `other` is.
    pub fn covers(&self, other: &Self) -> bool {
        let servers = other.servers.iter().map(|name| Audience::Server(name));
        let profiles = other.profiles.iter().map(|name| Audience::Profile(name));
        let mut all = [Audience::AllTools, Audience::Admin].into_iter().chain(servers).chain(profiles);
        all.all(|audience| other.admit(audience).is_err() || self.admit(audience).is_ok())
    }

    pub fn admit(&self, audience: Audience<'_>) -> Result<(), AuthError> {
        let is_for_agents = self.all_tools || !self.servers.is_empty() || !self.profiles.is_empty();
        let admitted = match audience {
            Audience::AllTools => self.all_tools,
            Audience::Server(name) => self.all_tools || self.servers.iter().any(|server| server == name),
            Audience::Profile(name) => self.all_tools || self.profiles.iter().any(|profile| profile == name),
            Audience::Admin if is_for_agents => {
                return Err(AuthError::invalid(
                    "the token's audience is an agent's, which is never an admin's",
                ));
            }
            Audience::Admin if !self.admin => {
                return Err(AuthError::invalid(
                    "the token's audience is not one of its issuer's `admin_audiences`",
                ));
            }
            Audience::Admin => true,
        };
        if admitted { Ok(()) } else { Err(AuthError::invalid("the token's audience is not this resource")) }
    }
}

#[cfg(test)]
mod tests {
    use super::Audience::{Admin, AllTools, Profile, Server};
    use super::*;

    #[test]
    fn a_token_is_admitted_only_where_it_was_issued_for() {
        for (issued, asked, is_admitted) in [
            (AllTools, Server("crm"), true),
            (AllTools, Admin, false),
            (Server("crm"), Server("crm"), true),
            (Server("crm"), Server("git"), false),
            (Server("crm"), Profile("crm"), false),
            (Profile("ops"), AllTools, false),
            (Admin, Admin, true),
            (Admin, AllTools, false),
        ] {
            assert_eq!(Audience::at(&issued.path()), Some(issued));
            assert_eq!(Audiences::only(issued).admit(asked).is_ok(), is_admitted, "{issued:?} at {asked:?}");
        }
    }
}
