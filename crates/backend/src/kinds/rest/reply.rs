use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use http::Response;
use mime::{CHARSET, Mime};
use protocol::ToolResult;
use serde_json::json;

use crate::credential::Credential;
use crate::excerpt::excerpt;
use crate::media_type::media_type;
use crate::non_finite;

const MAX_ERROR_BYTES: usize = 4096;
/// Whatever the API answered is the tool's own result, a failure included. `shown` has a line for each header to pass on.
pub(super) fn to_result(reply: Response<Bytes>, shown: &str, credential: &Credential) -> ToolResult {
    let (head, body) = reply.into_parts();
    let (status, body, declared) = (head.status, credential.hide_in(body), media_type(&head.headers));
    let (media_type, charset) =
        declared.as_ref().map_or(("", UTF_8), |mime| (mime.essence_str(), charset(mime)));

    if !status.is_success() {
        let text = charset.decode(&body).0;
        let cut = if text.len() > MAX_ERROR_BYTES { " [cut]" } else { "" };
        return ToolResult::error(
            format!("HTTP {status}\n{shown}{}{cut}", excerpt(&text, MAX_ERROR_BYTES)).trim_end(),
            None,
        );
    }
    let mut blocks = Vec::new();
    let text = as_text(&body, media_type, charset);
    match (&text, declared.as_ref().map(|mime| mime.type_().as_str())) {
        _ if body.is_empty() => blocks.push(ToolResult::text_block(&format!("HTTP {status}"))),
        (Some(text), _) => blocks.push(ToolResult::text_block(text)),
        (None, kind) => {
            let data = STANDARD.encode(&body);
            let block = match kind {
                Some(kind @ ("image" | "audio")) => {
                    json!({"type": kind, "mimeType": media_type, "data": data})
                }
                _ => {
                    json!({"type": "resource", "resource": {"uri": "toolgate:reply", "mimeType": media_type, "blob": data}})
                }
            };
            blocks.extend([
                block.to_string(),
                ToolResult::text_block(&format!("{} bytes of {media_type}", body.len())),
            ]);
        }
    }
    blocks.extend((!shown.is_empty()).then(|| ToolResult::text_block(shown.trim_end())));
    let structure = text.as_deref().filter(|_| media_type.ends_with("json")).and_then(non_finite::as_json);
    let mut result = ToolResult::success(&blocks.join(","), structure.as_deref());
    if !shown.is_empty() {
        result.set_meta(crate::HEADERS_META, shown.trim_end());
    }
    result
}

fn as_text<'a>(
    body: &'a [u8],
    media_type: &str,
    charset: &'static Encoding,
) -> Option<std::borrow::Cow<'a, str>> {
    let is_textual = media_type.is_empty()
        || media_type.starts_with("text/")
        || ["json", "jsonl", "json-seq", "xml", "yaml", "javascript", "urlencoded"]
            .iter()
            .any(|ending| media_type.ends_with(ending));
    is_textual.then(|| charset.decode(body)).filter(|(.., had_errors)| !had_errors).map(|(text, ..)| text)
}

fn charset(mime: &Mime) -> &'static Encoding {
    mime.get_param(CHARSET).and_then(|label| Encoding::for_label(label.as_str().as_bytes())).unwrap_or(UTF_8)
}
