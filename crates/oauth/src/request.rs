use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};

use chrono::{DateTime, Utc};

use crate::OauthError;

/// The parameters of a query or a form. As in OAuth, an empty one counts as absent.
pub struct Form(HashMap<String, String>);

/// A request that a client makes itself, with no browser.
pub struct ClientRequest {
    pub form: Form,
    /// The `Authorization` header.
    pub authorization: Option<String>,
    pub source: IpAddr,
    pub arrived_at: DateTime<Utc>,
}

/// What a stranger's request counts against. One IPv6 customer has a whole /64.
pub(crate) fn network_of(source: IpAddr) -> String {
    match source {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => Ipv6Addr::from(u128::from(address) >> 64 << 64).to_string(),
    }
}

impl Form {
    pub fn parse(encoded: &[u8]) -> Result<Self, OauthError> {
        let mut fields = HashMap::new();
        for (name, value) in url::form_urlencoded::parse(encoded).filter(|(_, value)| !value.is_empty()) {
            if fields.insert(name.to_string(), value.to_string()).is_some_and(|earlier| earlier != value) {
                let code = if name == "resource" { "invalid_target" } else { "invalid_request" };
                return Err(OauthError::new(
                    code,
                    format_args!("`{}` has two values", model::clip(&name, 50)),
                ));
            }
        }
        Ok(Self(fields))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(crate) fn require(&self, name: &str) -> Result<&str, OauthError> {
        self.get(name).ok_or_else(|| OauthError::request(format_args!("`{name}` is missing")))
    }
}
