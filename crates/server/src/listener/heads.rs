//! The memory of requests whose head has not all arrived. Nobody is known yet, so the shares are by address.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use admission::{Claim, Holder, memory};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::pace::Pace;

/// The buffer that every connection has.
const FREE_BYTES: usize = 8 * 1024;

/// A client's stream, which fails if it leaves more of a head unfinished than its address has room for.
pub(super) struct Counted<S> {
    stream: S,
    pace: Arc<Pace>,
    address: Holder,
    claim: Option<Claim>,
    /// How many requests had begun when the counting did, and the bytes since.
    counted: (u64, usize),
}

impl<S> Counted<S> {
    pub fn new(stream: S, pace: Arc<Pace>, address: Holder) -> Self {
        Self { stream, pace, address, claim: None, counted: (0, 0) }
    }

    fn has_room(&mut self) -> bool {
        let wanted = self.counted.1.saturating_sub(FREE_BYTES);
        wanted == 0 || {
            let claim = self.claim.get_or_insert_with(|| memory().heads.empty_claim(self.address));
            wanted <= claim.size() || claim.try_grow(wanted - claim.size())
        }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Counted<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let (before, (begun, is_idle)) = (into.filled().len(), self.pace.progress());
        if begun != self.counted.0 {
            (self.counted, self.claim) = ((begun, 0), None);
        }
        let state = Pin::new(&mut self.stream).poll_read(context, into);
        if is_idle {
            self.counted.1 += into.filled().len() - before;
            if state.is_pending() && !self.has_room() {
                return Poll::Ready(Err(io::ErrorKind::OutOfMemory.into()));
            }
        }
        state
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Counted<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(context, pieces)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
