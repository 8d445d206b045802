//! MCP over HTTP: Streamable HTTP, and the HTTP+SSE of 2024-11-05.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use bytes::{Buf, Bytes};
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, Response, Uri};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming as HttpBody};
use model::{WebUrl, clip};
use protocol::sse;

use super::incoming::Incoming;
use crate::credential::Credential;
use crate::failure::Failure;
use crate::{MAX_REPLY_BYTES, media_type};

const MAX_ERROR_BYTES: usize = 64 * 1024;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);
const EVENT_STREAM: &str = "text/event-stream";

type Slot = Arc<ArcSwap<Credential>>;

pub(super) struct Endpoint {
    pub url: WebUrl,
    pub client: egress::Client,
    uri: Uri,
    /// Each call puts its own here, so that what is sent between calls has the newest.
    credential: Slot,
}

/// The body of a reply, with the credential that it may repeat.
pub(super) struct Unread {
    body: HttpBody,
    credential: Arc<Credential>,
}

/// The messages in the body of one reply.
pub(super) struct Messages {
    ready: VecDeque<Incoming>,
    events: Option<Events>,
}

struct Events {
    body: HttpBody,
    unread: Bytes,
    decoder: sse::Decoder,
    /// A stream may repeat the credential that opened it, or one that has replaced it.
    opened_with: Arc<Credential>,
    credential: Slot,
}

impl Endpoint {
    pub fn new(url: &WebUrl, credential: Arc<Credential>, client: &egress::Client) -> Result<Self, String> {
        let uri =
            credential.add_query(url.url().into()).parse().map_err(|error| format!("its URL: {error}"))?;
        Ok(Self {
            url: url.clone(),
            uri,
            credential: Arc::new(ArcSwap::new(credential)),
            client: client.clone(),
        })
    }

    /// The same address, for one holder's requests alone.
    pub fn for_holder_of(&self, credential: &Arc<Credential>) -> Self {
        let credential = Arc::new(ArcSwap::new(credential.clone()));
        Self { url: self.url.clone(), uri: self.uri.clone(), credential, client: self.client.clone() }
    }

    pub fn present(&self, credential: &Arc<Credential>) {
        if !Arc::ptr_eq(&self.credential.load(), credential) {
            self.credential.store(credential.clone());
        }
    }

    /// Any status outside 2xx is a failure.
    pub async fn send(
        &self,
        method: Method,
        message: String,
        mut sent: HeaderMap,
    ) -> Result<Response<Unread>, Failure> {
        if method == Method::POST {
            sent.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        let accepted =
            if method == Method::GET { EVENT_STREAM } else { "application/json, text/event-stream" };
        sent.insert(ACCEPT, HeaderValue::from_static(accepted));
        let credential = self.credential.load_full();
        credential.add_header(&mut sent);
        let mut request = http::Request::new(Bytes::from(message));
        (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
            (method, self.uri.clone(), sent);

        let reply = self.client.send(request).await?;
        let status = reply.status();
        if status.is_success() {
            return Ok(reply.map(|body| Unread { body, credential }));
        }
        let body = egress::read_body(reply.into_body(), MAX_ERROR_BYTES).await.unwrap_or_default();
        let body = credential.hide_in(body);
        let (detail, error) = match Incoming::parse(&body) {
            Ok(Incoming::Response { outcome: Err(error), .. }) => (error.to_string(), Some(error)),
            _ if status.is_redirection() => ("redirects are not followed; use the final URL".into(), None),
            _ => (clip(String::from_utf8_lossy(&body).trim(), 300).into(), None),
        };
        Err(Failure::Status { status, detail, error })
    }

    /// Sends a message that has no answer.
    pub async fn tell(&self, method: Method, message: String, sent: HeaderMap) -> Result<(), Failure> {
        release(self.send(method, message, sent).await?.into_body().body);
        Ok(())
    }

    pub async fn messages(&self, reply: Response<Unread>) -> Result<Messages, Failure> {
        if media_type(reply.headers()) == EVENT_STREAM {
            return Ok(Messages { ready: VecDeque::new(), events: Some(self.events(reply)) });
        }
        let Unread { body, credential } = reply.into_body();
        let body = credential.hide_in(egress::read_body(body, MAX_REPLY_BYTES).await?);
        let message = Incoming::parse(&body);
        let message = message
            .map_err(|error| Failure::Unusable(format!("its reply is not JSON-RPC: {}", error.message)))?;
        Ok(Messages { ready: VecDeque::from([message]), events: None })
    }

    /// Opens the stream of HTTP+SSE, whose first event says where messages are to be posted.
    pub async fn open_duplex(&self) -> Result<(Self, Messages), Failure> {
        let reply = self.send(Method::GET, String::new(), HeaderMap::new()).await?;
        let unusable = |why: &str| Failure::Unusable(format!("its event stream {why}"));
        if media_type(reply.headers()) != EVENT_STREAM {
            return Err(unusable("is not one"));
        }
        let mut events = self.events(reply);
        let first = events.next().await?.filter(|event| event.name == b"endpoint");
        let named =
            String::from_utf8_lossy(&first.ok_or_else(|| unusable("names no endpoint"))?.data).into_owned();
        let url = self.url.url().join(named.trim()).ok().and_then(|url| url.as_str().parse::<WebUrl>().ok());
        // The credential goes with every message, so it must stay where the operator sent it.
        let url = url
            .filter(|url| url.same_origin(&self.url))
            .ok_or_else(|| unusable("names an endpoint on another origin"))?;
        let posts = Self::new(&url, self.credential.load_full(), &self.client).map_err(Failure::Unusable)?;
        let posts = Self { credential: self.credential.clone(), ..posts };
        Ok((posts, Messages { ready: VecDeque::new(), events: Some(events) }))
    }

    fn events(&self, reply: Response<Unread>) -> Events {
        let decoder = sse::Decoder::new(MAX_REPLY_BYTES);
        let Unread { body, credential: opened_with } = reply.into_body();
        Events { body, unread: Bytes::new(), decoder, opened_with, credential: self.credential.clone() }
    }
}

impl Messages {
    pub async fn next(&mut self) -> Result<Option<Incoming>, Failure> {
        while let (true, Some(events)) = (self.ready.is_empty(), &mut self.events) {
            let Some(event) = events.next().await? else { break };
            self.ready.extend(Incoming::all_in(&events.hide_in(event.data.into())));
        }
        Ok(self.ready.pop_front())
    }

    /// For a stream that has said all that it had to.
    pub fn finish(self) {
        if let Some(events) = self.events {
            release(events.body);
        }
    }
}

impl Events {
    fn hide_in(&self, data: Bytes) -> Bytes {
        let (data, newest) = (self.opened_with.hide_in(data), self.credential.load());
        if Arc::ptr_eq(&newest, &self.opened_with) { data } else { newest.hide_in(data) }
    }

    async fn next(&mut self) -> Result<Option<sse::Event>, Failure> {
        loop {
            let mut rest = self.unread.as_ref();
            let event = self.decoder.next(&mut rest).map_err(|limit| egress::Error::TooLarge(limit.0))?;
            self.unread.advance(self.unread.len() - rest.len());
            if event.is_some() {
                return Ok(event);
            }
            let Some(frame) = self.body.frame().await else { return Ok(None) };
            self.unread = frame.map_err(Failure::broken)?.into_data().unwrap_or_default();
        }
    }
}

/// Reads a body to its end in the background, since only then does its connection return to the pool.
fn release(mut body: HttpBody) {
    if !body.is_end_stream() {
        tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, async move {
            while let Some(Ok(_)) = body.frame().await {}
        }));
    }
}
