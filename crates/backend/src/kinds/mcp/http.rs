//! MCP over HTTP: Streamable HTTP, and the HTTP+SSE of 2024-11-05.

use std::sync::Arc;

use admission::Holder;
use arc_swap::ArcSwap;
use bytes::Bytes;
use egress::Body;
use http::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Response, StatusCode, Uri};
use model::{WebUrl, clip};
use protocol::sse::Position;
use url::Url;

use super::cookies::Cookies;
use super::incoming::Incoming;
use super::messages::{Events, Messages, release};

use crate::credential::Credential;
use crate::error::SetupError;
use crate::failure::Failure;
use crate::media_type::media_type;
use crate::{receiving, refusal};

const MAX_ERROR_BYTES: usize = 64 * 1024;
const MAX_QUOTED_BYTES: usize = 300;
const MAX_REDIRECTS: usize = 5;
const EVENT_STREAM: &str = "text/event-stream";
const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");

#[derive(Clone)]
pub(super) struct Endpoint {
    pub url: WebUrl,
    pub client: egress::Client,
    uri: Uri,
    server: Holder,
    /// Each call puts its own here, so that what is sent between calls has the newest.
    credential: Arc<ArcSwap<Credential>>,
    /// Absent where callers who share no session share the endpoint, or one would be sent another's.
    cookies: Option<Arc<Cookies>>,
}

/// The body of a reply, with the credential that it may repeat.
pub(super) struct Unread {
    body: Body,
    credential: Arc<Credential>,
}

impl Endpoint {
    pub fn new(
        url: &WebUrl,
        server: Holder,
        credential: Arc<Credential>,
        client: &egress::Client,
    ) -> Result<Self, SetupError> {
        let uri = credential.add_query_once(&url.url()).parse().map_err(SetupError::Url)?;
        let credential = Arc::new(ArcSwap::new(credential));
        Ok(Self { url: url.clone(), uri, server, credential, client: client.clone(), cookies: None })
    }

    /// The same address, for one holder's requests alone.
    pub fn for_holder_of(&self, credential: &Arc<Credential>) -> Self {
        Self { credential: Arc::new(ArcSwap::new(credential.clone())), ..self.clone() }
    }

    /// The same address, with cookies of its own.
    pub fn for_session(&self) -> Self {
        Self { cookies: Some(Arc::default()), ..self.clone() }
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

        let (message, mut uri, mut redirects) = (Bytes::from(message), self.uri.clone(), 0);
        let of_this_request = Cookies::default();
        let cookies = self.cookies.as_deref().unwrap_or(&of_this_request);
        loop {
            let mut request = http::Request::new(message.clone());
            (*request.method_mut(), *request.uri_mut(), *request.headers_mut()) =
                (method.clone(), uri.clone(), sent.clone());
            cookies.add_to(request.headers_mut());
            let reply = Body::of(self.client.send(request).await?);
            cookies.keep(reply.headers());
            if reply.status().is_success() {
                return Ok(reply.map(|body| Unread { body, credential }));
            }
            if !reply.status().is_redirection() {
                return Err(Box::pin(read_failure(reply, credential)).await);
            }
            redirects += 1;
            uri = redirect(&reply, &method, &uri, redirects, &credential)?;
            release(reply.into_body());
        }
    }

    /// Sends a message that has no answer.
    pub async fn send_one_way(
        &self,
        method: Method,
        message: String,
        sent: HeaderMap,
    ) -> Result<(), Failure> {
        self.send(method, message, sent).await.map(discard)
    }

    pub async fn messages(&self, reply: Response<Unread>) -> Result<Messages, Failure> {
        if is_event_stream(&reply) {
            return Ok(Messages::of_reply(self.events(reply, Position::default())));
        }
        let Unread { body, credential } = reply.into_body();
        let mut room = receiving::room(self.server);
        let body = receiving::whole_body(body, &mut room).await?;
        let reading = room.read(body.len(), || {
            let body = credential.hide_in_message(body);
            match Incoming::all_in(&body) {
                none if none.is_empty() => Err(Failure::Unusable(format!(
                    "its reply is not JSON-RPC: `{}`",
                    quote(body, &credential)
                ))),
                messages => Ok(Messages::whole(messages)),
            }
        });
        reading.await
    }

    /// Opens a stream with GET, and goes on after `from` if that has an id.
    pub async fn open_stream(&self, mut sent: HeaderMap, from: Position) -> Result<Events, Failure> {
        let last_id = HeaderValue::from_bytes(&from.last_id).ok().filter(|id| !id.is_empty());
        sent.extend(last_id.map(|id| (LAST_EVENT_ID, id)));
        let reply = self.send(Method::GET, String::new(), sent).await?;
        if !is_event_stream(&reply) {
            return Err(Failure::Unusable("its event stream is not one".into()));
        }
        Ok(self.events(reply, from))
    }

    /// Opens the stream of HTTP+SSE, in which an event says where messages are to be posted.
    pub async fn open_duplex(&self) -> Result<(Self, Messages), Failure> {
        let mut events = self.open_stream(HeaderMap::new(), Position::default()).await?;
        let unusable = |why: &str| Failure::Unusable(format!("its event stream {why}"));
        let named = loop {
            let event = events.next().await?.ok_or_else(|| unusable("names no endpoint"))?;
            if event.name == b"endpoint" {
                break String::from_utf8_lossy(&event.data).into_owned();
            }
        };
        let url = self.url.url().join(named.trim()).ok().and_then(|url| url.as_str().parse::<WebUrl>().ok());
        // The credential goes with every message, so it must stay where the operator sent it.
        let url = url
            .filter(|url| url.same_origin(&self.url))
            .ok_or_else(|| unusable("names an endpoint on another origin"))?;
        let Self { url, uri, .. } = Self::new(&url, self.server, self.credential.load_full(), &self.client)
            .map_err(Failure::unusable)?;
        Ok((Self { url, uri, ..self.clone() }, Messages::of_stream(events)))
    }

    fn events(&self, reply: Response<Unread>, from: Position) -> Events {
        let Unread { body, credential: opened_with } = reply.into_body();
        Events::new(body, receiving::room(self.server), from, opened_with, self.credential.clone())
    }
}

pub(super) fn discard(reply: Response<Unread>) {
    release(reply.into_body().body);
}

fn is_event_stream(reply: &Response<Unread>) -> bool {
    media_type(reply.headers()).is_some_and(|mime| mime.essence_str() == EVENT_STREAM)
}

/// Where a request goes next. The credential goes along, so it stays on the origin that the operator named.
fn redirect(
    reply: &Response<Body>,
    method: &Method,
    from: &Uri,
    count: usize,
    credential: &Credential,
) -> Result<Uri, Failure> {
    let status = reply.status();
    let failure = |detail| Failure::Status { status, detail, error: None };
    let urls = reply.headers().get(LOCATION).and_then(|location| {
        let from = Url::parse(&from.to_string()).ok()?;
        Some((from.join(&String::from_utf8_lossy(location.as_bytes())).ok()?, from.origin()))
    });
    let (mut to, origin) = urls.ok_or_else(|| failure("it names no usable `Location`".into()))?;
    to.set_fragment(None);
    _ = (to.set_username(""), to.set_password(None));
    let keeps_method = matches!(status, StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let why = match credential.add_query_once(&to).parse() {
        _ if to.origin() != origin => "is on another origin; if the server is there, use that URL",
        _ if !keeps_method && method != Method::GET => {
            "would be asked with GET; if the server is there, use that URL"
        }
        _ if count > MAX_REDIRECTS => "is one redirect too many",
        Ok(uri) => return Ok(uri),
        Err(_) => "is not a usable URL",
    };
    // A query may hold a secret.
    to.set_query(None);
    let shown = credential.hide_in_text(to.as_str().as_bytes());
    Err(failure(format!("its `Location`, {}, {why}", clip(&shown, MAX_QUOTED_BYTES))))
}

async fn read_failure(reply: Response<Body>, credential: Arc<Credential>) -> Failure {
    let (head, body) = reply.into_parts();
    let body = credential.hide_in_message(body.read(MAX_ERROR_BYTES).await.unwrap_or_default());
    let (detail, error) = match Incoming::all_in(&body).pop() {
        Some(Incoming::Response { outcome: Err(error), .. }) => (error.to_string(), Some(error)),
        _ => (quote(body, &credential), None),
    };
    refusal::read(head.status, &head.headers, &detail, &credential).unwrap_or(Failure::Status {
        status: head.status,
        detail,
        error,
    })
}

/// It is no message after all, so a short secret may be anywhere in it.
fn quote(body: Bytes, credential: &Credential) -> String {
    crate::excerpt::excerpt(String::from_utf8_lossy(&credential.hide_in(body)).trim(), MAX_QUOTED_BYTES)
        .into()
}
