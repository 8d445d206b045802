use std::fmt::Display;

use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::json::ObjectWriter;
use crate::{Capabilities, Revision};

/// A JSON-RPC error object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message} (error {code})")]
pub struct RpcError {
    pub code: i64,
    #[serde(default)]
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

impl RpcError {
    pub const PARSE: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL: i64 = -32603;
    /// Only in the session era; the stateless one says `INVALID_PARAMS`.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    /// Only in the session era; the stateless one says `input_required`.
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;

    pub fn new(code: i64, message: impl Display) -> Self {
        // Messages quote the request, which can be megabytes long.
        let mut message = message.to_string();
        message.truncate(message.floor_char_boundary(1000));
        Self { code, message, data: None }
    }

    pub fn with_data(self, data: Value) -> Self {
        Self { data: Some(Box::new(data)), ..self }
    }

    pub fn invalid_request(problem: impl Display) -> Self {
        Self::new(Self::INVALID_REQUEST, format_args!("Invalid request: {problem}"))
    }

    pub fn invalid_params(problem: impl Display) -> Self {
        Self::new(Self::INVALID_PARAMS, format_args!("Invalid params: {problem}"))
    }

    pub fn method_not_found(method: &str) -> Self {
        Self::new(Self::METHOD_NOT_FOUND, format_args!("Method not found: {method}"))
    }

    pub fn header_mismatch(problem: impl Display) -> Self {
        Self::new(Self::HEADER_MISMATCH, format_args!("Header mismatch: {problem}"))
    }

    pub fn missing_capability(needed: Capabilities) -> Self {
        let needed = needed.to_json();
        Self::new(Self::MISSING_CAPABILITY, format_args!("This request needs the client capability {needed}"))
            .with_data(json!({"requiredCapabilities": serde_json::from_str::<Value>(&needed).ok()}))
    }

    pub fn unsupported_version(requested: &str) -> Self {
        let requested = &requested[..requested.floor_char_boundary(100)];
        Self::new(Self::UNSUPPORTED_VERSION, format_args!("Unsupported protocol version: {requested}"))
            .with_data(json!({"supported": Revision::NEWEST_FIRST, "requested": requested}))
    }

    /// The status with which a stateless server refuses a request for this reason.
    pub fn http_status(&self) -> StatusCode {
        if self.code == Self::METHOD_NOT_FOUND { StatusCode::NOT_FOUND } else { StatusCode::BAD_REQUEST }
    }

    /// The whole response. `id` is JSON text; without one, the request's id could not be read.
    pub fn response(&self, id: Option<&str>) -> String {
        let error = serde_json::to_string(self).expect("an error object has only string keys");
        ObjectWriter::new()
            .string("jsonrpc", "2.0")
            .raw("id", id.unwrap_or("null"))
            .raw("error", &error)
            .finish()
    }
}
