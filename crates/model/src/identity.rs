//! Who a caller is, and how a role names its members.

pub(crate) mod issuer_terms;
pub(crate) mod member;
pub(crate) mod membership;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{IssuerTerms, one_line, show_invisible};

/// The service behind the first admin key. No other key can be made for it.
pub const ADMIN_SERVICE: &str = "admin";
/// Put before a client's id that nobody vouches for.
const UNVERIFIED: &str = "unverified:";
/// Every principal's id has a colon. The others look like one.
const COLONS: &str = ":\u{2d0}\u{2f8}\u{589}\u{5c3}\u{703}\u{704}\u{16ec}\u{1803}\u{1809}\u{205a}\u{2236}\u{a4fd}\u{a789}\u{fe13}\u{fe30}\u{fe55}\u{ff1a}";
const AT_SIGNS: &str = "@\u{fe6b}\u{ff20}";
const MAX_NAME_BYTES: usize = 120;

/// Who someone is, as roles see it. This is a description, not proof: proof is `authn::Principal`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    /// As a role's `members` writes it: `user:corp/00u1ab` or `service:ci-bot`.
    pub id: String,
    /// For people to read. No decision rests on these two.
    pub name: Option<String>,
    pub email: Option<String>,
    /// The configured name of the issuer. Services have none.
    pub issuer: Option<String>,
    /// The settings of that issuer under which they were let in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer_terms: Option<IssuerTerms>,
    /// As a role's `members` writes them: `group:corp/eng`.
    pub groups: Vec<String>,
    pub claims: Value,
    /// The OAuth client that holds the token, or the id of the API key. An id that is only claimed is marked so.
    pub client: Option<String>,
    /// The OAuth scopes of the token.
    pub scopes: Vec<String>,
}

impl Identity {
    pub fn service(name: &str, key_id: Option<&str>) -> Self {
        Self {
            id: format!("service:{name}"),
            client: key_id.map(|id| format!("key:{id}")),
            ..Self::default()
        }
    }

    /// For people: the name, with the email and the id beside it.
    pub fn label(&self) -> String {
        let mut known = self.readable_names().chain([self.id.clone()]);
        let (first, rest) = (known.next().unwrap_or_default(), known.collect::<Vec<_>>());
        if rest.is_empty() { first } else { format!("{first} ({})", rest.join(", ")) }
    }

    /// The name, and then the email. People may choose their own, so one that could pass for an id is left out, and
    /// so is a name that could pass for an email.
    pub fn readable_names(&self) -> impl Iterator<Item = String> {
        let has = |text: &str, marks: &str| text.contains(|character: char| marks.contains(character));
        let names = [self.name.as_deref().filter(|name| !has(name, AT_SIGNS)), self.email.as_deref()];
        let plain = names.into_iter().flatten().filter(move |text| !has(text, COLONS));
        plain.map(|text| show_invisible(&one_line(text, MAX_NAME_BYTES))).filter(|text| !text.is_empty())
    }

    /// How `client` holds an id that nobody vouches for.
    pub fn mark_unverified(client_id: &str) -> String {
        format!("{UNVERIFIED}{client_id}")
    }

    /// The id that its client claims, if that could not be verified.
    pub fn unverified_client(&self) -> Option<&str> {
        self.client.as_deref()?.strip_prefix(UNVERIFIED)
    }

    pub fn is_first_admin(&self) -> bool {
        self.id.strip_prefix("service:") == Some(ADMIN_SERVICE)
    }

    /// Whether a claim is `wanted`, or is a list that holds it. Numbers and booleans compare as written.
    pub fn claim_holds(claim: &Value, wanted: &str) -> bool {
        match claim {
            Value::String(text) => text == wanted,
            Value::Number(number) => number.to_string() == wanted,
            Value::Bool(flag) => flag.to_string() == wanted,
            Value::Array(items) => items.iter().any(|item| Self::claim_holds(item, wanted)),
            Value::Null | Value::Object(_) => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_chosen_name_passes_for_an_id() {
        for (name, email, label) in [
            ("Ann\nLee", "ann@corp.test", "Ann Lee (ann@corp.test, user:corp/u1)"),
            ("service:admin", "m@corp.test", "m@corp.test (user:corp/u1)"),
            ("Ann (user\u{ff1a}corp/u2)", "user:corp/u2", "user:corp/u1"),
            ("ann@corp.test", "m@corp.test", "m@corp.test (user:corp/u1)"),
            ("Ann\u{202e}", " ", r"Ann\u202e (user:corp/u1)"),
        ] {
            let (name, email) = (Some(name.into()), Some(email.into()));
            assert_eq!(
                Identity { id: "user:corp/u1".into(), name, email, ..Identity::default() }.label(),
                label
            );
        }
    }
}
