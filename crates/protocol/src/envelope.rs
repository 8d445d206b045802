use std::borrow::Cow;

use serde_json::error::Category;
use serde_json::value::RawValue;

use crate::RpcError;
use crate::json::{ObjectWriter, RawObject, parse_strict};

/// Bound (Requests): The `id` of a JSON-RPC request.
const MAX_ID_BYTES: usize = 1024;
/// Bound (Requests): Messages in one JSON-RPC batch.
const MAX_BATCH_MESSAGES: usize = 100;
const CHECKED_PARAMS: [&str; 7] = ["name", "arguments", "uri", "ref", "taskId", "requestState", "_meta"];

/// One JSON-RPC message, borrowing from the bytes that it arrived in.
#[derive(Debug)]
pub enum Message<'a> {
    Request(Request<'a>),
    /// `params` is JSON text.
    Notification {
        method: Cow<'a, str>,
        params: &'a str,
    },
    Response(Response<'a>),
}

#[derive(Debug)]
pub struct Request<'a> {
    /// JSON text: a string or a number.
    pub id: &'a str,
    pub method: Cow<'a, str>,
    pub params: RawObject<'a>,
    /// `params._meta`.
    pub meta: RawObject<'a>,
}

#[derive(Debug)]
pub struct Response<'a> {
    /// JSON text. Absent if the peer could not read the request's id.
    pub id: Option<&'a str>,
    /// The result's JSON text, or the error.
    pub outcome: Result<&'a str, RpcError>,
}

impl<'a> Message<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, RpcError> {
        let text = std::str::from_utf8(bytes).map_err(parse_error)?;
        let envelope = RawObject::parse(text).map_err(|error| match error.classify() {
            Category::Data if text.trim_start().starts_with('[') => {
                RpcError::invalid_request("batches are only for revision 2025-03-26, and do not nest")
            }
            Category::Data => RpcError::invalid_request(error),
            _ => parse_error(error),
        })?;
        if envelope.string("jsonrpc").as_deref() != Some("2.0") {
            return Err(RpcError::invalid_request("`jsonrpc` must be \"2.0\""));
        }
        if let Some(key) = envelope.lookalike(&["id", "method", "params"]) {
            return Err(RpcError::invalid_request(format_args!(
                "`{key}` differs from a known key only by case"
            )));
        }
        let id = envelope.get("id");
        match (envelope.string("method"), id) {
            (Some(method), None) => {
                Ok(Self::Notification { method, params: envelope.get("params").unwrap_or("{}") })
            }
            (Some(method), Some(id)) => Request::new(id, method, &envelope).map(Self::Request),
            (None, _) => Response::new(id.filter(|id| *id != "null"), &envelope).map(Self::Response),
        }
    }
}

impl<'a> Request<'a> {
    fn new(id: &'a str, method: Cow<'a, str>, envelope: &RawObject<'a>) -> Result<Self, RpcError> {
        if !id.starts_with(|first: char| first == '"' || first == '-' || first.is_ascii_digit()) {
            return Err(RpcError::invalid_request("`id` must be a string or a number"));
        }
        if id.len() > MAX_ID_BYTES {
            return Err(RpcError::invalid_request(format_args!("`id` is longer than {MAX_ID_BYTES} bytes")));
        }
        let unsound = |place: &str, error| RpcError::invalid_request(format_args!("in `{place}`: {error}"));
        let params = envelope.object("params").map_err(|error| unsound("params", error))?;
        let meta = params.object("_meta").map_err(|error| unsound("_meta", error))?;
        // Unknown members travel on, so one that a backend could take for a checked one must not.
        if let Some(key) = params.lookalike(&CHECKED_PARAMS) {
            return Err(RpcError::invalid_request(format_args!(
                "`{key}` differs from a known key only by case"
            )));
        }
        // Arguments are checked on the call path, where a refusal is audited.
        let others =
            params.iter().filter(|(key, _)| !matches!(*key, "arguments" | "_meta")).chain(meta.iter());
        for (key, json) in others.filter(|(_, json)| json.len() > 2 && json.starts_with(['{', '['])) {
            parse_strict(json).map_err(|error| unsound(key, error))?;
        }
        Ok(Self { id, method, params, meta })
    }
}

impl<'a> Response<'a> {
    fn new(id: Option<&'a str>, envelope: &RawObject<'a>) -> Result<Self, RpcError> {
        let outcome = match (envelope.get("error").filter(|error| *error != "null"), envelope.get("result")) {
            (Some(error), _) => Err(serde_json::from_str(error).map_err(RpcError::invalid_request)?),
            (None, Some(result)) => Ok(result),
            (None, None) => return Err(RpcError::invalid_request("`method` must be a string")),
        };
        Ok(Self { id, outcome })
    }
}

/// The text of each message in a batch. `None` if the body is not an array.
pub fn split_batch(bytes: &[u8]) -> Option<Result<Vec<&str>, RpcError>> {
    bytes.trim_ascii_start().starts_with(b"[").then(|| {
        let messages: Vec<&RawValue> = serde_json::from_slice(bytes).map_err(parse_error)?;
        if !(1..=MAX_BATCH_MESSAGES).contains(&messages.len()) {
            return Err(RpcError::invalid_request(format_args!(
                "a batch holds 1 to {MAX_BATCH_MESSAGES} messages"
            )));
        }
        Ok(messages.into_iter().map(RawValue::get).collect())
    })
}

fn parse_error(cause: impl std::fmt::Display) -> RpcError {
    RpcError::new(RpcError::PARSE, format_args!("Parse error: {cause}"))
}

/// `id` and `params` are JSON text.
pub fn request(id: &str, method: &str, params: &str) -> String {
    ObjectWriter::new()
        .string("jsonrpc", "2.0")
        .raw("id", id)
        .string("method", method)
        .raw("params", params)
        .finish()
}

/// `params` is JSON text.
pub fn notification(method: &str, params: &str) -> String {
    ObjectWriter::new().string("jsonrpc", "2.0").string("method", method).raw("params", params).finish()
}

/// `id` and `result` are JSON text.
pub fn success(id: &str, result: &str) -> String {
    let (before, after) = around_result(id);
    [&before, result, after].concat()
}

/// What a successful response has before its result and after it.
pub fn around_result(id: &str) -> (String, &'static str) {
    ([r#"{"jsonrpc":"2.0","id":"#, id, r#","result":"#].concat(), "}")
}
