//! Runs untrusted JavaScript. Each script gets a new process of the gateway's own binary, an engine, which holds QuickJS
//! and nothing else. An engine can only read its standard input and write its standard output, on which it asks for
//! calls. Nothing that it says is trusted.

mod check;
mod engine;
mod engines;
mod failure;
mod metrics;
mod run;
mod shares;
#[cfg_attr(target_os = "linux", path = "system/linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "system/unsupported.rs")]
mod system;
mod watch;
mod wire;

pub use check::check_syntax;
pub use engine::run_if_engine;
pub use engines::Engines;
pub use failure::{Bound, Failure, Thrown};
pub use run::{Engine, Log, Reply, Script, StartError};
pub use watch::Spent;
pub use wire::Call;
