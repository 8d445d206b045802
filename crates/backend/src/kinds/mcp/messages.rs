//! The messages in the body of one HTTP reply.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use admission::ReplyRoom;
use arc_swap::ArcSwap;
use bytes::{Buf, Bytes};
use egress::Body;
use protocol::sse::{self, Position};

use super::incoming::Incoming;
use crate::connector::MAX_REPLY_BYTES;
use crate::credential::Credential;
use crate::failure::Failure;

const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Messages {
    ready: VecDeque<Incoming>,
    events: Option<Events>,
    /// Whether it answers a POST.
    is_reply: bool,
}

pub(super) struct Events {
    body: Body,
    unread: Bytes,
    room: ReplyRoom,
    decoder: sse::Decoder,
    /// A stream may repeat the credential that opened it, or one that has replaced it.
    opened_with: Arc<Credential>,
    credential: Arc<ArcSwap<Credential>>,
}

impl Messages {
    pub fn whole(messages: Vec<Incoming>) -> Self {
        Self { ready: messages.into(), events: None, is_reply: true }
    }

    pub fn of_reply(events: Events) -> Self {
        Self { is_reply: true, ..Self::of_stream(events) }
    }

    pub fn of_stream(events: Events) -> Self {
        Self { ready: VecDeque::new(), events: Some(events), is_reply: false }
    }

    pub async fn next(&mut self) -> Result<Option<Incoming>, Failure> {
        while let (true, Some(events)) = (self.ready.is_empty(), &mut self.events) {
            match events.next().await? {
                // Some HTTP+SSE servers open their stream for any method, and would never answer on it.
                Some(event) if self.is_reply && event.name == b"endpoint" => {
                    return Err(Failure::Unusable("it answered a POST with the stream of HTTP+SSE".into()));
                }
                Some(event) => self.ready.extend(events.messages_in(event).await),
                // A server may leave out the blank line after its last event.
                None => {
                    let Some(event) = events.decoder.unfinished() else { return Ok(None) };
                    let mut last = events.messages_in(event).await.into_iter();
                    return Ok(last.find(|last| matches!(last, Incoming::Response { .. })));
                }
            }
        }
        Ok(self.ready.pop_front())
    }

    pub fn position(&self) -> Position {
        self.events.as_ref().map(|events| events.decoder.position.clone()).unwrap_or_default()
    }

    /// For a stream that has said all that it had to.
    pub fn finish(self) {
        if let Some(events) = self.events {
            release(events.body);
        }
    }
}

impl Events {
    pub fn new(
        body: Body,
        room: ReplyRoom,
        from: Position,
        opened_with: Arc<Credential>,
        credential: Arc<ArcSwap<Credential>>,
    ) -> Self {
        let mut decoder = sse::Decoder::new(MAX_REPLY_BYTES);
        decoder.position = from;
        Self { body, unread: Bytes::new(), room, decoder, opened_with, credential }
    }

    pub async fn next(&mut self) -> Result<Option<sse::Event>, Failure> {
        loop {
            let mut rest = self.unread.as_ref();
            let event = self.decoder.next(&mut rest).map_err(|limit| egress::Error::TooLarge(limit.0))?;
            self.unread.advance(self.unread.len() - rest.len());
            if event.is_some() {
                return Ok(event);
            }
            self.room.make(self.decoder.buffered_bytes()).await?;
            let Some(piece) = self.body.next().await? else { return Ok(None) };
            self.unread = piece;
        }
    }

    async fn messages_in(&mut self, event: sse::Event) -> Vec<Incoming> {
        let Self { room, opened_with, credential, .. } = self;
        let reading = room.read(event.data.len(), || {
            let (data, newest) = (opened_with.hide_in_message(event.data.into()), credential.load());
            Incoming::all_in(&if Arc::ptr_eq(&newest, opened_with) {
                data
            } else {
                newest.hide_in_message(data)
            })
        });
        reading.await
    }
}

/// Reads a body to its end in the background, since only then does its connection return to the pool.
pub(super) fn release(mut body: Body) {
    if !body.is_over() {
        tokio::spawn(tokio::time::timeout(DRAIN_TIMEOUT, async move {
            while let Ok(Some(_)) = body.next().await {}
        }));
    }
}
