//! Finding the clients that are too slow: to send a request, or to take its reply.

use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use hyper::body::{Body as HttpBody, Frame, Incoming, SizeHint};
use parking_lot::{Mutex, MutexGuard};
use tokio::time::{Instant, Sleep};
use web::Pieces;

/// Longer than load balancers keep an idle connection, so that they are the ones to close it.
///
/// Bound (Connections and sessions): The time that a client's connection may be idle.
const IDLE_TIMEOUT: Duration = Duration::from_secs(620);

/// Of one connection.
pub(super) struct Pace {
    timeout: Duration,
    state: Mutex<State>,
}

struct State {
    begun: u64,
    running: usize,
    quiet_since: Instant,
    /// By transfer: since when the client has had a piece, and has made no room for the next.
    unread: HashMap<u64, Instant>,
}

/// One request and its reply.
pub(super) struct Transfer {
    pace: Arc<Pace>,
    number: u64,
}

pub(super) struct Receiving {
    body: Incoming,
    timeout: Duration,
    /// Set when the body first keeps its reader waiting.
    deadline: Option<Pin<Box<Sleep>>>,
}

/// A reply is handed over in pieces, so that it shows whether they are taken.
struct Sending {
    pieces: Pieces,
    transfer: Transfer,
}

impl Pace {
    pub fn new(timeout: Duration) -> Arc<Self> {
        Arc::new(Self {
            timeout,
            state: Mutex::new(State {
                begun: 0,
                running: 0,
                quiet_since: Instant::now(),
                unread: HashMap::new(),
            }),
        })
    }

    pub fn begin(self: &Arc<Self>) -> Transfer {
        let mut state = self.state();
        (state.begun, state.running) = (state.begun + 1, state.running + 1);
        Transfer { pace: self.clone(), number: state.begun }
    }

    /// How many requests have begun, and whether all of them have ended.
    pub fn progress(&self) -> (u64, bool) {
        let state = self.state();
        (state.begun, state.running == 0)
    }

    /// Resolves when the connection should be cut off.
    pub async fn fallen_behind(&self) {
        loop {
            tokio::time::sleep(self.timeout / 4).await;
            let state = self.state();
            let patience = if state.begun == 0 { self.timeout } else { IDLE_TIMEOUT };
            if state.unread.values().any(|since| since.elapsed() > self.timeout) {
                return tracing::info!(
                    "a client was cut off: it took nothing of its reply for {:?}",
                    self.timeout
                );
            } else if state.running == 0 && state.quiet_since.elapsed() > patience {
                return;
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

impl Transfer {
    pub fn receive(&self, body: Incoming) -> Receiving {
        Receiving { body, timeout: self.pace.timeout, deadline: None }
    }

    pub fn send(self, body: Body) -> Body {
        match Pieces::are_needed_for(&body) {
            true => Body::new(Sending { pieces: Pieces::new(body), transfer: self }),
            false => body,
        }
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        let mut state = self.pace.state();
        (state.running, state.quiet_since) = (state.running - 1, Instant::now());
        state.unread.remove(&self.number);
    }
}

impl HttpBody for Receiving {
    type Data = Bytes;
    type Error = axum::BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let Self { body, timeout, deadline } = &mut *self;
        if let Poll::Ready(frame) = Pin::new(body).poll_frame(context) {
            return Poll::Ready(frame.map(|frame| Ok(frame?)));
        }
        ready!(deadline.get_or_insert_with(|| Box::pin(tokio::time::sleep(*timeout))).as_mut().poll(context));
        Poll::Ready(Some(Err(web::extract::SlowBody(*timeout).into())))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl HttpBody for Sending {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let Self { pieces, transfer } = &mut *self;
        transfer.pace.state().unread.remove(&transfer.number);
        let frame = ready!(Pin::new(pieces).poll_frame(context));
        if matches!(&frame, Some(Ok(frame)) if frame.is_data()) {
            transfer.pace.state().unread.insert(transfer.number, Instant::now());
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.pieces.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.pieces.size_hint()
    }
}
