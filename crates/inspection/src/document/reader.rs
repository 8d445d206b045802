//! The one pass over JSON, and over the JSON in its strings, that builds a [`Tree`].
//!
//! Objects and arrays are kept on a stack of its own. Only a string that holds JSON makes it recurse, at most
//! [`MAX_LEVELS`] times.

mod protocol;

use std::ops::Range;

use self::protocol::Block;
use super::embedded;
use super::encoding::Encoding;
use super::envelope::Holds;
use super::lexer::{self, Literal, Scalar, past_space};
use super::tree::{LeafId, LeafKind, NodeId, NodeKind, ROOT, Tree};
use super::unreadable::{MAX_DEPTH, MAX_JSON_BYTES, MAX_LEVELS, Unreadable};

pub(super) fn read(json: &str, holds: Holds) -> Result<Tree, Unreadable> {
    if json.len() > MAX_JSON_BYTES {
        return Err(Unreadable::TooLarge);
    }
    let mut reader = Reader { tree: Tree::new(json.len()), outer: Vec::new(), blocks: Vec::new(), level: 0 };
    let walk = reader.walk(json, 0, Frame::outermost(ROOT, None, holds))?;
    let at = past_space(json.as_bytes(), walk.stopped_at);
    if walk.is_whole && at == json.len() { Ok(reader.tree) } else { Err(Unreadable::NotJson { at }) }
}

struct Reader {
    tree: Tree,
    /// The frames around the one at hand, those of the outer levels too.
    outer: Vec<Frame>,
    /// The blocks of content that are open.
    blocks: Vec<Block>,
    /// How many strings the JSON at hand is in.
    level: usize,
}

/// An open object or array, or what is around the outermost value.
#[derive(Clone, Copy)]
struct Frame {
    node: NodeId,
    closer: Option<u8>,
    /// What the object is to the protocol.
    part: Holds,
    /// These three are said of the value that comes next.
    key: Option<LeafId>,
    index: u32,
    holds: Holds,
}

impl Frame {
    fn outermost(node: NodeId, key: Option<LeafId>, holds: Holds) -> Self {
        Self { node, closer: None, part: Holds::Data, key, index: 0, holds }
    }
}

/// How far a value was valid JSON.
struct Walk {
    is_whole: bool,
    /// The end of its last whole value. No leaf comes from beyond that.
    taken_to: usize,
    stopped_at: usize,
}

impl Reader {
    fn walk(&mut self, source: &str, start: usize, mut frame: Frame) -> Result<Walk, Unreadable> {
        let (bytes, depth) = (source.as_bytes(), self.outer.len());
        let (mut at, mut taken_to, mut taken_leaves) = (start, start, self.tree.next_leaf());
        'values: loop {
            at = past_space(bytes, at);
            if frame.closer == Some(b'}') {
                let Some(key) = lexer::string(bytes, at) else { break };
                let colon = past_space(bytes, key.end + 1);
                if bytes.get(colon) != Some(&b':') {
                    break;
                }
                self.key(source, key, &mut frame)?;
                at = past_space(bytes, colon + 1);
            }
            if let Some(opener @ (b'{' | b'[')) = bytes.get(at) {
                frame = self.open(frame, *opener)?;
                at = past_space(bytes, at + 1);
                if bytes.get(at).copied() != frame.closer {
                    continue;
                }
            } else {
                let Some((scalar, end)) = lexer::scalar(bytes, at) else { break };
                // In prose, the `4111` of `[4111 1111 …]` is no value, and must stay with the rest.
                let next = bytes.get(past_space(bytes, end)).copied();
                if frame.closer.is_some() && next != Some(b',') && next != frame.closer {
                    break;
                }
                self.scalar(source, scalar, at..end, &frame)?;
                at = end;
                (taken_to, taken_leaves) = (at, self.tree.next_leaf());
            }
            while let Some(closer) = frame.closer {
                at = past_space(bytes, at);
                match bytes.get(at) {
                    Some(b',') => {
                        (at, frame.index) = (at + 1, frame.index + 1);
                        continue 'values;
                    }
                    Some(byte) if *byte == closer => at += 1,
                    _ => break 'values,
                }
                if frame.part != Holds::Data {
                    self.close_part(source, &frame)?;
                }
                frame = self.outer.pop().unwrap_or(frame);
                (taken_to, taken_leaves) = (at, self.tree.next_leaf());
            }
            return Ok(Walk { is_whole: true, taken_to, stopped_at: at });
        }
        self.outer.truncate(depth);
        self.tree.drop_leaves_from(taken_leaves);
        Ok(Walk { is_whole: false, taken_to, stopped_at: at })
    }

    #[inline(always)]
    fn open(&mut self, outer: Frame, opener: u8) -> Result<Frame, Unreadable> {
        if self.outer.len() == MAX_DEPTH {
            return Err(Unreadable::TooDeep);
        }
        self.outer.push(outer);
        let (kind, closer, part) = match opener {
            b'{' => (NodeKind::Object, b'}', outer.holds),
            _ => (NodeKind::Array, b']', Holds::Data),
        };
        let node = self.tree.add_node(outer.node, outer.key, outer.index, kind);
        // A list of images in one `data` is no image.
        let holds = if matches!(outer.holds, Holds::Media | Holds::Blob) { Holds::Data } else { outer.holds };
        let frame = Frame { node, closer: Some(closer), part, key: outer.key, index: 0, holds };
        if part != Holds::Data {
            self.open_part(&frame);
        }
        Ok(frame)
    }

    #[inline(always)]
    fn key(&mut self, source: &str, key: Literal, frame: &mut Frame) -> Result<(), Unreadable> {
        frame.key = Some(self.tree.next_leaf());
        if frame.part != Holds::Data && self.protocol_key(source, key, frame) {
            return Ok(());
        }
        if !key.has_escapes {
            self.tree.add_leaf(frame.node, LeafKind::Key, key.start, &source[key.range()]);
            return Ok(());
        }
        let layer = self.add_layer(frame, Encoding::JsonString, key.range());
        let text = Encoding::JsonString.decode(&source[key.range()]);
        self.prose(&text, 0..text.len(), &layer, LeafKind::Key)
    }

    #[inline(always)]
    fn scalar(
        &mut self,
        source: &str,
        scalar: Scalar,
        range: Range<usize>,
        frame: &Frame,
    ) -> Result<(), Unreadable> {
        match scalar {
            Scalar::String(literal) if frame.holds == Holds::Data => {
                return self.string(source, literal, frame, LeafKind::Text);
            }
            Scalar::String(literal) => return self.protocol_string(source, literal, frame),
            Scalar::Number if !frame.holds.owns_number() => {
                self.tree.add_leaf(frame.node, LeafKind::Number, range.start, &source[range]);
            }
            Scalar::Number | Scalar::Constant => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn string(
        &mut self,
        source: &str,
        literal: Literal,
        frame: &Frame,
        kind: LeafKind,
    ) -> Result<(), Unreadable> {
        let written = &source[literal.range()];
        if !literal.has_escapes && !literal.has_brackets {
            self.tree.add_leaf(frame.node, kind, literal.start, written);
            return Ok(());
        }
        let layer = self.add_layer(frame, Encoding::JsonString, literal.range());
        match literal.has_escapes {
            true => self.text(&Encoding::JsonString.decode(written), &layer, kind),
            false => self.text(written, &layer, kind),
        }
    }

    /// Gives the frame of what is in the layer.
    fn add_layer(&mut self, frame: &Frame, encoding: Encoding, range: Range<usize>) -> Frame {
        let kind = NodeKind::Layer { encoding, start: range.start as u32, end: range.end as u32 };
        Frame::outermost(self.tree.add_node(frame.node, frame.key, frame.index, kind), frame.key, Holds::Data)
    }

    /// Reads the JSON in a layer, even if it is cut short. The prose around the JSON follows as one value, so that
    /// `curl -d '{…}' -u ann:PASSWORD` is still one command.
    fn text(&mut self, text: &str, layer: &Frame, mut kind: LeafKind) -> Result<(), Unreadable> {
        let (mut stretches, mut prose_start) = (Vec::new(), 0);
        let mut next = embedded::lone_string(text).or_else(|| embedded::next_start(text, 0));
        while let Some(start) = next {
            let walk = self.embedded_json(text, start, layer)?;
            if walk.taken_to > start {
                stretches.push(prose_start..start);
                prose_start = walk.taken_to;
            }
            // Going on from where it stopped, and not from where it began, keeps the time linear.
            next = embedded::next_start(text, walk.stopped_at.max(start + 1));
        }
        let has_json = !stretches.is_empty();
        for stretch in stretches.into_iter().chain(std::iter::once(prose_start..text.len())) {
            if !has_json || !text[stretch.clone()].trim_ascii().is_empty() {
                self.prose(text, stretch, layer, kind)?;
                kind = LeafKind::Continued;
            }
        }
        Ok(())
    }

    fn embedded_json(&mut self, text: &str, start: usize, layer: &Frame) -> Result<Walk, Unreadable> {
        if self.level == MAX_LEVELS {
            return Err(Unreadable::TooManyLevels);
        }
        let (leaves, nodes) = (self.tree.next_leaf(), self.tree.nodes.len());
        self.level += 1;
        let mut walk = self.walk(text, start, *layer)?;
        self.level -= 1;
        let is_slight = match &self.tree.leaves[leaves as usize..] {
            [] => true,
            [only] => only.kind == LeafKind::Number,
            _ => false,
        };
        if is_slight && !(walk.is_whole && embedded::fills_its_lines(text, start..walk.taken_to)) {
            self.tree.drop_leaves_from(leaves);
            self.tree.nodes.truncate(nodes);
            walk.taken_to = start;
        }
        Ok(walk)
    }

    /// Adds one leaf.
    fn prose(
        &mut self,
        text: &str,
        range: Range<usize>,
        layer: &Frame,
        kind: LeafKind,
    ) -> Result<(), Unreadable> {
        let (mut layer, mut range, mut decoded) = (*layer, range, None::<String>);
        for _ in 0..=MAX_LEVELS {
            let written = &decoded.as_deref().unwrap_or(text)[range.clone()];
            if !Encoding::Prose.has_escapes(written) {
                self.tree.add_leaf(layer.node, kind, range.start, written);
                return Ok(());
            }
            layer = self.add_layer(&layer, Encoding::Prose, range);
            let plain = Encoding::Prose.decode(written);
            (range, decoded) = (0..plain.len(), Some(plain));
        }
        Err(Unreadable::TooManyLevels)
    }
}
