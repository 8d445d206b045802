use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use egress::Egress;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, Validation};
use model::{Issuer, WebUrl};
use serde::Deserialize;
use serde_json::Value;

use crate::audience::Audiences;
use crate::signing_keys::{KeySet, SigningKeys};
use crate::{AuthError, Principal, claims};

/// For clocks that disagree.
const LEEWAY_SECONDS: u64 = 30;

pub(crate) struct TrustedIssuer {
    pub settings: Issuer,
    public_url: String,
    keys: Arc<SigningKeys>,
}

pub(crate) struct VerifiedToken {
    pub principal: Principal,
    pub audiences: Audiences,
    expires: u64,
    signed_by: Arc<KeySet>,
}

impl VerifiedToken {
    /// False once the token has expired, or its issuer's keys have changed.
    pub fn still_holds(&self) -> bool {
        jsonwebtoken::get_current_timestamp() <= self.expires && self.signed_by.is_current()
    }
}

/// The unverified `iss`, good only for choosing whose keys to try.
pub(crate) fn named_by(token: &str) -> Result<String, AuthError> {
    #[derive(Deserialize)]
    struct Named {
        iss: String,
    }
    let named = token.split('.').nth(1).and_then(|payload| URL_SAFE_NO_PAD.decode(payload).ok());
    named
        .and_then(|payload| serde_json::from_slice::<Named>(&payload).ok())
        .map(|named| named.iss)
        .ok_or_else(|| AuthError::invalid("the token is neither a known API key nor a JWT with an issuer"))
}

impl TrustedIssuer {
    pub fn start(settings: &Issuer, public_url: &WebUrl, egress: &Egress) -> Arc<Self> {
        Arc::new(Self {
            settings: settings.clone(),
            public_url: public_url.without_trailing_slash().to_owned(),
            keys: SigningKeys::start(settings, egress),
        })
    }

    pub fn is(&self, url: &str) -> bool {
        self.settings.url.without_trailing_slash() == url.trim_end_matches('/')
    }

    pub fn url(&self) -> String {
        self.keys.current().map_or_else(|| self.settings.url.to_string(), |keys| keys.issuer.clone())
    }

    pub async fn verify(&self, token: &str) -> Result<VerifiedToken, AuthError> {
        let header = jsonwebtoken::decode_header(token).ok().filter(|header| self.allows(header.alg));
        let header = header.ok_or_else(|| {
            AuthError::invalid(
                "the token's header is unreadable, or its algorithm is not one of the issuer's",
            )
        })?;
        let keys = self.keys.holding(header.kid.as_deref()).await?;

        let mut validation = Validation::new(header.alg);
        validation.leeway = LEEWAY_SECONDS;
        validation.validate_nbf = true;
        // Checked for each request, since one token may be sent to several resources.
        validation.validate_aud = false;
        validation.set_issuer(&[&keys.issuer]);
        validation.set_required_spec_claims(&["exp", "iss"]);

        let mut decoded =
            Err(AuthError::invalid("the token is signed by a key that its issuer does not publish"));
        for key in keys.candidates(header.kid.as_deref(), header.alg) {
            let attempt = jsonwebtoken::decode::<Value>(token, key, &validation);
            let is_wrong_key =
                attempt.as_ref().is_err_and(|error| *error.kind() == ErrorKind::InvalidSignature);
            decoded = attempt.map_err(|error| AuthError::invalid(explain(error.kind())));
            if !is_wrong_key {
                break;
            }
        }
        let claims = decoded?.claims;
        let claimed = claims::texts(&claims, &self.settings.audience_claim);
        Ok(VerifiedToken {
            audiences: Audiences::new(claimed, &self.settings, &self.public_url),
            expires: (claims["exp"].as_f64().unwrap_or_default() as u64).saturating_add(LEEWAY_SECONDS),
            principal: Principal(Arc::new(claims::identify(&self.settings, header.typ.as_deref(), claims)?)),
            signed_by: keys,
        })
    }

    fn allows(&self, algorithm: Algorithm) -> bool {
        self.settings.algorithms.iter().any(|allowed| allowed.as_str().parse().ok() == Some(algorithm))
    }
}

fn explain(error: &ErrorKind) -> String {
    match error {
        ErrorKind::ExpiredSignature => "the token has expired".into(),
        ErrorKind::ImmatureSignature => "the token is not valid yet".into(),
        ErrorKind::InvalidSignature => "the token's signature is wrong".into(),
        ErrorKind::InvalidIssuer => "the token's `iss` is not exactly its issuer's".into(),
        ErrorKind::MissingRequiredClaim(claim) => format!("the token has no `{claim}`"),
        _ => "the token is malformed".into(),
    }
}
