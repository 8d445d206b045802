//! What a caller gets in place of a result that was stored.

use std::time::Duration;

use model::clip;
use protocol::ToolResult;
use protocol::json::{ObjectWriter, RawObject};
use serde_json::json;

use super::outline::outline;
use super::parts::{Part, Parts};
use super::shrink::shrink;

const MAX_OUTLINE_BYTES: usize = 1500;
const MAX_PREVIEW_BYTES: usize = 2000;
const MAX_STRUCTURE_BYTES: usize = 8000;
/// The rest of the budget goes in equal shares to the outline, the preview, the structure, a short text and `_meta`.
const NOTICE_BYTES: usize = 600;

pub(super) struct StandIn<'a> {
    pub handle: &'a str,
    pub budget: usize,
    pub lifetime: Duration,
    /// The `outputSchema` that the client holds the reply to.
    pub schema: Option<&'a str>,
}

impl StandIn<'_> {
    /// `None` if the result is within its budget after all, but for its images.
    pub fn reply_to(&self, raw: &str) -> Option<ToolResult> {
        let parts = Some(Parts::of(raw)).filter(|parts| parts.size() > self.budget)?;
        let (main, share) = (parts.main(), (self.budget - NOTICE_BYTES) / 5);
        let text = parts.get(main).unwrap_or_default();
        let mut is_error = parts.members.get("isError") == Some("true");
        let (whole, room) = (parts.get(Part::Structured), share.min(MAX_STRUCTURE_BYTES));
        let expected = self.schema.zip(whole);
        let structure = whole.filter(|json| json.len() <= room).map(str::to_owned).or_else(|| {
            let notice = format!("Only a sample. For all of it, use read_result with handle {}", self.handle);
            expected.and_then(|(schema, whole)| shrink(whole, schema, &notice, room))
        });

        let mut notice = format!(
            "This result is too large, so it is stored for {}. Use read_result with handle \"{}\" to page, grep or select; don't call the tool again.",
            humantime::format_duration(self.lifetime),
            self.handle
        );
        if structure.is_some() && structure.as_deref() != parts.get(Part::Structured) {
            notice += " structuredContent is only a sample.";
        } else if expected.is_some() && structure.is_none() && !is_error {
            // Clients ask for structured content of every result but an error.
            is_error = true;
            notice += " The tool succeeded: this is marked as an error only because no sample fits its output schema.";
        }
        let sizes = [Part::Text, Part::Structured]
            .into_iter()
            .filter_map(|part| Some((json!(part).as_str()?.to_owned(), parts.get(part)?.len().into())));
        let sizes: serde_json::Map<_, _> = sizes.chain([("raw".to_owned(), raw.len().into())]).collect();
        let others = if parts.other_bytes > 0 && main != Part::Raw {
            " Its other blocks are only in `raw`."
        } else {
            ""
        };
        let (shape, start) =
            (outline(text, share.min(MAX_OUTLINE_BYTES)), clip(text, share.min(MAX_PREVIEW_BYTES)));
        notice += &format!(
            "\nBytes in each `part`: {}.{others}\nShape of {}: {shape}\nIt starts:\n{start}",
            json!(sizes),
            json!(main)
        );

        let mut meta = ObjectWriter::new();
        if parts.members.get("_meta").is_some_and(|json| json.len() <= share) {
            meta.copy(&parts.members.object("_meta").unwrap_or_default(), &["toolgate/result"]);
        }
        meta.raw(
            "toolgate/result",
            &json!({"handle": self.handle, "part": main, "bytes": sizes}).to_string(),
        );
        let first = ToolResult::text_block(&notice);
        let short_text = parts
            .get(Part::Text)
            .filter(|text| main != Part::Text && text.len() <= share)
            .map(ToolResult::text_block);
        let blocks: Vec<&str> =
            [first.as_str()].into_iter().chain(short_text.as_deref()).chain(parts.media).collect();
        let mut reply = ObjectWriter::new();
        reply.raw("content", &format!("[{}]", blocks.join(","))).raw("_meta", &meta.finish());
        structure.iter().for_each(|structure| _ = reply.raw("structuredContent", structure));
        if is_error {
            reply.raw("isError", "true");
        }
        RawObject::parse(&reply.finish()).ok().map(|reply| ToolResult::new(&reply))
    }
}
