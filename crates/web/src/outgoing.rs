//! A large reply on its way to its client, in memory that its request still holds.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use admission::Ticket;
use authn::Caller;
use axum::body::{Body, HttpBody};
use axum::response::Response;
use bytes::Bytes;
use hyper::body::{Frame, SizeHint};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use crate::ingress::Ingress;
use crate::pieces::Pieces;

/// A larger part of a reply is taken back from a caller that is locked or too slow.
const WATCHED_BYTES: usize = 1024 * 1024;

/// Whose reply it is.
pub struct Recipient {
    pub ingress: Arc<Ingress>,
    pub caller: Caller,
    pub ticket: Ticket,
}

struct Outgoing {
    ingress: Arc<Ingress>,
    caller: Caller,
    /// The connection does not poll while its client is not reading, so another task must be able to empty this.
    held: Arc<Mutex<Option<Held>>>,
    watcher: Option<AbortOnDropHandle<()>>,
}

struct Held {
    pieces: Pieces,
    _ticket: Ticket,
}

impl Recipient {
    pub fn send(self, response: Response) -> Response {
        if !Pieces::are_needed_for(response.body()) {
            return response;
        }
        let Self { ingress, caller, ticket } = self;
        response.map(|body| {
            let held = Arc::new(Mutex::new(Some(Held { pieces: Pieces::new(body), _ticket: ticket })));
            Body::new(Outgoing { ingress, caller, held, watcher: None })
        })
    }
}

impl Outgoing {
    fn watch(&self, bytes: usize) -> AbortOnDropHandle<()> {
        let (ingress, caller, held) = (self.ingress.clone(), self.caller.clone(), self.held.clone());
        AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::select! {
                _ = ingress.authenticator.revocation(&caller) => {}
                () = ingress.load.overstayed(&caller, bytes) => {
                    let principal = &caller.principal.id;
                    tracing::warn!(principal, "a reply was dropped: its client is too slow, and others wait for memory");
                }
            }
            let _dropped = held.lock().take();
        }))
    }
}

impl HttpBody for Outgoing {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let shared = self.held.clone();
        let mut held = shared.lock();
        let Some(Held { pieces, .. }) = &mut *held else {
            return Poll::Ready(Some(Err(axum::Error::new("the reply was dropped"))));
        };
        if pieces.bytes_left() == 0 {
            self.watcher = None;
        }
        let frame = ready!(Pin::new(&mut *pieces).poll_frame(context)).transpose()?;
        let watched = |piece: Bytes| {
            let bytes = piece.len() + pieces.bytes_left();
            if self.watcher.is_none() && bytes > WATCHED_BYTES {
                self.watcher = Some(self.watch(bytes));
            }
            // A slice in the connection's buffer would keep all of it in memory.
            if self.watcher.is_some() { Bytes::copy_from_slice(&piece) } else { piece }
        };
        Poll::Ready(frame.map(|frame| Ok(frame.map_data(watched))))
    }

    fn is_end_stream(&self) -> bool {
        self.held.lock().as_ref().is_some_and(|held| held.pieces.is_end_stream())
    }

    fn size_hint(&self) -> SizeHint {
        self.held.lock().as_ref().map_or_else(SizeHint::new, |held| held.pieces.size_hint())
    }
}
