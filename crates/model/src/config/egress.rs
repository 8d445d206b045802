use std::net::IpAddr;
use std::path::PathBuf;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::checked::checked_string;
use crate::{ParseError, Secret};

/// These settings say how the gateway reaches other hosts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EgressSettings {
    /// If this list is set, servers that are registered through the API may be only at these hosts. The default is no list.
    #[serde(deserialize_with = "crate::empty::listed")]
    pub allow: Option<Vec<AllowedHost>>,
    /// All outbound traffic goes through this HTTP proxy, written as `http://[USER:PASSWORD@]HOST:PORT`.
    pub proxy: Option<Secret>,
    /// The gateway reaches these hosts without the proxy.
    #[serde(deserialize_with = "crate::or_empty")]
    pub no_proxy: Vec<AllowedHost>,
    /// The gateway trusts the certificate authorities in this PEM file, besides the system's.
    #[schema(value_type = Option<String>)]
    pub ca_bundle: Option<PathBuf>,
}

checked_string!(
    /// An address or a CIDR range.
    #[schema(value_type = String)]
    AddressRange,
    |text: &str| range(text).map(drop).ok_or_else(|| ParseError::unexpected(text, "an address or a CIDR range"))
);

impl AddressRange {
    pub fn network(&self) -> IpNet {
        range(&self.0).expect("a range is checked when it is made")
    }
}

checked_string!(
    /// A host name, a domain with a leading dot, an address or a CIDR range.
    #[schema(value_type = String)]
    AllowedHost,
    check
);

impl AllowedHost {
    pub fn covers(&self, host: &str, address: IpAddr) -> bool {
        range(&self.0).map_or_else(|| self.names(host), |range| range.contains(&address))
    }

    /// Without resolving `host`, so a range covers it only if it is an address.
    pub fn names(&self, host: &str) -> bool {
        if let Some(range) = range(&self.0) {
            return host
                .trim_matches(['[', ']'])
                .parse::<IpAddr>()
                .is_ok_and(|address| range.contains(&address));
        }
        let (entry, host) = (self.0.to_ascii_lowercase(), host.to_ascii_lowercase());
        host == entry || (entry.starts_with('.') && host.ends_with(&entry))
    }
}

fn range(text: &str) -> Option<IpNet> {
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

fn check(text: &str) -> Result<(), ParseError> {
    let is_name = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
    if range(text).is_some() || (is_name && !text.is_empty()) {
        return Ok(());
    }
    Err(ParseError::unexpected(
        text,
        "a host (api.internal), a domain (.internal), an address or a CIDR range",
    ))
}
