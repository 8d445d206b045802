use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::Response;
use model::clip;
use protocol::ToolResult;
use serde_json::json;
use serde_json::value::RawValue;

use crate::media_type;

const MAX_ERROR_BYTES: usize = 4096;

/// Whatever the API answered is the tool's own result, a failure included.
pub(super) fn to_result(reply: Response<Bytes>) -> ToolResult {
    let (status, body) = (reply.status(), reply.body());
    if !status.is_success() {
        let text = String::from_utf8_lossy(body);
        let cut = if text.len() > MAX_ERROR_BYTES { " [cut]" } else { "" };
        let report = format!("HTTP {status}\n{}{cut}", clip(&text, MAX_ERROR_BYTES));
        return ToolResult::error(report.trim_end(), None);
    }
    if body.is_empty() {
        return ToolResult::success(&ToolResult::text_block(&format!("HTTP {status}")), None);
    }
    let media_type = media_type(reply.headers());
    match std::str::from_utf8(body) {
        Ok(text) => {
            let structure =
                media_type.ends_with("json").then(|| serde_json::from_str::<&RawValue>(text).ok());
            ToolResult::success(&ToolResult::text_block(text), structure.flatten().map(RawValue::get))
        }
        Err(_) => {
            let resource =
                json!({"uri": "toolgate:reply", "mimeType": media_type, "blob": STANDARD.encode(body)});
            ToolResult::success(&json!({"type": "resource", "resource": resource}).to_string(), None)
        }
    }
}
