use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::{Browser, Gateway, MockMcp, MockProvider, PUBLIC_URL, Page, Reply, Setup, Speaks, http};

/// Nothing listens there, and no browser goes there.
pub const REDIRECT_URI: &str = "http://localhost:51234/callback";
/// The example of RFC 7636.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

/// An OAuth client.
#[derive(Clone)]
pub struct App {
    pub id: String,
    pub gateway: String,
}

/// A gateway with the issuer `corp`, whose group `eng` may use the server `git`.
pub struct Company {
    pub provider: MockProvider,
    pub backend: MockMcp,
    pub gateway: Gateway,
    pub app: App,
}

pub fn form(fields: &[(&str, &str)]) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
}

/// `changes` replace `usual` ones of the same name; an empty one counts as absent.
fn changed<'a>(usual: &[(&'a str, &'a str)], changes: &[(&'a str, &'a str)]) -> String {
    let kept = usual.iter().filter(|(name, _)| changes.iter().all(|(changed, _)| changed != name));
    form(&kept.chain(changes).copied().collect::<Vec<_>>())
}

/// Unverified.
pub fn claims_of(jwt: &str) -> Value {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(jwt.split('.').nth(1).unwrap()).unwrap()).unwrap()
}

/// The start of a configuration in which people sign in at `provider`, with `more` keys in its `login`.
pub fn sign_in_at(provider: &MockProvider, more: &str) -> String {
    let login = format!("login: {{client_id: gateway, client_secret: '{}', {more}}}", MockProvider::SECRET);
    format!(
        "public_url: {PUBLIC_URL}\nissuers: [{{name: corp, url: '{}', audiences: [api], {login}}}]\n",
        provider.url
    )
}

impl App {
    pub fn known(gateway: &Gateway, id: &str) -> Self {
        Self { id: id.into(), gateway: gateway.url.clone() }
    }

    pub async fn registration(gateway: &Gateway, metadata: Value) -> Reply {
        Reply::to(http().post(format!("{}/oauth/register", gateway.url)).json(&metadata)).await
    }

    pub async fn register(gateway: &Gateway) -> Self {
        let metadata = json!({"client_name": "Test agent", "redirect_uris": ["http://localhost/callback"]});
        Self::known(
            gateway,
            Self::registration(gateway, metadata).await.expect(201).json["client_id"].as_str().unwrap(),
        )
    }

    pub fn at(&self, gateway: &Gateway) -> Self {
        Self::known(gateway, &self.id)
    }

    pub fn authorize_url(&self, changes: &[(&str, &str)]) -> String {
        let usual = [
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", REDIRECT_URI),
            ("state", "a b&c"),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
            ("resource", "https://gw.test/mcp"),
        ];
        format!("{PUBLIC_URL}/oauth/authorize?{}", changed(&usual, changes))
    }

    /// To `/oauth/{endpoint}`, with the client's id.
    pub fn request(&self, endpoint: &str, fields: &[(&str, &str)]) -> reqwest::RequestBuilder {
        let request = http().post(format!("{}/oauth/{endpoint}", self.gateway));
        request
            .header("content-type", "application/x-www-form-urlencoded")
            .body(changed(&[("client_id", &self.id)], fields))
    }

    pub async fn post(&self, endpoint: &str, fields: &[(&str, &str)]) -> Reply {
        Reply::to(self.request(endpoint, fields)).await
    }

    pub async fn redeem(&self, code: &str, changes: &[(&str, &str)]) -> Reply {
        let usual = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("client_id", &self.id),
        ];
        Reply::to(self.request("token", &[]).body(changed(&usual, changes))).await
    }

    pub async fn refresh(&self, tokens: &Reply) -> Reply {
        self.post(
            "token",
            &[("grant_type", "refresh_token"), ("refresh_token", tokens.field("refresh_token"))],
        )
        .await
    }

    /// Up to the client's redirect URI, with this answer to the consent page.
    pub async fn ask(&self, browser: &Browser, changes: &[(&str, &str)], answer: (&str, &str)) -> Page {
        browser.answer(&browser.open(&self.authorize_url(changes)).await, answer).await
    }

    /// As whoever is logged in at `corp`.
    pub async fn sign_in(&self, gateway: &Gateway, changes: &[(&str, &str)]) -> Reply {
        let page = self.ask(&Browser::new(gateway), changes, ("issuer", "corp")).await;
        self.redeem(&page.sent()["code"], &[]).await.expect(200)
    }
}

impl Company {
    pub async fn start(more: &str) -> Self {
        Self::with(MockProvider::start("").await, "", more).await
    }

    pub async fn with(provider: MockProvider, login: &str, more: &str) -> Self {
        let backend = MockMcp::start(Speaks::Stateless, &["log"]).await;
        let roles = "roles: [{name: eng, members: [group:corp/eng, service:agent], rules: [{allow: ['*/*']}], grants: [admin]}]\n";
        let config = [&sign_in_at(&provider, login), &backend.config("git"), roles, more].concat();
        let gateway = Setup::new(&config).await.env("TOOLGATE_LOG", "debug").start().await;
        Self { app: App::register(&gateway).await, provider, backend, gateway }
    }

    pub async fn sign_in(&self) -> Reply {
        self.app.sign_in(&self.gateway, &[]).await
    }

    /// As far as the client's redirect URI.
    pub async fn consent(&self, changes: &[(&str, &str)]) -> Page {
        self.app.ask(&Browser::new(&self.gateway), changes, ("issuer", "corp")).await
    }
}
