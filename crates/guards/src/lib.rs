//! Applying guards to what passes in a call.
//!
//! A [`Screen`] serves one call. It gives a [`Verdict`] on each [`Part`] of that call, and keeps the [`Notes`] for its record.

mod checkers;
mod hiding;
mod metrics;
mod notes;
mod part;
mod screen;
mod verdict;

pub use checkers::{About, Checkers};
pub use hiding::Hiding;
pub use inspection::Placeholders;
pub use metrics::GuardMetrics;
pub use notes::Notes;
pub use part::Part;
pub use screen::{Screen, scan};
pub use verdict::{Objection, Verdict};
