use serde::{Deserialize, Serialize};
use url::Url;

use super::OauthError;
use super::client::{Client, Origin};
use crate::{Audience, Authority};

const MAX_SCOPE_BYTES: usize = 1024;

/// What a client asks for, or was given.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Access {
    pub client_id: String,
    pub client_name: Option<String>,
    pub origin: Origin,
    /// As [`Audience::path`] writes it.
    pub path: String,
    pub scopes: Vec<String>,
}

impl Authority {
    /// `may_administer` if a token for the admin API could go only where the operator or the user would have it.
    pub(super) fn access(
        &self,
        client: &Client,
        resource: Option<&str>,
        scope: Option<&str>,
        may_administer: bool,
    ) -> Result<Access, OauthError> {
        let path = resource.map_or(Ok(Audience::AllTools.path()), |resource| self.path_of(resource))?;
        if path == Audience::Admin.path() && !may_administer {
            return Err(OauthError::new("invalid_target", "this client may not ask for the admin API"));
        }
        Ok(Access {
            client_id: client.id.clone(),
            client_name: client.name.clone(),
            origin: client.origin,
            path,
            scopes: scopes(scope)?,
        })
    }

    /// What a token request asks for, which is no more than was granted.
    pub(super) fn narrow(
        &self,
        granted: &Access,
        resource: Option<&str>,
        scope: Option<&str>,
    ) -> Result<Access, OauthError> {
        let path = resource.map_or(Ok(granted.path.clone()), |resource| self.path_of(resource))?;
        if path != granted.path && !path.starts_with(&format!("{}/", granted.path)) {
            return Err(OauthError::new(
                "invalid_target",
                format_args!("what was granted is {}{}", self.url, granted.path),
            ));
        }
        let scopes = scope.map_or(Ok(granted.scopes.clone()), |scope| scopes(Some(scope)))?;
        if let Some(more) = scopes.iter().find(|scope| !granted.scopes.contains(scope)) {
            return Err(OauthError::new("invalid_scope", format_args!("the scope `{more}` was not granted")));
        }
        Ok(Access { path, scopes, ..granted.clone() })
    }

    /// The bare origin means `/mcp`, since that is what its metadata describes.
    fn path_of(&self, resource: &str) -> Result<String, OauthError> {
        let is_ours = |url: &Url| url.origin().ascii_serialization() == self.url && url.fragment().is_none();
        let url = Url::parse(resource).ok().filter(is_ours);
        let audience = url.as_ref().and_then(|url| match url.path().trim_end_matches('/') {
            "" => Some(Audience::AllTools),
            path => Audience::at(path),
        });
        audience.map(Audience::path).ok_or_else(|| {
            OauthError::new(
                "invalid_target",
                format_args!("`resource` must be one of this gateway's, such as {}/mcp", self.url),
            )
        })
    }
}

/// Every sign-in can be refreshed, so `offline_access` adds nothing.
fn scopes(scope: Option<&str>) -> Result<Vec<String>, OauthError> {
    let text = scope.unwrap_or_default();
    if text.len() > MAX_SCOPE_BYTES
        || !text.bytes().all(|byte| (byte == b' ' || byte.is_ascii_graphic()) && !b"\"\\".contains(&byte))
    {
        return Err(OauthError::new(
            "invalid_scope",
            format_args!("`scope` is at most {MAX_SCOPE_BYTES} bytes of ASCII words"),
        ));
    }
    Ok(text.split_whitespace().filter(|scope| *scope != "offline_access").map(Into::into).collect())
}
