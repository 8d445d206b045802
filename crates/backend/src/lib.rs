//! The backends: MCP servers, REST APIs, commands and scripts.
//!
//! Each kind of server, in `kinds`, implements `connector::Connector`. A [`Backend`] is one connector behind its own
//! deadline, load limits, circuit breaker, retries and credentials, which are in `resilience`.

mod backend;
mod call;
mod connector;
mod credential;
mod curation;
mod error;
mod excerpt;
mod failure;
mod fixed_headers;
mod kinds;
mod layer;
mod listing;
mod media_type;
mod non_finite;
mod probe;
mod receiving;
mod refusal;
mod resilience;

pub use credentials::DiscoveredAs;
pub use sandbox::Sandbox;

pub use self::backend::{Backend, DiscoveryError, PersonalLister};
pub use self::call::{Call, Continuation, InputRequired, Reply, RunScript, ScriptEnding, Updates};
pub use self::curation::first_unknown_name;
pub use self::error::SetupError;
pub use self::failure::Report;
pub use self::fixed_headers::fingerprint_of_headers;
pub use self::kinds::describe;
pub use self::layer::{FailedProbe, Layer};
pub use self::listing::{
    About, Binding, Curated, ListedTool, ListedUser, Listing, PersonalListing, Repairs, Skipped,
    WithheldArgument,
};
pub use self::probe::{Step, StepResult};
pub use self::resilience::Incident;

/// The key in a result's `_meta` under which a caller is told that its session with the server began anew.
pub const RESET_META: &str = "toolgate/session_reset";

/// The key in a result's `_meta` that repeats its last block, if that has a command's standard error.
pub const STDERR_META: &str = "toolgate/stderr";
/// The same for the headers of a REST API's reply.
pub const HEADERS_META: &str = "toolgate/headers";

/// The same for what a script has logged.
pub const LOG_META: &str = "toolgate/log";

/// The key in a script's result's `_meta` that tells how it went.
pub const SCRIPT_META: &str = "toolgate/script";
