//! The audit trail.

mod append;
mod blocks;
mod copies;
mod histogram;
mod load;
mod own_calls;
mod query;
mod retention;
mod sealing;
mod sink;
mod stats;
mod text;
mod usage;

pub(crate) use append::Append;
pub use append::{AuditAppender, AuditBatch, Content, OutcomeRow, Reason};
pub use blocks::BlockRow;
pub use query::Order;
pub use sealing::{Sealing, SealingState, StampedRow};
pub use sink::SinkRow;
pub use stats::StatsRow;
pub use usage::{LastUse, ShadowRow, UsageRow};
