//! MCP on the wire: the envelope, revisions, headers, and translation between eras. No I/O.
//!
//! Payloads stay raw JSON throughout, so unknown fields and big numbers survive.

mod arguments;
mod envelope;
pub mod headers;
pub mod json;
pub mod meta;
mod mirror;
mod negotiate;
mod result;
mod revision;
mod rpc_error;
pub mod sse;
mod tool;

pub use arguments::Arguments;
pub use envelope::{Message, Request, Response, notification, request, success};
pub use mirror::MirroredParameter;
pub use negotiate::{Dialect, dialect};
pub use result::ToolResult;
pub use revision::{Era, Revision};
pub use rpc_error::RpcError;
pub use tool::ToolDefinition;
