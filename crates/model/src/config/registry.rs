use serde::{Deserialize, Serialize};
use url::Host;
use utoipa::ToSchema;

use crate::{AddressRange, Mistake, WebUrl};

/// It leaves room for the longest profile's name within the 200 characters of a name in a registry.
const MAX_NAMESPACE_LENGTH: usize = 120;
/// For a gateway whose host says nothing of who runs it.
const PLAIN_NAMESPACE: &str = "toolgate";

/// These settings turn on the MCP registry API, which lists the servers and profiles that have `registry: true`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RegistrySettings {
    /// If this is true, the gateway serves the registry at `/v0.1/servers`, and asks for no token there. The default is `false`.
    pub enabled: bool,
    /// The name of each entry starts with this and a slash, as in `com.example.tools/git`. The default is the host of
    /// `public_url`, reversed.
    pub namespace: Option<String>,
    /// If this list is set, only these addresses may read the registry. The default is every address.
    #[serde(deserialize_with = "crate::empty::listed", skip_serializing_if = "Option::is_none")]
    pub readers: Option<Vec<AddressRange>>,
}

impl RegistrySettings {
    pub fn check(&self) -> Result<(), Mistake> {
        if self.namespace.as_deref().is_some_and(|namespace| !is_namespace(namespace)) {
            let advice = format!(
                "use 1 to {MAX_NAMESPACE_LENGTH} letters, digits, `.` and `-`, as in com.example.tools"
            );
            return Err(Mistake::at("/namespace", advice));
        }
        Ok(())
    }

    pub fn namespace(&self, public_url: &WebUrl) -> String {
        let of_host = || match public_url.url().host()? {
            Host::Domain(host) => Some(Vec::from_iter(host.trim_end_matches('.').rsplit('.')).join(".")),
            Host::Ipv4(_) | Host::Ipv6(_) => None,
        };
        let namespace = self.namespace.clone().or_else(|| Some(of_host()?.replace('_', "-")));
        namespace.filter(|namespace| is_namespace(namespace)).unwrap_or_else(|| PLAIN_NAMESPACE.into())
    }
}

fn is_namespace(text: &str) -> bool {
    text.len() <= MAX_NAMESPACE_LENGTH
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_host_makes_a_legal_namespace() {
        let long = format!("https://{0}.{0}.{0}.example", "a".repeat(60));
        for (url, namespace) in [
            ("https://Tools.Example.com.:8443/mcp", "com.example.tools"),
            ("http://tool_gate", "tool-gate"),
            ("http://[::1]:8080", "toolgate"),
            (long.as_str(), "toolgate"),
        ] {
            assert_eq!(RegistrySettings::default().namespace(&url.parse().unwrap()), namespace);
        }
    }
}
