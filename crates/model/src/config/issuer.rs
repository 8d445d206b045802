use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::checked::{checked_string, keywords};
use crate::{Introspection, Login, Mistake, Name, ParseError, WebUrl};

/// Providers that sign tokens for anyone in the world, with the claim that tells tenants apart.
const SHARED_ISSUERS: [(&str, &str); 3] = [
    ("https://token.actions.githubusercontent.com", "/repository_owner_id"),
    ("https://gitlab.com", "/namespace_id"),
    ("https://accounts.google.com", "/hd"),
];

/// What Entra's metadata has in its `issuer` in place of a tenant's id.
pub const ANY_TENANT: &str = "{tenantid}";

/// Whether `named` is `issuer`, in which [`ANY_TENANT`] stands for one segment of the path.
pub fn issuer_covers(issuer: &str, named: &str) -> bool {
    let Some((start, end)) = issuer.split_once(ANY_TENANT) else { return issuer == named };
    let tenant = named.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    tenant.is_some_and(|tenant| !tenant.is_empty() && !tenant.contains('/'))
}

impl WebUrl {
    /// For one of Entra's addresses that serve several tenants, the form of its tokens' `iss`.
    pub fn any_tenant(&self) -> Option<String> {
        let url = self.url();
        let is_shared = matches!(
            url.path().trim_end_matches('/'),
            "/common/v2.0" | "/organizations/v2.0" | "/consumers/v2.0"
        );
        is_shared.then(|| format!("{}/{ANY_TENANT}/v2.0", url.origin().ascii_serialization()))
    }
}

/// An issuer is an identity provider whose tokens the gateway accepts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Issuer {
    /// Roles refer to the issuer by this name, as in `user:NAME/SUBJECT`.
    pub name: Name,
    /// This is the `iss` of the issuer's tokens. The gateway finds the issuer's keys by OpenID or RFC 8414 discovery.
    pub url: WebUrl,
    /// The issuer's keys are at this URL, for an issuer without discovery. `url` must then equal `iss` exactly.
    pub jwks_url: Option<WebUrl>,
    /// Tokens with these audiences are valid for `/mcp`, besides tokens for `<public_url>/mcp`.
    #[serde(default, deserialize_with = "crate::or_empty")]
    pub audiences: Vec<String>,
    /// Tokens with these audiences are valid for the admin API.
    #[serde(default, deserialize_with = "crate::or_empty")]
    pub admin_audiences: Vec<String>,
    /// Tokens must be signed with one of these algorithms. `none` and HMAC are never accepted. The default is `RS256`, `PS256`,
    /// `ES256` and `EdDSA`.
    #[serde(default = "default_algorithms")]
    pub algorithms: Vec<Algorithm>,
    /// This claim holds the caller's immutable id. The default is `/sub`.
    #[serde(default = "subject_claim")]
    pub subject_claim: ClaimPointer,
    /// This claim holds the caller's groups, as a string or a list. The default is `/groups`.
    #[serde(default = "groups_claim")]
    pub groups_claim: ClaimPointer,
    /// This claim holds the token's audience, as a string or a list. The default is `/aud`.
    #[serde(default = "audience_claim")]
    pub audience_claim: ClaimPointer,
    /// Every token must have each of these claims, with one of the listed values. A key is a JSON Pointer, such as `/tid`.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Vec<String>>)]
    pub required_claims: BTreeMap<ClaimPointer, Vec<String>>,
    /// If this is true, the gateway accepts only tokens with the header `typ: at+jwt` (RFC 9068). The default is `false`.
    #[serde(default)]
    pub require_at_jwt: bool,
    /// This section lets people sign in at the issuer. Without it, the gateway only verifies the issuer's tokens.
    pub login: Option<Login>,
    /// This section lets the issuer's opaque tokens in. At most one issuer may have it.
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

fn check_pointer(text: &str) -> Result<(), ParseError> {
    if text.starts_with('/') {
        return Ok(());
    }
    let escaped = text.replace('~', "~0").replace('/', "~1");
    Err(ParseError::malformed(text, "a JSON Pointer", format!("for a claim of that name write `/{escaped}`")))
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

    /// The tenants that `required_claims` lets in.
    pub fn tenants(&self) -> &[String] {
        let listed = self.required_claims.iter().find(|(claim, _)| claim.as_str() == "/tid");
        listed.map_or(&[], |(_, tenants)| tenants)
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
        if url.contains(ANY_TENANT) {
            let message = "write a tenant's id for `{tenantid}`, or `organizations` with `required_claims: {/tid: [YOURS]}`";
            return Err(Mistake::at("/url", message));
        }
        // Any other claim could be set by the administrator of another tenant.
        if self.url.any_tenant().is_some() && self.tenants().is_empty() {
            let message = "anyone can get a token from this issuer: add `required_claims: {/tid: [YOURS]}`";
            return Err(Mistake::at("/url", message));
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
