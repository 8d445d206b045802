//! Writing a document's JSON again, with placeholders for its matches.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use super::encoding::{Edit, apply};
use super::tree::{LeafId, LeafKind, NodeId, NodeKind, ROOT, Tree};
use crate::matches::{Match, absorb, covered};
use crate::placeholders::Placeholders;

pub(super) fn masked(json: &str, tree: &Tree, matches: &[Match], placeholders: &mut Placeholders) -> String {
    let covered = covered(&tree.text, matches);
    let parts = covered
        .into_iter()
        .flat_map(|(range, kind)| tree.parts(range).map(move |(leaf, range)| Part { leaf, range, kind }));
    let (mut layers, mut keys) = (Layers::default(), None);
    for parts in Vec::from_iter(parts).chunk_by(|one, next| one.leaf == next.leaf) {
        let id = parts[0].leaf;
        let (leaf, text) = (tree.leaf(id), tree.text_of(id));
        let mut edits = edits_of_leaf(tree, parts, placeholders);
        match leaf.kind {
            LeafKind::Number => {
                edits = vec![Edit { range: 0..text.len(), text: format!("\"{}\"", apply(text, &edits)) }];
            }
            LeafKind::Key => keys.get_or_insert_with(|| Keys::of(tree)).keep_apart(tree, id, &mut edits),
            _ => {}
        }
        layers.add(tree, tree.node(leaf.node).layer, shifted(edits, leaf.source));
    }
    apply(json, &layers.take_edits(tree, ROOT, json))
}

/// What one leaf has of one match.
struct Part<'m> {
    leaf: LeafId,
    range: Range<usize>,
    kind: &'m str,
}

/// Their ranges are in the leaf.
fn edits_of_leaf(tree: &Tree, parts: &[Part<'_>], placeholders: &mut Placeholders) -> Vec<Edit> {
    let id = parts[0].leaf;
    let (start, text) = (tree.range(id).start, tree.text_of(id));
    let uri = if tree.leaf(id).kind == LeafKind::Uri { Uri::of(text) } else { Uri::default() };
    let edit = |part: &Part<'_>| {
        let range = (part.range.start - start).max(uri.after_scheme)..part.range.end - start;
        let placeholder =
            placeholders.of(part.kind, text.get(range.clone()).filter(|value| !value.is_empty())?);
        // In a host's name, brackets would mean an IPv6 address.
        let is_in_host = range.start < uri.host.end && uri.host.start < range.end;
        let text = if is_in_host { placeholder.trim_matches(['[', ']']) } else { &placeholder };
        let is_bracketed = uri.is_bracketed && is_in_host && range.start == uri.host.start + 1;
        let range = if is_bracketed { uri.host.start..uri.host.end.max(range.end) } else { range };
        Some(Edit { range, text: text.into() })
    };
    let mut edits = Vec::from_iter(parts.iter().filter_map(edit));
    // An edit that grew to take in a host's brackets may now reach over its neighbours.
    edits.dedup_by(|next, kept| absorb(&mut kept.range, &next.range));
    edits
}

/// The parts of a URI that a client's parser is strict about.
#[derive(Default)]
struct Uri {
    after_scheme: usize,
    host: Range<usize>,
    is_bracketed: bool,
}

impl Uri {
    fn of(text: &str) -> Self {
        let scheme = text.bytes().take(12).take_while(u8::is_ascii_lowercase).count();
        if !text[scheme..].starts_with("://") {
            return Self {
                after_scheme: if text[scheme..].starts_with(':') { scheme + 1 } else { 0 },
                ..Self::default()
            };
        }
        let after_scheme = scheme + "://".len();
        let end = text[after_scheme..].find(['/', '?', '#']).map_or(text.len(), |end| after_scheme + end);
        let start = text[after_scheme..end].rfind('@').map_or(after_scheme, |at| after_scheme + at + 1);
        let bracket = text[start..end].find(']').filter(|_| text[start..].starts_with('['));
        Self {
            after_scheme,
            host: start..bracket.map_or(end, |at| start + at + 1),
            is_bracketed: bracket.is_some(),
        }
    }
}

fn shifted(edits: Vec<Edit>, by: u32) -> impl Iterator<Item = Edit> {
    let by = by as usize;
    edits.into_iter().map(move |Edit { range, text }| Edit { range: range.start + by..range.end + by, text })
}

/// The keys that a masked key could turn into, each with its object.
struct Keys {
    taken: HashSet<(NodeId, String)>,
    /// The last number that was put after a key.
    numbers: HashMap<(NodeId, String), usize>,
}

impl Keys {
    fn of(tree: &Tree) -> Self {
        let is_like_masked =
            |id: &LeafId| tree.leaf(*id).kind == LeafKind::Key && tree.text_of(*id).contains('[');
        let keys = (0..tree.next_leaf()).filter(is_like_masked);
        let taken = keys.map(|id| (tree.container_of(id), tree.text_of(id).to_owned())).collect();
        Self { taken, numbers: HashMap::new() }
    }

    /// If the object already has the masked key, it becomes `[EMAIL_1] (2)`, since a reader would drop one of the two.
    fn keep_apart(&mut self, tree: &Tree, key: LeafId, edits: &mut [Edit]) {
        let (object, text) = (tree.container_of(key), tree.text_of(key));
        let masked = (object, apply(text, edits));
        if self.taken.insert(masked.clone()) {
            return;
        }
        let (number, last) = (self.numbers.entry(masked.clone()).or_insert(1), edits.len() - 1);
        let (before, after) = masked.1.split_at(masked.1.len() - (text.len() - edits[last].range.end));
        *number += 1;
        while !self.taken.insert((object, format!("{before} ({number}){after}"))) {
            *number += 1;
        }
        edits[last].text += &format!(" ({number})");
    }
}

/// The layers that change.
#[derive(Default)]
struct Layers(BTreeMap<NodeId, Layer>);

#[derive(Default)]
struct Layer {
    edits: Vec<Edit>,
    /// Those within it that change.
    inner: Vec<NodeId>,
}

impl Layers {
    fn add(&mut self, tree: &Tree, mut id: NodeId, edits: impl Iterator<Item = Edit>) {
        let mut is_new = !self.0.contains_key(&id);
        self.0.entry(id).or_default().edits.extend(edits);
        while is_new && id != ROOT {
            let outer = tree.node(tree.node(id).parent).layer;
            is_new = !self.0.contains_key(&outer);
            self.0.entry(outer).or_default().inner.push(id);
            id = outer;
        }
    }

    /// All the edits of a layer whose decoded text is `text`, in order. The reader has bounded how deep layers go.
    fn take_edits(&mut self, tree: &Tree, id: NodeId, text: &str) -> Vec<Edit> {
        let Layer { mut edits, inner } = self.0.remove(&id).unwrap_or_default();
        for id in inner {
            if let NodeKind::Layer { encoding, start, end } = tree.node(id).kind {
                let written = &text[start as usize..end as usize];
                let decoded = encoding.decode(written);
                let within = self.take_edits(tree, id, &decoded);
                edits.extend(shifted(encoding.carry_out(written, &decoded, within), start));
            }
        }
        edits.sort_by_key(|edit| edit.range.start);
        edits
    }
}
