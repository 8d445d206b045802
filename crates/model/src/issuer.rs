use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::checked::{checked_string, keywords};
use crate::{Introspection, Login, Mistake, Name, WebUrl};

/// Providers that sign tokens for anyone in the world, with the claim that tells tenants apart.
const SHARED_ISSUERS: [(&str, &str); 6] = [
    ("https://token.actions.githubusercontent.com", "/repository_owner_id"),
    ("https://gitlab.com", "/namespace_id"),
    ("https://accounts.google.com", "/email"),
    ("https://login.microsoftonline.com/common/v2.0", "/tid"),
    ("https://login.microsoftonline.com/organizations/v2.0", "/tid"),
    ("https://login.microsoftonline.com/consumers/v2.0", "/tid"),
];

/// An identity provider whose tokens are accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Issuer {
    /// How roles name it: `user:NAME/…`.
    pub name: Name,
    /// The `iss` of its tokens. Its keys are found through discovery.
    pub url: WebUrl,
    /// Where its keys are, if it offers no discovery.
    pub jwks_url: Option<WebUrl>,
    /// Audiences that mean `/mcp`, besides `<public_url>/mcp`.
    #[serde(default, deserialize_with = "crate::or_empty")]
    pub audiences: Vec<String>,
    /// Audiences that mean the admin API. None by default.
    #[serde(default, deserialize_with = "crate::or_empty")]
    pub admin_audiences: Vec<String>,
    /// By default RS256, PS256, ES256 and EdDSA.
    #[serde(default = "default_algorithms")]
    pub algorithms: Vec<Algorithm>,
    /// The immutable id of the caller. By default `/sub`.
    #[serde(default = "subject_claim")]
    pub subject_claim: ClaimPointer,
    /// By default `/groups`.
    #[serde(default = "groups_claim")]
    pub groups_claim: ClaimPointer,
    /// By default `/aud`.
    #[serde(default = "audience_claim")]
    pub audience_claim: ClaimPointer,
    /// Claims that every token must have, each with one of the listed values.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Vec<String>>)]
    pub required_claims: BTreeMap<ClaimPointer, Vec<String>>,
    /// Accept only tokens with the header `typ: at+jwt` (RFC 9068).
    #[serde(default)]
    pub require_at_jwt: bool,
    /// Lets people sign in here. Without it, the issuer's tokens are only verified.
    pub login: Option<Login>,
    /// Lets its opaque tokens in. One issuer at most may have it.
    pub introspection: Option<Introspection>,
}

keywords!(
    /// A signature algorithm. Only public-key ones: a shared secret would let every verifier sign.
    Algorithm {
        Rs256 = "RS256",
        Rs384 = "RS384",
        Rs512 = "RS512",
        Ps256 = "PS256",
        Ps384 = "PS384",
        Ps512 = "PS512",
        Es256 = "ES256",
        Es384 = "ES384",
        EdDsa = "EdDSA",
    }
);

checked_string!(
    /// The place of a claim, as a JSON Pointer such as `/realm_access/roles`.
    #[schema(value_type = String, pattern = "^/")]
    ClaimPointer,
    check_pointer
);

fn check_pointer(text: &str) -> Result<(), String> {
    if text.starts_with('/') {
        return Ok(());
    }
    let escaped = text.replace('~', "~0").replace('/', "~1");
    Err(format!("`{text}` is not a JSON Pointer: for a claim of that name write `/{escaped}`"))
}

fn default_algorithms() -> Vec<Algorithm> {
    vec![Algorithm::Rs256, Algorithm::Ps256, Algorithm::Es256, Algorithm::EdDsa]
}

fn subject_claim() -> ClaimPointer {
    ClaimPointer("/sub".into())
}

fn groups_claim() -> ClaimPointer {
    ClaimPointer("/groups".into())
}

fn audience_claim() -> ClaimPointer {
    ClaimPointer("/aud".into())
}

impl Issuer {
    pub fn check_all(issuers: &[Self]) -> Result<(), Mistake> {
        for (index, issuer) in issuers.iter().enumerate() {
            issuer.check(&issuers[..index]).map_err(|mistake| mistake.within(format_args!("/{index}")))?;
        }
        Ok(())
    }

    fn check(&self, earlier: &[Self]) -> Result<(), Mistake> {
        let url = self.url.without_trailing_slash();
        if earlier.iter().any(|other| other.name == self.name) {
            return Err(Mistake::at("/name", format!("issuer `{}` is defined twice", self.name)));
        }
        if let Some(other) = earlier.iter().find(|other| other.url.without_trailing_slash() == url) {
            return Err(Mistake::at("/url", format!("issuer `{}` already has this URL", other.name)));
        }
        self.login.iter().try_for_each(Login::check).map_err(|mistake| mistake.within("/login"))?;
        if self.introspection.is_some() && earlier.iter().any(|other| other.introspection.is_some()) {
            let message = "only one issuer may have it: an opaque token does not say whose it is, and must not be shown to another";
            return Err(Mistake::at("/introspection", message));
        }
        if self.algorithms.is_empty() {
            return Err(Mistake::at("/algorithms", "list at least one algorithm"));
        }
        if let Some(both) = self.admin_audiences.iter().find(|audience| self.audiences.contains(audience)) {
            let message = format!("`{both}` is in `audiences` too, but an agent's token is never an admin's");
            return Err(Mistake::at("/admin_audiences", message));
        }
        if let Some(index) = self.audiences.iter().position(|audience| audience == "account") {
            let message = "Keycloak puts `account` in every token: add an audience mapper for the gateway";
            return Err(Mistake::at(format!("/audiences/{index}"), message));
        }
        match SHARED_ISSUERS.iter().find(|(shared, _)| *shared == url) {
            Some((_, claim)) if self.required_claims.is_empty() => Err(Mistake::at(
                "/url",
                format!(
                    "anyone can get a token from this issuer: add `required_claims: {{{claim}: [YOURS]}}`"
                ),
            )),
            _ => Ok(()),
        }
    }
}
