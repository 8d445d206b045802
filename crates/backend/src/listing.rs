//! What a backend offers, in the form that is stored.

mod curated;
mod outline;

use chrono::{DateTime, Utc};
use credentials::DiscoveredAs;
use model::{Mistake, WebUrl};
use openapi::{Operation, Routes};
use protocol::Revision;
use protocol::json::RawObject;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

pub use self::curated::{Curated, WithheldArgument};

/// What a backend offers. Its JSON is the stored catalog.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub about: About,
    pub tools: Vec<ListedTool>,
    pub prompts: Vec<Box<RawValue>>,
    pub resources: Vec<Box<RawValue>>,
    pub templates: Vec<Box<RawValue>>,
    pub skipped: Vec<Skipped>,
    /// The names of the tools that `include` and `exclude` leave out.
    pub excluded: Vec<String>,
    /// Whether the gateway has hashed and repaired the tools, which it does before it stores the listing.
    pub is_repaired: bool,
    /// What the server's `overrides` and `exclude` name that it does not have.
    #[serde(skip)]
    pub mistakes: Vec<Mistake>,
    /// What its users were offered, if the server lists only to those who have connected.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub personal: Vec<PersonalListing>,
    /// Whether its tools have been reduced to what any caller may see of a user's list.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_outline: bool,
}

/// One list, with all the users to whom the server gave it.
#[derive(Debug, Serialize, Deserialize)]
pub struct PersonalListing {
    pub users: Vec<ListedUser>,
    pub listing: Listing,
    /// Of the list as the server gave it.
    pub(crate) digest: model::Hex<32>,
    pub(crate) bytes: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ListedUser {
    pub principal: String,
    pub connection: String,
    /// Absent once another user of the same list has been given a different one.
    pub(crate) listed_at: Option<DateTime<Utc>>,
}

/// What discovery learned of the backend as a whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    pub revision: Option<Revision>,
    pub instructions: Option<String>,
    pub has_resources: bool,
    pub base_url: Option<WebUrl>,
    /// The document chose it, so it can change with no change of the server's definition.
    pub is_base_url_from_document: bool,
    pub routes: Routes,
    /// What each `$ref` in a [`Binding::defaults`] is an index into.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shared_defaults: Vec<serde_json::Value>,
    /// The types of the operations' answers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shared_results: Vec<Box<RawValue>>,
    pub listed_by: DiscoveredAs,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ListedTool {
    /// An MCP tool definition, as the backend wrote it but for overrides.
    pub definition: Box<RawValue>,
    #[serde(rename = "operation", skip_serializing_if = "Option::is_none")]
    pub binding: Option<Binding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub curated: Option<Box<Curated>>,
    /// Its operation id, if another tool has that as its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_name: Option<String>,
    /// Nothing but the gateway checks its arguments.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub relies_on_gateway: bool,
    /// Of all that is pinned of it. The gateway sets this and `repairs` before it stores the listing, so that
    /// starting takes neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<model::Hex<32>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repairs: Option<Box<Repairs>>,
}

/// What a call of one tool does, where the tool's definition does not say. The catalog keeps it with the tool and hands
/// it back with each call.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Binding {
    Operation(Box<Operation>),
    /// By lines, so that a review shows which have changed.
    Script {
        code: Vec<String>,
    },
}

impl Binding {
    /// The JSON text that is pinned with the tool, so that a change in what a call does needs a review.
    pub fn as_pinned(&self) -> String {
        self.operation().map_or_else(|| json!(self), |operation| json!(operation.as_pinned())).to_string()
    }

    /// The JSON text of a schema with all of the arguments' defaults, which the tool's own may have lost to its size.
    pub fn defaults(&self) -> Option<&str> {
        self.operation()?.defaults.as_deref()
    }

    /// Whether an absent argument means "leave it as it is", so that sending its default would change the call.
    pub fn is_partial_update(&self) -> bool {
        self.operation().is_some_and(|operation| operation.method == "PATCH")
    }

    /// What its API's document says of its answer.
    pub fn result_schema(&self, about: &About) -> Option<serde_json::Value> {
        Some(openapi::assemble_result(&about.shared_results, self.operation()?.result?))
    }

    pub fn code(&self) -> Option<String> {
        if let Self::Script { code } = self { Some(code.join("\n")) } else { None }
    }

    pub(crate) fn operation(&self) -> Option<&Operation> {
        if let Self::Operation(operation) = self { Some(operation) } else { None }
    }
}

/// The other forms of a tool. Each is JSON text, and absent if it would be no different.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Repairs {
    /// As every client can read it.
    pub definition: Option<String>,
    /// Its input schema as model APIs take it.
    pub model_schema: Option<String>,
    /// The input schema that arguments must meet.
    pub checked_schema: Option<String>,
}

impl ListedTool {
    pub(crate) fn new(definition: Box<RawValue>, binding: Option<Binding>) -> Self {
        Self {
            definition,
            binding,
            curated: None,
            shared_name: None,
            relies_on_gateway: false,
            hash: None,
            repairs: None,
        }
    }

    /// Empty if it has none.
    pub fn name(&self) -> String {
        RawObject::parse(self.definition.get())
            .ok()
            .and_then(|tool| tool.string("name"))
            .unwrap_or_default()
            .into_owned()
    }
}

/// A tool, prompt or resource that is not offered, because it could not be used.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Skipped {
    pub name: String,
    pub reason: String,
}
