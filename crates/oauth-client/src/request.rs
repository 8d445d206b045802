//! Requests to an authorization server, and lenient reading of its replies.

use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response, header};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::RemoteError;

/// Bound (Sign-in and tokens): A request to a provider or an authorization server.
const TIMEOUT: Duration = Duration::from_secs(5);
/// Bound (Sign-in and tokens): The reply of a provider or an authorization server.
const MAX_REPLY_BYTES: usize = 1024 * 1024;
const MAX_REDIRECTS: usize = 3;

/// Where servers put an error's code and its text. OAuth's own places come first.
const CODE_PLACES: [&str; 5] = ["/error", "/error/type", "/errorCode", "/code", "/status"];
const TEXT_PLACES: [&str; 5] =
    ["/error_description", "/error/message", "/errorSummary", "/message", "/reason"];

/// Any reply, of at most `limit` bytes.
pub async fn fetch(
    client: &egress::Client,
    request: http::request::Builder,
    body: impl Into<Bytes>,
    limit: usize,
) -> Result<Response<Bytes>, RemoteError> {
    let request = request.body(body.into()).map_err(RemoteError::down)?;
    let host = request.uri().host().unwrap_or_default().to_owned();
    in_time(&host, client.fetch(request, limit)).await
}

/// The same, following redirects that stay within the origin and keep the method.
pub async fn fetch_within_origin(
    client: &egress::Client,
    request: http::request::Builder,
    body: impl Into<Bytes>,
    limit: usize,
) -> Result<Response<Bytes>, RemoteError> {
    let mut request = request.body(body.into()).map_err(RemoteError::down)?;
    let host = request.uri().host().unwrap_or_default().to_owned();
    let following = async {
        for _ in 0..MAX_REDIRECTS {
            let reply = client.fetch(request.clone(), limit).await?;
            match redirect(&request, &reply) {
                Some(next) => *request.uri_mut() = next,
                None => return Ok(reply),
            }
        }
        client.fetch(request, limit).await
    };
    in_time(&host, following).await
}

async fn in_time(
    host: &str,
    fetching: impl Future<Output = Result<Response<Bytes>, egress::Error>>,
) -> Result<Response<Bytes>, RemoteError> {
    match tokio::time::timeout(TIMEOUT, fetching).await {
        Ok(reply) => reply.map_err(RemoteError::down),
        Err(_) => Err(RemoteError::Down(format!("{host} did not answer within {TIMEOUT:?}"))),
    }
}

fn redirect(request: &Request<Bytes>, reply: &Response<Bytes>) -> Option<http::Uri> {
    let keeps_method = match reply.status().as_u16() {
        307 | 308 => true,
        301..=303 => request.method() == http::Method::GET,
        _ => false,
    };
    let from = Url::parse(&request.uri().to_string()).ok().filter(|_| keeps_method)?;
    let to = from.join(reply.headers().get(header::LOCATION)?.to_str().ok()?).ok()?;
    to.as_str().parse().ok().filter(|_| to.origin() == from.origin())
}

/// The JSON of a successful reply. An error's text never repeats one of `secrets`.
pub async fn send(
    client: &egress::Client,
    request: http::request::Builder,
    body: impl Into<Bytes>,
    secrets: &[&str],
) -> Result<Value, RemoteError> {
    let request = request.header(header::ACCEPT, "application/json");
    let reply = fetch_within_origin(client, request, body, MAX_REPLY_BYTES).await?;
    let (status, json) = (reply.status(), parse(reply.body()));
    let said = |places: &[&str]| {
        let text = places.iter().find_map(|place| json.pointer(place)?.as_str()).unwrap_or_default();
        secrets::redact_known(text, secrets.iter().copied()).into_owned()
    };
    // GitHub and Slack report errors with status 200, but there `code` or `status` could be anything.
    let code = said(if status.is_success() { &CODE_PLACES[..2] } else { &CODE_PLACES });
    let is_outage = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
    if is_outage && code != "invalid_grant" {
        Err(RemoteError::Down(format!("HTTP {status}")))
    } else if !code.is_empty() {
        Err(RemoteError::refused(&code, &said(&TEXT_PLACES)))
    } else if status.is_success() {
        Ok(json)
    } else {
        Err(RemoteError::refused(&format!("HTTP {}", status.as_u16()), &said(&TEXT_PLACES)))
    }
}

/// Null if it is neither JSON nor a token endpoint's answer as a form, which some send whatever was asked for.
fn parse(body: &[u8]) -> Value {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    serde_json::from_slice(body).unwrap_or_else(|_| {
        let form: Value =
            form_urlencoded::parse(body).map(|(name, value)| (name, value.into_owned())).collect();
        let is_form =
            !body.starts_with(b"<") && (form["access_token"].is_string() || form["error"].is_string());
        if is_form { form } else { Value::Null }
    })
}

pub async fn get<T: DeserializeOwned>(client: &egress::Client, url: &str) -> Result<T, RemoteError> {
    let failed = |error: &dyn std::fmt::Display| RemoteError::Down(format!("{url}: {error}"));
    let json = send(client, Request::get(url), "", &[]).await.map_err(|error| failed(&error))?;
    serde_json::from_value(json).map_err(|error| failed(&error))
}
