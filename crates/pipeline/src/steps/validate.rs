//! Holding the arguments to what the tool's definition says of them.

use catalog::Tool;
use definitions::{InputSchema, Mismatch};
use model::{CallError, Remedy};
use protocol::{Arguments, RpcError};

use crate::request::Request;

pub(crate) fn arguments(schema: &InputSchema, arguments: &Arguments<'_>) -> Result<(), CallError> {
    schema.check(arguments.value()).map_err(|mismatch| {
        let error = CallError::invalid_arguments(&mismatch);
        match mismatch {
            Mismatch::Fields(mistakes) => error.with_remedy(Remedy::Correct(mistakes)),
            _ => error,
        }
    })
}

/// A proxy may have routed the request by a header that repeats an argument, so the two must agree.
pub(crate) fn headers(
    tool: Option<&Tool>,
    request: &Request<'_>,
    arguments: &Arguments<'_>,
) -> Result<(), CallError> {
    let Some((tool, sent)) = tool.zip(request.mcp.and_then(|mcp| mcp.mirrored_in)) else { return Ok(()) };
    match tool.schema()?.mirrored.iter().find(|parameter| !parameter.agrees(sent, arguments.value())) {
        Some(parameter) => {
            let problem = format!("the {} header must say what the arguments say", parameter.header);
            Err(CallError::invalid_arguments(problem).with_code(RpcError::HEADER_MISMATCH, None))
        }
        None => Ok(()),
    }
}
