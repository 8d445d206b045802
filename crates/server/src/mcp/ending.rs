use std::convert::Infallible;

use axum::body::Body;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream;
use protocol::{RpcError, sse};
use web::Problem;

use crate::stream::{Conclusion, event_stream};

/// A longer result is sent from where it lies.
const MAX_COPIED_BYTES: usize = 16 * 1024;
const JSON_TYPE: [(HeaderName, HeaderValue); 1] =
    [(CONTENT_TYPE, HeaderValue::from_static("application/json"))];

/// How a request ends.
pub(super) enum Ending {
    /// Both are JSON text.
    Success { id: String, result: Bytes },
    /// `json` is a whole response, or a batch of them.
    Reply { status: StatusCode, json: String, header: Option<(HeaderName, HeaderValue)> },
    /// It was a notification or an answer.
    Accepted,
    /// It was cancelled, or was a stream that is over.
    Silence,
}

impl Ending {
    pub fn error(status: StatusCode, id: Option<&str>, error: &RpcError) -> Self {
        Self::Reply { status, json: error.response(id), header: None }
    }

    pub fn into_json(self) -> Option<String> {
        match self {
            Self::Success { id, result } => Some(protocol::success(&id, &String::from_utf8_lossy(&result))),
            Self::Reply { json, .. } => Some(json),
            Self::Accepted | Self::Silence => None,
        }
    }
}

impl Conclusion for Result<Ending, Problem> {
    fn into_event(self) -> Vec<Bytes> {
        match self {
            Ok(Ending::Success { id, result }) if result.len() > MAX_COPIED_BYTES => {
                let (before, after) = protocol::around_result(&id);
                sse::encode_pieces("message", [before.into(), result, after.into()])
            }
            ending => {
                Vec::from_iter(ending.ok().and_then(Ending::into_json).map(|json| sse::encode(&json).into()))
            }
        }
    }
}

impl IntoResponse for Ending {
    fn into_response(self) -> Response {
        match self {
            Self::Success { id, result } => success(&id, result),
            Self::Reply { status, json, header } => {
                (status, JSON_TYPE, header.map(|header| [header]), json).into_response()
            }
            Self::Accepted => StatusCode::ACCEPTED.into_response(),
            Self::Silence => event_stream(Body::empty()),
        }
    }
}

fn success(id: &str, result: Bytes) -> Response {
    let (before, after) = protocol::around_result(id);
    if result.len() <= MAX_COPIED_BYTES {
        return (JSON_TYPE, Body::from([before.as_bytes(), &result, after.as_bytes()].concat()))
            .into_response();
    }
    let pieces = [before.into(), result, after.into()];
    let length = [(CONTENT_LENGTH, pieces.iter().map(Bytes::len).sum::<usize>())];
    (JSON_TYPE, length, Body::from_stream(stream::iter(pieces.map(Ok::<_, Infallible>)))).into_response()
}
