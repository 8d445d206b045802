use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::process::any_object;
use crate::{Mistake, WebUrl};

/// The backend is a REST API. Its tools come from an OpenAPI document (`openapi` or `document`), from `endpoints`, or from both.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RestBackend {
    /// The OpenAPI document is at this URL, which is read again every `catalog_refresh`. In a file, the value may also be a path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub openapi: Option<String>,
    /// This is the text of the OpenAPI document, in JSON or YAML, in place of `openapi`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// Every request goes to this URL, which includes any base path such as `/v1`. Without it, a fetched document must name a
    /// server on the document's own origin. The default is the document's first server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<WebUrl>,
    /// These operations are declared by hand, and each becomes a tool.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub endpoints: Vec<Endpoint>,
}

/// An endpoint declares one operation of a REST API by hand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Endpoint {
    /// The tool has this name.
    pub name: String,
    /// This text tells agents what the tool does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The request uses this HTTP method, such as `GET`.
    pub method: String,
    /// The request goes to this path under `base_url`. Write `{name}` for each argument that goes in the path.
    pub path: String,
    /// This JSON Schema describes the arguments. An argument that is not placed elsewhere goes in the query of a GET, HEAD or
    /// DELETE, and otherwise in a JSON body. The default is any object.
    #[serde(default = "any_object")]
    #[schema(value_type = Object)]
    pub input_schema: Value,
    /// These arguments go in the query, whatever the method is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub query: Vec<String>,
    /// These arguments go in headers of the same name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<String>,
}

impl RestBackend {
    /// `openapi`, if it is a path.
    pub fn document_path(&self) -> Option<&str> {
        self.openapi.as_deref().filter(|location| !location.contains("://"))
    }

    /// `openapi`, if it is a URL.
    pub fn document_url(&self) -> Option<WebUrl> {
        self.openapi.as_deref()?.parse().ok()
    }

    pub(crate) fn check(&self) -> Result<(), Mistake> {
        if self.base_url.as_ref().is_some_and(|base| base.url().query().is_some()) {
            return Err(Mistake::at(
                "/base_url",
                "a base URL has no query; for a key, use `credential.query`",
            ));
        }
        for (index, endpoint) in self.endpoints.iter().enumerate() {
            let mut placed = endpoint.query.iter().chain(&endpoint.headers);
            if let Some(name) = placed.find(|name| endpoint.input_schema["properties"].get(name).is_none()) {
                return Err(Mistake::at(
                    format!("/endpoints/{index}"),
                    format!("`{name}` is not a property of `input_schema`"),
                ));
            }
            if endpoint.method.parse::<http::Method>().is_err() || !endpoint.path.starts_with('/') {
                return Err(Mistake::at(
                    format!("/endpoints/{index}"),
                    "give a method such as GET, and a path that starts with `/`",
                ));
            }
        }
        match (&self.openapi, &self.document) {
            (None, None) if !self.endpoints.is_empty() && self.base_url.is_none() => {
                Err(Mistake::at("", "`endpoints` need a `base_url`"))
            }
            (None, None) if !self.endpoints.is_empty() => Ok(()),
            (None, Some(_)) => Ok(()),
            (Some(_), None) if self.document_path().is_some() => Err(Mistake::at(
                "/openapi",
                "a path is honoured only in a file; give a URL, or the text itself as `document`",
            )),
            (Some(url), None) => url.parse::<WebUrl>().map(drop).map_err(|why| Mistake::at("/openapi", why)),
            _ => Err(Mistake::at("", "give one of `openapi` and `document`, or `endpoints`")),
        }
    }
}
