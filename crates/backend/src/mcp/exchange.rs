//! One request to a server, and all that comes back for it. Dropping it unfinished cancels the request.

use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use http::{HeaderMap, Method};
use protocol::{Era, RpcError, headers};
use tokio::sync::mpsc;

use super::http::Messages;
use super::incoming::{Incoming, Question};
use super::line::{Asker, Line, Wire};
use crate::failure::Failure;

pub(super) struct Exchange {
    pub line: Arc<Line>,
    id: u64,
    /// Sends the request when it is first polled and, on Streamable HTTP, yields its own reply.
    own: Option<BoxStream<'static, Result<Incoming, Failure>>>,
    routed: Option<mpsc::Receiver<Incoming>>,
    is_cancellable: bool,
}

/// A result or a notice's params are JSON text.
pub(super) enum Event {
    Notice { method: String, params: String },
    Question(Question),
    Result(String),
}

pub(super) struct Request<'a> {
    /// From [`Line::next_id`].
    pub id: u64,
    pub method: &'static str,
    pub params: &'a str,
    pub headers: HeaderMap,
    pub asker: Asker,
}

impl Exchange {
    pub fn start(
        line: &Arc<Line>,
        Request { id, method, params, headers: mut sent, asker }: Request<'_>,
    ) -> Self {
        let message = protocol::request(&id.to_string(), method, params);
        let sender = line.clone();
        let sending = async move {
            let Wire::Streamable(endpoint) = &sender.wire else {
                return sender.tell(message, sent).await.map(|()| None);
            };
            sender.identify(&mut sent);
            let reply = endpoint.send(Method::POST, message, sent).await?;
            if let ("initialize", Some(session_id)) = (method, reply.headers().get(headers::SESSION_ID)) {
                _ = sender.session_id.set(session_id.clone());
            }
            endpoint.messages(reply).await.map(Some)
        };
        let own = sending
            .into_stream()
            .map_ok(|messages| stream::try_unfold(messages, until_response))
            .try_flatten();
        // On stateless HTTP, closing the reply is the cancellation.
        let is_closing_enough = matches!(line.wire, Wire::Streamable(_))
            && line.revision.get().is_none_or(|revision| revision.era() == Era::Stateless);
        Self {
            line: line.clone(),
            id,
            routed: line.add_route(id, asker),
            own: Some(own.boxed()),
            is_cancellable: !is_closing_enough && line.revision.get().is_some(),
        }
    }

    pub fn set_parked(&self, is_parked: bool) {
        if self.routed.is_some() {
            self.line.set_parked(self.id, is_parked);
        }
    }

    /// Safe to abandon and call again.
    pub async fn next(&mut self) -> Result<Event, Failure> {
        loop {
            let message = self.receive().await.inspect_err(|failure| {
                // A reply that broke off may still have a call running behind it.
                self.is_cancellable &= matches!(failure, Failure::Transport(egress::Error::Broken(_)));
            })?;
            match self.line.take_general(message) {
                Some(Incoming::Notice { method, params }) => return Ok(Event::Notice { method, params }),
                Some(Incoming::Question(question)) => return Ok(Event::Question(question)),
                // An error may come without an id, if the server could not read ours.
                Some(Incoming::Response { id, outcome })
                    if id.map_or(outcome.is_err(), |id| id == self.id) =>
                {
                    self.is_cancellable = false;
                    return Ok(Event::Result(outcome?));
                }
                Some(Incoming::Response { .. }) => {
                    return Err(Failure::Unusable("its reply is to another request".into()));
                }
                None => {}
            }
        }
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
        self.line.mention(question.answer(Err(RpcError::method_not_found(&question.method)))).await;
    }

    async fn receive(&mut self) -> Result<Incoming, Failure> {
        let is_duplex = !matches!(self.line.wire, Wire::Streamable(_));
        loop {
            let (own, routed) = (&mut self.own, &mut self.routed);
            tokio::select! {
                biased;
                Some(message) = async { routed.as_mut()?.recv().await } => return Ok(message),
                Some(next) = async { Some(own.as_mut()?.next().await) } => match next {
                    Some(message) => return message,
                    None if is_duplex => self.own = None,
                    None => return Err(Failure::broken("the reply ended before the result")),
                },
                () = self.line.closed.cancelled(), if is_duplex => return Err(self.line.closure()),
            }
        }
    }
}

async fn until_response(messages: Option<Messages>) -> Result<Option<(Incoming, Option<Messages>)>, Failure> {
    let Some(mut messages) = messages else { return Ok(None) };
    Ok(messages.next().await?.map(|message| match message {
        Incoming::Response { .. } => {
            messages.finish();
            (message, None)
        }
        _ => (message, Some(messages)),
    }))
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if self.routed.is_some() {
            self.line.remove_route(self.id);
        }
        if self.is_cancellable {
            let params = format!(r#"{{"requestId":{}}}"#, self.id);
            self.line.mention_later(protocol::notification("notifications/cancelled", &params));
        }
    }
}
