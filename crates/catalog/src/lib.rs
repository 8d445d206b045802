//! The servers, roles, profiles, skills and guards in force, and what each server offers. Everything else reads them as one
//! immutable [`Snapshot`], which only the holder of the [`Publisher`] can replace.

mod compiler;
mod configuration;
mod definition;
mod exposed_name;
mod gate;
mod inputs;
mod items;
mod live_server;
mod locks_in_force;
mod off_workers;
mod pins;
mod preview;
mod publisher;
mod refresher;
mod restrictions;
mod schema_keys;
mod scope;
mod server_catalog;
mod skills;
mod snapshot;
mod status;
mod tool;
pub mod uri;

pub use compiler::Compiler;
pub use configuration::Configuration;
pub use definition::{Ownership, ResourceDefinition, ReviewStatus};
pub use exposed_name::{DEFAULT_NAME_LENGTH, MIN_NAME_LENGTH};
pub use gate::{Barrier, Gate};
pub use inputs::{Definitions, Inputs};
pub use items::{CatalogItem, Items};
pub use live_server::{Cause, LiveServer, ServerFactory, UnusableServer};
pub use off_workers::off_workers;
pub use pins::{PinKind, Pinnable};
pub use preview::{Preview, PreviewedTool};
pub use publisher::{Publisher, Snapshots};
pub use refresher::{CatalogChange, Inspector, Refresher, observe_health};
pub use restrictions::{IdleRestriction, KnownItems, idle_restrictions, log_idle_restrictions};
pub use scope::{Endpoint, Scope};
pub use server_catalog::ServerCatalog;
pub use skills::{Edition, LiveSkill, SEGMENT, SkillStatus, is_skill_uri, skill_files, split_skill_uri};
pub use snapshot::Snapshot;
pub use status::{Health, ServerState, ServerStatus};
pub use tool::Tool;
pub use uri::split;
