use std::path::PathBuf;
use std::pin::Pin;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use model::{ClientAuth, Scopes, WebUrl};
use oauth2::basic::{BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse};
use oauth2::{
    AsyncHttpClient, AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, HttpRequest, HttpResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken,
    RequestTokenError, Scope, StandardRevocableToken, TokenUrl,
};
use serde_json::Value;
use url::form_urlencoded;

use super::{RemoteError, Tokens, send};

const SECRET_FIELDS: [&str; 7] =
    ["assertion", "client_assertion", "code", "code_verifier", "refresh_token", "subject_token", "token"];

type Client<HasTokenUrl> = oauth2::Client<
    BasicErrorResponse,
    Tokens,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    HasTokenUrl,
>;

/// One endpoint of an authorization server, and who the gateway is there.
pub(crate) struct Peer {
    pub http: egress::Client,
    pub url: WebUrl,
    pub client_id: String,
    pub proof: Proof,
    /// Added to every request.
    pub parameters: Vec<(String, String)>,
}

pub(crate) enum Proof {
    None,
    Secret(String, ClientAuth),
    AssertionFile(PathBuf),
}

impl Proof {
    pub fn of(secret: Option<&str>, place: ClientAuth) -> Self {
        secret.map_or(Self::None, |secret| Self::Secret(secret.into(), place))
    }
}

/// Where a browser goes to sign in, and what its return is checked against.
pub(crate) struct Departure {
    pub url: url::Url,
    pub state: String,
    pub verifier: String,
}

/// Sends the requests that `oauth2` builds, and adds to their forms.
struct Sender<'a> {
    peer: &'a Peer,
    more: Vec<(String, String)>,
}

impl Peer {
    pub fn depart(&self, endpoint: &WebUrl, callback: &WebUrl, scopes: &Scopes) -> Departure {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let client = self.client().set_auth_uri(AuthUrl::from_url(endpoint.url()));
        let client = client.set_redirect_uri(RedirectUrl::from_url(callback.url()));
        let request = client.authorize_url(|| CsrfToken::new_random_len(32)).set_pkce_challenge(challenge);
        let (mut url, state) = request.add_scopes(scopes.0.iter().cloned().map(Scope::new)).url();
        url.query_pairs_mut().extend_pairs(&self.parameters);
        Departure { url, state: state.into_secret(), verifier: verifier.into_secret() }
    }

    pub async fn redeem(&self, code: &str, verifier: &str, callback: &WebUrl) -> Result<Tokens, RemoteError> {
        let client = self.client().set_redirect_uri(RedirectUrl::from_url(callback.url()));
        let request = client.exchange_code(AuthorizationCode::new(code.into()));
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(verifier.into()));
        request.request_async(&self.sender().await?).await.map_err(explain)
    }

    pub async fn refresh(&self, token: &str) -> Result<Tokens, RemoteError> {
        let (client, token) = (self.client(), RefreshToken::new(token.into()));
        client.exchange_refresh_token(&token).request_async(&self.sender().await?).await.map_err(explain)
    }

    pub async fn client_credentials(&self, scopes: &Scopes) -> Result<Tokens, RemoteError> {
        let client = self.client();
        let request =
            client.exchange_client_credentials().add_scopes(scopes.0.iter().cloned().map(Scope::new));
        request.request_async(&self.sender().await?).await.map_err(explain)
    }

    /// For a grant that `oauth2` does not have.
    pub async fn grant(&self, form: &[(&str, &str)]) -> Result<Tokens, RemoteError> {
        serde_json::from_value(self.post(form).await?).map_err(|_| no_token())
    }

    pub async fn post(&self, form: &[(&str, &str)]) -> Result<Value, RemoteError> {
        let mut request =
            http::Request::post(self.url.as_str()).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut form = form.to_vec();
        match &self.proof {
            Proof::Secret(secret, ClientAuth::Basic) => {
                request = request.header(AUTHORIZATION, format!("Basic {}", self.basic(secret)));
            }
            Proof::Secret(secret, ClientAuth::Post) => {
                form.extend([("client_id", &*self.client_id), ("client_secret", secret)])
            }
            Proof::None | Proof::AssertionFile(_) => form.push(("client_id", &self.client_id)),
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        self.sender().await?.send(request, body).await
    }

    fn basic(&self, secret: &str) -> String {
        STANDARD.encode(format!("{}:{}", encode(&self.client_id), encode(secret)))
    }

    fn client(&self) -> Client<EndpointSet> {
        let client = Client::new(ClientId::new(self.client_id.clone()))
            .set_token_uri(TokenUrl::from_url(self.url.url()));
        let Proof::Secret(secret, place) = &self.proof else { return client };
        let place = if *place == ClientAuth::Basic { AuthType::BasicAuth } else { AuthType::RequestBody };
        client.set_client_secret(ClientSecret::new(secret.clone())).set_auth_type(place)
    }

    async fn sender(&self) -> Result<Sender<'_>, RemoteError> {
        let mut more = self.parameters.clone();
        if let Proof::AssertionFile(path) = &self.proof {
            let read = tokio::fs::read_to_string(path).await;
            let assertion = read
                .map_err(|error| format!("cannot read the client assertion {}: {error}", path.display()))?;
            more.push(("client_assertion_type".into(), crate::oauth::JWT_ASSERTION_TYPE.into()));
            more.push(("client_assertion".into(), assertion.trim_start_matches('\u{feff}').trim().into()));
        }
        Ok(Sender { peer: self, more })
    }
}

impl Sender<'_> {
    async fn send(&self, request: http::request::Builder, form: String) -> Result<Value, RemoteError> {
        let form = form_urlencoded::Serializer::for_suffix(form, 0).extend_pairs(&self.more).finish();
        let fields =
            form_urlencoded::parse(form.as_bytes()).filter(|(name, _)| SECRET_FIELDS.contains(&&**name));
        let mut secrets: Vec<String> = fields.map(|(_, value)| value.into_owned()).collect();
        if let Proof::Secret(secret, _) = &self.peer.proof {
            secrets.extend([secret.clone(), self.peer.basic(secret)]);
        }
        secrets.extend(secrets.iter().map(|secret| encode(secret)).collect::<Vec<_>>());
        send(&self.peer.http, request, form, &secrets.iter().map(String::as_str).collect::<Vec<_>>()).await
    }
}

impl<'c> AsyncHttpClient<'c> for Sender<'_> {
    type Error = RemoteError;
    type Future = Pin<Box<dyn Future<Output = Result<HttpResponse, RemoteError>> + Send + 'c>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        let (head, form) = request.into_parts();
        let kept = [AUTHORIZATION, CONTENT_TYPE]
            .into_iter()
            .filter_map(|name| Some((head.headers.get(&name)?, name)));
        let request = kept.fold(http::Request::post(head.uri.clone()), |request, (value, name)| {
            request.header(name, value)
        });
        Box::pin(async move {
            let answer = self.send(request, String::from_utf8_lossy(&form).into_owned()).await?;
            Ok(HttpResponse::new(answer.to_string().into_bytes()))
        })
    }
}

/// The library's other errors hold the answer, which may hold a token.
fn explain(error: RequestTokenError<RemoteError, BasicErrorResponse>) -> RemoteError {
    if let RequestTokenError::Request(error) = error { error } else { no_token() }
}

fn encode(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn no_token() -> RemoteError {
    RemoteError::Down("the token endpoint's answer holds no access token".into())
}
