use std::convert::Infallible;
use std::sync::atomic::{AtomicUsize, Ordering};

use admission::{LARGE_BYTES, fit_in_batch};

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
    /// The pieces of an array of responses.
    Batch(Vec<Bytes>),
    /// `json` is a whole response.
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

    pub fn batch(endings: Vec<Self>) -> Self {
        let mut pieces = Vec::new();
        for response in endings.into_iter().map(Self::into_pieces).filter(|response| !response.is_empty()) {
            pieces.push(Bytes::from(if pieces.is_empty() { "[" } else { "," }));
            pieces.extend(response);
        }
        if pieces.is_empty() {
            return Self::Accepted;
        }
        pieces.push("]".into());
        Self::Batch(pieces)
    }

    /// Adds a large result to `total`, or makes it an error if the batch already has too much.
    pub fn within_batch(self, total: &AtomicUsize) -> Self {
        let Self::Success { id, result } = &self else { return self };
        if result.len() <= LARGE_BYTES {
            return self;
        }
        let earlier = total.fetch_add(result.len(), Ordering::Relaxed);
        let Err(why) = fit_in_batch(earlier, result.len()) else { return self };
        let message = format!("The request was carried out, but its result is left out: {why}.");
        Self::error(StatusCode::OK, Some(id), &RpcError::new(RpcError::INTERNAL, message))
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Success { result, .. } => result.len(),
            Self::Batch(pieces) => pieces.iter().map(Bytes::len).sum(),
            Self::Reply { json, .. } => json.len(),
            Self::Accepted | Self::Silence => 0,
        }
    }

    /// Of its JSON, if it has any.
    fn into_pieces(self) -> Vec<Bytes> {
        match self {
            Self::Success { id, result } => {
                let (before, after) = protocol::around_result(&id);
                vec![before.into(), result, after.into()]
            }
            Self::Batch(pieces) => pieces,
            Self::Reply { json, .. } => vec![json.into()],
            Self::Accepted | Self::Silence => Vec::new(),
        }
    }
}

impl Conclusion for Result<Ending, Problem> {
    fn into_event(self) -> Vec<Bytes> {
        let Some(ending) = self.ok().filter(|ending| ending.size() > 0) else { return Vec::new() };
        let is_short = ending.size() <= MAX_COPIED_BYTES;
        let pieces = sse::encode_pieces("message", ending.into_pieces());
        if is_short { vec![pieces.concat().into()] } else { pieces }
    }
}

impl IntoResponse for Ending {
    fn into_response(self) -> Response {
        match self {
            Self::Success { id, result } if result.len() <= MAX_COPIED_BYTES => {
                let (before, after) = protocol::around_result(&id);
                (JSON_TYPE, Body::from([before.as_bytes(), &result, after.as_bytes()].concat()))
                    .into_response()
            }
            Self::Success { .. } | Self::Batch(_) => {
                let pieces = self.into_pieces();
                let length = [(CONTENT_LENGTH, pieces.iter().map(Bytes::len).sum::<usize>())];
                let body = Body::from_stream(stream::iter(pieces.into_iter().map(Ok::<_, Infallible>)));
                (JSON_TYPE, length, body).into_response()
            }
            Self::Reply { status, json, header } => {
                (status, JSON_TYPE, header.map(|header| [header]), json).into_response()
            }
            Self::Accepted => StatusCode::ACCEPTED.into_response(),
            Self::Silence => event_stream(Body::empty()),
        }
    }
}
