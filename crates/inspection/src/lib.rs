//! Finding secrets, personal data and hidden text in JSON, and masking them. No I/O.
//!
//! A [`Document`] holds the decoded text of one JSON value. A [`Scanner`], or an outside checker, gives [`Match`]es in
//! that text, and the document writes its JSON again with [`Placeholders`] in their place.

mod detectors;
mod document;
mod folding;
mod matches;
mod patterns;
mod placeholders;
mod scanner;
mod values;

pub use crate::detectors::Detector;
pub use crate::document::{Document, Places, Shape, Unreadable};
pub use crate::matches::Match;
pub use crate::patterns::{PatternError, PatternFlaw};
pub use crate::placeholders::Placeholders;
pub use crate::scanner::Scanner;
pub use crate::values::{KnownValue, find_values};

#[cfg(test)]
mod tests;
