//! One request to a server, and all that comes back for it. Dropping it unfinished cancels the request.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use admission::{Holder, LARGE_BYTES};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use http::{HeaderMap, StatusCode};
use protocol::{Era, RpcError};
use tokio::sync::mpsc;

use super::connection::{Connection, Requester, Wire};
use super::http::discard;
use super::incoming::{Incoming, Question};
use super::reply::HttpReply;
use crate::failure::Failure;

pub(super) struct Exchange {
    pub connection: Arc<Connection>,
    id: u64,
    /// Sends the request when it is first polled and, on Streamable HTTP, yields its own reply.
    own: Option<BoxStream<'static, Result<Incoming, Failure>>>,
    routed: Option<mpsc::Receiver<Incoming>>,
    is_cancellable: bool,
    /// While it waits for a turn to be worked on.
    large_result: Option<String>,
}

/// A result or a notice's params are JSON text.
pub(super) enum Event {
    Notice { method: String, params: String },
    Question(Question),
    Result(String),
}

pub(super) struct Request<'a> {
    /// From [`Connection::next_id`].
    pub id: u64,
    pub method: &'static str,
    pub params: &'a str,
    pub headers: HeaderMap,
    pub requester: Requester,
}

impl Exchange {
    pub fn start(
        connection: &Arc<Connection>,
        Request { id, method, params, headers: sent, requester }: Request<'_>,
    ) -> Self {
        let message = protocol::request(&id.to_string(), method, params);
        let (sender, routed) = (connection.clone(), connection.add_route(id, requester));
        let has_session = connection
            .revision
            .get()
            .map_or(method == "initialize", |revision| revision.era() == Era::Session);
        let follows_stream = routed.is_some() && connection.shared.answers_on_stream.load(Ordering::Relaxed);
        let sending = async move {
            let Wire::Streamable(endpoint) = &sender.wire else {
                return sender.send_one_way(message, sent).await.map(|()| None);
            };
            let reply = sender.post(endpoint, message, sent, has_session).await?;
            if reply.status() == StatusCode::ACCEPTED && sender.has_session_id() && method != "initialize" {
                sender.shared.answers_on_stream.store(true, Ordering::Relaxed);
                discard(reply);
                let unheard = || Failure::Unusable("it accepted the request without answering it".into());
                return if follows_stream { Ok(None) } else { Err(unheard()) };
            }
            let messages = endpoint.messages(reply).await?;
            Ok(Some(HttpReply::new(sender.clone(), id, has_session, messages)))
        };
        let own = sending.into_stream().map_ok(|reply| stream::try_unfold(reply, next_in)).try_flatten();
        // On stateless HTTP, closing the reply is the cancellation.
        let is_closing_enough = matches!(connection.wire, Wire::Streamable(_))
            && connection.revision.get().is_none_or(|revision| revision.era() == Era::Stateless);
        Self {
            connection: connection.clone(),
            id,
            routed,
            own: Some(own.boxed()),
            large_result: None,
            is_cancellable: !is_closing_enough && connection.revision.get().is_some(),
        }
    }

    pub fn set_parked(&self, is_parked: bool) {
        if self.routed.is_some() {
            self.connection.set_parked(self.id, is_parked);
        }
    }

    /// Safe to abandon and call again.
    pub async fn next(&mut self) -> Result<Event, Failure> {
        loop {
            if self.large_result.is_some() {
                return Box::pin(self.take_large_result()).await;
            }
            let message = self.receive().await.inspect_err(|failure| {
                // A reply that broke off may still have a call running behind it.
                self.is_cancellable &= matches!(failure, Failure::Transport(egress::Error::Broken(_)));
            })?;
            match self.connection.take_general(message) {
                Some(Incoming::Notice { method, params }) => return Ok(Event::Notice { method, params }),
                Some(Incoming::Question(question)) => return Ok(Event::Question(question)),
                Some(Incoming::Response { outcome, .. }) => {
                    self.is_cancellable = false;
                    match outcome? {
                        result if result.len() <= LARGE_BYTES => return Ok(Event::Result(result)),
                        result => self.large_result = Some(result),
                    }
                }
                Some(Incoming::Garbled { .. }) => {
                    self.is_cancellable = false;
                    return Err(Failure::Unusable("its reply is not valid JSON".into()));
                }
                None => {}
            }
        }
    }

    /// Another task may have read it, as that of a process does.
    async fn take_large_result(&mut self) -> Result<Event, Failure> {
        let server = Holder::new(self.connection.shared.server.as_str());
        let size = self.large_result.as_ref().map_or(0, String::len);
        admission::hold_result(server, size).await?;
        admission::prepare_for_reply(size).await;
        Ok(Event::Result(self.large_result.take().unwrap_or_default()))
    }

    /// For the gateway's own requests, which have no client to pass anything on to.
    pub async fn result(mut self) -> Result<String, Failure> {
        loop {
            match self.next().await? {
                Event::Result(result) => return Ok(result),
                Event::Question(question) => self.refuse(&question).await,
                Event::Notice { .. } => {}
            }
        }
    }

    /// Left unanswered, the server would wait until the deadline.
    pub async fn refuse(&mut self, question: &Question) {
        self.connection
            .send_best_effort(question.answer(Err(RpcError::method_not_found(&question.method))))
            .await;
    }

    async fn receive(&mut self) -> Result<Incoming, Failure> {
        loop {
            // A request with a reply of its own outlives the connection.
            let needs_line = self.own.is_none() || !matches!(self.connection.wire, Wire::Streamable(_));
            let (own, routed) = (&mut self.own, &mut self.routed);
            tokio::select! {
                biased;
                Some(message) = async { routed.as_mut()?.recv().await } => return Ok(message),
                Some(next) = async { Some(own.as_mut()?.next().await) } => match next {
                    Some(message) => return message,
                    None => self.own = None,
                },
                () = self.connection.closed.cancelled(), if needs_line => return Err(self.connection.why_closed()),
            }
        }
    }
}

async fn next_in(reply: Option<HttpReply>) -> Result<Option<(Incoming, Option<HttpReply>)>, Failure> {
    let Some(mut reply) = reply else { return Ok(None) };
    Ok(reply.next().await?.map(|message| (message, Some(reply))))
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if self.routed.is_some() {
            self.connection.remove_route(self.id);
        }
        if self.is_cancellable {
            let params = format!(r#"{{"requestId":{}}}"#, self.id);
            self.connection.send_in_background(protocol::notification("notifications/cancelled", &params));
        }
    }
}
