//! Commands that work on a gateway's file or database, and not through its API.

pub(super) mod check;
pub(super) mod import;
pub(super) mod migrate;
pub(super) mod rotate;
