use backend::{HEADERS_META, LOG_META, RESET_META, STDERR_META};
use protocol::json::{RawObject, items};
use serde::{Deserialize, Serialize};

use crate::steps::inspect::GUARD_META;

/// A way to read a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    /// Its text blocks and the text of its embedded resources, with a line break between two.
    Text,
    Structured,
    /// The MCP result itself, which has everything.
    Raw,
}

/// A result taken apart.
pub(crate) struct Parts<'a> {
    pub members: RawObject<'a>,
    pub text: String,
    /// A command's standard error, an API's headers or a script's log. It is no part of `text`, which may be JSON.
    pub note: Option<String>,
    /// The JSON of its images and sounds, which clients pass to a model in a way of their own.
    pub media: Vec<&'a str>,
    /// The size of the blocks that are neither.
    pub other_bytes: usize,
    raw: &'a str,
}

impl<'a> Parts<'a> {
    pub fn of(raw: &'a str) -> Self {
        let members = RawObject::parse(raw).unwrap_or_default();
        let (mut texts, mut media, mut other_bytes) = (Vec::new(), Vec::new(), 0);
        for json in members.get("content").and_then(items).unwrap_or_default() {
            let block = RawObject::parse(json).unwrap_or_default();
            match (
                block.string("type").as_deref(),
                block.string("text").or_else(|| block.object("resource").ok()?.string("text")),
            ) {
                (Some("image" | "audio"), _) => media.push(json),
                (_, None) if block.object("resource").is_ok_and(|resource| is_media(&resource)) => {
                    media.push(json)
                }
                (_, Some(text)) => texts.push(text),
                (_, None) => other_bytes += json.len(),
            }
        }
        let meta = members.object("_meta").unwrap_or_default();
        for key in [GUARD_META, RESET_META] {
            texts.pop_if(|last| Some(&**last) == meta.string(key).as_deref());
        }
        let noted = [HEADERS_META, STDERR_META, LOG_META].into_iter().find_map(|key| meta.string(key));
        let note = texts.pop_if(|last| Some(&**last) == noted.as_deref()).map(String::from);
        Self { members, text: texts.join("\n"), note, media, other_bytes, raw }
    }

    pub fn get(&self, part: Part) -> Option<&str> {
        match part {
            Part::Text => Some(self.text.as_str()).filter(|text| !text.is_empty()),
            Part::Structured => self.members.get("structuredContent"),
            Part::Raw => Some(self.raw),
        }
    }

    /// The size of all that a budget counts.
    pub fn size(&self) -> usize {
        self.raw.len() - self.media.iter().map(|block| block.len()).sum::<usize>()
    }

    /// The plainest part that holds the bulk. Text and structure are often the same thing twice, and escapes inflate.
    pub fn main(&self) -> Part {
        let size = |part| self.get(part).map_or(0, str::len);
        let other_members =
            self.members.iter().filter(|(key, _)| !["content", "structuredContent"].contains(key));
        let rest = self.other_bytes + other_members.map(|(_, json)| json.len()).sum::<usize>();
        match (size(Part::Text), size(Part::Structured)) {
            (text, structured) if rest > text.max(structured) => Part::Raw,
            (text, structured) if text * 2 > structured => Part::Text,
            _ => Part::Structured,
        }
    }
}

fn is_media(resource: &RawObject<'_>) -> bool {
    resource.string("mimeType").is_some_and(|kind| kind.starts_with("image/") || kind.starts_with("audio/"))
}
