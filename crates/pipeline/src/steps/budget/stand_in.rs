//! What a caller gets in place of a result that was stored.

use std::time::Duration;

use backend::{RESET_META, SCRIPT_META};
use model::{RECORD_META, abridge, clip};
use protocol::ToolResult;
use protocol::json::{ObjectWriter, RawObject};
use serde_json::json;

use super::outline::outline;
use super::parts::{Part, Parts};
use crate::steps::inspect::GUARD_META;

const MAX_OUTLINE_BYTES: usize = 1500;
const MAX_PREVIEW_BYTES: usize = 2000;
const MAX_RESET_BYTES: usize = 300;
const RESULT_META: &str = "toolgate/result";
/// The rest of the budget goes in equal shares to the outline, the preview, the structure, a short text and `_meta`.
const NOTICE_BYTES: usize = 600;

pub(super) struct StandIn<'a> {
    pub handle: &'a str,
    pub budget: usize,
    pub lifetime: Duration,
    pub expected: Expected,
}

/// What the client looks for in the reply.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Expected {
    /// It called a meta-tool.
    Text,
    Anything,
    /// The whole `structuredContent` of the tool's `outputSchema`, or else an error.
    Structure,
}

impl StandIn<'_> {
    /// `None` if the result is within its budget after all, but for its images.
    pub fn reply_to(&self, raw: &str) -> Option<ToolResult> {
        let parts = Some(Parts::of(raw)).filter(|parts| parts.size() > self.budget)?;
        let (main, share) = (parts.main(), (self.budget - NOTICE_BYTES) / 5);
        let text = parts.get(main).unwrap_or_default();
        let has_failed = parts.members.get("isError") == Some("true");
        let how = format!(
            "is stored for {}. Use read_result with handle \"{}\" to page, grep or select; don't call the tool again.",
            humantime::format_duration(self.lifetime),
            self.handle
        );
        let mut notice = match self.expected {
            Expected::Structure if !has_failed => format!(
                "The tool ran and succeeded, but its result is over the budget of {} bytes, so it {how}",
                self.budget
            ),
            _ => format!("This result is too large, so it {how}"),
        };
        // Some clients show a model the structure and nothing else, so one that stays must tell of the rest.
        let small_structure = parts.get(Part::Structured).filter(|json| json.len() <= share);
        let members = small_structure.and_then(|json| RawObject::parse(json).ok());
        let structure = members.filter(|_| self.expected == Expected::Anything).map(|members| {
            let rest = format!("The rest of this result {how}");
            ObjectWriter::new().string(RESULT_META, &rest).copy(&members, &[RESULT_META]).finish()
        });
        let sizes = [Part::Text, Part::Structured]
            .into_iter()
            .filter_map(|part| Some((json!(part).as_str()?.to_owned(), parts.get(part)?.len().into())));
        let sizes: serde_json::Map<_, _> = sizes.chain([("raw".to_owned(), raw.len().into())]).collect();
        let others = if parts.other_bytes > 0 && main != Part::Raw {
            " Its other blocks are only in `raw`."
        } else {
            ""
        };
        // It may say that this is one page of several, so it takes its room from the preview.
        let note = parts.note.as_deref().map(|note| abridge(note, share * 2 / 3, " [cut; see `raw`]"));
        let room = share - note.as_ref().map_or(0, String::len);
        let (shape, start) =
            (outline(text, share.min(MAX_OUTLINE_BYTES)), clip(text, room.min(MAX_PREVIEW_BYTES)));
        notice += &format!(
            "\nBytes in each `part`: {}.{others}\nShape of {}: {shape}\nIt starts:\n{start}",
            json!(sizes),
            json!(main)
        );

        let mut meta = ObjectWriter::new();
        let own_meta = parts.members.object("_meta").unwrap_or_default();
        if parts.members.get("_meta").is_some_and(|json| json.len() <= share) {
            meta.copy(&own_meta, &[RESULT_META]);
        } else if let Some(record) = own_meta.get(RECORD_META).filter(|_| has_failed) {
            meta.raw(RECORD_META, record);
            // A script's list of calls is in the stored text.
            if let Some(script) = own_meta.get(SCRIPT_META).and_then(|json| RawObject::parse(json).ok()) {
                let facts = [
                    (SCRIPT_META, Some(ObjectWriter::new().copy(&script, &["acted"]).finish())),
                    ("toolgate/error", own_meta.get("toolgate/error").map(String::from)),
                ];
                for (key, json) in facts {
                    json.iter()
                        .filter(|json| json.len() <= MAX_PREVIEW_BYTES)
                        .for_each(|json| _ = meta.raw(key, json));
                }
            }
        }
        for key in [RESET_META, GUARD_META] {
            let Some(own) = own_meta.string(key) else { continue };
            let own = clip(&own, MAX_RESET_BYTES);
            notice += &format!("\n{own}");
            if parts.members.get("_meta").is_some_and(|json| json.len() > share) {
                meta.string(key, own);
            }
        }
        meta.raw(RESULT_META, &json!({"handle": self.handle, "part": main, "bytes": sizes}).to_string());
        let first = ToolResult::text_block(&notice);
        let short_text = parts
            .get(Part::Text)
            .filter(|text| main != Part::Text && text.len() <= share)
            .map(ToolResult::text_block);
        let structure_as_text = small_structure.filter(|_| structure.is_none()).map(ToolResult::text_block);
        let note = note.as_deref().map(ToolResult::text_block);
        let texts = [Some(&first), short_text.as_ref(), structure_as_text.as_ref(), note.as_ref()]
            .into_iter()
            .flatten();
        let blocks: Vec<&str> = texts.map(String::as_str).chain(parts.media.iter().copied()).collect();
        let mut reply = ObjectWriter::new();
        reply.raw("content", &format!("[{}]", blocks.join(","))).raw("_meta", &meta.finish());
        structure.iter().for_each(|structure| _ = reply.raw("structuredContent", structure));
        if has_failed || self.expected == Expected::Structure {
            reply.raw("isError", "true");
        }
        RawObject::parse(&reply.finish()).ok().map(|reply| ToolResult::new(&reply))
    }
}
