//! What the APIs and the console share: the limits on requests, authentication, reading bodies, and problem documents.

mod anonymous;
mod calls;
mod export;
pub mod extract;
mod ingress;
mod load;
mod outgoing;
mod pieces;
mod problem;
mod work;

pub use anonymous::AnonymousLimiter;
pub use calls::{Call, Called, HttpCalls, ScriptCall};
pub use export::audit_export;
pub use ingress::{AdminPort, Ingress, RESOURCE_METADATA, Settings, bearer_token};
pub use load::{HeldBack, Load, LoadReport, MemoryPart};
pub use outgoing::Recipient;
pub use pieces::Pieces;
pub use problem::Problem;
pub use work::Work;
