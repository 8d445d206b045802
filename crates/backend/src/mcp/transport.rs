//! Streamable HTTP: one POST for each message, answered with JSON or an event stream.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, Uri};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use model::{WebUrl, clip};
use protocol::{Message, Response, RpcError, headers, sse};

use crate::credential::Credential;
use crate::failure::Failure;
use crate::{MAX_REPLY_BYTES, media_type};

const MAX_ERROR_BYTES: usize = 64 * 1024;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Transport {
    uri: Uri,
    credential: Arc<Credential>,
    client: egress::Client,
    next_id: AtomicU64,
}

pub(super) struct Reply {
    /// JSON text.
    pub result: String,
    pub session_id: Option<HeaderValue>,
}

impl Transport {
    pub fn new(url: &WebUrl, credential: Arc<Credential>, client: &egress::Client) -> Result<Self, String> {
        let uri =
            credential.add_query(url.url().into()).parse().map_err(|error| format!("its URL: {error}"))?;
        Ok(Self { uri, credential, client: client.clone(), next_id: AtomicU64::new(1) })
    }

    pub async fn request(&self, method: &str, params: &str, sent: HeaderMap) -> Result<Reply, Failure> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed).to_string();
        let mut answering = HeaderMap::new();
        for name in [headers::SESSION_ID, headers::PROTOCOL_VERSION] {
            answering.extend(sent.get(&name).cloned().map(|value| (name, value)));
        }
        let (mut head, body) =
            self.send(Method::POST, protocol::request(&id, method, params), sent).await?.into_parts();
        let session_id = head.headers.remove(headers::SESSION_ID);
        let result = if media_type(&head.headers) == "text/event-stream" {
            self.read_stream(body, &id, answering).await?
        } else {
            let reply = self.credential.hide_in(egress::read_body(body, MAX_REPLY_BYTES).await?);
            match Message::parse(&reply) {
                Ok(Message::Response(response)) if answers(&response, &id) => response.outcome?.to_owned(),
                Ok(_) => return Err(Failure::Unusable("its reply does not answer the request".into())),
                Err(error) => {
                    return Err(Failure::Unusable(format!("its reply is not JSON-RPC: {}", error.message)));
                }
            }
        };
        Ok(Reply { result, session_id })
    }

    /// Sends a message that has no answer: a notification, a response, or the end of a session.
    pub async fn tell(&self, method: Method, message: String, sent: HeaderMap) -> Result<(), Failure> {
        release(self.send(method, message, sent).await?.into_body());
        Ok(())
    }

    async fn send(
        &self,
        method: Method,
        message: String,
        mut sent: HeaderMap,
    ) -> Result<http::Response<Incoming>, Failure> {
        sent.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        sent.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        self.credential.add_header(&mut sent);
        let mut request = http::Request::new(Bytes::from(message));
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
            (method, self.uri.clone(), sent);

        let reply = self.client.send(request).await?;
        let status = reply.status();
        if status.is_success() {
            return Ok(reply);
        }
        let body = self
            .credential
            .hide_in(egress::read_body(reply.into_body(), MAX_ERROR_BYTES).await.unwrap_or_default());
        Err(match Message::parse(&body) {
            Ok(Message::Response(Response { outcome: Err(error), .. })) => {
                Failure::Status { status, detail: error.to_string(), code: Some(error.code) }
            }
            _ if status.is_redirection() => Failure::Status {
                status,
                detail: "redirects are not followed; use the final URL".into(),
                code: None,
            },
            _ => Failure::Status {
                status,
                detail: clip(String::from_utf8_lossy(&body).trim(), 300).into(),
                code: None,
            },
        })
    }

    async fn read_stream(
        &self,
        mut body: Incoming,
        id: &str,
        answering: HeaderMap,
    ) -> Result<String, Failure> {
        let mut decoder = sse::Decoder::new(MAX_REPLY_BYTES);
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| egress::Error::Broken(error.to_string()))?;
            let mut chunk = frame.data_ref().map_or(&[][..], Bytes::as_ref);
            while let Some(event) =
                decoder.next(&mut chunk).map_err(|limit| egress::Error::TooLarge(limit.0))?
            {
                match Message::parse(&self.credential.hide_in(event.data.into())) {
                    Ok(Message::Response(response)) if answers(&response, id) => {
                        release(body);
                        return Ok(response.outcome?.to_owned());
                    }
                    // Left unanswered, the server would wait until the deadline.
                    Ok(Message::Request(question)) => {
                        let answer = match question.method.as_ref() {
                            "ping" => protocol::success(question.id, "{}"),
                            other => RpcError::method_not_found(other).response(Some(question.id)),
                        };
                        _ = self.tell(Method::POST, answer, answering.clone()).await;
                    }
                    _ => {}
                }
            }
        }
        Err(egress::Error::Broken("the event stream ended before the result".into()).into())
    }
}

/// An error may come without an id, if the server could not read ours.
fn answers(response: &Response<'_>, id: &str) -> bool {
    response.id.map_or(response.outcome.is_err(), |answered| answered.trim_matches('"') == id)
}

/// Reads a body to its end in the background, since only then does its connection return to the pool.
fn release(mut body: Incoming) {
    if !body.is_end_stream() {
        tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, async move {
            while let Some(Ok(_)) = body.frame().await {}
        }));
    }
}
