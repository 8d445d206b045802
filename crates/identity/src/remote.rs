//! The gateway as the client of someone else's authorization server.

mod metadata;
mod peer;
mod tokens;

use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, header};
use model::clip;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::metadata::Metadata;
pub(crate) use self::peer::{Departure, Peer, Proof};
pub(crate) use self::tokens::Tokens;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REPLY_BYTES: usize = 1024 * 1024;

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum RemoteError {
    /// No answer, or none that makes sense. It says nothing of the request.
    #[error("{0}")]
    Down(String),
    /// `code` is OAuth's, or else the HTTP status.
    #[error("{code}{}{description}", if description.is_empty() { "" } else { ": " })]
    Refused { code: String, description: String },
}

impl RemoteError {
    pub fn refused(code: &str, description: &str) -> Self {
        Self::Refused { code: clip(code, 100).to_owned(), description: clip(description, 500).to_owned() }
    }

    /// Whether the user's consent is gone, as opposed to the server or the gateway's own registration being at fault.
    pub fn ends_consent(&self) -> bool {
        const ENDINGS: [&str; 6] = [
            "invalid_grant",
            "access_denied",
            "interaction_required",
            "login_required",
            "consent_required",
            "bad_refresh_token",
        ];
        matches!(self, Self::Refused { code, .. } if ENDINGS.contains(&code.as_str()))
    }
}

impl From<String> for RemoteError {
    fn from(problem: String) -> Self {
        Self::Down(problem)
    }
}

/// Any reply, of at most `limit` bytes.
pub(crate) async fn fetch(
    client: &egress::Client,
    request: http::request::Builder,
    body: impl Into<Bytes>,
    limit: usize,
) -> Result<Response<Bytes>, RemoteError> {
    let request = request.body(body.into()).map_err(|error| error.to_string())?;
    let host = request.uri().host().unwrap_or_default().to_owned();
    match tokio::time::timeout(TIMEOUT, client.fetch(request, limit)).await {
        Ok(reply) => Ok(reply.map_err(|error| error.to_string())?),
        Err(_) => Err(format!("{host} did not answer within {TIMEOUT:?}").into()),
    }
}

/// The JSON of a successful reply. An error's text never repeats one of `secrets`.
pub(crate) async fn send(
    client: &egress::Client,
    request: http::request::Builder,
    body: impl Into<Bytes>,
    secrets: &[&str],
) -> Result<Value, RemoteError> {
    let reply =
        fetch(client, request.header(header::ACCEPT, "application/json"), body, MAX_REPLY_BYTES).await?;
    let (status, json) = (reply.status(), serde_json::from_slice::<Value>(reply.body()).unwrap_or_default());
    let said = |value: &Value| {
        let text = value.as_str().unwrap_or_default().to_owned();
        secrets
            .iter()
            .filter(|secret| !secret.is_empty())
            .fold(text, |text, secret| text.replace(secret, "[redacted]"))
    };
    match said(&json["error"]) {
        _ if status.is_server_error() || matches!(status.as_u16(), 408 | 429) => {
            Err(format!("HTTP {status}").into())
        }
        // GitHub reports errors with status 200.
        code if !code.is_empty() => Err(RemoteError::refused(&code, &said(&json["error_description"]))),
        _ if status.is_success() => Ok(json),
        _ => Err(RemoteError::refused(&format!("HTTP {status}"), "")),
    }
}

pub(crate) async fn get<T: DeserializeOwned>(client: &egress::Client, url: &str) -> Result<T, String> {
    let json = send(client, Request::get(url), "", &[]).await.map_err(|error| format!("{url}: {error}"))?;
    serde_json::from_value(json).map_err(|error| format!("{url}: {error}"))
}
