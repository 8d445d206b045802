use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::checked::keywords;
use crate::{Budget, Mistake, Name, ToolPattern};

keywords!(
    /// What `tools/list` shows.
    #[derive(Default)]
    Discovery {
        /// `full` while the caller's tools fit the budget, and else `search`.
        #[default]
        Auto = "auto",
        Full = "full",
        /// The meta-tools, and the pinned tools.
        Search = "search",
        /// As `search`, but what is found joins a session's list.
        Reveal = "reveal",
    }
);

/// A profile is a narrower `/mcp`, served at `/mcp/profiles/NAME`. It grants no access.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The profile's URL ends with this name. The names `full` and `search` are built in.
    pub name: Name,
    /// This text says what the profile is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The profile shows only the tools that match these patterns. The default is all that the caller may use.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::empty::listed")]
    pub tools: Option<Vec<ToolPattern>>,
    /// The profile lists its tools in this mode, which has the same meaning as `discovery.mode`. The default is `auto`.
    #[serde(default)]
    pub discovery: Discovery,
    /// The profile lists these tools in every mode.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "crate::or_empty")]
    pub pinned: Vec<ToolPattern>,
    /// At this profile, this budget replaces `results.budget` and the budgets of servers and tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_budget: Option<Budget>,
    /// If this is true, the profile lists `run_script` in every mode. If it is false, callers can't send scripts to the profile,
    /// though published ones still run. The default is to list it beside the other meta-tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scripts: Option<bool>,
    /// If this is true, the MCP registry lists the profile. The default is `false`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub registry: bool,
}

/// These settings say how `/mcp` lists tools.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DiscoverySettings {
    /// The mode `full` lists every tool, and `search` lists only the meta-tools and the pinned tools. `reveal` is like `search`,
    /// but adds the tools that a session finds to its list. `auto` is `full` while the caller's tools fit `max_tokens` and
    /// `max_tools`, and otherwise `search`. The default is `auto`.
    pub mode: Discovery,
    /// `/mcp` lists these tools in every mode.
    #[serde(deserialize_with = "crate::or_empty")]
    pub pinned: Vec<ToolPattern>,
    /// The mode `auto` turns to search when a caller's tools would cost more than this many tokens. The default is `20000`.
    pub max_tokens: usize,
    /// The mode `auto` turns to search when a caller has more than this many tools. The default is `100`.
    pub max_tools: usize,
    /// If this is true, `/mcp` lists `run_script` in every mode. If it is false, callers can't send scripts to `/mcp`, the built-in
    /// profiles or `/v1/scripts`. The default is to list it beside the other meta-tools.
    pub scripts: Option<bool>,
}

impl Profile {
    /// Each is a profile of all tools in that mode, under the mode's name.
    pub const BUILT_IN: [Discovery; 2] = [Discovery::Full, Discovery::Search];

    pub fn check(&self) -> Result<(), Mistake> {
        match Self::BUILT_IN.iter().find(|mode| mode.as_str() == self.name.as_str()) {
            Some(mode) => Err(Mistake::at("/name", format!("the profile `{mode}` is built in"))),
            None => Ok(()),
        }
    }
}

impl Default for DiscoverySettings {
    fn default() -> Self {
        Self { mode: Discovery::Auto, pinned: Vec::new(), max_tokens: 20_000, max_tools: 100, scripts: None }
    }
}
