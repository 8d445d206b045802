//! Reading the parts of a request within limits, with problem documents for errors.

use std::collections::HashSet;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::path::ErrorKind;
use axum::extract::rejection::PathRejection;
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use bytes::{Bytes, BytesMut};
use http_body_util::BodyExt;
use model::{Mistake, clip};
use oauth::OauthError;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::problem::Problem;

/// Room for the largest OpenAPI document, escaped as a JSON string.
///
/// Bound (Administration): The body of an admin request, or a form with a file in the console.
pub const MAX_ADMIN_BODY_BYTES: usize = 64 * 1024 * 1024;
/// Bound (Administration): The body of a request to explain a decision, probe a server, or approve or refuse a call.
const MAX_RAW_BODY_BYTES: usize = 1024 * 1024;
/// Bound (Sign-in and tokens): The body of an OAuth request.
const MAX_OAUTH_BODY_BYTES: usize = 64 * 1024;
const DISCARD_TIMEOUT: Duration = Duration::from_secs(2);

/// The error with which a listener ends a request's body.
#[derive(Debug, thiserror::Error)]
#[error("it did not arrive within {0:?} (`client_timeout`)")]
pub struct SlowBody(pub Duration);

pub async fn read_body(body: Body, limit: usize) -> Result<Bytes, Problem> {
    let mut reader = BodyReader::new(body, limit);
    loop {
        if let Some(whole) = reader.read_piece().await? {
            return Ok(whole);
        }
    }
}

pub(crate) struct BodyReader {
    body: Body,
    limit: usize,
    so_far: BytesMut,
}

impl BodyReader {
    pub fn new(body: Body, limit: usize) -> Self {
        Self { body, limit, so_far: BytesMut::new() }
    }

    /// What has arrived, and what is promised.
    pub fn least_size(&mut self) -> Result<usize, Problem> {
        let (size, limit) =
            (self.body.size_hint().lower().saturating_add(self.so_far.len() as u64), self.limit);
        if size > limit as u64 {
            let detail = format_args!("The body is larger than the limit of {limit} bytes.");
            return Err(self.refuse(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, detail)));
        }
        Ok(size as usize)
    }

    /// Gives the whole once the last piece is in.
    pub async fn read_piece(&mut self) -> Result<Option<Bytes>, Problem> {
        let least = self.least_size()?;
        match self.body.frame().await.map(|frame| frame.map(|frame| frame.into_data().unwrap_or_default())) {
            Some(Ok(piece))
                if self.so_far.is_empty() && self.body.is_end_stream() && piece.len() <= self.limit =>
            {
                Ok(Some(piece))
            }
            Some(Ok(piece)) => {
                self.so_far.reserve(least - self.so_far.len());
                self.so_far.extend_from_slice(&piece);
                Ok(None)
            }
            Some(Err(error)) => {
                let is_slow = std::error::Error::source(&error).is_some_and(|cause| cause.is::<SlowBody>());
                let status = if is_slow { StatusCode::REQUEST_TIMEOUT } else { StatusCode::BAD_REQUEST };
                Err(Problem::new(status, format_args!("The body can't be read: {error}.")))
            }
            None => Ok(Some(std::mem::take(&mut self.so_far).freeze())),
        }
    }

    pub fn refuse(&mut self, refusal: Problem) -> Problem {
        discard(std::mem::take(&mut self.body));
        refusal
    }
}

/// Closing on a client that is still sending would reset the connection before it reads the refusal.
pub fn discard(mut body: Body) {
    tokio::spawn(tokio::time::timeout(DISCARD_TIMEOUT, async move {
        while let Some(Ok(_)) = body.frame().await {}
    }));
}

/// A JSON body with no duplicate key and bounded nesting.
pub struct JsonBody(pub Value);

impl JsonBody {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Problem::bad_request(format_args!("The body is not usable JSON: {cause}."))
        };
        let text = std::str::from_utf8(bytes).map_err(|error| unusable(&error))?;
        protocol::json::parse_strict(text.trim_start_matches('\u{feff}'))
            .map(Self)
            .map_err(|error| unusable(&error))
    }
    pub fn into<T: DeserializeOwned>(self) -> Result<T, Mistake> {
        if !self.0.is_object() {
            return Err(Mistake::at("", "the body must be a JSON object"));
        }
        model::read_json(&self.0)
    }
}

/// A body that holds a tool's arguments, which are taken as they were written. An empty one is `{}`.
pub struct RawBody<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for RawBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let body = read_body(request.into_body(), MAX_RAW_BODY_BYTES).await?;
        let parsed = serde_json::from_slice(if body.is_empty() { b"{}" } else { &body });
        parsed.map(Self).map_err(|error| {
            // Read again only for the message, since a `Value` would round the arguments' numbers.
            match serde_json::from_slice(&body).map(|value| JsonBody(value).into::<T>()) {
                Ok(Err(mistake)) => Problem::bad_request(format_args!("The body is unusable: {mistake}.")),
                _ => Problem::bad_request(format_args!("The body is unusable: {error}.")),
            }
        })
    }
}

/// The one parameter of a route's path, or a tuple of them.
pub struct PathParameter<T = String>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for PathParameter<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = Path::from_request_parts(request, state).await;
        path.map(|Path(value)| Self(value))
            .map_err(|rejection| Problem::bad_request(fault_in_path(&rejection)))
    }
}

fn fault_in_path(rejection: &PathRejection) -> String {
    let kind = match rejection {
        PathRejection::FailedToDeserializePathParams(failure) => Some(failure.kind()),
        _ => None,
    };
    match kind {
        Some(ErrorKind::InvalidUtf8InPathParam { key }) => {
            format!("The `{key}` in the address is not text in UTF-8. Check that the link is whole.")
        }
        Some(
            ErrorKind::ParseError { value, .. }
            | ErrorKind::ParseErrorAtKey { value, .. }
            | ErrorKind::ParseErrorAtIndex { value, .. },
        ) => format!("The address has `{}` where a whole number belongs.", clip(value, 80)),
        _ => "The address can't be read. Check that the link is whole.".into(),
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        from_query(request.uri.query().unwrap_or_default()).map(Self)
    }
}

/// From some of a query's parameters. A mistake names the one that it is in.
pub fn from_pairs<T: DeserializeOwned>(pairs: &[(String, String)]) -> Result<T, Problem> {
    from_query(&url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
}

fn from_query<T: DeserializeOwned>(query: &str) -> Result<T, Problem> {
    let pairs = || url::form_urlencoded::parse(query.as_bytes());
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs())).map_err(|error| {
        // Read again only for the message, since this parser's own speak of Rust.
        let (mut seen, place) = (HashSet::new(), error.path().to_string());
        let mistake = match model::read_json::<T>(&Value::from_iter(pairs())) {
            Err(mistake) => mistake,
            Ok(_) => match pairs().find(|(name, _)| !seen.insert(name.clone())) {
                Some((name, _)) => {
                    Mistake::at(format!("/{}", clip(&name, 80)), "it is given twice; give it once")
                }
                None => {
                    Mistake::at(format!("/{place}"), "write it in small letters or digits, with no spaces")
                }
            },
        };
        let mut problem = Problem::from(mistake);
        problem.detail = problem.detail.trim_start_matches('/').into();
        problem
    })
}

pub async fn small_body(body: Body) -> Result<Bytes, OauthError> {
    read_body(body, MAX_OAUTH_BODY_BYTES).await.map_err(|problem| OauthError::request(problem.detail))
}
