//! What the reader does within the envelope of an MCP message.

use std::borrow::Cow;

use super::{Frame, Reader};
use crate::document::encoding::{Encoding, as_text, base64_bytes};
use crate::document::envelope::{Holds, Member, Role};
use crate::document::lexer::Literal;
use crate::document::tree::LeafKind;
use crate::document::unreadable::Unreadable;

/// A block's `type` may come after its `data`, so the data waits until the block closes.
#[derive(Default)]
pub(super) struct Block {
    /// `None` until it has a type. If it has several, all must say so.
    is_media: Option<bool>,
    data: Vec<(Member, Literal)>,
}

impl Reader {
    pub(super) fn open_part(&mut self, frame: &Frame) {
        if frame.part == Holds::Part(Role::Block) {
            self.blocks.push(Block::default());
        }
    }

    pub(super) fn close_part(&mut self, source: &str, frame: &Frame) -> Result<(), Unreadable> {
        let Some(block) = self.blocks.pop_if(|_| frame.part == Holds::Part(Role::Block)) else {
            return Ok(());
        };
        for (member, literal) in block.data {
            let key = self.tree.next_leaf();
            self.tree.add_member(frame.node, member);
            if block.is_media == Some(true) && is_base64(&decoded(source, literal)) {
                self.tree.opaque.push(key);
            } else {
                self.string(source, literal, &Frame { key: Some(key), ..*frame }, LeafKind::Text)?;
            }
        }
        Ok(())
    }

    /// Notes what the member holds. Gives whether the key is the protocol's own, and so is read.
    pub(super) fn protocol_key(&mut self, source: &str, key: Literal, frame: &mut Frame) -> bool {
        let (member, otherwise) = match frame.part {
            Holds::Part(role) => (Member::find(role, &decoded(source, key)), Holds::Data),
            Holds::Map(role) => (None, Holds::Part(role)),
            _ => (None, Holds::Data),
        };
        frame.holds = member.map_or(otherwise, Member::holds);
        member.inspect(|member| self.tree.add_member(frame.node, *member)).is_some()
    }

    pub(super) fn protocol_string(
        &mut self,
        source: &str,
        literal: Literal,
        frame: &Frame,
    ) -> Result<(), Unreadable> {
        let block = self.blocks.last_mut().filter(|_| frame.part == Holds::Part(Role::Block));
        if let (Some(block), Some(key)) = (block, frame.key)
            && let LeafKind::Member(member) = self.tree.leaf(key).kind
        {
            if frame.holds == Holds::Media {
                block.data.push((member, literal));
                return Ok(());
            } else if member.name() == "type" {
                let is_media = matches!(&*decoded(source, literal), "image" | "audio");
                block.is_media = Some(is_media && block.is_media != Some(false));
            }
        }
        match frame.holds {
            Holds::Blob => self.blob(source, literal, frame),
            Holds::Uri => self.string(source, literal, frame, LeafKind::Uri),
            holds if holds.owns_string(&decoded(source, literal)) => Ok(()),
            _ => self.string(source, literal, frame, LeafKind::Text),
        }
    }

    fn blob(&mut self, source: &str, literal: Literal, frame: &Frame) -> Result<(), Unreadable> {
        match base64_bytes(&source[literal.range()]).map(as_text) {
            Some(Some(text)) => {
                let layer = self.add_layer(frame, Encoding::Base64, literal.range());
                self.text(&text, &layer, LeafKind::Text)
            }
            Some(None) => {
                self.tree.opaque.extend(frame.key);
                Ok(())
            }
            None => self.string(source, literal, frame, LeafKind::Text),
        }
    }
}

fn decoded(source: &str, literal: Literal) -> Cow<'_, str> {
    let written = &source[literal.range()];
    if literal.has_escapes { Encoding::JsonString.decode(written).into() } else { written.into() }
}

/// Some servers send a whole `data:` URL.
fn is_base64(data: &str) -> bool {
    let url = data.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    let digits =
        url.filter(|(kind, _)| Holds::MediaType.owns_string(kind)).map_or(data, |(_, digits)| digits);
    let is_digit =
        |byte: u8| byte.is_ascii_alphanumeric() | matches!(byte, b'+' | b'/' | b'=' | b'\r' | b'\n');
    // With no early exit, this is done many bytes at a time.
    digits.bytes().fold(true, |all, byte| all & is_digit(byte))
}
