use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::digest::sha256;
use crate::{Hex, Issuer};

/// Digests of an issuer's settings, by which a token or a grant is known to be from before a change. No secret is
/// part of them, so rotating one costs nobody their sign-in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IssuerTerms {
    /// Which provider it is.
    pub url: Hex<8>,
    /// Which signatures count.
    pub signatures: Hex<8>,
    /// What its claims must say, and how they are read.
    pub claims: Hex<8>,
    pub all: Hex<8>,
}

impl Issuer {
    pub fn terms(&self) -> IssuerTerms {
        let digest = |settings: Value| {
            let whole = sha256(settings.to_string());
            Hex(std::array::from_fn(|index| whole[index]))
        };
        IssuerTerms {
            url: digest(json!(self.url.without_trailing_slash())),
            signatures: digest(json!([self.jwks_url, self.algorithms])),
            claims: digest(json!([self.subject_claim, self.groups_claim, self.required_claims])),
            // A path that is not UTF-8 can't come from a file of text.
            all: digest(serde_json::to_value(self).unwrap_or_default()),
        }
    }
}
