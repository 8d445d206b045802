//! A backend whose tools are scripts.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::process::any_object;
use crate::Mistake;

/// So that a script's record holds all of it.
///
/// Bound (Scripts): A script's code, as a JSON string.
const MAX_CODE_BYTES: usize = 60 * 1024;

/// The backend is a set of scripts, which call other servers' tools with their caller's own rights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ScriptBackend {
    /// Each entry offers one script as a tool.
    pub tools: Vec<ScriptTool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ScriptTool {
    /// The tool has this name.
    pub name: String,
    /// This text tells agents what the tool does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// This JSON Schema describes the tool's arguments, which the code reads as `args`. The default is any object.
    #[serde(default = "any_object")]
    #[schema(value_type = Object)]
    pub input_schema: Value,
    /// This JSON Schema describes the value that the code returns, which is then the structured content too.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub output_schema: Option<Value>,
    /// The tool is listed with these MCP hints. With `readOnlyHint: true`, the code can call only read-only tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub annotations: Option<Value>,
    /// This is the body of an async JavaScript function.
    pub code: String,
}

#[derive(Debug, thiserror::Error)]
pub enum CodeError {
    #[error("`code` is empty")]
    Empty,
    #[error(
        "`code` is over the limit of {MAX_CODE_BYTES} bytes; have the script fetch its data, or pass that in `args`"
    )]
    TooLong,
}

/// Whether it is of a size to run.
pub fn check_code(code: &str) -> Result<(), CodeError> {
    if code.len() > MAX_CODE_BYTES || Value::from(code).to_string().len() > MAX_CODE_BYTES {
        return Err(CodeError::TooLong);
    }
    if code.trim().is_empty() { Err(CodeError::Empty) } else { Ok(()) }
}

impl ScriptBackend {
    pub(super) fn check(&self) -> Result<(), Mistake> {
        let mut names = std::collections::HashSet::new();
        for (index, tool) in self.tools.iter().enumerate() {
            let at = |key: &str, problem: String| Mistake::at(format!("/tools/{index}/{key}"), problem);
            if tool.name.trim().is_empty() {
                return Err(at("name", "give the tool a name".into()));
            }
            if !names.insert(&tool.name) {
                return Err(at("name", format!("tool `{}` is defined twice", tool.name)));
            }
            check_code(&tool.code).map_err(|why| at("code", why.to_string()))?;
        }
        Ok(())
    }
}
