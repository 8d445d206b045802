//! Becoming the client of a backend's authorization server.

mod discovery;

use http::Request;
use http::header::CONTENT_TYPE;
use model::{ClientAuth, OauthClient, Scopes, Secret, WebUrl};
use oauth_client::{ClientCredential, Metadata, OFFLINE_ACCESS, Peer, RemoteError};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::discovery::ResourceMetadata;

/// A backend's side of OAuth, as its definition gives it.
pub(crate) struct BackendOauth {
    pub settings: OauthClient,
    pub backend: WebUrl,
    pub is_mcp: bool,
    /// The server's fixed ones, without which it may not say how to sign in.
    pub headers: http::HeaderMap,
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
pub struct Registration {
    /// Of the definition that it was made for.
    pub(crate) fingerprint: String,
    token_url: WebUrl,
    pub(crate) revocation_url: Option<WebUrl>,
    client_id: String,
    /// One that the server gave out. The operator's stays in the definition, where it can be rotated.
    client_secret: Option<String>,
    client_auth: ClientAuth,
    resource: Option<String>,
    /// Where the user signs in.
    pub(crate) authorization_url: Option<WebUrl>,
    /// What the user is asked for, and a refresh asks for again.
    pub(crate) scopes: Option<Scopes>,
}

/// Where a user signs in.
pub(crate) struct AuthorizationEndpoint {
    pub url: WebUrl,
    pub scopes: Scopes,
    pub responder: Option<(String, bool)>,
    /// Whether `offline_access` takes `prompt=consent`.
    pub needs_prompt: bool,
}

impl BackendOauth {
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
            proof: ClientCredential::of(secret, self.settings.client_auth, registration.client_auth),
            parameters,
        }
    }

    pub fn client_for(&self, url: &WebUrl) -> &egress::Client {
        let mut given =
            [&self.settings.issuer_url, &self.settings.token_url, &self.settings.registration_url]
                .into_iter()
                .flatten();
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
            Some(issuer) => Some(self.metadata_of(issuer).await?),
            None => None,
        };
        self.as_configured(metadata.as_ref(), None)
    }

    /// `document` is the gateway's client ID metadata document for this server.
    pub async fn for_users(
        &self,
        document: &Value,
    ) -> Result<(Registration, AuthorizationEndpoint), RemoteError> {
        let (metadata, resource_metadata) = self.locate().await?;
        let (settings, metadata) = (&self.settings, metadata.as_ref());
        let (resource, wanted) = resource_metadata.map(|said| (said.resource, said.scopes)).unzip();
        let mut scopes = settings.scopes.clone();
        if scopes.is_empty() {
            scopes.0 = wanted.unwrap_or_default();
            let has_offline =
                metadata.is_some_and(|metadata| metadata.lists("scopes_supported", OFFLINE_ACCESS));
            if has_offline && !scopes.is_empty() && scopes.0.iter().all(|scope| scope != OFFLINE_ACCESS) {
                scopes.0.push(OFFLINE_ACCESS.into());
            }
        }
        // Entra refuses a `resource` that is not the one in `scope`, and with a prompt its admins' consent does not count.
        let is_entra = metadata.is_some_and(Metadata::is_entra);
        let resource = resource.filter(|_| !is_entra && settings.issuer_url.is_none());
        let mut registration = self.as_configured(metadata, resource)?;
        let (url, responder) = match (&settings.authorization_url, metadata) {
            (Some(url), _) => (url.clone(), None),
            (None, metadata) => {
                let metadata = metadata.ok_or_else(|| RemoteError::down("it has no `authorization_url`"))?;
                self.check_pkce(metadata)?;
                (metadata.endpoint("authorization_endpoint")?, Some(metadata.responder()))
            }
        };
        if settings.client_id.is_none() {
            self.obtain_client_id(&mut registration, metadata, document, &scopes).await?;
        }
        Ok((
            registration,
            AuthorizationEndpoint { url, scopes, responder, needs_prompt: metadata.is_some() && !is_entra },
        ))
    }

    /// The authorization server's metadata, and what the backend says of that same server.
    async fn locate(&self) -> Result<(Option<Metadata>, Option<ResourceMetadata>), RemoteError> {
        let if_any = async |is_needed: bool| {
            if is_needed && self.is_mcp { self.resource_metadata().await.ok() } else { None }
        };
        match (&self.settings.token_url, &self.settings.issuer_url) {
            (Some(_), _) if self.settings.client_id.is_some() => Ok((None, None)),
            (Some(token_url), _) => {
                let resource_metadata = if_any(true).await;
                let metadata = self
                    .metadata_around(token_url, resource_metadata.as_ref().map(|said| &said.issuer))
                    .await;
                Ok((metadata, resource_metadata))
            }
            (None, Some(issuer)) => {
                let names_it = |said: &ResourceMetadata| {
                    said.issuer.without_trailing_slash() == issuer.without_trailing_slash()
                };
                let resource_metadata = if_any(self.settings.scopes.is_empty()).await.filter(names_it);
                Ok((Some(self.metadata_of(issuer).await?), resource_metadata))
            }
            (None, None) => {
                let resource_metadata = self.resource_metadata().await?;
                Ok((
                    Some(self.metadata_at_backends_word(&resource_metadata.issuer).await?),
                    Some(resource_metadata),
                ))
            }
        }
    }

    /// Entra and Cognito have PKCE without saying so. They take only clients that someone has registered there, so
    /// silence is accepted where the definition has a `client_id`.
    fn check_pkce(&self, metadata: &Metadata) -> Result<(), RemoteError> {
        const METHODS: &str = "code_challenge_methods_supported";
        if metadata.lists(METHODS, "S256") || (!metadata.has(METHODS) && self.settings.client_id.is_some()) {
            return Ok(());
        }
        Err(RemoteError::Down(format!(
            "{} does not say that it has PKCE; if it does, set `authorization_url` and `token_url`",
            metadata.issuer
        )))
    }

    fn as_configured(
        &self,
        metadata: Option<&Metadata>,
        resource: Option<String>,
    ) -> Result<Registration, RemoteError> {
        let settings = &self.settings;
        let sends_resource = settings.send_resource.unwrap_or(resource.is_some());
        Ok(Registration {
            fingerprint: String::new(),
            token_url: match (&settings.token_url, metadata) {
                (Some(url), _) => url.clone(),
                (None, metadata) => metadata
                    .ok_or_else(|| RemoteError::down("it has no `token_url`"))?
                    .endpoint("token_endpoint")?,
            },
            revocation_url: metadata.and_then(|metadata| metadata.endpoint("revocation_endpoint").ok()),
            client_id: settings.client_id.clone().unwrap_or_default(),
            client_secret: None,
            client_auth: settings
                .client_auth
                .or(metadata.map(Metadata::client_auth))
                .unwrap_or(ClientAuth::Basic),
            resource: sends_resource.then(|| resource.unwrap_or_else(|| self.backend.to_string())),
            authorization_url: None,
            scopes: None,
        })
    }

    /// Each connection registers anew, so a server that has forgotten a client is never stuck with it.
    async fn obtain_client_id(
        &self,
        registration: &mut Registration,
        metadata: Option<&Metadata>,
        document: &Value,
        scopes: &Scopes,
    ) -> Result<(), RemoteError> {
        let (settings, id) = (&self.settings, document["client_id"].as_str().unwrap_or_default());
        if metadata.is_some_and(|metadata| metadata.says("client_id_metadata_document_supported"))
            && id.starts_with("https:")
            && !settings.dynamic_registration
            && settings.registration_url.is_none()
        {
            registration.client_id = id.to_owned();
            return Ok(());
        }
        let url = match (&settings.registration_url, metadata) {
            (Some(url), _) => Ok(url.clone()),
            (None, Some(metadata)) => metadata.endpoint("registration_endpoint"),
            (None, None) => {
                Err(RemoteError::Down(format!("no metadata describes {}", registration.token_url)))
            }
        };
        let url = url.map_err(|why| {
            RemoteError::Down(format!("{why}, so the server needs a `client_id` or a `registration_url`"))
        })?;
        let mut wanted = document.clone();
        wanted.as_object_mut().into_iter().for_each(|members| _ = members.remove("client_id"));
        let takes = |method| {
            metadata.is_some_and(|metadata| metadata.lists("token_endpoint_auth_methods_supported", method))
        };
        if !takes("none") && (takes("client_secret_basic") || takes("client_secret_post")) {
            wanted["token_endpoint_auth_method"] =
                json!(format!("client_secret_{}", registration.client_auth));
        }
        let given = self.register(&url, wanted, scopes).await?;
        registration.client_id = match &given["client_id"] {
            Value::String(id) if !id.is_empty() => id.clone(),
            Value::Number(id) => id.to_string(),
            _ => return Err(RemoteError::down("its registration gave no `client_id`")),
        };
        let method = given["token_endpoint_auth_method"].as_str();
        let secret =
            given["client_secret"].as_str().filter(|secret| !secret.is_empty() && method != Some("none"));
        registration.client_secret = secret.map(Into::into);
        match method {
            Some("client_secret_post") => registration.client_auth = ClientAuth::Post,
            Some("client_secret_basic") => registration.client_auth = ClientAuth::Basic,
            _ => {}
        }
        Ok(())
    }

    /// Some servers let a client ask only for the scopes that it registered, and others refuse a registration with any.
    async fn register(&self, url: &WebUrl, wanted: Value, scopes: &Scopes) -> Result<Value, RemoteError> {
        let post = async |wanted: &Value| {
            let request = Request::post(url.as_str()).header(CONTENT_TYPE, "application/json");
            oauth_client::send(self.client_for(url), request, wanted.to_string(), &[]).await
        };
        if !scopes.is_empty() {
            let mut with_scope = wanted.clone();
            with_scope["scope"] = scopes.0.join(" ").into();
            match post(&with_scope).await {
                Err(RemoteError::Refused { .. }) => {}
                answer => return answer,
            }
        }
        post(&wanted).await
    }
}
