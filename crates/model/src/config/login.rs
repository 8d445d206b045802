use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ClientAuth, Mistake, Parameters, Scopes, Secret, WebUrl};

/// These keys make the gateway a client of the issuer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Login {
    /// The gateway has this id at the issuer.
    pub client_id: String,
    /// The gateway proves its id with this secret.
    pub client_secret: Option<Secret>,
    /// In place of a secret, the gateway sends the JWT in this file, such as a pod's projected token. The file is read at each
    /// use.
    #[schema(value_type = Option<String>)]
    pub client_assertion_file: Option<PathBuf>,
    /// The secret goes in the `Authorization` header (`basic`) or in the form (`post`). If this is not set and one way is
    /// refused, the gateway tries the other. The default is as the metadata says.
    pub client_auth: Option<ClientAuth>,
    /// The gateway asks for these scopes, and always adds `openid`. If the issuer refuses `offline_access`, the browser is sent
    /// there once more without it. The default is `openid`, `profile`, `email` and, if the issuer lists it, `offline_access`.
    #[serde(default)]
    pub scopes: Scopes,
    #[serde(default)]
    pub parameters: Parameters,
    /// If this is true, the gateway sends `resource=<public_url>/mcp`, which some issuers refuse. A client's own `resource` is
    /// never passed on. The default is `false`.
    #[serde(default)]
    pub send_resource: bool,
    /// The gateway looks up the groups of an Entra user who is in over 200 at this URL, such as
    /// `https://graph.microsoft.com/v1.0`.
    pub graph_url: Option<WebUrl>,
}

/// The gateway checks an opaque token by asking the issuer about it (RFC 7662).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Introspection {
    /// The gateway has this id at the issuer.
    pub client_id: String,
    /// The gateway proves its id with this secret.
    pub client_secret: Secret,
    /// The introspection endpoint is at this URL. The default is found through discovery.
    pub url: Option<WebUrl>,
}

impl Login {
    pub(crate) fn check(&self) -> Result<(), Mistake> {
        if self.client_secret.is_some() && self.client_assertion_file.is_some() {
            return Err(Mistake::at("", "keep one of `client_secret` and `client_assertion_file`"));
        }
        Ok(())
    }
}
