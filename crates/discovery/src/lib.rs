//! How callers find what they may use: MCP's lists, search, the meta-tools, skills, and the directory under `/v1`.

mod directory;
mod list_watcher;
mod lists;
mod meta_tools;
mod nearest;
mod registry;
mod role_cache;
mod skills;
mod tool_search;

pub use directory::{Described, Directory, Introduction, ServerEntry, ServerTools, ToolEntry, tools_on};
pub use list_watcher::ListWatcher;
pub use lists::{ContextReport, EndpointCost, Lists};
pub use meta_tools::MetaTools;
pub use registry::{Registry, RegistryEntry};
pub use skills::{FoundSkill, SkillContent, SkillMethod, Skills, skills_for};
pub use tool_search::{Found, Indexer, Ranking, SearchStatus, ToolSearch};
