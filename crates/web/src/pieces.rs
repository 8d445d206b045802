//! A reply's body, cut into pieces of at most 64 KiB.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use admission::LARGE_BYTES;
use axum::body::{Body, HttpBody};
use bytes::Bytes;
use hyper::body::{Frame, SizeHint};

pub struct Pieces {
    body: Body,
    rest: Bytes,
}

impl Pieces {
    /// Whether `body` could be more than one piece.
    pub fn are_needed_for(body: &Body) -> bool {
        body.size_hint().upper().is_none_or(|size| size > LARGE_BYTES as u64)
    }

    pub fn new(body: Body) -> Self {
        Self { body, rest: Bytes::new() }
    }

    /// How much is left of the frame that is being cut.
    pub(crate) fn bytes_left(&self) -> usize {
        self.rest.len()
    }
}

impl HttpBody for Pieces {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let Self { body, rest } = &mut *self;
        if rest.is_empty() {
            match ready!(Pin::new(body).poll_frame(context)).transpose()?.map(Frame::into_data) {
                Some(Ok(data)) => *rest = data,
                trailers => return Poll::Ready(trailers.and_then(Result::err).map(Ok)),
            }
        }
        Poll::Ready(Some(Ok(Frame::data(rest.split_to(rest.len().min(LARGE_BYTES))))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        let size = self.body.size_hint().exact();
        size.map_or_else(SizeHint::new, |size| SizeHint::with_exact(size + self.rest.len() as u64))
    }
}
