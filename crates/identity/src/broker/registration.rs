//! Finding a backend's authorization server, and becoming its client.

use http::Request;
use http::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use model::{ClientAuth, OauthClient, Scopes, Secret, WebUrl};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::remote::{self, Metadata, Peer, Proof, RemoteError};

const MAX_CHALLENGE_BYTES: usize = 64 * 1024;

/// A backend's side of OAuth, as its definition gives it.
pub(super) struct Site {
    pub settings: OauthClient,
    pub backend: WebUrl,
    /// For the backend's own origin, with its client certificate if it has one.
    pub named: egress::Client,
    /// For other origins in the definition.
    pub direct: egress::Client,
    /// For origins that only a document names.
    pub discovered: egress::Client,
}

/// Who the gateway is at one authorization server. A connection keeps it, so that its refresh token goes back
/// to the server that issued it, whatever the backend says later.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Registration {
    /// Of the definition that it was made for.
    pub(super) fingerprint: String,
    token_url: WebUrl,
    pub(super) revocation_url: Option<WebUrl>,
    client_id: String,
    /// One that the server gave out. The operator's stays in the definition, where it can be rotated.
    client_secret: Option<String>,
    client_auth: ClientAuth,
    resource: Option<String>,
}

/// Where a user signs in.
pub(super) struct Entrance {
    pub url: WebUrl,
    pub scopes: Scopes,
    pub responder: Option<(String, bool)>,
}

/// What an MCP server says about signing in (RFC 9728).
struct Protection {
    issuer: WebUrl,
    resource: String,
    scopes: Vec<String>,
}

impl Site {
    pub fn peer(&self, registration: &Registration) -> Peer {
        let secret = registration.client_secret.as_deref().or(self
            .settings
            .client_secret
            .as_ref()
            .and_then(Secret::value));
        let resource = registration.resource.clone().map(|resource| ("resource".into(), resource));
        let mut parameters = self.settings.parameters.pairs();
        parameters.extend(resource.filter(|_| parameters.iter().all(|(name, _)| name != "resource")));
        Peer {
            http: self.client_for(&registration.token_url).clone(),
            url: registration.token_url.clone(),
            client_id: registration.client_id.clone(),
            proof: Proof::of(secret, registration.client_auth),
            parameters,
        }
    }

    pub fn client_for(&self, url: &WebUrl) -> &egress::Client {
        let mut given = [&self.settings.issuer_url, &self.settings.token_url].into_iter().flatten();
        if url.same_origin(&self.backend) {
            &self.named
        } else if given.any(|given| given.same_origin(url)) {
            &self.direct
        } else {
            &self.discovered
        }
    }

    pub async fn as_service(&self) -> Result<Registration, RemoteError> {
        let metadata = match &self.settings.issuer_url {
            Some(issuer) => Some(Metadata::discover(self.client_for(issuer), issuer).await?),
            None => None,
        };
        Ok(self.as_configured(metadata.as_ref(), None)?)
    }

    /// `document` is the gateway's client ID metadata document for this server.
    pub async fn for_users(&self, document: &Value) -> Result<(Registration, Entrance), RemoteError> {
        let mut scopes = self.settings.scopes.clone();
        if let Some(url) = self.settings.authorization_url.clone() {
            return Ok((self.as_configured(None, None)?, Entrance { url, scopes, responder: None }));
        }
        let (issuer, resource) = match self.settings.issuer_url.clone() {
            Some(issuer) => (issuer, None),
            None => {
                let protection = self.protection().await?;
                scopes = if scopes.is_empty() { Scopes(protection.scopes) } else { scopes };
                (protection.issuer, Some(protection.resource))
            }
        };
        let metadata = Metadata::discover(self.client_for(&issuer), &issuer).await?;
        if !metadata.lists("code_challenge_methods_supported", "S256") {
            return Err(format!(
                "{issuer} does not say that it has PKCE; if it does, set `authorization_url` and `token_url`"
            )
            .into());
        }
        if self.settings.scopes.is_empty()
            && metadata.lists("scopes_supported", "offline_access")
            && !scopes.is_empty()
        {
            scopes.0.push("offline_access".into());
        }
        let mut registration = self.as_configured(Some(&metadata), resource)?;
        if self.settings.client_id.is_none() {
            self.introduce(&mut registration, &metadata, document).await?;
        }
        Ok((
            registration,
            Entrance {
                url: metadata.endpoint("authorization_endpoint")?,
                scopes,
                responder: Some(metadata.responder()),
            },
        ))
    }

    fn as_configured(
        &self,
        metadata: Option<&Metadata>,
        resource: Option<String>,
    ) -> Result<Registration, String> {
        let settings = &self.settings;
        let sends_resource = settings.send_resource.unwrap_or(resource.is_some());
        Ok(Registration {
            fingerprint: String::new(),
            token_url: match (&settings.token_url, metadata) {
                (Some(url), _) => url.clone(),
                (None, metadata) => metadata.ok_or("it has no `token_url`")?.endpoint("token_endpoint")?,
            },
            revocation_url: metadata.and_then(|metadata| metadata.endpoint("revocation_endpoint").ok()),
            client_id: settings.client_id.clone().unwrap_or_default(),
            client_secret: None,
            client_auth: settings
                .client_auth
                .or(metadata.map(Metadata::client_auth))
                .unwrap_or(ClientAuth::Basic),
            resource: sends_resource.then(|| resource.unwrap_or_else(|| self.backend.to_string())),
        })
    }

    /// Each connection registers anew, so a server that has forgotten a client is never stuck with it.
    async fn introduce(
        &self,
        registration: &mut Registration,
        metadata: &Metadata,
        document: &Value,
    ) -> Result<(), RemoteError> {
        let id = document["client_id"].as_str().unwrap_or_default();
        if metadata.says("client_id_metadata_document_supported")
            && id.starts_with("https:")
            && !self.settings.dynamic_registration
        {
            registration.client_id = id.to_owned();
            return Ok(());
        }
        let url = metadata
            .endpoint("registration_endpoint")
            .map_err(|why| format!("{why}, so the server needs a `client_id`"))?;
        let mut wanted = document.clone();
        wanted.as_object_mut().into_iter().for_each(|members| _ = members.remove("client_id"));
        let takes = |method| metadata.lists("token_endpoint_auth_methods_supported", method);
        if !takes("none") && (takes("client_secret_basic") || takes("client_secret_post")) {
            wanted["token_endpoint_auth_method"] = json!(format!("client_secret_{}", metadata.client_auth()));
        }
        let request = Request::post(url.as_str()).header(CONTENT_TYPE, "application/json");
        let given = remote::send(self.client_for(&url), request, wanted.to_string(), &[]).await?;
        registration.client_id =
            given["client_id"].as_str().ok_or("its registration gave no `client_id`".to_owned())?.to_owned();
        let method = given["token_endpoint_auth_method"].as_str();
        registration.client_secret =
            given["client_secret"].as_str().filter(|_| method != Some("none")).map(Into::into);
        if method == Some("client_secret_post") {
            registration.client_auth = ClientAuth::Post;
        }
        Ok(())
    }

    /// From its challenge, else from its well-known addresses. Before 2025-06-18 a server was its own issuer.
    async fn protection(&self) -> Result<Protection, RemoteError> {
        let request = Request::post(self.backend.as_str())
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json, text/event-stream");
        let reply = remote::fetch(
            &self.named,
            request,
            r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#,
            MAX_CHALLENGE_BYTES,
        )
        .await?;
        let challenge =
            reply.headers().get(WWW_AUTHENTICATE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let url = self.backend.url();
        let (origin, path) = (url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
        let well_known =
            [path, ""].map(|path| format!("{origin}/.well-known/oauth-protected-resource{path}"));
        let mut described = json!({"resource": self.backend, "authorization_servers": [origin]});
        for address in
            parameter(challenge, "resource_metadata").into_iter().chain(well_known.iter().map(String::as_str))
        {
            if let Ok(found) = remote::get(self.client_for(&address.parse()?), address).await {
                described = found;
                break;
            }
        }
        // Otherwise a server could ask for tokens that are meant for another.
        let is_own = |named: &url::Url| {
            named.origin() == url.origin()
                && format!("{path}/").starts_with(&format!("{}/", named.path().trim_end_matches('/')))
        };
        let resource = described["resource"]
            .as_str()
            .filter(|named| url::Url::parse(named).is_ok_and(|named| is_own(&named)));
        let issuer: WebUrl = described["authorization_servers"][0]
            .as_str()
            .ok_or("its metadata names no authorization server".to_owned())?
            .parse()?;
        if url.scheme() == "https" && issuer.url().scheme() != "https" {
            return Err(format!("its authorization server, {issuer}, is not https").into());
        }
        Ok(Protection {
            issuer,
            resource: resource.ok_or("its metadata describes another resource".to_owned())?.to_owned(),
            scopes: match parameter(challenge, "scope") {
                Some(scope) => scope.split_whitespace().map(Into::into).collect(),
                None => crate::provider::texts(&described, "/scopes_supported").map(Into::into).collect(),
            },
        })
    }
}

/// One parameter of a `WWW-Authenticate` header, quoted or not.
fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let start = format!("{name}=");
    let (index, _) =
        challenge.match_indices(&start).find(|(index, _)| challenge[..*index].ends_with([' ', ',']))?;
    let rest = &challenge[index + start.len()..];
    rest.strip_prefix('"').map_or_else(|| rest.split([' ', ',']).next(), |quoted| quoted.split('"').next())
}
