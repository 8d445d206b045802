//! Reading what a backend sends, no faster than there is memory for it.

use admission::{Holder, LARGE_BYTES, RepliesTooLarge, ReplyRoom, batch_limit};
use bytes::Bytes;
use egress::{Body, Error};
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

use crate::connector::MAX_REPLY_BYTES;
use crate::failure::Failure;

impl From<RepliesTooLarge> for Failure {
    fn from(_: RepliesTooLarge) -> Self {
        Error::TooLarge(batch_limit()).into()
    }
}

pub(crate) fn room(server: Holder) -> ReplyRoom {
    ReplyRoom::new(server, MAX_REPLY_BYTES)
}

pub(crate) async fn whole_body(body: Body, room: &mut ReplyRoom) -> Result<Bytes, Failure> {
    match body.size() {
        Some(size) if size <= LARGE_BYTES || size > MAX_REPLY_BYTES => Ok(body.read(MAX_REPLY_BYTES).await?),
        size => Box::pin(in_pieces(body, size.unwrap_or_default(), room)).await,
    }
}

async fn in_pieces(mut body: Body, promised: usize, room: &mut ReplyRoom) -> Result<Bytes, Failure> {
    room.make(promised).await?;
    let mut whole = Vec::with_capacity(promised);
    while let Some(piece) = body.next().await? {
        if whole.len() + piece.len() > MAX_REPLY_BYTES {
            return Err(Error::TooLarge(MAX_REPLY_BYTES).into());
        }
        room.make(whole.len() + piece.len()).await?;
        whole.extend_from_slice(&piece);
    }
    Ok(whole.into())
}

/// A process's output.
pub(crate) struct Output<R> {
    stream: BufReader<R>,
    limit: usize,
    pub room: ReplyRoom,
}

impl<R: AsyncRead + Unpin> Output<R> {
    pub fn new(stream: R, server: Holder, limit: usize) -> Self {
        Self {
            stream: BufReader::with_capacity(32 * 1024, stream),
            limit,
            room: ReplyRoom::new(server, limit),
        }
    }

    /// The next line, of which no more than the limit is kept, and whether that was all of it.
    pub async fn start_of_line(&mut self) -> Option<(Bytes, bool)> {
        let (mut text, mut length) = (Vec::new(), 0);
        loop {
            let available = self.stream.fill_buf().await.ok()?;
            let found = memchr::memchr(b'\n', available);
            let (piece, is_over) = (&available[..found.unwrap_or(available.len())], available.is_empty());
            text.extend_from_slice(&piece[..piece.len().min(self.limit - text.len())]);
            length += piece.len();
            let read = piece.len() + usize::from(found.is_some());
            self.stream.consume(read);
            if found.is_some() || is_over {
                return (!is_over || length > 0).then(|| (text.into(), length <= self.limit));
            }
        }
    }

    /// Up to the next `end`, which it leaves out, or without one all that is left. `None` if nothing is.
    pub async fn until(&mut self, end: Option<u8>) -> Result<Option<Bytes>, Failure> {
        let mut text = Vec::new();
        loop {
            let available = self.stream.fill_buf().await.map_err(Failure::broken)?;
            if available.is_empty() {
                return Ok((!text.is_empty()).then(|| text.into()));
            }
            let found = end.and_then(|end| memchr::memchr(end, available));
            let length = found.unwrap_or(available.len());
            if text.len() + length > self.limit {
                return Err(Error::TooLarge(self.limit).into());
            }
            text.extend_from_slice(&available[..length]);
            self.stream.consume(length + usize::from(found.is_some()));
            if found.is_some() {
                return Ok(Some(text.into()));
            }
            self.room.make(text.len()).await?;
        }
    }
}
