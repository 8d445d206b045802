use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::checked::keywords;
use crate::{Guard, Mistake, Name, Profile, Role, Server, Skill};

keywords!(ResourceKind { Server = "server", Role = "role", Profile = "profile", Skill = "skill", Guard = "guard" });

keywords!(
    /// Who defined a resource, which decides who may change it and what it may reach.
    Source {
        /// The operator's file. Read-only in the API.
        File = "file",
        /// The admin API. Kept in the database.
        Api = "api",
    }
);

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Resource {
    Server(Box<Server>),
    Role(Role),
    Profile(Profile),
    Skill(Skill),
    Guard(Box<Guard>),
}

/// Resources as a file or `apply` lists them.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resources {
    #[serde(deserialize_with = "crate::or_empty")]
    pub servers: Vec<Server>,
    #[serde(deserialize_with = "crate::or_empty")]
    pub roles: Vec<Role>,
    #[serde(deserialize_with = "crate::or_empty")]
    pub profiles: Vec<Profile>,
    #[serde(deserialize_with = "crate::or_empty")]
    pub skills: Vec<Skill>,
    #[serde(deserialize_with = "crate::or_empty")]
    pub guards: Vec<Guard>,
}

impl Resource {
    pub fn kind(&self) -> ResourceKind {
        match self {
            Self::Server(_) => ResourceKind::Server,
            Self::Role(_) => ResourceKind::Role,
            Self::Profile(_) => ResourceKind::Profile,
            Self::Skill(_) => ResourceKind::Skill,
            Self::Guard(_) => ResourceKind::Guard,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Server(server) => server.name.as_str(),
            Self::Role(role) => role.name.as_str(),
            Self::Profile(profile) => profile.name.as_str(),
            Self::Skill(skill) => skill.name.as_str(),
            Self::Guard(guard) => guard.name.as_str(),
        }
    }

    /// Only what publishers can write has one.
    pub fn owner(&self) -> Option<&Name> {
        match self {
            Self::Server(server) => server.owner.as_ref(),
            Self::Skill(skill) => skill.owner.as_ref(),
            Self::Role(_) | Self::Profile(_) | Self::Guard(_) => None,
        }
    }

    pub fn as_skill(&self) -> Option<&Skill> {
        if let Self::Skill(skill) = self { Some(skill) } else { None }
    }

    pub fn as_server(&self) -> Option<&Server> {
        if let Self::Server(server) = self { Some(server) } else { None }
    }

    pub fn as_role(&self) -> Option<&Role> {
        if let Self::Role(role) = self { Some(role) } else { None }
    }

    pub fn as_profile(&self) -> Option<&Profile> {
        if let Self::Profile(profile) = self { Some(profile) } else { None }
    }

    pub fn as_guard(&self) -> Option<&Guard> {
        if let Self::Guard(guard) = self { Some(guard) } else { None }
    }

    /// The roles to which its rules, or it as a guard, send calls for approval.
    pub fn approvers(&self) -> impl Iterator<Item = &Name> {
        let of_rules = self.as_role().into_iter().flat_map(Role::enforced_rules).map(|rule| &rule.by);
        let of_guard = self.as_guard().filter(|guard| guard.mode.is_enforced()).map(|guard| &guard.by);
        of_rules.chain(of_guard).flatten()
    }

    /// Those that it can put in a caller's history.
    pub fn labels(&self) -> impl Iterator<Item = &Name> {
        let of_server = self.as_server().into_iter().flat_map(|server| {
            server.labels.iter().chain(server.overrides.values().flat_map(|changes| &changes.labels))
        });
        of_server.chain(self.as_guard().into_iter().flat_map(|guard| &guard.labels))
    }

    pub fn check(&self) -> Result<(), Mistake> {
        match self {
            Self::Server(server) => server.check(),
            Self::Role(role) => role.check(),
            Self::Profile(profile) => profile.check(),
            Self::Skill(skill) => skill.check(),
            Self::Guard(guard) => guard.check(),
        }
    }
}

impl Resources {
    /// Each resource with its JSON Pointer, once every one has passed `check`.
    pub fn checked(
        self,
        check: fn(&Resource) -> Result<(), Mistake>,
    ) -> Result<Vec<(String, Resource)>, Mistake> {
        let servers = self.servers.into_iter().map(|server| Resource::Server(Box::new(server)));
        let all = servers.enumerate().chain(self.roles.into_iter().map(Resource::Role).enumerate());
        let all = all.chain(self.profiles.into_iter().map(Resource::Profile).enumerate());
        let all = all.chain(self.skills.into_iter().map(Resource::Skill).enumerate());
        let all = all.chain(self.guards.into_iter().map(Box::new).map(Resource::Guard).enumerate());
        let mut seen = HashSet::new();
        all.map(|(index, resource)| {
            let (kind, name) = (resource.kind(), resource.name());
            let pointer = format!("/{kind}s/{index}");
            check(&resource).map_err(|mistake| mistake.within(&pointer))?;
            if !seen.insert((kind, name.to_owned())) {
                return Err(Mistake::at(pointer + "/name", format!("{kind} `{name}` is defined twice")));
            }
            Ok((pointer, resource))
        })
        .collect()
    }
}
