use std::sync::Arc;

use authn::{Audience, Providers};
use model::OauthSettings;
use serde_json::{Value, json};

use crate::clients::ASSERTION_ALGORITHMS;
use crate::grant_type::{AUTHORIZATION_CODE, CLIENT_CREDENTIALS, DEVICE_CODE, JWT_BEARER, REFRESH_TOKEN};

/// What the authorization server says of itself.
pub struct ServerMetadata {
    pub(crate) public_url: String,
    pub(crate) settings: Arc<OauthSettings>,
    pub(crate) providers: Providers,
}

impl ServerMetadata {
    /// RFC 8414. It is whole whatever the issuers behind it lack.
    pub fn document(&self) -> Value {
        let (at, settings) = (|path: &str| format!("{}/oauth/{path}", self.public_url), &self.settings);
        let methods = ["none", "client_secret_basic", "client_secret_post", "private_key_jwt"];
        let mut grant_types = vec![AUTHORIZATION_CODE, REFRESH_TOKEN, CLIENT_CREDENTIALS, JWT_BEARER];
        grant_types.extend(settings.device_flow.then_some(DEVICE_CODE));
        let mut metadata = json!({
            "issuer": self.public_url,
            "authorization_endpoint": at("authorize"),
            "token_endpoint": at("token"),
            "revocation_endpoint": at("revoke"),
            "jwks_uri": at("jwks"),
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": grant_types,
            "authorization_grant_profiles_supported": ["urn:ietf:params:oauth:grant-profile:id-jag"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": methods,
            "token_endpoint_auth_signing_alg_values_supported": ASSERTION_ALGORITHMS,
            "revocation_endpoint_auth_methods_supported": methods,
            "revocation_endpoint_auth_signing_alg_values_supported": ASSERTION_ALGORITHMS,
            "authorization_response_iss_parameter_supported": true,
            "client_id_metadata_document_supported": settings.metadata_documents,
        });
        if settings.dynamic_registration {
            metadata["registration_endpoint"] = at("register").into();
        }
        if settings.device_flow {
            metadata["device_authorization_endpoint"] = at("device_authorization").into();
        }
        metadata
    }

    /// The same with the members that OpenID discovery requires. The gateway issues no ID token, so it lists no algorithm.
    pub fn openid_document(&self) -> Value {
        let mut metadata = self.document();
        metadata["subject_types_supported"] = json!(["public"]);
        metadata["id_token_signing_alg_values_supported"] = json!([]);
        metadata
    }

    /// Who issues tokens for `audience`: first the gateway, which clients take, then the issuers that it only verifies.
    pub fn issuer_urls(&self, audience: Audience<'_>) -> Vec<String> {
        let providers = self.providers.all();
        let verified = providers.iter().filter(|provider| {
            provider.settings.login.is_none()
                && (audience != Audience::Admin || !provider.settings.admin_audiences.is_empty())
        });
        std::iter::once(self.public_url.clone()).chain(verified.map(|provider| provider.url())).collect()
    }
}
