//! Who may act now: approvals, grants, connections, keys and locks.

pub(super) mod approvals;
pub(super) mod delegations;
pub(super) mod history;
pub(super) mod keys;
pub(super) mod locks;
