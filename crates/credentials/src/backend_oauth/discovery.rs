//! Finding a backend's authorization server.

use http::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{Method, Request};
use model::WebUrl;
use oauth_client::{DiscoveryError, Metadata, Protocol, RemoteError, texts};
use serde_json::json;
use url::Url;

use super::BackendOauth;

const MAX_CHALLENGE_BYTES: usize = 64 * 1024;

/// What an MCP server says about signing in (RFC 9728).
pub(crate) struct ResourceMetadata {
    pub issuer: WebUrl,
    pub resource: String,
    pub scopes: Vec<String>,
}

impl BackendOauth {
    pub async fn metadata_of(&self, issuer: &WebUrl) -> Result<Metadata, DiscoveryError> {
        // Atlassian's metadata for a tenant names the issuer above it, on the same origin.
        let is_wanted = |found: &Metadata| {
            found.is_of(issuer)
                || Url::parse(&found.issuer).is_ok_and(|named| contains(&named, &issuer.url()))
        };
        Metadata::discover(self.client_for(issuer), issuer, Protocol::Oauth, is_wanted).await
    }

    /// For an issuer that the backend named. Many serve a copy of another's metadata. The copy is not believed, but
    /// the other is asked for its own, since the backend could as well have named it.
    pub async fn metadata_at_backends_word(&self, issuer: &WebUrl) -> Result<Metadata, RemoteError> {
        let error = match self.metadata_of(issuer).await {
            Ok(metadata) => return Ok(metadata),
            Err(DiscoveryError::Missing(_)) if issuer.same_origin(&self.backend) => {
                return Ok(Metadata::assumed(issuer));
            }
            Err(error) => error,
        };
        if let DiscoveryError::OtherIssuer { named, .. } = &error
            && let Ok(other) = named.parse::<WebUrl>()
            && self.is_as_secure(&other)
            && let Ok(metadata) = self.metadata_of(&other).await
        {
            return Ok(metadata);
        }
        Err(RemoteError::Down(format!(
            "{error}; to do without metadata, set `authorization_url` and `token_url`"
        )))
    }

    /// Metadata that has the operator's `token_url`. That ties it to the server, whatever issuer it names.
    pub async fn metadata_around(&self, token_url: &WebUrl, named: Option<&WebUrl>) -> Option<Metadata> {
        let above =
            ["./", "/"].into_iter().filter_map(|step| token_url.url().join(step).ok()?.as_str().parse().ok());
        let mut issuers: Vec<WebUrl> = named.cloned().into_iter().chain(above).collect();
        issuers.dedup_by_key(|issuer| issuer.without_trailing_slash().to_owned());
        let is_wanted =
            |found: &Metadata| found.endpoint("token_endpoint").is_ok_and(|url| url.url() == token_url.url());
        for issuer in issuers {
            if let Ok(found) =
                Metadata::discover(self.client_for(&issuer), &issuer, Protocol::Oauth, is_wanted).await
            {
                return Some(found);
            }
        }
        None
    }

    /// From its challenge, else from its well-known addresses. Before 2025-06-18 a server was its own issuer.
    pub async fn resource_metadata(&self) -> Result<ResourceMetadata, RemoteError> {
        let (challenge, url) = (self.challenge().await?, self.backend.url());
        let (origin, path) = (url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
        let well_known = [path, ""].map(|path| format!("/.well-known/oauth-protected-resource{path}"));
        let addresses = parameter(&challenge, "resource_metadata")
            .into_iter()
            .chain(well_known.iter().map(String::as_str));
        let addresses: Vec<WebUrl> =
            addresses.filter_map(|address| url.join(address).ok()?.as_str().parse().ok()).collect();
        let mut described = json!({"resource": self.backend});
        for address in addresses {
            // Some sites answer at every address.
            let request = self.request(Method::GET, &address);
            if let Ok(found) = oauth_client::send(self.client_for(&address), request, "", &[]).await
                && (found.get("resource").is_some() || found.get("authorization_servers").is_some())
            {
                described = found;
                break;
            }
        }
        // Otherwise a server could ask for tokens that are meant for another.
        let resource = texts(&described, "/resource")
            .find(|named| Url::parse(named).is_ok_and(|named| contains(&named, &url)));
        // An application's id at Entra says nothing of where it is, so the backend's own address stands for it.
        let is_entra_id = texts(&described, "/resource").any(|named| named.starts_with("api://"));
        let resource = resource.or(is_entra_id.then(|| self.backend.as_str()));
        let issuer = texts(&described, "/authorization_servers").next().unwrap_or(&origin);
        let issuer = issuer.parse::<WebUrl>().map_err(RemoteError::down)?;
        if !self.is_as_secure(&issuer) {
            return Err(RemoteError::Down(format!("its authorization server, {issuer}, is not https")));
        }
        Ok(ResourceMetadata {
            issuer,
            resource: resource
                .ok_or_else(|| RemoteError::down("its metadata describes another resource"))?
                .to_owned(),
            scopes: match parameter(&challenge, "scope").filter(|scope| !scope.trim().is_empty()) {
                Some(scope) => scope.split_whitespace().map(Into::into).collect(),
                None => texts(&described, "/scopes_supported").map(Into::into).collect(),
            },
        })
    }

    async fn challenge(&self) -> Result<String, RemoteError> {
        let request = self
            .request(Method::POST, &self.backend)
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json, text/event-stream");
        let ping = r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#;
        let reply =
            oauth_client::fetch_within_origin(&self.named, request, ping, MAX_CHALLENGE_BYTES).await?;
        let all = reply.headers().get_all(WWW_AUTHENTICATE).iter();
        Ok(all.map(|value| String::from_utf8_lossy(value.as_bytes())).collect::<Vec<_>>().join(", "))
    }

    /// The fixed headers go only to the backend's own origin.
    fn request(&self, method: Method, url: &WebUrl) -> http::request::Builder {
        let request = Request::builder().method(method).uri(url.as_str());
        let headers = self.headers.iter().filter(|_| url.same_origin(&self.backend));
        headers.fold(request, |request, (name, value)| request.header(name, value))
    }

    fn is_as_secure(&self, issuer: &WebUrl) -> bool {
        self.backend.url().scheme() != "https" || issuer.url().scheme() == "https"
    }
}

/// Whether `inner` is `outer` or lies under it.
fn contains(outer: &Url, inner: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    outer.origin() == inner.origin() && folder(inner).starts_with(&folder(outer))
}

/// One parameter of a `WWW-Authenticate` header, quoted or not.
fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let start = format!("{name}=");
    let (index, _) =
        challenge.match_indices(&start).find(|(index, _)| challenge[..*index].ends_with([' ', ',']))?;
    let rest = &challenge[index + start.len()..];
    rest.strip_prefix('"').map_or_else(|| rest.split([' ', ',']).next(), |quoted| quoted.split('"').next())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_read_quoted_or_not() {
        for (challenge, scope) in [
            (r#"Bearer scope="read write", realm=x"#, Some("read write")),
            ("Bearer realm=x,scope=read, error=y", Some("read")),
            (r#"Bearer user_scope="read""#, None),
        ] {
            assert_eq!(parameter(challenge, "scope"), scope, "{challenge}");
        }
    }
}
