use authn::Audience;
use model::BaseUrl;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::client::Client;
use crate::{OauthError, Origin};

/// Bound (Sign-in and tokens): The `scope` of an OAuth request.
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

impl Access {
    /// `may_administer` if a token for the admin API could go only where the operator or the user would have it.
    pub(crate) fn requested(
        public_url: &str,
        client: &Client,
        resource: Option<&str>,
        scope: Option<&str>,
        may_administer: bool,
    ) -> Result<Self, OauthError> {
        let path =
            resource.map_or(Ok(Audience::AllTools.path()), |resource| path_of(public_url, resource))?;
        if path == Audience::Admin.path() && !may_administer {
            return Err(OauthError::new("invalid_target", "this client may not ask for the admin API"));
        }
        Ok(Self {
            client_id: client.id.clone(),
            client_name: client.name.clone(),
            origin: client.origin,
            path,
            scopes: scopes(scope)?,
        })
    }

    /// The client's id as tokens, grants, rules and records have it.
    pub(crate) fn marked_client_id(&self) -> String {
        match self.origin {
            Origin::UnreadDocument => model::Identity::mark_unverified(&self.client_id),
            Origin::Operator | Origin::Document | Origin::Registration => self.client_id.clone(),
        }
    }

    /// What a token request asks for, which is no more than was granted.
    pub(crate) fn narrow(
        &self,
        public_url: &str,
        resource: Option<&str>,
        scope: Option<&str>,
    ) -> Result<Self, OauthError> {
        let path = resource.map_or(Ok(self.path.clone()), |resource| path_of(public_url, resource))?;
        if path != self.path && !path.starts_with(&format!("{}/", self.path)) {
            return Err(OauthError::new(
                "invalid_target",
                format_args!("what was granted is {}{}", public_url, self.path),
            ));
        }
        let scopes = scope.map_or(Ok(self.scopes.clone()), |scope| scopes(Some(scope)))?;
        if let Some(more) = scopes.iter().find(|scope| !self.scopes.contains(scope)) {
            return Err(OauthError::new("invalid_scope", format_args!("the scope `{more}` was not granted")));
        }
        Ok(Self { path, scopes, ..self.clone() })
    }
}

/// `public_url` by itself means `/mcp`, since that is what its metadata describes.
fn path_of(public_url: &str, resource: &str) -> Result<String, OauthError> {
    let url = Url::parse(resource).ok().filter(|url| url.fragment().is_none());
    let audience = url.as_ref().and_then(|url| {
        let own = Url::parse(public_url).ok().filter(|own| own.origin() == url.origin())?;
        match BaseUrl::new(&own).ok()?.strip(url.path())?.trim_end_matches('/') {
            "" => Some(Audience::AllTools),
            path => Audience::at(path),
        }
    });
    audience.map(Audience::path).ok_or_else(|| {
        OauthError::new(
            "invalid_target",
            format_args!("`resource` must be one of this gateway's, such as {}/mcp", public_url),
        )
    })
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_request_gets_no_more_than_was_granted() {
        let granted = Access {
            client_id: "agent".into(),
            client_name: None,
            origin: Origin::Operator,
            path: "/mcp".into(),
            scopes: vec!["read".into()],
        };
        for (resource, scope, expected) in [
            (None, None, Ok("/mcp")),
            (Some("https://gw.example"), Some("read offline_access"), Ok("/mcp")),
            (Some("https://gw.example/mcp/servers/crm/"), None, Ok("/mcp/servers/crm")),
            (Some("https://gw.example/admin"), None, Err("invalid_target")),
            (Some("https://other.example/mcp"), None, Err("invalid_target")),
            (None, Some("write"), Err("invalid_scope")),
        ] {
            let narrowed = granted.narrow("https://gw.example", resource, scope);
            let found = narrowed.as_ref().map(|access| access.path.as_str()).map_err(|error| error.code);
            assert_eq!(found, expected, "{resource:?} {scope:?}");
        }
    }
}
