//! A reply's body, decompressed as it arrives. Some servers and CDNs compress though they were asked not to.

use std::io;
use std::pin::Pin;

use async_compression::tokio::bufread::{BrotliDecoder, DeflateDecoder, ZstdDecoder};
use async_compression::zstd::DParameter;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use http::Response;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio_util::io::{ReaderStream, StreamReader};

use crate::{Error, read_body, root_cause};

/// Each holds a window in memory.
const MAX_CODINGS: usize = 2;
/// 8 MiB, the most that HTTP allows (RFC 9659).
const ZSTD_WINDOW_LOG: u32 = 23;

type Reader = Pin<Box<dyn AsyncRead + Send>>;

pub struct Body(Source);

enum Source {
    Plain(Incoming),
    Compressed(futures_util::stream::BoxStream<'static, io::Result<Bytes>>),
}

#[derive(Clone, Copy)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

impl Body {
    /// A coding that is not known is ignored, as browsers do: servers put `utf-8` and `none` there.
    pub fn of(reply: Response<Incoming>) -> Response<Self> {
        let (mut head, body) = reply.into_parts();
        let named =
            head.headers.get_all(CONTENT_ENCODING).into_iter().filter_map(|value| value.to_str().ok());
        let codings: Vec<_> =
            named.flat_map(|value| value.split(',')).filter_map(Coding::named).take(MAX_CODINGS).collect();
        if codings.is_empty() || body.is_end_stream() {
            return Response::from_parts(head, Self(Source::Plain(body)));
        }
        head.headers.remove(CONTENT_ENCODING);
        head.headers.remove(CONTENT_LENGTH);
        let opening = async move {
            let mut reader: Reader =
                Box::pin(StreamReader::new(body.into_data_stream().map_err(io::Error::other)));
            for coding in codings.into_iter().rev() {
                reader = coding.decode(reader).await?;
            }
            Ok::<_, io::Error>(ReaderStream::new(reader))
        };
        let pieces = futures_util::stream::once(opening).try_flatten().boxed();
        Response::from_parts(head, Self(Source::Compressed(pieces)))
    }

    /// Safe to abandon and call again.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        match &mut self.0 {
            Source::Plain(body) => {
                let frame =
                    body.frame().await.transpose().map_err(|error| Error::Broken(root_cause(&error)))?;
                Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
            }
            Source::Compressed(pieces) => {
                // A few bytes can yield pieces for a long time without ever waiting.
                tokio::task::coop::consume_budget().await;
                pieces.try_next().await.map_err(|error| {
                    Error::Broken(format!("its compressed reply can't be read: {}", root_cause(&error)))
                })
            }
        }
    }

    /// `limit` is on the size after decompression.
    pub async fn read(mut self, limit: usize) -> Result<Bytes, Error> {
        if let Source::Plain(body) = self.0 {
            return read_body(body, limit).await;
        }
        let mut whole = Vec::new();
        while let Some(piece) = self.next().await? {
            if whole.len() + piece.len() > limit {
                return Err(Error::TooLarge(limit));
            }
            whole.extend_from_slice(&piece);
        }
        Ok(whole.into())
    }

    /// If the server has said it, and it is not compressed.
    pub fn size(&self) -> Option<usize> {
        let Source::Plain(body) = &self.0 else { return None };
        body.size_hint().exact()?.try_into().ok()
    }

    pub fn is_over(&self) -> bool {
        matches!(&self.0, Source::Plain(body) if body.is_end_stream())
    }
}

impl Coding {
    fn named(name: &str) -> Option<Self> {
        match name.trim().to_ascii_lowercase().as_str() {
            "gzip" | "x-gzip" => Some(Self::Gzip),
            "deflate" => Some(Self::Deflate),
            "br" => Some(Self::Brotli),
            "zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    async fn decode(self, compressed: Reader) -> io::Result<Reader> {
        let mut compressed = BufReader::new(compressed);
        let Some(&first) = compressed.fill_buf().await?.first() else { return Ok(Box::pin(compressed)) };
        Ok(match self {
            Self::Gzip => Box::pin(crate::gzip::decode(compressed)),
            // Servers send `deflate` with zlib's header and without, and its trailer may be missing like gzip's.
            Self::Deflate if first & 0x0f == 8 => {
                compressed.read_u16().await?;
                Box::pin(DeflateDecoder::new(compressed))
            }
            Self::Deflate => Box::pin(DeflateDecoder::new(compressed)),
            Self::Brotli => Box::pin(BrotliDecoder::new(compressed)),
            Self::Zstd => {
                let mut decoder =
                    ZstdDecoder::with_params(compressed, &[DParameter::window_log_max(ZSTD_WINDOW_LOG)]);
                decoder.multiple_members(true);
                Box::pin(decoder)
            }
        })
    }
}
