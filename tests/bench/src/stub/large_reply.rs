//! A tool's result of 30 MB, whose text all replies share.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};

use bytes::Bytes;
use hyper::body::{Body, Frame, SizeHint};
use serde_json::json;
use serde_json::value::RawValue;

use crate::tool;

static RESULT: LazyLock<Bytes> = LazyLock::new(|| {
    let content =
        [tool::text_of(30_000_000), tool::ANSWER.into()].map(|text| json!({"type": "text", "text": text}));
    json!({"resultType": "complete", "content": content}).to_string().into()
});

pub struct LargeReply(VecDeque<Bytes>);

impl LargeReply {
    pub fn to(id: &RawValue) -> Self {
        Self([format!(r#"{{"jsonrpc":"2.0","id":{id},"result":"#).into(), RESULT.clone(), "}".into()].into())
    }
}

impl Body for LargeReply {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.0.pop_front().map(Frame::data).map(Ok))
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.0.iter().map(|piece| piece.len() as u64).sum())
    }
}
