//! A placeholder is text, which a tool's output schema may not allow in its place. MCP clients refuse such a result whole.

use definitions::{InputSchema, Mismatch};
use protocol::ToolResult;
use protocol::json::{ObjectWriter, RawObject, items, working_bytes};

use crate::request::Via;
use crate::steps::admitted::Admitted;

pub(super) const REASON: &str = "the tool ran, but its masked result does not fit its output schema";

/// Whether this caller checks the schema, and the result fitted it only before it was masked. A held result has no `before`.
pub(super) async fn is_lost(
    Admitted { request, subject, .. }: &Admitted<'_>,
    before: Option<&str>,
    after: &str,
) -> bool {
    let tool = subject.tool.filter(|_| request.mcp.is_some() && request.via == Via::Name);
    let Some(schema) = tool.and_then(|tool| tool.definition.members().get("outputSchema")) else {
        return false;
    };
    let holder = admission::Holder::new(&request.caller.principal.id);
    let checking = admission::cpu::run_with(holder, working_bytes(after.as_bytes()), || {
        let Ok(schema) = InputSchema::compile_with_formats(schema) else { return false };
        let is_misfit = |json: &str| {
            let structure = RawObject::parse(json)
                .ok()
                .and_then(|result| serde_json::from_str(result.get("structuredContent")?).ok());
            structure.is_some_and(|value| {
                matches!(schema.check(&value), Err(Mismatch::Fields(_) | Mismatch::TooLargeToExplain))
            })
        };
        is_misfit(after) && !before.is_some_and(is_misfit)
    });
    checking.await
}

/// No client checks an error that has only text, and its model reads all of it.
pub(super) fn as_error(json: &str) -> String {
    let result = RawObject::parse(json).unwrap_or_default();
    let said = format!(
        "The tool ran and succeeded. A guard masked values in its result, which therefore does not fit the tool's output schema: {}",
        result.get("structuredContent").unwrap_or_default()
    );
    let (mut blocks, notice) =
        (result.get("content").and_then(items).unwrap_or_default(), ToolResult::text_block(&said));
    blocks.push(&notice);
    let mut error = ObjectWriter::new();
    error.raw("content", &format!("[{}]", blocks.join(","))).raw("isError", "true");
    error.copy(&result, &["content", "structuredContent", "isError"]).finish()
}
