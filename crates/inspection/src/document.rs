//! The text of one JSON value, and the way back from that text to the JSON.

mod embedded;
mod encoding;
mod envelope;
mod lexer;
mod masking;
mod places;
mod reader;
mod tree;
mod unreadable;
mod value;

use std::ops::Range;

use self::envelope::{Holds, Role};
pub use self::places::Places;
use self::tree::Tree;
pub use self::unreadable::Unreadable;
pub(crate) use self::value::Value;
use crate::matches::Match;
use crate::placeholders::Placeholders;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// All of it is data, as a tool's arguments are.
    Plain,
    /// An MCP result, a notification or a server's request: the whole message, or only its `result`, `params` or
    /// `error`. The protocol's own words, numbers and handles are left out of the text, so nothing can mask them.
    Mcp,
}

/// All the text of one JSON value, decoded: every string at any depth, keys and numbers too.
pub struct Document<'a> {
    json: &'a str,
    tree: Tree,
}

impl<'a> Document<'a> {
    pub fn read(json: &'a str, shape: Shape) -> Result<Self, Unreadable> {
        let holds = match shape {
            Shape::Plain => Holds::Data,
            Shape::Mcp => Holds::Part(Role::Message),
        };
        Ok(Self { json, tree: reader::read(json, holds)? })
    }

    /// Each key and each value, with a line break after it. The ranges of matches are bytes of this.
    pub fn text(&self) -> &str {
        &self.tree.text
    }

    /// The JSON Pointers of content that is no text: images, audio and binary blobs, such as `/content/1/data`.
    /// A key that is not the protocol's own is written `?`.
    pub fn opaque(&self) -> Vec<String> {
        places::of_opaque(&self.tree)
    }

    /// As [`Places::of`]. It reads all of `hidden`, so use [`Self::places`] for more than a few ranges.
    pub fn place(&self, range: &Range<usize>, hidden: &[Match]) -> String {
        self.places(hidden).of(range)
    }

    /// Tells where ranges of the text are, and never shows a key that overlaps any of `hidden`.
    pub fn places(&self, hidden: &[Match]) -> Places<'_> {
        Places::new(&self.tree, hidden)
    }

    /// The JSON with each match replaced. All other bytes stay as they were, except that a blob is encoded again.
    ///
    /// `matches` may overlap, come in any order, cut characters, and span values, each of which is masked by itself.
    pub fn masked(&self, matches: &[Match], placeholders: &mut Placeholders) -> String {
        masking::masked(self.json, &self.tree, matches, placeholders)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = Value<'_>> {
        value::all(&self.tree)
    }
}

#[cfg(test)]
mod tests;
