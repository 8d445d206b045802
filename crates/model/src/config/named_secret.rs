//! Secrets that the operator declares, so that a definition can name one in place of holding it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Credential, Mistake, Name, Secret, Server, WebUrl};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NamedSecret {
    /// A server refers to the secret by this name.
    pub name: Name,
    /// Only servers that this role owns may use the secret.
    pub owner: Name,
    /// The secret, and any token that is obtained with it, may be sent only to these hosts. Each is a `HOST` or a `HOST:PORT`.
    #[serde(deserialize_with = "crate::one_or_more")]
    pub hosts: Vec<String>,
    /// This is the secret itself.
    pub value: Secret,
}

impl NamedSecret {
    pub fn check_all(secrets: &[Self]) -> Result<(), Mistake> {
        let is_host =
            |host: &String| !host.contains(['/', '*']) && format!("https://{host}").parse::<WebUrl>().is_ok();
        for (index, secret) in secrets.iter().enumerate() {
            if secrets[..index].iter().any(|earlier| earlier.name == secret.name) {
                return Err(Mistake::at(
                    format!("/{index}/name"),
                    format!("secret `{}` is defined twice", secret.name),
                ));
            }
            if secret.hosts.is_empty() || !secret.hosts.iter().all(is_host) {
                return Err(Mistake::at(
                    format!("/{index}/hosts"),
                    "list hosts such as api.internal or api.internal:443",
                ));
            }
        }
        Ok(())
    }

    fn may_go_to(&self, url: &WebUrl) -> bool {
        let url = url.url();
        let host = url.host_str().unwrap_or_default();
        let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
        self.hosts
            .iter()
            .any(|entry| entry.eq_ignore_ascii_case(host) || entry.eq_ignore_ascii_case(&with_port))
    }
}

impl Server {
    /// The same server, with the value of each secret that it names.
    pub fn with_named_secrets(&self, declared: &[NamedSecret]) -> Result<Self, Mistake> {
        let mut resolved = self.clone();
        self.headers.mark_secrets(&mut resolved.secret_headers, |secret| matches!(secret, Secret::Named(_)));
        for (key, secret) in resolved.secrets_mut() {
            let Secret::Named(name) = secret else { continue };
            let refusal = |problem: String| Mistake::at(format!("/{key}"), problem);
            // One answer for both, so that a team learns nothing of another's secrets.
            let named = declared
                .iter()
                .find(|named| named.name == *name && Some(&named.owner) == self.owner.as_ref());
            let named = named.ok_or_else(|| {
                refusal(format!("the operator has declared no secret `{name}` for this server's `owner`"))
            })?;
            let url =
                self.url().ok_or_else(|| refusal("set `base_url`, to say where the secret may go".into()))?;
            let issuers = match &self.credential {
                Some(Credential::ClientCredentials(client) | Credential::UserOauth(client))
                    if key == "credential" =>
                {
                    [&client.issuer_url, &client.token_url].into_iter().flatten().collect()
                }
                _ => Vec::new(),
            };
            if let Some(url) = issuers.into_iter().chain([url]).find(|url| !named.may_go_to(url)) {
                return Err(refusal(format!(
                    "secret `{name}` may go only to {}, and not to {url}",
                    named.hosts.join(", ")
                )));
            }
            secret.clone_from(&named.value);
        }
        resolved.check_credentials().map(|()| resolved)
    }
}
