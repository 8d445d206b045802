//! `call_tool` and `call_read_tool`.

use std::borrow::Cow;

use model::{CallError, ErrorKind};
use pipeline::{Answer, McpParts, Request, Via};
use protocol::json::{RawObject, compact};
use sessions::Session;

use super::MetaTools;
use super::describing::told_to_model;

const MAX_SHOWN_SCHEMA_BYTES: usize = 6000;

impl MetaTools {
    /// A mistake comes back with what the next try needs.
    pub(super) async fn call_by_name(
        &self,
        via: Via,
        outer: &Request<'_>,
        revealing: Option<&Session>,
    ) -> Result<Answer, CallError> {
        let (name, arguments) = match unwrap(outer.arguments.as_deref().unwrap_or("{}")) {
            Ok(unwrapped) => unwrapped,
            Err(problem) => return Err(self.refuse_wrapping(outer, problem.to_string()).await),
        };
        revealing.inspect(|session| session.count_call(&name));
        // The request's headers mirror the meta-tool's arguments, not these.
        let mcp = outer.mcp.map(|mcp| McpParts { mirrored_in: None, ..mcp });
        let request = Request { name: Cow::Borrowed(&name), arguments, via, mcp, ..outer.clone() };
        match self.pipeline.call(&request).await {
            Err(error) if error.kind == ErrorKind::UnknownTool => {
                Ok(Answer::Tool(told_to_model(&self.no_such_tool(&name, &request))))
            }
            Err(mut error) if error.kind == ErrorKind::InvalidArguments && error.protocol.is_none() => {
                if let Some((_, tool)) =
                    self.snapshots.load().findable_tool(&request.caller, &request.scope, &name)
                {
                    error.message += &match compact(tool.definition.input_schema()) {
                        schema if schema.len() <= MAX_SHOWN_SCHEMA_BYTES => {
                            format!(" Its input schema: {schema}")
                        }
                        _ => format!(" describe_tools has the whole schema of {}", tool.signature()),
                    };
                }
                Err(error)
            }
            outcome => outcome,
        }
    }

    /// The record names the inner tool, if that can be told.
    async fn refuse_wrapping(&self, outer: &Request<'_>, problem: String) -> CallError {
        let members =
            outer.arguments.as_deref().and_then(|json| RawObject::parse(json).ok()).unwrap_or_default();
        let request = match members.string("name") {
            Some(name) => Request { name, ..outer.clone() },
            None => Request { arguments: None, ..outer.clone() },
        };
        let record = self.pipeline.record_malformed(outer.method.as_str(), &request, &problem).await;
        CallError { record, ..CallError::invalid_arguments(problem) }
    }
}

#[derive(Debug, thiserror::Error)]
enum WrappingError {
    #[error(transparent)]
    NotAnObject(#[from] serde_json::Error),
    #[error("`{0}` is neither `name` nor `arguments`; the tool's own go inside `arguments`")]
    StrayKey(String),
    #[error("`name` must be a tool's name, as search_tools gives it")]
    NoName,
}

/// The tool's name, and its arguments as they were written. Some models put those in a string.
fn unwrap(json: &str) -> Result<(Cow<'_, str>, Option<Cow<'_, str>>), WrappingError> {
    let outer = RawObject::parse(json)?;
    if let Some((key, _)) = outer.iter().find(|(key, _)| !["name", "arguments"].contains(key)) {
        return Err(WrappingError::StrayKey(model::clip(key, 100).into()));
    }
    let name = outer.string("name").ok_or(WrappingError::NoName)?;
    Ok((
        name,
        outer
            .string("arguments")
            .or(outer.get("arguments").map(Cow::Borrowed))
            .filter(|json| !json.is_empty()),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_stay_as_written_even_inside_a_string() {
        for (json, expected) in [
            (r#"{"name":"t","arguments":{"n":1.10}}"#, Some(r#"{"n":1.10}"#)),
            (r#"{"name":"t","arguments":"{\"n\":1.10}"}"#, Some(r#"{"n":1.10}"#)),
            (r#"{"name":"t","arguments":""}"#, None),
        ] {
            assert_eq!(unwrap(json).unwrap(), ("t".into(), expected.map(Cow::from)));
        }
        assert!(matches!(unwrap(r#"{"name":"t","n":1}"#), Err(WrappingError::StrayKey(key)) if key == "n"));
    }
}
