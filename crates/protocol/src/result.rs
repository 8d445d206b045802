use std::borrow::Cow;

use crate::json::{EACH, ObjectWriter, RawObject, rewrite};
use crate::{Era, Method, Revision, meta};

/// The result of `tools/call`, in a form that either era of client can be given.
#[derive(Clone, Debug)]
pub struct ToolResult {
    /// A JSON object that has `content`, and no `resultType`.
    json: String,
    /// A `structuredContent` that is not an object, which the session era can't carry as it is.
    bare_structure: Option<String>,
    is_error: bool,
}

impl ToolResult {
    /// Reads what an MCP backend answered.
    pub fn new(result: &RawObject<'_>) -> Self {
        let mut writer = ObjectWriter::new();
        if result.get("content").is_none() {
            writer.raw("content", "[]");
        }
        writer.copy(result, &["resultType", "structuredContent", "isError"]);
        // The Python client also takes a number or a word for it.
        let is_error = result.get("isError").map(|flag| {
            matches!(
                &*flag.trim_matches('"').to_ascii_lowercase(),
                "true" | "1" | "1.0" | "yes" | "on" | "t" | "y"
            )
        });
        if let Some(is_error) = is_error {
            writer.raw("isError", if is_error { "true" } else { "false" });
        }
        Self::finish(writer, result.get("structuredContent"), is_error == Some(true))
    }

    /// Both arguments are JSON text; `block` may be several content blocks with commas between.
    pub fn success(block: &str, structure: Option<&str>) -> Self {
        Self::finish(Self::starting_with(block), structure, false)
    }

    /// An error with a sentence for the model and, as JSON text, a `_meta` for programs.
    pub fn error(text: &str, meta: Option<&str>) -> Self {
        let mut writer = Self::starting_with(&Self::text_block(text));
        writer.raw("isError", "true");
        if let Some(meta) = meta {
            writer.raw("_meta", meta);
        }
        Self::finish(writer, None, true)
    }

    pub fn text_block(text: &str) -> String {
        ObjectWriter::new().string("type", "text").string("text", text).finish()
    }

    fn starting_with(block: &str) -> ObjectWriter {
        let mut writer = ObjectWriter::new();
        writer.raw("content", &format!("[{block}]"));
        writer
    }

    fn finish(mut writer: ObjectWriter, structure: Option<&str>, is_error: bool) -> Self {
        if let Some(object) = structure.filter(|json| json.starts_with('{')) {
            writer.raw("structuredContent", object);
        }
        let bare_structure = structure.filter(|json| !json.starts_with('{')).map(str::to_owned);
        Self { json: writer.finish(), bare_structure, is_error }
    }

    pub fn is_error(&self) -> bool {
        self.is_error
    }

    pub fn size(&self) -> usize {
        self.json.len() + self.bare_structure.as_ref().map_or(0, String::len)
    }

    /// As the session era has it.
    pub fn text(&self) -> Cow<'_, str> {
        match &self.bare_structure {
            None => self.json.as_str().into(),
            Some(_) => self.clone().into_json(Era::Session).into(),
        }
    }

    /// JSON from which [`Self::new`] makes the same result again.
    pub fn whole(&self) -> Cow<'_, str> {
        match &self.bare_structure {
            None => self.json.as_str().into(),
            Some(_) => self.clone().into_json(Era::Stateless).into(),
        }
    }

    /// Sets one member of `_meta`, whatever the backend put there.
    pub fn set_meta(&mut self, key: &str, text: &str) {
        let Ok(members) = RawObject::parse(&self.json) else { return };
        let others = members.object("_meta").unwrap_or_default();
        let meta = ObjectWriter::new().copy(&others, &[key]).string(key, text).finish();
        self.json = ObjectWriter::new().copy(&members, &["_meta"]).raw("_meta", &meta).finish();
    }

    /// Adds a last block of text for the model, and the same under `key` in `_meta` for programs.
    pub fn add_notice(&mut self, key: &str, text: &str) {
        let Ok(members) = RawObject::parse(&self.json) else { return };
        let notice = Self::text_block(text);
        let mut blocks = members.get("content").and_then(crate::json::items).unwrap_or_default();
        blocks.push(&notice);
        let content = format!("[{}]", blocks.join(","));
        self.json = ObjectWriter::new().raw("content", &content).copy(&members, &["content"]).finish();
        self.set_meta(key, text);
    }

    /// Offers `change` each content block, if any of them is a resource or a link to one.
    pub fn rewrite_resources(&mut self, change: &dyn Fn(&str) -> Option<String>) {
        if self.json.contains("\"resource")
            && let Some(changed) = rewrite(&self.json, &["content", EACH], change)
        {
            self.json = changed;
        }
    }

    pub fn into_json(self, era: Era) -> String {
        let mut json = self.json;
        json.pop();
        match (era, self.bare_structure.as_deref()) {
            (_, None) | (Era::Session, Some("null")) => {}
            (Era::Session, Some(bare)) => json.extend([r#","structuredContent":{"result":"#, bare, "}"]),
            (Era::Stateless, Some(bare)) => json.extend([r#","structuredContent":"#, bare]),
        }
        json.push_str(match era {
            Era::Session => "}",
            Era::Stateless => r#","resultType":"complete"}"#,
        });
        json
    }
}

/// A link as text, for a revision that has no `resource_link`. `None` if the block is fine as it is.
pub fn fit_content_block(block: &str, revision: Revision) -> Option<String> {
    let link = RawObject::parse(block).ok().filter(|_| revision < Revision::June2025)?;
    let uri = link.string("uri").filter(|_| link.string("type").as_deref() == Some("resource_link"))?;
    Some(ToolResult::text_block(&format!("Resource {}: {uri}", link.string("name").unwrap_or_default())))
}

/// Any other complete result, with the members that the client's era requires.
pub fn complete_result(result: &RawObject<'_>, method: Method, era: Era) -> String {
    let mut writer = ObjectWriter::new();
    writer.copy(result, &["resultType", "cacheScope"]);
    if era == Era::Stateless {
        writer.string("resultType", "complete");
        // Whatever the backend says of its data, only callers with a role may read it here.
        if method == Method::ReadResource {
            writer.string("cacheScope", "private");
            if result.get("ttlMs").is_none() {
                writer.raw("ttlMs", "0");
            }
        }
    }
    writer.finish()
}

/// Finishes a result of the gateway's own. It depends on the caller's roles, which can change at any time.
pub fn private_result(result: &mut ObjectWriter, era: Era) -> String {
    if era == Era::Stateless {
        let introduced = ObjectWriter::new().raw(meta::SERVER_INFO, meta::IMPLEMENTATION).finish();
        result.string("resultType", "complete").raw("ttlMs", "0").string("cacheScope", "private");
        result.raw("_meta", &introduced);
    }
    result.finish()
}
