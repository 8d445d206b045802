//! Finding and calling tools, and connecting MCP clients.

pub(super) mod call;
pub(super) mod connect;
pub(super) mod run;
pub(super) mod search;
pub(super) mod stdio;
