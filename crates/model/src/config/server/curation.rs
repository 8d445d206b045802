//! Choosing among a backend's tools, and changing how they look.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Budget, Mistake, Name, Server, ServerKind};

/// A selector picks the tools that match all of its keys. A `*` matches any characters. Only `id` applies to backends other than
/// REST APIs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Selector {
    /// The tool has this name, which for a REST API is the operation id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The operation has this tag.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    /// The operation has this path, as the document writes it, such as `/repos/{owner}/*`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// The operation has this HTTP method.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Override {
    /// The tool has this name on `/mcp`. Rules and records keep the backend's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rename: Option<String>,
    /// This text replaces the tool's description.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// A caller of `/mcp` gets at most this many bytes of the tool's result at once. The default is the server's `result_budget`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_budget: Option<Budget>,
    /// Each entry fixes, defaults or hides the argument that its key names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "crate::or_empty")]
    pub arguments: BTreeMap<String, Preset>,
    /// The tool's results have these labels, beside those of its server.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub labels: Vec<Name>,
}

/// A preset has exactly one of these keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    /// The argument is always sent with this value. Callers can neither see nor set it.
    Fixed(Value),
    /// The argument is sent with this value if the caller leaves it out.
    Default(Value),
    /// If this is true, the argument is never sent. Callers can neither see nor set it.
    Hidden(bool),
}

impl Override {
    /// Such a one leaves the tool's definition, and so its pin, as it is.
    pub fn has_only_labels(&self) -> bool {
        !self.labels.is_empty() && *self == Self { labels: self.labels.clone(), ..Self::default() }
    }
}

impl Preset {
    /// Whether callers neither see nor set the argument.
    pub fn is_withheld(&self) -> bool {
        matches!(self, Self::Fixed(_) | Self::Hidden(true))
    }
}

impl Server {
    pub(crate) fn check_curation(&self, kind: ServerKind<'_>) -> Result<(), Mistake> {
        for (key, selectors) in
            [("include", self.include.as_deref().unwrap_or_default()), ("exclude", &self.exclude)]
        {
            for (index, selector) in selectors.iter().enumerate() {
                // An `exclude` that can never match would silently expose what it was meant to hide.
                let problem = match selector {
                    _ if *selector == Selector::default() => {
                        "give at least one of `id`, `tag`, `path` and `method`"
                    }
                    Selector { tag: None, path: None, method: None, .. } => continue,
                    _ if !kind.has_routes() => "only a REST API has tags, paths and methods; select by `id`",
                    Selector { path: Some(path), .. } if !path.starts_with(['/', '*']) => {
                        "a path starts with `/`"
                    }
                    Selector { method: Some(method), .. } if method.parse::<http::Method>().is_err() => {
                        "give one method"
                    }
                    _ => continue,
                };
                return Err(Mistake::at(format!("/{key}/{index}"), problem));
            }
        }
        let is_legal = |name: &String| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        };
        match self.overrides.iter().find(|(_, changes)| !changes.rename.as_ref().is_none_or(is_legal)) {
            Some((tool, _)) => {
                Err(Mistake::at(format!("/overrides/{tool}/rename"), "use letters, digits, `_` and `-`"))
            }
            None => Ok(()),
        }
    }
}
