use model::{ClientAuth, WebUrl, clip};
use serde_json::{Map, Value};

use super::get;

/// What an authorization server says of itself. It is read leniently: one odd member spoils no other.
pub(crate) struct Metadata {
    /// Exactly as the server spells it.
    pub issuer: String,
    members: Map<String, Value>,
}

impl Metadata {
    /// At OpenID Connect's address first, then at those of RFC 8414.
    pub async fn discover(client: &egress::Client, issuer: &WebUrl) -> Result<Self, String> {
        let url = issuer.url();
        let (origin, path) = (url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
        let mut found =
            Self::at(client, issuer, format!("{origin}{path}/.well-known/openid-configuration")).await;
        for name in ["oauth-authorization-server", "openid-configuration"] {
            if found.is_err() && (name != "openid-configuration" || !path.is_empty()) {
                found =
                    Self::at(client, issuer, format!("{origin}/.well-known/{name}{path}")).await.or(found);
            }
        }
        found
    }

    async fn at(client: &egress::Client, expected: &WebUrl, url: String) -> Result<Self, String> {
        let members: Map<String, Value> = get(client, &url).await?;
        let issuer = members.get("issuer").and_then(Value::as_str).unwrap_or_default().to_owned();
        if issuer.trim_end_matches('/') != expected.without_trailing_slash() {
            return Err(format!("its metadata names another issuer, {}", clip(&issuer, 200)));
        }
        Ok(Self { issuer, members })
    }

    pub fn endpoint(&self, name: &str) -> Result<WebUrl, String> {
        let text = self.members.get(name).and_then(Value::as_str);
        let url: WebUrl = text.ok_or_else(|| format!("its metadata has no `{name}`"))?.parse()?;
        if self.issuer.starts_with("https:") && url.url().scheme() != "https" {
            return Err(format!("its `{name}` is {url}, which is not https"));
        }
        Ok(url)
    }

    pub fn lists(&self, name: &str, wanted: &str) -> bool {
        self.members
            .get(name)
            .and_then(Value::as_array)
            .is_some_and(|all| all.iter().any(|one| one == wanted))
    }

    pub fn says(&self, flag: &str) -> bool {
        self.members.get(flag) == Some(&Value::Bool(true))
    }

    pub fn client_auth(&self) -> ClientAuth {
        let takes = |method| self.lists("token_endpoint_auth_methods_supported", method);
        if takes("client_secret_post") && !takes("client_secret_basic") {
            ClientAuth::Post
        } else {
            ClientAuth::Basic
        }
    }

    /// RFC 9207: whom an authorization response must name, and whether it may name nobody.
    pub fn responder(&self) -> (String, bool) {
        (self.issuer.clone(), !self.says("authorization_response_iss_parameter_supported"))
    }
}
