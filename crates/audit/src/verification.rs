//! Checking an export, or the database itself, against the signed chain.

pub(crate) mod examiner;
pub(crate) mod inspection;
pub(crate) mod verifier;
