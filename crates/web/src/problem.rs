use std::fmt::Display;

use axum::Json;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use control::AdminError;
use model::{CallError, ErrorFacts, ErrorKind, Mistake, Remedy, clip};
use pipeline::LockedOut;
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

/// An error, as RFC 9457 describes it.
#[derive(Debug, Serialize, ToSchema)]
pub struct Problem {
    title: &'static str,
    status: u16,
    pub detail: String,
    /// Where in the request's body or query the mistake is, as a JSON Pointer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pointer: Option<String>,
    /// Only for a call, or a request about a tool or a skill.
    #[serde(flatten)]
    #[schema(ignore)]
    pub facts: Option<Box<ErrorFacts>>,
    /// The id of a failed call's audit record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Uuid>,
    #[serde(skip)]
    header: Option<Box<(HeaderName, HeaderValue)>>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Display) -> Self {
        Self {
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail: clip(&detail.to_string(), 2000).to_owned(),
            pointer: None,
            facts: None,
            record: None,
            header: None,
        }
    }

    pub fn bad_request(detail: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn unavailable(detail: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail).with_header(RETRY_AFTER, HeaderValue::from(5))
    }

    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
    }

    pub fn with_header(self, name: HeaderName, value: HeaderValue) -> Self {
        Self { header: Some(Box::new((name, value))), ..self }
    }
}

impl IntoResponse for Problem {
    fn into_response(mut self) -> Response {
        let status = self.status();
        let header = self.header.take().map(|header| [*header]);
        (status, header, [(CONTENT_TYPE, "application/problem+json")], Json(self)).into_response()
    }
}

impl From<CallError> for Problem {
    fn from(error: CallError) -> Self {
        let status = match error.kind {
            _ if matches!(error.remedy.as_deref(), Some(Remedy::NewKey)) => StatusCode::UNPROCESSABLE_ENTITY,
            ErrorKind::UnknownTool => StatusCode::NOT_FOUND,
            ErrorKind::Denied => StatusCode::FORBIDDEN,
            ErrorKind::InvalidArguments => StatusCode::BAD_REQUEST,
            ErrorKind::ApprovalRequired => StatusCode::PRECONDITION_REQUIRED,
            ErrorKind::ConnectionRequired => StatusCode::FAILED_DEPENDENCY,
            ErrorKind::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            ErrorKind::Timeout => StatusCode::GATEWAY_TIMEOUT,
            ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            ErrorKind::BackendError => StatusCode::BAD_GATEWAY,
        };
        let facts = error.facts();
        let header = facts.retry_after.map(|seconds| Box::new((RETRY_AFTER, seconds.into())));
        // Whole, since its end says what to do.
        Self {
            facts: Some(Box::new(facts)),
            header,
            record: error.record,
            detail: error.message,
            ..Self::new(status, "")
        }
    }
}

impl From<Mistake> for Problem {
    fn from(mistake: Mistake) -> Self {
        let pointer = Some(clip(&mistake.pointer, 500).to_owned()).filter(|pointer| !pointer.is_empty());
        Self { pointer, ..Self::bad_request(mistake) }
    }
}

impl From<AdminError> for Problem {
    fn from(error: AdminError) -> Self {
        let status = match error {
            AdminError::Invalid(mistake) => return mistake.into(),
            AdminError::Store(error) => return error.into(),
            AdminError::Unavailable(why) => return Self::unavailable(why),
            AdminError::Forbidden(_) => StatusCode::FORBIDDEN,
            AdminError::NotFound(_) => StatusCode::NOT_FOUND,
            AdminError::Conflict(_) => StatusCode::CONFLICT,
            AdminError::PreconditionFailed(_) => StatusCode::PRECONDITION_FAILED,
        };
        Self::new(status, error)
    }
}

impl From<store::Error> for Problem {
    fn from(error: store::Error) -> Self {
        if let store::Error::TooBroad = error {
            return Self::bad_request(error);
        }
        tracing::error!(%error, "a request failed");
        Self::unavailable("The database is unavailable; the gateway's log has the cause.")
    }
}

// A 401 would send the client through a sign-in that can't help.
impl From<LockedOut> for Problem {
    fn from(locked: LockedOut) -> Self {
        Self::new(StatusCode::FORBIDDEN, locked)
    }
}
