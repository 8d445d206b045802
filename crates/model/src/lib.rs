//! Names, resources, principals and error kinds: plain data, with no I/O.

mod audit;
mod call_error;
mod checked;
mod egress;
mod empty;
mod identity;
mod interval;
mod issuer;
mod member;
mod mistake;
mod name;
mod pattern;
mod resource;
mod role;
mod secret;
mod server;
mod text;
mod web_url;

pub use audit::{AuditKind, AuditRecord, Door, Outcome};
pub use call_error::{CallError, ErrorKind};
pub use egress::{AllowedHost, EgressSettings};
pub use empty::or_empty;
pub use identity::{ADMIN_SERVICE, Identity};
pub use interval::Interval;
pub use issuer::{Algorithm, ClaimPointer, Issuer};
pub use member::{Member, MemberKind};
pub use mistake::Mistake;
pub use name::{Name, ServerName};
pub use pattern::ToolPattern;
pub use resource::{Resource, ResourceKind, Resources, Source};
pub use role::{Effect, Grant, Role, Rule};
pub use secret::Secret;
pub use server::{Backend, Credential, McpBackend, RestBackend, Server};
pub use text::{clip, nearest};
pub use web_url::WebUrl;
