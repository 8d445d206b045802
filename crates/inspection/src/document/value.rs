//! A document as its detectors see it: keys and values, each with the names that it stands under.

use std::ops::Range;

use super::tree::{LeafId, LeafKind, NodeKind, Tree};

/// One key or one value.
#[derive(Clone, Copy)]
pub(crate) struct Value<'t> {
    pub text: &'t str,
    /// In the document's text.
    pub start: usize,
    tree: &'t Tree,
    leaf: LeafId,
    /// Set if it is only a cell of a table in the leaf's text.
    heading: Option<&'t str>,
}

pub(super) fn all(tree: &Tree) -> impl Iterator<Item = Value<'_>> {
    (0..tree.next_leaf()).filter_map(|leaf| Value::at(tree, leaf))
}

impl<'t> Value<'t> {
    #[inline(always)]
    fn at(tree: &'t Tree, leaf: LeafId) -> Option<Self> {
        if matches!(tree.leaf(leaf).kind, LeafKind::Member(_) | LeafKind::Continued) {
            return None;
        }
        let (mut range, mut next) = (tree.range(leaf), leaf + 1);
        while tree.leaves.get(next as usize).is_some_and(|next| next.kind == LeafKind::Continued) {
            (range.end, next) = (tree.range(next).end, next + 1);
        }
        Some(Self { start: range.start, text: &tree.text[range], tree, leaf, heading: None })
    }

    /// `range` is in its text.
    pub fn cell(&self, heading: &'t str, range: Range<usize>) -> Self {
        Self { start: self.start + range.start, text: &self.text[range], heading: Some(heading), ..*self }
    }

    /// JSON has line breaks only as escapes.
    #[inline(always)]
    pub fn has_lines(&self) -> bool {
        matches!(self.tree.node(self.tree.leaf(self.leaf).node).kind, NodeKind::Layer { .. })
            && self.text.contains('\n')
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    #[inline(always)]
    fn key(&self) -> Option<LeafId> {
        self.tree.key_of(self.leaf).filter(|key| *key != self.leaf)
    }

    /// Its key. For `{"name": "DB_PASSWORD", "value": …}` that is the name, and for `{"password": {"value": …}}` the
    /// outer key.
    #[inline(always)]
    pub fn name(&self) -> Option<&'t str> {
        if self.heading.is_some() {
            return self.heading;
        }
        let key = self.key()?;
        match self.tree.text_of(key) {
            "value" | "Value" => self.name_of_value(key),
            // Salesforce ends a custom field's name so.
            name => Some(name.strip_suffix("__c").unwrap_or(name)),
        }
    }

    /// The key of the object that it is in, such as `phone` in `{"phone": {"number": …}}`.
    pub fn outer_name(&self) -> Option<&'t str> {
        let object = self.tree.container_of(self.key()?);
        Some(self.tree.text_of(self.tree.node(object).key?))
    }

    #[inline(never)]
    fn name_of_value(&self, key: LeafId) -> Option<&'t str> {
        let tree = self.tree;
        let gives_name = |earlier: &LeafId| {
            let is_any =
                |leaf, words: &[&str]| words.iter().any(|word| tree.text_of(leaf).eq_ignore_ascii_case(word));
            // Most types, such as `string`, say less than the outer key does.
            (is_any(*earlier, &["name", "key", "label"])
                || (is_any(*earlier, &["type", "system"])
                    && is_any(key - 1, &["phone", "mobile", "fax", "ssn", "password"])))
                && tree.key_of(key - 1) == Some(*earlier)
                && tree.container_of(*earlier) == tree.container_of(key)
        };
        key.checked_sub(2).filter(gives_name).map(|_| tree.text_of(key - 1)).or_else(|| self.outer_name())
    }

    pub fn is_in_array(&self) -> bool {
        self.tree.node(self.tree.container_of(self.leaf)).kind == NodeKind::Array
    }

    /// The items of its array that come in one row with it, with no object or array between them.
    pub fn row(&self) -> impl Iterator<Item = Self> + use<'t> {
        let (tree, array) = (self.tree, self.tree.container_of(self.leaf));
        let is_item = move |leaf: &LeafId| tree.container_of(*leaf) == array;
        let first = (0..self.leaf).rev().take_while(is_item).last().unwrap_or(self.leaf);
        (first..tree.next_leaf()).take_while(is_item).filter_map(move |leaf| Self::at(tree, leaf))
    }
}
