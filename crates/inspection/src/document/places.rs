//! Saying where something is in a document, without saying what it is.

use std::ops::Range;

use super::tree::{LeafId, LeafKind, NodeKind, ROOT, Tree};
use crate::matches::{Match, covered};

/// Bound (Guards): The place of a finding. A longer one is cut, and ends in `…`.
const MAX_PLACE_BYTES: usize = 200;
const MAX_KEY_BYTES: usize = 48;

/// Tells where ranges of a document's text are.
pub struct Places<'d> {
    tree: &'d Tree,
    /// In order, and apart.
    hidden: Vec<Range<usize>>,
}

impl<'d> Places<'d> {
    pub(super) fn new(tree: &'d Tree, hidden: &[Match]) -> Self {
        Self { tree, hidden: covered(&tree.text, hidden).into_iter().map(|(range, _)| range).collect() }
    }

    /// The JSON Pointer of the value in which `range` starts, with `*` for each index and `?` for each key that is hidden or
    /// could be data.
    /// For JSON inside a text, that is the pointer of the text. For a key, it is that of the key's value.
    pub fn of(&self, range: &Range<usize>) -> String {
        let Some((leaf, _)) = self.tree.parts(range.clone()).next() else { return String::new() };
        let is_hidden = |key: Range<usize>| {
            let next = self.hidden.get(self.hidden.partition_point(|hidden| hidden.end <= key.start));
            next.is_some_and(|hidden| hidden.start < key.end)
        };
        pointer(self.tree, leaf, |_| "*".into(), is_hidden)
    }
}

pub(super) fn of_opaque(tree: &Tree) -> Vec<String> {
    tree.opaque.iter().map(|key| pointer(tree, *key, |index| index.to_string(), |_| true)).collect()
}

enum Step {
    Key(LeafId),
    Index(u32),
}

/// From the root down to the leaf, or to the outermost string around it.
fn steps_to(tree: &Tree, leaf: LeafId) -> impl Iterator<Item = Step> {
    let (mut steps, mut id, mut key, mut index) = (Vec::new(), tree.leaf(leaf).node, tree.key_of(leaf), 0);
    while id != ROOT {
        let node = tree.node(id);
        match node.kind {
            NodeKind::Object => steps.extend(key.map(Step::Key)),
            NodeKind::Array => steps.push(Step::Index(index)),
            NodeKind::Layer { .. } => steps.clear(),
        }
        (id, key, index) = (node.parent, node.key, node.index);
    }
    steps.into_iter().rev()
}

fn pointer(
    tree: &Tree,
    leaf: LeafId,
    write_index: impl Fn(u32) -> String,
    is_hidden: impl Fn(Range<usize>) -> bool,
) -> String {
    let mut pointer = String::new();
    for step in steps_to(tree, leaf) {
        pointer.push('/');
        match step {
            Step::Index(index) => pointer += &write_index(index),
            Step::Key(key) => match tree.leaf(key).kind {
                LeafKind::Member(member) => pointer += &member.name().replace('/', "~1"),
                _ if is_hidden(tree.range(key)) || !is_field_name(tree.text_of(key)) => pointer.push('?'),
                _ => pointer += tree.text_of(key),
            },
        }
        if pointer.len() > MAX_PLACE_BYTES {
            pointer.truncate(pointer.floor_char_boundary(MAX_PLACE_BYTES - '…'.len_utf8()));
            return pointer + "…";
        }
    }
    pointer
}

/// A place outlasts an erasure, and a map's keys may be people, addresses, ids or tokens.
fn is_field_name(key: &str) -> bool {
    let word = key.trim_start_matches(['@', '$']);
    key.len() <= MAX_KEY_BYTES
        && word.chars().all(|one| one.is_alphanumeric() || matches!(one, '_' | '-'))
        && word.chars().filter(|one| one.is_numeric()).count() <= 3
        && (!secrets::may_hold_secret(key) || secrets::find(key).is_empty())
}
