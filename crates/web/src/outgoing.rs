//! A large reply on its way to its client, in memory that its request still holds.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use admission::{LARGE_BYTES, Ticket};
use authn::Caller;
use axum::body::{Body, HttpBody};
use axum::response::Response;
use bytes::Bytes;
use hyper::body::{Frame, SizeHint};
use parking_lot::Mutex;
use tokio_util::task::AbortOnDropHandle;

use crate::ingress::Ingress;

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
    body: Body,
    rest: Bytes,
    _ticket: Ticket,
}

impl Recipient {
    pub fn send(self, response: Response) -> Response {
        if response.body().size_hint().upper().is_some_and(|size| size <= LARGE_BYTES as u64) {
            return response;
        }
        let Self { ingress, caller, ticket } = self;
        response.map(|body| {
            let held = Arc::new(Mutex::new(Some(Held { body, rest: Bytes::new(), _ticket: ticket })));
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
        let Some(Held { body, rest, .. }) = &mut *held else {
            return Poll::Ready(Some(Err(axum::Error::new("the reply was dropped"))));
        };
        if rest.is_empty() {
            self.watcher = None;
            match ready!(Pin::new(body).poll_frame(context)).transpose()?.map(Frame::into_data) {
                Some(Ok(data)) if data.len() > WATCHED_BYTES => {
                    (self.watcher, *rest) = (Some(self.watch(data.len())), data);
                }
                other => {
                    return Poll::Ready(other.map(|frame| Ok(frame.map_or_else(|other| other, Frame::data))));
                }
            }
        }
        // A slice in the connection's buffer would keep all of it in memory.
        let piece = Bytes::copy_from_slice(&rest.split_to(rest.len().min(LARGE_BYTES)));
        Poll::Ready(Some(Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.held.lock().as_ref().is_some_and(|held| held.rest.is_empty() && held.body.is_end_stream())
    }

    fn size_hint(&self) -> SizeHint {
        let held = self.held.lock();
        let size =
            held.as_ref().and_then(|held| Some(held.body.size_hint().exact()? + held.rest.len() as u64));
        size.map_or_else(SizeHint::new, SizeHint::with_exact)
    }
}
