use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::checked::keywords;
use crate::{Interval, Mistake, ParseError, Secret, WebUrl, clip};

const DEFAULT_LIFETIME: Duration = Duration::from_secs(86_400);
const MIN_SIGNING_SECRET_BYTES: usize = 16;

keywords!(ApprovalState {
    Pending = "pending",
    /// The call runs when it is made again.
    Approved = "approved",
    Refused = "refused",
    Used = "used",
    Expired = "expired",
    /// A revocation or a lock ended it before the call ran.
    Withdrawn = "withdrawn",
});

impl ApprovalState {
    /// Whether the call may yet run, and so can be refused.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Approved)
    }
}

/// These settings are for calls that wait for a person's approval.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovalSettings {
    /// A held call must be approved and made again within this time. The default is `24h`.
    pub lifetime: Option<Interval>,
    #[serde(deserialize_with = "crate::or_empty")]
    pub webhook: Webhook,
}

/// The gateway announces each held call to this webhook, which needs both `url` and `secret`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    /// The gateway posts to this URL. It is a secret, because a chat service's URL gives access to a channel.
    pub url: Option<Secret>,
    /// This key, of at least 16 characters, signs the HMAC in the `webhook-signature` header.
    pub secret: Option<Secret>,
    /// The gateway sends this JSON, and fills in placeholders such as `{link}` in its strings. The default is `{"text":
    /// "{summary}"}`.
    #[schema(value_type = Option<Object>)]
    pub body: Option<Value>,
}

impl ApprovalSettings {
    pub fn lifetime(&self) -> Duration {
        self.lifetime.as_ref().map_or(DEFAULT_LIFETIME, Interval::duration)
    }

    pub fn check(&self) -> Result<(), Mistake> {
        self.webhook.check().map_err(|mistake| mistake.within("/webhook"))
    }
}

impl Webhook {
    pub const PLACEHOLDERS: [&str; 9] =
        ["summary", "id", "principal", "caller", "server", "tool", "roles", "link", "expires_at"];

    pub fn url_and_secret(&self) -> [Option<&str>; 2] {
        [&self.url, &self.secret].map(|secret| secret.as_ref()?.value())
    }

    /// The body, with the value of each of [`Self::PLACEHOLDERS`] in its place. A value is never read as one.
    pub fn render(&self, values: &[String; Self::PLACEHOLDERS.len()]) -> Result<Value, ParseError> {
        let mut body = self.body.clone().unwrap_or_else(|| serde_json::json!({"text": "{summary}"}));
        let mut pending = vec![&mut body];
        while let Some(part) = pending.pop() {
            match part {
                Value::String(text) => *text = fill(text, values)?,
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => pending.extend(members.values_mut()),
                _ => {}
            }
        }
        Ok(body)
    }

    fn check(&self) -> Result<(), Mistake> {
        if *self != Self::default() && (self.url.is_none() || self.secret.is_none()) {
            return Err(Mistake::at("", "a webhook needs both `url` and `secret`"));
        }
        let [url, secret] = self.url_and_secret();
        if url.is_some_and(|url| url.parse::<WebUrl>().is_err()) {
            return Err(Mistake::at("/url", "it must be an http or https URL, with no user name in it"));
        }
        if secret.is_some_and(|secret| secret.len() < MIN_SIGNING_SECRET_BYTES) {
            return Err(Mistake::at(
                "/secret",
                format!("it must have at least {MIN_SIGNING_SECRET_BYTES} characters"),
            ));
        }
        if self.body.as_ref().is_some_and(|body| !body.is_object()) {
            return Err(Mistake::at(
                "/body",
                "write the body as keys with values, such as {text: \"{summary}\"}",
            ));
        }
        self.render(&Default::default()).map(drop).map_err(|why| Mistake::at("/body", why))
    }
}

fn fill(template: &str, values: &[String]) -> Result<String, ParseError> {
    let mut pieces = template.split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_word = |name: &str| {
            !name.is_empty() && name.chars().all(|letter| letter.is_alphabetic() || letter == '_')
        };
        let Some((name, rest)) = piece.split_once('}').filter(|(name, _)| is_word(name)) else {
            text.extend(["{", piece]);
            continue;
        };
        let place = Webhook::PLACEHOLDERS.iter().position(|known| *known == name).ok_or_else(|| {
            ParseError::UnknownPlaceholder { name: clip(name, 80).into(), known: &Webhook::PLACEHOLDERS }
        })?;
        text.extend([&values[place], rest]);
    }
    Ok(text)
}
