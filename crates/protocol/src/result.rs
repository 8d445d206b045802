use crate::Era;
use crate::json::{ObjectWriter, RawObject};

/// The result of `tools/call`, in a form that either era of client can be given.
#[derive(Debug)]
pub struct ToolResult {
    /// A JSON object that has `content`, and no `resultType`.
    json: String,
    /// A `structuredContent` that is not an object, which the session era can't carry as it is.
    bare_structure: Option<String>,
    is_error: bool,
}

impl ToolResult {
    /// Reads what an MCP backend answered.
    pub fn parse(json: &str) -> Result<Self, String> {
        let result = RawObject::parse(json).map_err(|error| format!("its result is unusable: {error}"))?;
        if let Some(kind) = result.string("resultType").filter(|kind| kind != "complete") {
            return Err(format!("it answered with `{kind}`, which the gateway did not offer to handle"));
        }
        let mut writer = ObjectWriter::new();
        if result.get("content").is_none() {
            writer.raw("content", "[]");
        }
        writer.copy(&result, &["resultType", "structuredContent"]);
        Ok(Self::finish(writer, result.get("structuredContent"), result.get("isError") == Some("true")))
    }

    /// A success with one content block. Both arguments are JSON text.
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
