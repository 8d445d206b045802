//! Where each piece of a document's text came from.
//!
//! Places are 32 bits wide, since JSON of small values has a leaf for every few bytes.

use std::ops::Range;

use super::encoding::Encoding;
use super::envelope::Member;

pub(super) type NodeId = u32;
pub(super) type LeafId = u32;

/// The layer that is the JSON itself.
pub(super) const ROOT: NodeId = 0;

/// A stretch of the text that stands, byte for byte, in its layer.
pub(super) struct Leaf {
    start: u32,
    /// Where it starts in its layer.
    pub source: u32,
    pub node: NodeId,
    pub kind: LeafKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LeafKind {
    Key,
    /// A key of the protocol. It takes no room in the text.
    Member(Member),
    Text,
    /// The prose of the leaf before it goes on here, after some JSON.
    Continued,
    Uri,
    Number,
}

pub(super) struct Node {
    pub parent: NodeId,
    /// The nearest layer, which may be this node.
    pub layer: NodeId,
    /// The key of the nearest member that it is in.
    pub key: Option<LeafId>,
    /// Its place in its parent, if that is an array.
    pub index: u32,
    pub kind: NodeKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum NodeKind {
    Object,
    Array,
    /// A text that had to be decoded, and where it is written in the layer around it.
    Layer {
        encoding: Encoding,
        start: u32,
        end: u32,
    },
}

pub(super) struct Tree {
    /// Each leaf, and one byte after it.
    pub text: String,
    pub leaves: Vec<Leaf>,
    pub nodes: Vec<Node>,
    /// The keys of the members that hold no text.
    pub opaque: Vec<LeafId>,
}

impl Tree {
    pub fn new(json_length: usize) -> Self {
        let kind = NodeKind::Layer { encoding: Encoding::JsonString, start: 0, end: 0 };
        let root = Node { parent: ROOT, layer: ROOT, key: None, index: 0, kind };
        let text = String::with_capacity(json_length + 1);
        Self { text, leaves: Vec::new(), nodes: vec![root], opaque: Vec::new() }
    }

    pub fn next_leaf(&self) -> LeafId {
        self.leaves.len() as LeafId
    }

    #[inline(always)]
    pub fn add_leaf(&mut self, node: NodeId, kind: LeafKind, source: usize, text: &str) {
        if kind == LeafKind::Continued {
            self.text.pop();
            self.text.push(' ');
        }
        self.leaves.push(Leaf { start: self.text.len() as u32, source: source as u32, node, kind });
        self.text.push_str(text);
        self.text.push('\n');
    }

    pub fn add_member(&mut self, node: NodeId, member: Member) {
        self.leaves.push(Leaf {
            start: self.text.len() as u32,
            source: 0,
            node,
            kind: LeafKind::Member(member),
        });
    }

    pub fn add_node(&mut self, parent: NodeId, key: Option<LeafId>, index: u32, kind: NodeKind) -> NodeId {
        let id = self.nodes.len() as NodeId;
        let layer = if matches!(kind, NodeKind::Layer { .. }) { id } else { self.node(parent).layer };
        self.nodes.push(Node { parent, layer, key, index, kind });
        id
    }

    pub fn drop_leaves_from(&mut self, first: LeafId) {
        if let Some(leaf) = self.leaves.get(first as usize) {
            self.text.truncate(leaf.start as usize);
            self.leaves.truncate(first as usize);
        }
    }

    pub fn leaf(&self, id: LeafId) -> &Leaf {
        &self.leaves[id as usize]
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    /// In the text.
    #[inline]
    pub fn range(&self, id: LeafId) -> Range<usize> {
        let start = self.leaf(id).start as usize;
        let next = self.leaves.get(id as usize + 1).map_or(self.text.len(), |next| next.start as usize);
        start..next.saturating_sub(1).max(start)
    }

    #[inline(always)]
    pub fn text_of(&self, id: LeafId) -> &str {
        &self.text[self.range(id)]
    }

    /// The leaves that have a part of `range`, each with that part.
    pub fn parts(&self, range: Range<usize>) -> impl Iterator<Item = (LeafId, Range<usize>)> {
        let first = self.leaves.partition_point(|leaf| leaf.start as usize <= range.start).saturating_sub(1);
        (first as LeafId..self.next_leaf())
            .map(|id| (id, self.range(id)))
            .take_while(move |(_, leaf)| leaf.start < range.end)
            .map(move |(id, leaf)| (id, leaf.start.max(range.start)..leaf.end.min(range.end)))
            .filter(|(_, part)| !part.is_empty())
    }

    /// The key of the nearest member that the leaf is in, or is the key of.
    #[inline]
    pub fn key_of(&self, id: LeafId) -> Option<LeafId> {
        let leaf = self.leaf(id);
        match (leaf.kind, self.node(leaf.node)) {
            (LeafKind::Key | LeafKind::Member(_), _) => Some(id),
            (_, Node { kind: NodeKind::Object, .. }) => Some(id - 1),
            (_, node) => node.key,
        }
    }

    /// The nearest object or array around a leaf, or else the root.
    pub fn container_of(&self, id: LeafId) -> NodeId {
        let mut node = self.leaf(id).node;
        while node != ROOT && self.node(node).layer == node {
            node = self.node(node).parent;
        }
        node
    }
}
