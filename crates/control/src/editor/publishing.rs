//! What a publisher may do, and where an edit leaves a resource's ownership.

use catalog::{Definitions, Ownership, ResourceDefinition, ReviewStatus};
use chrono::{SubsecRound, Utc};
use model::{Credential, Mistake, Name, Resource, ResourceKind, Server, Skill};

use super::Editor;
use crate::error::AdminError;

const MAX_RESOURCES_OF_A_PUBLISHER: usize = 500;
/// Every replica holds them in memory.
const MAX_SKILL_BYTES_OF_A_PUBLISHER: usize = 64 * 1024 * 1024;

impl Editor {
    pub(crate) fn check_owner(&self, defined: &ResourceDefinition) -> Result<(), AdminError> {
        let owner = defined.resource.owner();
        match &self.owners {
            Some(roles) if !owner.is_some_and(|owner| roles.contains(owner)) => {
                Err(AdminError::Forbidden(format!(
                    "{} `{}` is not owned by a role of yours with the `publish` grant",
                    defined.resource.kind(),
                    defined.resource.name()
                )))
            }
            _ => Ok(()),
        }
    }

    /// Fills in a publisher's `owner` where there is no doubt of it.
    pub(crate) fn check_written(
        &self,
        resource: &mut Resource,
        before: Option<&ResourceDefinition>,
    ) -> Result<(), AdminError> {
        match resource {
            Resource::Server(server) => self.check_server(server, before),
            Resource::Skill(skill) => self.check_skill(skill, before),
            _ if self.owners.is_none() => Ok(()),
            other => Err(only_admins(&format!("change {}s", other.kind()))),
        }
    }

    pub(crate) fn check_server(
        &self,
        server: &mut Server,
        before: Option<&ResourceDefinition>,
    ) -> Result<(), AdminError> {
        let Some(roles) = &self.owners else { return Ok(()) };
        let stored = before.and_then(|before| before.resource.as_server());
        server.owner = Some(settle_owner(roles, server.owner.as_ref(), before)?);

        // What an admin has set up stays, but only at the address that it was set up for.
        let unmoved = stored.filter(|stored| stored.destination() == server.destination());
        let is_exchange =
            matches!(server.credential, Some(Credential::TokenExchange(_) | Credential::OnBehalfOf(_)));
        if is_exchange && unmoved.is_none_or(|stored| stored.credential != server.credential) {
            Err(only_admins("set up token exchange"))
        } else if server.client_certificate.is_some()
            && unmoved.is_none_or(|stored| stored.client_certificate != server.client_certificate)
        {
            Err(only_admins("set up mutual TLS"))
        } else if server.audit.as_ref() != stored.and_then(|stored| stored.audit.as_ref()) {
            Err(only_admins("change what is recorded of a server's calls; keep `audit` as it is"))
        } else if server.labelling() != stored.map(Server::labelling).unwrap_or_default() {
            Err(only_admins("change the labels of a server or its tools; keep `labels` as they are"))
        } else if server.registry && !stored.is_some_and(|stored| stored.registry) {
            Err(only_admins("list a server in the registry"))
        } else if server.sampling && !unmoved.is_some_and(|stored| stored.sampling) {
            Err(only_admins("allow sampling"))
        } else if server.pin == Some(false) && unmoved.is_none_or(|stored| stored.pin != Some(false)) {
            Err(only_admins("turn `pin` off"))
        } else if let Ok(kind) = server.kind()
            && kind.takes_url_from_document()
            && stored.is_none_or(|stored| stored.kind() != Ok(kind))
        {
            Err(Mistake::at(
                format!("/{}", kind.key()),
                "set `base_url`: an admin accepts an address, which a document could change",
            )
            .into())
        } else {
            Ok(())
        }
    }

    fn check_skill(&self, skill: &mut Skill, before: Option<&ResourceDefinition>) -> Result<(), AdminError> {
        let Some(roles) = &self.owners else { return Ok(()) };
        skill.owner = Some(settle_owner(roles, skill.owner.as_ref(), before)?);
        let stored = before.and_then(|before| before.resource.as_skill());
        if skill.pin == Some(false) && stored.is_none_or(|stored| stored.pin != Some(false)) {
            return Err(only_admins("turn `pin` off"));
        }
        Ok(())
    }

    /// Refuses a change to a resource from outside its set.
    pub(crate) fn check_set(
        &self,
        before: &ResourceDefinition,
        applied_set: Option<&Name>,
        adopt: bool,
    ) -> Result<(), AdminError> {
        let Ownership { set: Some(set), is_admins_set, .. } = &before.ownership else { return Ok(()) };
        let label = format!("{} `{}`", before.resource.kind(), before.resource.name());
        if *is_admins_set && self.owners.is_some() {
            Err(AdminError::Forbidden(format!("{label} belongs to the set `{set}`, which only admins apply")))
        } else if applied_set != Some(set) && !adopt {
            Err(AdminError::Conflict(format!(
                "{label} belongs to the set `{set}`, so it is read-only but to `apply --set {set}`; `apply --adopt` takes it out"
            )))
        } else {
            Ok(())
        }
    }

    pub(crate) fn ownership_after(
        &self,
        before: Option<&ResourceDefinition>,
        after: &Resource,
        set: Option<&Name>,
        adopt: bool,
    ) -> Ownership {
        let created = Ownership { created_at: Some(Utc::now().trunc_subsecs(3)), ..Ownership::default() };
        let mut ownership = before.map_or(created, |before| before.ownership.clone());
        if set.is_some() || adopt {
            (ownership.set, ownership.is_admins_set) = (set.cloned(), set.is_some() && self.owners.is_none());
        }
        let is_publishers = self.owners.is_some() || ownership.review_status != ReviewStatus::Declared;
        // A header such as `X-HTTP-Method-Override` changes what an accepted tool does, and as whom.
        let [old_headers, new_headers] = [before.map(|before| &before.resource), Some(after)]
            .map(|side| Some(side?.as_server()?.headers.names()));
        if is_publishers && (has_moved(before, Some(after)) || old_headers != new_headers) {
            ownership.review_status = ReviewStatus::Pending;
        }
        let is_skill = after.kind() == ResourceKind::Skill;
        if is_skill && self.owners.is_some() && before.is_none_or(|before| before.resource != *after) {
            ownership.review_status = ReviewStatus::Accepted;
        }
        // What an admin declared is no longer the admin's word once a publisher has changed it.
        if let Some(before) = before.filter(|before| self.owners.is_some() && before.resource != *after)
            && ownership.review_status == ReviewStatus::Declared
        {
            ownership.review_status =
                if before.is_pinned() { ReviewStatus::Accepted } else { ReviewStatus::Pending };
        }
        ownership
    }

    pub(crate) fn check_count(&self, before: &Definitions, after: &Definitions) -> Result<(), AdminError> {
        let [(count, bytes), (next_count, next_bytes)] = [before, after].map(|all| {
            let owned = || all.values().filter(|defined| self.check_owner(defined).is_ok());
            (
                owned().count(),
                owned().filter_map(|defined| defined.resource.as_skill()).map(Skill::size).sum::<usize>(),
            )
        });
        let is_over = next_count > count.max(MAX_RESOURCES_OF_A_PUBLISHER)
            || next_bytes > bytes.max(MAX_SKILL_BYTES_OF_A_PUBLISHER);
        if self.owners.is_some() && is_over {
            return Err(AdminError::Conflict(format!(
                "a publisher may have at most {MAX_RESOURCES_OF_A_PUBLISHER} servers and skills, and {MAX_SKILL_BYTES_OF_A_PUBLISHER} bytes of skills"
            )));
        }
        Ok(())
    }
}

/// A publisher may leave it out where there is no doubt of it.
fn settle_owner(
    roles: &[Name],
    written: Option<&Name>,
    before: Option<&ResourceDefinition>,
) -> Result<Name, AdminError> {
    match (written, before.and_then(|before| before.resource.owner()), roles) {
        (Some(owner), Some(present), _) if owner != present => {
            Err(only_admins(&format!("change an owner; it is `{present}`, not `{owner}`")))
        }
        (Some(owner), ..) | (None, Some(owner), _) | (None, None, [owner]) if roles.contains(owner) => {
            Ok(owner.clone())
        }
        (Some(owner), ..) => {
            let nearest = model::nearest(owner.as_str(), roles.iter().map(Name::as_str));
            let guess = nearest.map(|role| format!("; the nearest is `{role}`")).unwrap_or_default();
            Err(AdminError::Forbidden(format!(
                "`{owner}` is not a role of yours with the `publish` grant{guess}"
            )))
        }
        _ => {
            let roles: Vec<_> = roles.iter().map(Name::as_str).collect();
            Err(Mistake::at("/owner", format!("name the owner: one of {}", roles.join(", "))).into())
        }
    }
}

/// Whether a server appears, goes, or has another address or scheme of credential.
pub(crate) fn has_moved(before: Option<&ResourceDefinition>, after: Option<&Resource>) -> bool {
    let [before, after] =
        [before.map(|before| &before.resource), after].map(|side| side?.as_server().map(Server::destination));
    before != after
}

fn only_admins(action: &str) -> AdminError {
    AdminError::Forbidden(format!("only an admin may {action}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_publisher_names_only_a_role_of_its_own_as_owner() {
        let [a, b]: [Name; 2] = ["a", "b"].map(|name| name.parse().unwrap());
        let (only_a, both) = ([a.clone()], [a.clone(), b.clone()]);
        assert_eq!(settle_owner(&only_a, None, None).unwrap(), a);
        assert!(matches!(settle_owner(&only_a, Some(&b), None), Err(AdminError::Forbidden(_))));
        assert!(matches!(settle_owner(&both, None, None), Err(AdminError::Invalid(_))));
    }
}
