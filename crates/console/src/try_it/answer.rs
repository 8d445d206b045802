//! A tool's result on a page, and as files. It stays raw JSON, so that no number is rounded and no odd block hides the rest.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use model::{clip, one_line};
use protocol::inputs::check_json;
use protocol::json::{RawObject, indented, items};

/// Past these, a browser is slow to lay the page out.
const MAX_TEXT_BYTES: usize = 256 * 1024;
const MAX_BLOCKS: usize = 100;

pub(crate) struct Answer {
    pub is_error: bool,
    pub bytes: usize,
    pub blocks: Vec<Block>,
    /// How many more there are.
    pub blocks_left_out: usize,
    pub json: Excerpt,
}

pub(crate) struct Block {
    /// What it is, unless it is plain text.
    pub caption: Option<String>,
    pub text: Option<Excerpt>,
    /// A `data:` URL.
    pub image: Option<String>,
}

pub(crate) struct Excerpt {
    pub text: String,
    pub is_cut: bool,
}

enum Content<'a> {
    Text(Cow<'a, str>),
    Bytes { media_type: String, base64: Cow<'a, str> },
}

impl Answer {
    /// From an MCP result. It is cut only if the whole can be had otherwise.
    pub fn new(json: &str, may_cut: bool) -> Self {
        let (most_bytes, most_blocks) =
            if may_cut { (MAX_TEXT_BYTES, MAX_BLOCKS) } else { (usize::MAX, usize::MAX) };
        let (result, mut room) = (RawObject::parse_keeping_last(json).unwrap_or_default(), most_bytes);
        let all = result.get("content").and_then(items).unwrap_or_default();
        let blocks = Vec::from_iter(all.iter().take(most_blocks).map(|block| Block::new(block, &mut room)));
        Self {
            is_error: result.get("isError") == Some("true"),
            bytes: json.len(),
            blocks_left_out: all.len() - blocks.len(),
            blocks,
            json: Excerpt::of(json, most_bytes),
        }
    }

    pub fn is_cut(&self) -> bool {
        self.json.is_cut || self.blocks_left_out > 0
    }
}

impl Block {
    /// All blocks' text shares `room`.
    fn new(json: &str, room: &mut usize) -> Self {
        let (caption, content) = read(json);
        let (text, image) = match content {
            Content::Text(text) => {
                let excerpt = Excerpt::of(&text, *room);
                *room = room.saturating_sub(text.len());
                (Some(excerpt), None)
            }
            Content::Bytes { media_type, base64 } => {
                let is_image =
                    matches!(&*media_type, "image/png" | "image/jpeg" | "image/gif" | "image/webp");
                (None, is_image.then(|| format!("data:{media_type};base64,{base64}")))
            }
        };
        Self { caption, text, image }
    }
}

impl Excerpt {
    /// JSON is indented, unless that would make it very long.
    fn of(text: &str, room: usize) -> Self {
        let is_cut = text.len() > room;
        let laid_out =
            (!is_cut && text.starts_with(['{', '[']) && check_json(text).is_ok()).then(|| indented(text));
        let laid_out = laid_out.filter(|json| json.len() <= 4 * MAX_TEXT_BYTES);
        Self { text: laid_out.unwrap_or_else(|| clip(text, room).into()), is_cut }
    }
}

/// The block with this number, from 1: the ending of a name for its file, and its bytes.
pub(crate) fn file_of(result: &str, number: usize) -> Option<(&'static str, Vec<u8>)> {
    let blocks = items(RawObject::parse_keeping_last(result).ok()?.get("content")?)?;
    let json = *blocks.get(number.checked_sub(1)?)?;
    Some(match read(json).1 {
        Content::Text(text) => ("txt", text.into_owned().into_bytes()),
        Content::Bytes { media_type, base64 } => match STANDARD.decode(&*base64) {
            Ok(bytes) => (ending(&media_type), bytes),
            Err(_) => ("json", json.into()),
        },
    })
}

/// With its caption. A block of any other kind reads as its JSON.
fn read(json: &str) -> (Option<String>, Content<'_>) {
    let block = RawObject::parse_keeping_last(json).unwrap_or_default();
    let resource = block.object("resource").unwrap_or_default();
    let media_type =
        block.string("mimeType").or(resource.string("mimeType")).unwrap_or_default().into_owned();
    let kind = match block.string("type").as_deref() {
        Some("text") => None,
        Some("image") => Some("An image"),
        Some("audio") => Some("A sound"),
        Some("resource") => Some("A resource"),
        Some("resource_link") => Some("A link to a resource"),
        _ => Some("A block of another kind"),
    };
    let caption = kind.map(|kind| {
        let uri = resource.string("uri").unwrap_or_default();
        let known = [kind, &*uri, media_type.as_str()].into_iter().filter(|word| !word.is_empty());
        one_line(&Vec::from_iter(known).join(", "), 300)
    });
    let content = match (
        block.string("text").or(resource.string("text")),
        block.string("data").or(resource.string("blob")),
    ) {
        (Some(text), None) => Content::Text(text),
        (None, Some(base64)) => Content::Bytes { media_type, base64 },
        _ => Content::Text(json.into()),
    };
    (caption, content)
}

/// Only of kinds that open harmlessly, since the backend chooses the type.
fn ending(media_type: &str) -> &'static str {
    match media_type {
        "image/png" => "png",
        "image/jpeg" => "jpg",
        "image/gif" => "gif",
        "image/webp" => "webp",
        "audio/wav" | "audio/x-wav" => "wav",
        "audio/mpeg" => "mp3",
        "audio/ogg" => "ogg",
        "application/pdf" => "pdf",
        "application/zip" => "zip",
        _ => "bin",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_block_is_shown_or_offered_whatever_else_the_result_holds() {
        let result = r#"{"isError": true, "structuredContent": {"n": 2e999}, "content": [
            {"type": "text", "text": "one"},
            {"type": "image", "mimeType": "image/png", "data": "AAE="},
            {"type": "audio", "mimeType": "audio/wav", "data": "AAI="},
            {"type": "resource", "resource": {"uri": "file:///a", "text": "two"}},
            {"type": "novel", "n": 12345678901234567890123}]}"#;
        let answer = Answer::new(result, true);
        assert!(answer.is_error && !answer.is_cut() && answer.blocks[1].image.is_some());
        assert_eq!(
            Vec::from_iter(answer.blocks.iter().map(|block| block.caption.as_deref().unwrap_or_default())),
            [
                "",
                "An image, image/png",
                "A sound, audio/wav",
                "A resource, file:///a",
                "A block of another kind"
            ]
        );
        assert!(answer.blocks[4].text.as_ref().unwrap().text.contains("12345678901234567890123"));
        assert_eq!(
            [0, 3, 4, 6].map(|number| file_of(result, number)),
            [None, Some(("wav", vec![0, 2])), Some(("txt", b"two".to_vec())), None]
        );
    }

    #[test]
    fn many_small_blocks_are_cut_as_one_large_one_is() {
        let result =
            json!({"content": vec![json!({"type": "text", "text": "é".repeat(2000)}); 150]}).to_string();
        let (cut, whole) = (Answer::new(&result, true), Answer::new(&result, false));
        let shown: usize =
            cut.blocks.iter().flat_map(|block| &block.text).map(|excerpt| excerpt.text.len()).sum();
        assert_eq!((cut.is_cut(), cut.blocks_left_out, shown), (true, 50, MAX_TEXT_BYTES));
        assert_eq!((whole.is_cut(), whole.blocks.len()), (false, 150));
    }
}
