//! From an event to its rows in the database: a bounded queue, and one writer that commits it in batches.

mod allowance;
pub(crate) mod entry;
pub(crate) mod event;
pub(crate) mod queue;
pub(crate) mod receipt;
pub(crate) mod refusals;
pub(crate) mod tally;
pub(crate) mod writer;
